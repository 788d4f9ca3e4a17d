"""The alarm in words: when the lamp lights, in physical units and in codes."""

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.regions import Bound, Cells, Region
from idiotlight_generator.model.signals import Signal
from idiotlight_generator.model.stages import Distance
from idiotlight_generator.solve.steady import Onset
from idiotlight_generator.spec import units
from idiotlight_generator.theory.gaussian import Form

from .cells import number

_LISTED = 2
"""Of more sensors than this, less is said."""


def light_sentence(design: Design, onset: Onset, subject: str) -> str:
    moved = [(i, s) for i, s in enumerate(design.sensors) if onset.toward[i]]
    timers = design.problem.schedule
    i, sensor = moved[0]
    if len(moved) == 1:
        side = "above" if onset.toward[i] > 0 else "below"
        verb = "stays" if timers else "is"
        where = f"{sensor.name} {verb} at or {side} {sensor.show(onset.reading[i])}"
        where += "" if timers else f" (code {sensor.code(onset.reading[i])})"
    else:
        each = ", ".join(f"{s.name} {onset.reading[k]:.4g} {s.unit}".strip() for k, s in moved)
        where = (
            f"the readings together {'stay' if timers else 'are'} {_shape(design)}. On the way "
            f"from healthy to the fault, that starts at {each}"
        )
    return f"{subject} when {where}."


def _way(design: Design, onset: Onset, reading: Floats) -> float:
    """As a share of the way from normal to the fault."""
    normal = design.problem.normal
    i = int(np.abs(onset.toward / normal.sigma).argmax())
    return float((reading[i] - normal.mean[i]) / onset.toward[i])


def at_limits(limit: Region) -> str:
    return " or ".join(
        f"{b.signal.name} is at its limit of {b.signal.show_code(b.code)}" for (b,) in limit
    )


def limit_sentences(alarm: Alarm) -> list[str]:
    wait = ""
    if timers := alarm.timers:
        wait = f" for {units.spoken(timers.confirm / timers.sample_rate)}"
    where = at_limits(alarm.limit) if len(alarm.limit) <= _LISTED else "a sensor is at its limit"
    return [f"It also lights when {where}{wait}."] if alarm.limit else []


def startup_sentences(alarm: Alarm) -> list[str]:
    if not (alarm.timers and (samples := alarm.timers.startup)):
        return []
    time = units.spoken(samples / alarm.timers.sample_rate)
    return [f"For {time} after init, {'only a limit' if alarm.limit else 'nothing'} can light it."]


def _amount(signal: Signal, value: float) -> str:
    return f"{value:.3g} {signal.unit}".strip()


def margin_sentence(design: Design, onset: Onset, shift: Floats | None) -> str:
    """`shift` is how far healthy readings may move before the budget breaks, if there is one."""
    problem = design.problem
    moved = [(i, signal) for i, signal in enumerate(problem.signals) if onset.toward[i]]
    if len(moved) > _LISTED:
        if shift is None:
            return ""
        way = _way(design, onset, problem.normal.mean + shift)
        if way <= 0:
            return "Any shift of the healthy readings that way adds false alarms."
        share = f"{100 * way:.2g}% of the way to the fault"
        return f"Healthy readings may move {share} before the budget breaks."
    gaps = (
        _amount(s, abs(onset.reading[i] - problem.normal.mean[i]))
        + (f" ({s.name})" if len(moved) > 1 else "")
        for i, s in moved
    )
    sentence = f"Healthy readings lie {' and '.join(gaps)} short of where it trips."
    if shift is None:
        return sentence
    if not shift.any():
        return f"{sentence} Any shift toward it adds false alarms."
    ways = (
        f"{s.name} may {'rise' if shift[i] > 0 else 'fall'} by {_amount(s, abs(shift[i]))}"
        for i, s in moved
    )
    more = ", beyond its tolerance," * any(any(s.tolerance) for _, s in moved)
    spare = f"Healthy {' and '.join(ways)}{more} before the false-alarm budget breaks."
    # One of several rules has less room on the screen.
    return f"{sentence} {spare}" if problem.alone else spare


def _error(signal: Signal) -> str:
    offset, gain = signal.tolerance
    parts = ([_amount(signal, offset)] if offset else []) + ([f"{gain * 100:.2g}%"] if gain else [])
    return f"{signal.name} may be off by {' and '.join(parts)}"


def assumptions(design: Design) -> list[str]:
    problem, lines = design.problem, []
    active = design.solution.recipe.active
    many = len(active) > _LISTED
    fitted = (", as fitted" if problem.rows else "") + (
        ", with each standard deviation in brackets" if many else ""
    )
    for title, population in ((f"Healthy{fitted}", problem.normal), ("The fault", problem.fault)):
        each = [
            f"{s.name} {population.mean[i]:.4g} ({population.sigma[i]:.2g})"
            if many
            else f"{s.name} {s.show(population.mean[i])} with a standard deviation of "
            f"{population.sigma[i]:.3g}"
            for i in active
            for s in [problem.signals[i]]
        ]
        together = population.cov / np.outer(population.sigma, population.sigma)
        pairs = [together[i, j] for i in active for j in active if i < j]
        if any(pairs):
            each.append(f"correlation {'up to ' * (len(pairs) > 1)}{max(pairs, key=abs):.2g}")
        lines.append(f"{title}: {', '.join(each)}.")
    if loose := [s for s in problem.signals if any(s.tolerance)]:
        listed = f" ({', '.join(map(_error, loose))})" if len(loose) <= _LISTED else ""
        lines.append(f"The figures are for the worst unit within tolerance{listed}.")
    if stakes := problem.stakes:
        costs = [f"a {name.replace('_', ' ')} {cost:g}" for name, cost in stakes.cost if cost]
        costs += [
            f"reading {s.name} {fee:g}"
            for s, fee in zip(problem.signals, problem.prices, strict=True)
            if fee
        ]
        lines.append(
            f"1 reading in {number(1 / stakes.prior, 3)} is faulty. Costs: {', '.join(costs)}."
        )
    return lines


