"""The table that a reviewer signs: what the lamp does for each fault, and how soon."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from idiotlight_generator.spec import units
from idiotlight_sim.trial.results import Amount, BrokenSensor, Response, Showing, Trial

from ..results import AlarmFigures, RuleFigures
from .cells import TextTable, listed, named

_LAMP = {"ALARM": "lit", "SENSOR_FAULT": "flashes", "WARNING": "dark (WARNING)"}
"""At the other levels it is dark, or winks while there is no verdict."""
_BOUNDS = ("above", "below", "at")
_BREAKAGES = ("open", "shorted", "frozen")
_NAMED = 3
"""Of more readings than this in one rule, the table speaks only of the first."""


def introduction(result: AlarmFigures, trial: Trial) -> str:
    assert result.sample_rate
    pace = f"every {units.spoken(1 / result.sample_rate)}"
    pace = f"{result.sample_rate:g} times a second" if result.sample_rate > 1 else pace
    healthy = "the healthy logs" if trial.on_logs else "synthetic healthy readings"
    return (
        f"{result.name} reads {named(result.sensors, 'and')} {pace}. The times come from running "
        f"its C on {healthy}, and may be longer in other conditions."
    )


def rule_table(result: AlarmFigures, trial: Trial, details: bool = False) -> TextTable:
    rows = list[list[str]]()
    for rule in result.rules:
        own = list(_rule_rows(rule, trial, details))
        rows += ([rule.name if i == 0 else "", *row] for i, row in enumerate(own))
    return TextTable("", ["Rule", "When", "The lamp, and how soon"], rows)


def _rule_rows(rule: RuleFigures, trial: Trial, details: bool) -> Iterator[tuple[str, str]]:
    responses = [each for each in trial.responses if each.rule == rule.name]
    if not responses:
        yield (
            "its fault comes",
            "not tried, since no healthy readings were found with the lamp dark",
        )
        return
    # Each member of a long list is solved alike, and the first speaks for them.
    solved = (each for each in responses if each.kind not in _BOUNDS and not each.amounts[1:])
    names = dict.fromkeys(each.amounts[0].name for each in solved)
    others = list(names)[1:] if len(names) > _NAMED and not details else []
    # Like sensors have like limits.
    for _, group in groupby(
        responses, key=lambda each: _but_its_name(each) if each.kind in _BOUNDS else each
    ):
        first, *alike = group
        if first.amounts[0].name not in others:
            watches = [each.amounts[0].name for each in (first, *alike)] if alike else rule.watches
            yield when_cell(first, watches), _then(first)
    if others:
        yield f"{named(others, 'or')} does so", "see solve --details"
    if rule.runs_only:
        yield f"(only while {rule.runs_only})", ""
    if rule.latch:
        yield "all is healthy again", "stays so until acknowledged"
    elif rule.name in trial.goes_out:
        ends = "WARNING ends" if rule.level == "warning" else "dark"
        yield "all is healthy again", f"{ends}, {units.spoken(trial.goes_out[rule.name], 2)}"


def _but_its_name(response: Response) -> Response:
    return replace(response, amounts=[replace(each, name="") for each in response.amounts])


def _size(amount: Amount, digits: int = 3) -> str:
    return f"{abs(amount.value):.{digits}g} {amount.unit}".strip()


def _way(amount: Amount) -> str:
    return "higher" if amount.value > 0 else "lower"


def when_cell(response: Response, watches: Sequence[str] = ()) -> str:
    """`watches` is its rule's list."""
    first, kind = response.amounts[0], response.kind
    if kind in _BOUNDS:
        subject = f"any of {named(watches, 'and')}" if watches[1:] else first.name
        text = f"{subject} is {kind} {first.value:.4g} {first.unit}".strip()
        return text if response.tried_at is None else f"{text} (at {response.tried_at:.3g})"
    if not (moved := [each for each in response.amounts if each.value]):
        return "the readings spread as in the fault"
    if kind == "drift":
        name = response.expected_of or moved[0].name
        return "they drift that way" if moved[1:] else f"{name} drifts {_way(moved[0])}"
    parts = [f"{each.name} is {_size(each)} {_way(each)}" for each in moved[:_NAMED]]
    if response.expected_of:
        parts = [f"{response.expected_of} is {_size(first)} {_way(first)} than expected"]
    text = listed([*parts, "so on"] if moved[_NAMED:] else parts, "and")
    if kind == "from_start":
        return f"{text} from the start"
    return f"{text}, over {units.spoken(response.over)}" if response.over else text


def _then(response: Response) -> str:
    if response.kind != "drift":
        return lamp_cell(response.showing)
    moved = next(each for each in response.amounts if each.value)
    which = f"{moved.name} " if response.amounts[1:] else ""
    return f"{_lamp(response.showing)}, by {which}{_size(moved)}{_share(response.showing)}"


def _lamp(showing: Showing) -> str:
    return " or ".join(dict.fromkeys(_LAMP.get(level, "dark") for level in showing.levels))


def _share(showing: Showing) -> str:
    return "" if showing.share == 1 else f", but only {min(showing.share, 0.99):.0%} of the time"


def lamp_cell(showing: Showing) -> str:
    if not showing.share:
        return "dark (WARNING)" if showing.levels == ["WARNING"] else "dark"
    mean, worst = (units.spoken(time, 2) for time in (showing.mean, showing.worst))
    time = units.spoken(showing.worst) if mean == worst else f"{mean}, up to {worst}"
    return f"{_lamp(showing)}, {time}{_share(showing)}"


def sensor_table(trial: Trial) -> TextTable:
    def cells(sensor: BrokenSensor) -> list[str]:
        return [_broken_cell(getattr(sensor, breakage)) for breakage in _BREAKAGES]

    rows = [
        [named([each.sensor for each in group], "or"), *own]
        for own, group in groupby(trial.sensors, key=cells)
    ]
    return TextTable("", ["Sensor", *map(str.capitalize, _BREAKAGES)], rows)


def _broken_cell(showing: Showing) -> str:
    """The worst case only."""
    if 0 < showing.share < 1:
        return "may stay dark"
    if not showing.share:
        return lamp_cell(showing)
    later = f"; later {_LAMP[showing.later]}" if showing.later else ""
    return f"{_lamp(showing)}, {units.spoken(showing.worst)}{later}"


def unseen(result: AlarmFigures, trial: Trial) -> Iterator[str]:
    """What the trial shows that the alarm cannot see."""
    drifts = [each for each in trial.responses if each.kind == "drift" and not each.amounts[1:]]
    if drifts:
        yield "A lasting change that is smaller than any above may never show."
    if any(each.expected_of for each in drifts):
        yield "Naming each load that moves a reading, in its residual's from, narrows that."
    for rule in result.rules:
        tried = {a.name for row in trial.responses if row.rule == rule.name for a in row.amounts}
        if stand_ins := sorted(tried - {*rule.watches}) if rule.watches else None:
            yield (
                f"{rule.name} was tried only on {named(stand_ins, 'and')}; what else it watches "
                "may need a larger fault."
            )
    if result.learns:
        yield f"A fault that is there while {named(result.learns, 'or')} learns counts as healthy."
    dark = defaultdict[tuple[str, ...], list[str]](list)
    for each in trial.sensors:
        dark[tuple(way for way in _BREAKAGES if getattr(each, way).share < 1)].append(each.sensor)
    ways = [f"{named(names, 'or')} is {listed(own, 'or')}" for own, names in dark.items() if own]
    if ways:
        yield f"The lamp can stay dark if {', or if '.join(ways)}."
