"""The alarm in words: when the light comes on, in physical units and in codes."""

import numpy as np

from idiotlight_generator.model.design import Design, Distance
from idiotlight_generator.model.regions import Bound, Region
from idiotlight_generator.theory.gaussian import Form


def region_lines(design: Design) -> list[str]:
    stage, lines = design.main, []

    def add(title: str, region: Region) -> None:
        if words := _region(design, region):
            lines.append(f"{title}: {words}")

    if design.screen and isinstance(design.screen.score, Distance):
        add("Second reading", design.screen.second)
        add("Alarm at once", design.screen.score.alarm)
        lines.append("Second reading taken, then:")
    if isinstance(stage.score, Distance):
        add("Alarm", stage.score.alarm)
        add("Warning", stage.score.warning)
    else:
        lines += _form(design, stage.score)
    add("Limit", stage.guards.limit)
    add("Alarm past the corner", stage.guards.corner)
    add("Implausible, so at least a warning", stage.guards.implausible)
    add("Sensor fault", tuple(dict.fromkeys(box[:1] for box in stage.guards.invalid)))
    return lines


def filter_setting(design: Design) -> str:
    """The filter, with its levels in the sensor's unit where there is one."""
    timing, score = design.timing, design.main.score
    assert timing
    chosen = timing.filter
    name = chosen.describe() if chosen.length > 1 else "each sample"
    if not isinstance(score, Distance) or score.twice_pivot is not None:
        height = f", alarm at {chosen.height:.4g}, clear at 0"
        if chosen.kind == "cusum":
            return f"sum of the score's excess past {chosen.level:.4g}{height}"
        return f"{name}, on at a score of {chosen.level:.4g}"
    channel = design.channels[score.sensor]
    on, off = (
        float(channel.value(score.sign * at))
        for at in (chosen.level, chosen.level - timing.hysteresis)
    )
    if chosen.kind == "cusum":
        total = chosen.height * channel.step(on)
        return f"sum of the excess past {channel.show(on)}, alarm at {total:.4g}, clear at 0"
    return f"{name}, on at {channel.show(on)}, off past {channel.show(off)}"


def _region(design: Design, region: Region) -> str:
    def possible(bound: Bound) -> bool:
        channel = design.channels[bound.sensor]
        if bound.operator[0] == "<":
            return bound.code + (bound.operator == "<=") > channel.lowest
        return bound.code - (bound.operator == ">=") < channel.highest

    boxes = [
        " and ".join(_bound(design, b) for b in box) or "always"
        for box in region
        if all(map(possible, box))
    ]
    return ", or ".join(boxes)


def _bound(design: Design, bound: Bound) -> str:
    channel = design.channels[bound.sensor]
    physical = (
        bound.operator
        if channel.direction > 0
        else bound.operator.translate(str.maketrans("<>", "><"))
    )
    value = channel.show(float(channel.value(bound.code)))
    return f"{channel.name} {physical} {value} (code {bound.operator} {bound.code})"


def _form(design: Design, form: Form) -> list[str]:
    stage, channels = design.main, design.channels
    bends = np.linalg.eigvalsh(form.substitute(form.centre, np.diag(design.problem.normal.sigma)).a)
    signs = set(np.sign(np.where(abs(bends) > 1e-10 * abs(bends).max(), bends, 0)).tolist())
    shapes = {(0,): "past a straight line", (-1,): "inside an ellipse", (1,): "outside an ellipse"}
    shape = shapes.get(
        tuple(signs), "past a hyperbola" if {1, -1} <= signs else "past a parabola or two lines"
    )
    lines = [
        f"Alarm: {shape}, where {_polynomial([c.name for c in channels], form)} >= "
        f"{stage.alarm:.6g}"
    ]
    if all(channel.linear for channel in channels):
        axes = np.diag([c.direction * c.step(0) for c in channels])
        in_codes = form.substitute(np.array([float(c.value(0)) for c in channels]), axes)
        lines.append(f"In codes, that sum is {_polynomial([c.name for c in channels], in_codes)}")
    line = form.substitute(form.centre, (design.problem.fault.mean - form.centre)[:, None])
    if ahead := [t for t in line.roots(stage.alarm) if t > 0]:
        point = form.centre + ahead[0] * (design.problem.fault.mean - form.centre)
        at = (
            f"{c.name} = {c.show(v)} (code {c.code(v)})"
            for c, v in zip(channels, point, strict=True)
        )
        lines.append(f"On the way from normal to fault, it comes on at {', '.join(at)}")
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
