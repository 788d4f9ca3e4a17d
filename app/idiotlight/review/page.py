"""Assembles the report: the verdict, the pictures, and the evidence."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from markupsafe import Markup

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.integer.graph import Input
from idiotlight_generator.model.rows import silent
from idiotlight_sim.backends.images import CORES

from .. import text as words
from ..commands.building import function_costs, signed, verified
from ..commands.comparison import compared
from ..commands.making import Alarm
from ..commands.simulation import played_scenarios, scenario_result
from ..commands.solving import solved
from ..commands.timelines import Timeline
from ..results import Solved, Verified
from ..text import Block, Table, number, percent
from .canvas import exported, styled
from .rule_pictures import Picture, rule_pictures, strategies_picture
from .sliders import slider_data
from .time_pictures import budget_figure, timelines_figure


def page(alarm: Alarm) -> tuple[str, Verified]:
    design = alarm.design
    with ThreadPoolExecutor(1) as pool:
        # The cross-compilers run while the rest is worked out.
        costs = pool.submit(lambda: list(_core_tables(alarm)))
        result, check, rivals = solved(alarm), verified(alarm), _rivals(alarm)
        with styled():
            pictures = [*rule_pictures(alarm, result), *strategies_picture(rivals)]
            if alarm.model and alarm.choice and alarm.choice.settings and not alarm.contradicted:
                caption = (
                    "Detection delay against the budget, as each filter's threshold moves "
                    "(Markov chain)."
                )
                pictures.append(Picture(caption, budget_figure(alarm.model, alarm.choice)))
            runs, scenarios = _runs(alarm)
            drawn, wide = ([(p.caption, _svg(p)) for p in group] for group in (pictures, runs))
    evidence: list[Block] = [
        *(words.log_blocks(result, result.logs) if result.logs else ()),
        *(words.stream_blocks(result.stream) if result.stream else ()),
        *words.rate_blocks(result),
        *(words.compare_blocks(rivals) if len(rivals) > 1 else ()),
        *scenarios,
    ]
    text = (
        templates()
        .get_template("report/page.html.j2")
        .render(
            result=result,
            verdict=list(_verdict(result, check)),
            assumptions=list(_assumptions(alarm, result)),
            sliders=slider_data(alarm),
            gauge_warning=design.gauge_warning,
            pictures=drawn,
            timelines=wide,
            evidence=evidence,
            code=[
                words.verify_sentence(check),
                "\n".join(result.region),
                *_ranges(alarm),
                *costs.result(),
            ],
            headers=signed(alarm, result),
        )
    )
    return text, check


def _svg(picture: Picture) -> Markup:
    """Matplotlib escapes the text that it sets."""
    text = exported(picture.figure, "svg").decode()
    return Markup(text[text.index("<svg") :])


def _rivals(alarm: Alarm) -> list[Solved]:
    """Single readings only: a filter for each would take as long as a report for each."""
    if len(alarm.problem.signals) > 1 and alarm.problem.stakes:
        with suppress(InputError, GoalError):
            return compared(alarm.spec.model_copy(update={"stream": None}), silent)
    return []


def _runs(alarm: Alarm) -> tuple[list[Picture], list[Block]]:
    design, host = alarm.design, alarm.compiled.host
    pictures: list[Picture] = []
    most = max(12 // (len(design.sensors) + 1), 1)
    if alarm.blocks:
        files = alarm.blocks.files
        runs = [
            Timeline(
                f"log {i + 1} of {len(files.pieces)}",
                piece.codes,
                alarm.compiled.play(piece.codes),
                piece.fault if files.labelled else None,
            )
            for i, piece in enumerate(files.pieces[:most])
        ]
        pictures.append(
            Picture(
                "The logs of the fit, replayed through the compiled C.",
                timelines_figure(design, runs),
            )
        )
    if not (design.timers or alarm.spec.scenario):
        return pictures, []
    played = played_scenarios(alarm, host, seed=0)
    shown = (
        played
        if alarm.spec.scenario
        else [p for p in played if p.scenario.shape in ("step", "ramp", "spike")]
    )
    runs = [Timeline(each.scenario.name, each.codes, each.answers) for each in shown[:most]]
    pictures.append(
        Picture("Synthetic scenarios through the compiled C.", timelines_figure(design, runs))
    )
    rate = design.timers.sample_rate if design.timers else None
    return pictures, [words.scenario_table(list(map(scenario_result, played)), rate)]


def _verdict(result: Solved, check: Verified) -> Iterator[tuple[str, str]]:
    shipped, stream = result.shipped, result.stream
    for problem in filter(None, (result.defect, result.shortfall, check.failure)):
        yield "Do not ship", f"{problem[0].upper()}{problem[1:]}."
    yield "The rule", words.headline(result).partition(": ")[2]
    lights = [
        line
        for line in result.region
        if line.startswith(("Limit",) if stream else ("Alarm", "Limit", "Second", "On the way"))
    ]
    if stream:
        lights.insert(0, f"Filter {stream.filter} at {stream.sample_rate:g} Hz: {stream.setting}")
    yield "The light comes on", "\n".join(lights) or "Never."
    if stream:
        yield (
            "How often wrongly, how soon rightly",
            f"{words.stream_sentence(stream)} ({words.stream_basis(stream).capitalize()}.)",
        )
    else:
        chance = shipped.p_false_alarm
        often = (
            f"On 1 healthy reading in {number(1 / chance, 3)}"
            if chance
            else "On none of the healthy readings"
        )
        yield "How often wrongly", f"{often} ({words.BASES[shipped.basis]})."
        if shipped.sensitivity is not None:
            yield (
                "How soon rightly",
                f"At once, on {percent(shipped.sensitivity)} of faulty readings.",
            )
    if result.logs:
        yield "What the logs prove", result.logs.provable
    yield "The C", words.verify_sentence(check)


def _assumptions(alarm: Alarm, result: Solved) -> Iterator[str]:
    problem = alarm.problem
    for i, sensor in enumerate(problem.signals):
        normal, fault = (
            f"{sensor.show(p.mean[i])} ± {p.sigma[i]:.3g}" for p in (problem.normal, problem.fault)
        )
        yield f"{sensor.name} is {normal} when healthy, and {fault} in a fault."
    yield (
        "Equipment in the field is like that in the logs."
        if result.logs
        else (
            "Readings are Gaussian, as the spec states them. Heavier tails or drift give "
            "more false alarms."
        )
    )
    if stakes := problem.stakes:
        yield (
            f"A share of {stakes.prior:.3g} of readings is faulty; a false alarm costs "
            f"{stakes.cost.false_alarm:g} and a miss {stakes.cost.miss:g}."
        )
    if result.stream:
        yield f"The noise has {words.noise_words(result.stream)}."
    yield from (f"{finding}." for finding in (result.logs.findings if result.logs else ()))
    yield from result.notes


def _ranges(alarm: Alarm) -> Iterator[Block]:
    score = alarm.compiled.plan.rule.main.score
    rows = [
        [
            node.name,
            f"{node.low:,}",
            f"{node.high:,}",
            str(getattr(node, "accumulator", node).bits),
            "" if isinstance(node, Input) else number(node.error, 3),
        ]
        for node in score.node.steps()
    ]
    yield Table(
        f"Every intermediate of the score ({score.shape})",
        ["", "lowest", "highest", "bits", "rounding"],
        rows,
    )


def _core_tables(alarm: Alarm) -> Iterator[Block]:
    target = alarm.spec.target
    for name in CORES if target == "portable" else [target]:
        try:
            yield words.cost_table(
                name,
                function_costs(alarm, name, alarm.compiled.interface, ("read", "screen", "step")),
            )
        except InputError as error:
            yield f"No figures for {name}: {error}"
