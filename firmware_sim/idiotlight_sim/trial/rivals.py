"""The faults that either of two alarms is for, tried on both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from idiotlight_generator.model.alarm import Check
from idiotlight_generator.model.rows import Rows

from .attempts import attempts
from .results import Response, Showing
from .rig import Fault, Rig, logged_tracks, synthetic_track
from .stated import excursions, horizon_of
from .whole import Tester

_PLACES = 40


@dataclass(frozen=True, eq=False)
class Challenge:
    owner: Tester
    check: Check
    """Of the owner, for which the fault is made."""
    fault: Fault
    row: Response
    """As the owner's own table has it."""


def challenges(testers: Sequence[Tester]) -> list[Challenge]:
    """The last alarm's come first. A fault that both have is tried once."""
    found = (each for tester in reversed(testers) for each in _challenges(tester))
    by_fault = dict[object, Challenge]()
    for each in found:
        row = each.row
        by_fault.setdefault((row.rule, row.kind, tuple(row.amounts), row.over), each)
    return list(by_fault.values())


def _challenges(tester: Tester) -> Iterator[Challenge]:
    for rule in tester.alarm.rules:
        if tester.is_solved(rule):
            continue
        check, rig = rule.checks[0], tester.rig(rule)
        for each in excursions(rig, check):
            row = Response(rule.name, each.kind, [each.amount], Showing(0, [], 0, 0))
            yield Challenge(tester, check, each.fault(), row)
    for way in tester.ways:
        own = tester.way_trial(way)
        if any(own.rig.places(1)) and (least := own.least_fault()):
            size, row = least
            yield Challenge(tester, way.checks[0], way.fault(size, way.over), row)


def _behind(owner: Tester, name: str) -> Iterator[str]:
    """What a fault in this has to read or to move. That of a residual is only in its reading."""
    yield name
    if signal := owner.alarm.sources[name].derived:
        for source in [signal.of] if signal.subtracts_expected else signal.inputs:
            yield from _behind(owner, source.name)


def answer(tester: Tester, challenge: Challenge, logs: Rows | None) -> Response | None:
    """On these logs, or else on the typical readings of the challenge's owner. None if the two
    alarms have too few sensors in common."""
    alarm, owner = tester.alarm, challenge.owner
    assert alarm.timers
    ours, theirs = ({sensor.name for sensor in each.sensors} for each in (alarm, owner.alarm))
    moved = theirs & {name for each in challenge.row.amounts for name in _behind(owner, each.name)}
    if not (moved <= ours if logs else ours <= theirs):
        return None
    asked = next(rule for rule in owner.alarm.rules if rule.name == challenge.row.rule)
    # A rule of the same name answers for itself, so that a quicker one does not hide its delay.
    rule = next((rule for rule in alarm.rules if rule.name == asked.name), None)
    tracks = (
        logged_tracks(alarm, logs) if logs else [synthetic_track(owner.alarm, owner.rho, asked)]
    )
    rig = Rig(alarm, tester.compiled.host, tracks, bool(logs), rule)
    horizon = max(horizon_of(check) for check in (*alarm.checks, challenge.check))
    horizon = max([horizon, *(way.horizon for each in (tester, owner) for way in each.ways)])
    found = attempts(
        rig,
        challenge.fault,
        lambda run: run.active(rule.bit) if rule else run.shows(),
        horizon,
        _PLACES,
    )
    if not found:
        return None
    return replace(challenge.row, showing=Showing.of(found, alarm.timers.sample_rate))
