"""The figures of an alarm with [[rule]]."""

from collections.abc import Sequence
from dataclasses import replace

from idiotlight_generator.model.logged import Logged
from idiotlight_generator.model.ruleset import NamedRule, RuleSet
from idiotlight_generator.solve.counts import count
from idiotlight_generator.solve.rules.counts import count_rule
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import units

from ..results import Replayed, RuleFigures, Solved, SolvedRules
from ..text.describe import startup_sentences
from ..text.rules import (
    contrary_sentences,
    cut_off_sentences,
    guard_sentences,
    signal_sentences,
    stated_sentences,
    unguarded,
)
from .evidence import replayed
from .making import Made, RuleAlarm
from .solving import solved


def figures(made: Made, *, brief: bool = False) -> Solved | SolvedRules:
    return (
        solved_rules(made, brief=brief)
        if isinstance(made, RuleAlarm)
        else solved(made, brief=brief)
    )


def solved_rules(alarm: RuleAlarm, *, brief: bool = False) -> SolvedRules:
    design, logged = alarm.design, alarm.logged
    assert design.timers
    checks = {name: solved(each, brief=brief) for name, each in alarm.solved.items()}
    rules = [_rule(design, rule, checks) for rule in design.rules]
    between = _together([rule.samples_to_false_alarm for rule in rules if rule.checks])
    logs = replayed_rules(design, alarm.played, logged, healthy=True) if logged else None
    return SolvedRules(
        design.spec.name,
        design.timers.sample_rate,
        rules,
        signal_sentences(design),
        guard_sentences(design),
        unguarded(design),
        [*startup_sentences(design), *cut_off_sentences(design)],
        between,
        between and design.timers.sample_rate * units.YEAR / between,
        logged.account if logged else None,
        logs,
        alarm.notes,
        alarm.defect,
        alarm.shortfall,
    )


def _together(waits: Sequence[float | None]) -> float | None:
    """Between the false alarms of any of these; unknown if one is."""
    rates = [1 / wait for wait in waits if wait]
    return 1 / sum(rates) if rates and len(rates) == len(waits) else None


def _rule(design: RuleSet, rule: NamedRule, checks: dict[str, Solved]) -> RuleFigures:
    own = {check.name: checks[check.name] for check in rule.checks if check.name in checks}
    streams = (each.stream for each in own.values())
    waits = [
        stream and stream.samples_to_false_alarm and stream.samples_to_false_alarm * check.period
        for stream, check in zip(streams, rule.checks, strict=False)
    ]
    light = (
        [line for each in own.values() for line in each.light]
        if own
        else stated_sentences(design, rule)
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
        contrary_sentences(rule),
    )


def replayed_rules(
    design: RuleSet, answers: Sequence[Answers], logged: Logged, *, healthy: bool
) -> Replayed:
    pieces = logged.rows.pieces
    total = replayed(design, count(answers, pieces), logged, healthy=healthy)
    known = healthy or logged.rows.labelled
    return replace(
        total, rules={r.name: count_rule(r.bit, answers, pieces, known) for r in design.rules}
    )
