"""What a header starts with: all that its reviewer needs in order to sign it."""

from importlib.metadata import version

from idiotlight_generator.model.design import Design
from idiotlight_generator.theory.gaussian import Gaussian

from ..results import Solved
from .cells import number, percent
from .designs import noise_words, stream_sentence


def banner(design: Design, result: Solved) -> list[str]:
    """The rest of its first line, and then its paragraphs."""
    problem, shipped, stream = design.rule.problem, result.shipped, result.stream

    def population(of: Gaussian) -> str:
        rows = zip(design.sensors, of.mean, of.sigma, strict=True)
        return ", ".join(
            f"{s.name} {f'{mean:.4g} {s.unit}'.strip()} with sigma {sigma:.3g}"
            for s, mean, sigma in rows
        )

    limits = [f"{s.name} at {s.show(s.limit)}" for s in design.sensors if s.limit is not None]
    if stream:
        promise = stream_sentence(stream)
    else:
        often = (
            f"1 healthy reading in {number(1 / shipped.p_false_alarm, 3)}"
            if shipped.p_false_alarm
            else "no healthy reading"
        )
        caught = (
            ""
            if shipped.sensitivity is None
            else f", and rightly on {percent(shipped.sensitivity)} of faulty ones"
        )
        promise = f"It comes on wrongly on {often}{caught}."
    counted = (stream or shipped).basis in ("held_out", "replayed")
    noise = (
        ""
        if counted or not stream
        else f", with {noise_words(stream)} at {stream.sample_rate:g} Hz"
    )
    source = (
        "equipment is like that in the logs" if result.logs else f"the noise is Gaussian{noise}"
    )
    return [
        f", from {design.spec.path.name} by idiotlight {version('idiotlight')}.",
        *result.light,
        *[f"It also comes on for a limit: {', '.join(limits)}."] * bool(limits),
        promise,
        f"This assumes that {source}. Healthy is {population(problem.normal)}. "
        f"The fault is {population(problem.fault)}.",
    ]