def region_lines(design: Design) -> list[str]:
    stage, cells, lines = design.main, Cells.every(design.sensors), []

    def add(title: str, region: Region) -> None:
        boxes = (" and ".join(map(_bound, box)) or "always" for box in cells.needed(region))
        if words := ", or ".join(boxes):
            lines.append(f"{title}: {words}")

    for screen in design.screens:
        assert isinstance(screen.score, Distance)
        add("Second reading", screen.asks)
        add("Alarm at once", screen.score.alarm)
        lines.append("Second reading taken, then:")
    if isinstance(stage.score, Distance):
        add("Alarm", stage.score.alarm)
        add("Warning", stage.score.warning)
    else:
        lines += _form(design, stage.score.form)
    add("Limit", design.limit)
    add("Alarm past the corner", stage.corner)
    add("Never an alarm on the safe side", stage.safe)
    add("Implausible, so at least a warning", stage.implausible)
    add("Sensor fault", tuple(box for guard in design.guards for box in guard.invalid))
    for guard in design.guards if design.timing else ():
        add(f"Sensor fault after {guard.patience} samples in a row", guard.rail)
    return lines


def filter_setting(design: Design) -> str:
    timing, words = design.timing, design.main.score.words
    assert timing
    on, off = timing.filter.threshold, timing.clear
    return f"{timing.filter.describe()}, on from {words(on)}" + (
        f", off from {words(off)}" if off != on else ""
    )


def _bound(bound: Bound) -> str:
    signal, flipped = bound.signal, bound.operator.translate(str.maketrans("<>", "><"))
    physical = bound.operator if signal.direction > 0 else flipped
    value = signal.show_code(bound.code)
    return f"{signal.name} {physical} {value} (code {bound.operator} {bound.code})"


def _shape(design: Design) -> str:
    if isinstance(design.main.score, Distance):
        return "past a threshold"
    form = design.main.score.form
    bends = np.linalg.eigvalsh(form.substitute(form.centre, np.diag(design.problem.normal.sigma)).a)
    signs = set(np.sign(np.where(abs(bends) > 1e-10 * abs(bends).max(), bends, 0)).tolist())
    shapes = {(0,): "past a straight line", (-1,): "inside an ellipse", (1,): "outside an ellipse"}
    return shapes.get(
        tuple(signs), "past a hyperbola" if {1, -1} <= signs else "past a parabola or two lines"
    )


def _form(design: Design, form: Form) -> list[str]:
    stage, sensors, shape = design.main, design.sensors, _shape(design)
    lines = [
        f"Alarm: {shape}, where {_polynomial([c.name for c in sensors], form)} >= {stage.alarm:.6g}"
    ]
    if all(sensor.linear for sensor in sensors):
        axes = np.diag([c.direction * c.step(0) for c in sensors])
        in_codes = form.substitute(np.array([float(c.value(0)) for c in sensors]), axes)
        lines.append(f"In codes, that sum is {_polynomial([c.name for c in sensors], in_codes)}")
    line = form.substitute(form.centre, (design.problem.fault.mean - form.centre)[:, None])
    if ahead := [t for t in line.roots(stage.alarm) if t > 0]:
        point = form.centre + ahead[0] * (design.problem.fault.mean - form.centre)
        at = (
            f"{c.name} = {c.show(v)} (code {c.code(v)})"
            for c, v in zip(sensors, point, strict=True)
        )
        lines.append(f"On the way from normal to fault, the lamp lights at {', '.join(at)}")
    return [*lines, f"Warning: where that sum is >= {stage.warning:.6g}"]


def _polynomial(names: list[str], form: Form) -> str:
    """About zero, unless that would hide the digits that matter."""
    about_zero = form.substitute(np.zeros(len(names)), np.eye(len(names)))
    if abs(about_zero.c) < 1e4:
        form = about_zero
    else:
        names = [f"({name} - {at:.12g})" for name, at in zip(names, form.centre, strict=True)]
    terms = [
        (
            form.a[i, j] * (1 if i == j else 2),
            f" {names[i]}^2" if i == j else f" {names[i]} {names[j]}",
        )
        for i in range(len(names))
        for j in range(i, len(names))
    ]
    terms += [*((b, f" {name}") for b, name in zip(form.b, names, strict=True)), (form.c, "")]
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {abs(weight):.7g}{name}" for weight, name in terms if weight
    )
    return text.replace("- ", "-", text.startswith("-")).removeprefix("+ ") or "0"
