"""The figures of a whole alarm."""

from collections.abc import Sequence

from idiotlight_generator.model.alarm import Rule
from idiotlight_generator.solve.rules.trip_curves import TripCurves
from idiotlight_generator.spec import units
from idiotlight_generator.theory.intervals import samples_to_prove

from ..results import AlarmFigures, Proven, RuleFigures, Solved
from ..text.describe import startup_sentences
from ..text.rules import (
    cut_off_sentences,
    gate_sentences,
    guard_sentences,
    opposite_sentences,
    signal_sentences,
    stated_remarks,
    stated_sentences,
    timer_sentences,
    unguarded,
)
from .evidence import replayed
from .making import Made
from .solving import check_figures


def figures(made: Made, *, brief: bool = False) -> AlarmFigures:
    """`brief` leaves out the tables that only `--details` and the report show."""
    alarm, logged = made.alarm, made.logged
    account = logged.account if logged else None
    rate = alarm.timers.sample_rate if alarm.timers else None
    checks = {
        name: check_figures(each, alarm, account, brief=brief) for name, each in made.solved.items()
    }
    rules = [_rule(made, rule, checks) for rule in alarm.rules]
    between = _together([r.samples_to_false_alarm for r in rules if r.checks or r.proven])
    stream, budget = made.spec.stream, None
    if stream and stream.false_alarms:
        budget = units.samples_between(stream.false_alarms, stream.sample_rate)
    # A top-level spec's own figures have the counts, held out where that can be.
    counts = logged and not alarm.has_read
    return AlarmFigures(
        alarm.name,
        rate,
        rules,
        signal_sentences(alarm),
        guard_sentences(alarm),
        unguarded(alarm),
        [] if alarm.has_read else [*startup_sentences(alarm), *cut_off_sentences(alarm)],
        between,
        between and rate and rate * units.YEAR / between,
        account,
        replayed(made, made.played, logged, healthy=True) if logged and counts else None,
        made.notes,
        made.defect,
        made.shortfall,
        named=not alarm.has_read,
        budget=budget,
        sensors=[sensor.name for sensor in alarm.arguments],
        learns=list(dict.fromkeys(s.member.table.name for c in alarm.checks for s in c.baselines)),
        trial=made.trial,
    )


def _together(waits: Sequence[float | None]) -> float | None:
    """Between the false alarms of any of these; unknown if one is."""
    rates = [1 / wait for wait in waits if wait]
    return 1 / sum(rates) if rates and len(rates) == len(waits) else None


def _rule(made: Made, rule: Rule, checks: dict[str, Solved]) -> RuleFigures:
    alarm, curves = made.alarm, made.curves.get(rule.name)
    own = {check.name: checks[check.name] for check in rule.checks if check.name in checks}
    streams = (each.stream for each in own.values())
    waits = [
        stream and stream.samples_to_false_alarm and stream.samples_to_false_alarm * check.period
        for stream, check in zip(streams, (c for c in rule.checks if c.design), strict=True)
    ]
    light = (
        [line for each in own.values() for line in each.light]
        if own
        else timer_sentences(alarm, rule, "It trips")
        if curves
        else stated_sentences(alarm, rule)
    )
    level = "warning" if rule.warns else "alarm"
    return RuleFigures(
        rule.name,
        rule.bit,
        level,
        rule.latch,
        light,
        own,
        _together([w or None for w in waits]),
        opposite_sentences(rule),
        gate_sentences(alarm, rule),
        timer_sentences(alarm, rule, "It also trips") if own and alarm.timers else [],
        _proven(curves) if curves else None,
        list(dict.fromkeys(source.name for check in rule.checks for source in check.inputs)),
        gate.describe() if rule.gate and (gate := alarm.sources[rule.gate].derived) else None,
        [] if own or curves else stated_remarks(alarm, rule),
    )


def _proven(curves: TripCurves) -> Proven:
    found = curves.held_out
    needed = samples_to_prove(curves.between)
    delays = (curves.delay.mean, curves.delay.p99) if curves.delay else ()
    return Proven(curves.between, found.samples, found.onsets, found.lit, needed, *delays)
