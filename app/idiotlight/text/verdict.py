"""What the light will do, in plain words: for `solve`, the header's banner and the report."""

import re
from collections.abc import Iterable, Iterator

from idiotlight_generator.model.logged import Account
from idiotlight_generator.spec import units
from idiotlight_generator.theory.chain import LONGEST, UNMEASURABLE
from idiotlight_generator.theory.intervals import samples_to_prove

from ..results import AlarmFigures, Proven, Replayed, RuleFigures, Solved, StreamFigures
from .cells import TextTable, counted, named, number, percent, seconds
from .table import introduction, rule_table, sensor_table, unseen

_LISTED_LABELS = 12
_DESCRIBED_CHECKS = 2
"""A change has a check for each way. The second gets a sentence; more are left to --details."""
_LIKE_THE_LOGS = "Equipment in the field is like that in the logs."
_AGES = 1e9
"""Years."""


def plain_words(result: AlarmFigures, details: bool = False) -> Iterator[tuple[str, str]]:
    """Each part under its heading."""
    for heading, sentences in _parts(result, details):
        if text := " ".join(filter(None, sentences)):
            yield heading, text


def signed_tables(result: AlarmFigures, details: bool = False) -> tuple[str, list[TextTable]]:
    """With their opening. An alarm that judges each reading by itself has neither."""
    if not (trial := result.trial):
        return "", []
    tables = [rule_table(result, trial, details), sensor_table(trial)]
    return introduction(result, trial), [table for table in tables if table.rows]


def _parts(result: AlarmFigures, details: bool) -> Iterator[tuple[str, Iterable[str]]]:
    checks = [check for rule in result.rules for check in rule.checks.values()]
    blind = list(unseen(result, result.trial)) if result.trial else []
    if sole := result.unnamed:
        light = sole.light or ["The lamp lights for no steady reading near the fault."]
        if not result.trial:
            yield "When", light
        yield "False alarms", _wrongly(sole, result.budget)
        yield "Faults", rightly(sole, details)
        yield "Cannot see", blind
        yield "Levels", [*light, *result.rules[0].gross] if result.trial else []
        yield "Margin", () if result.rules[0].gross else sole.margin
        yield "Assumes", assumes(sole)
    else:
        yield "False alarms", _wrongly_together(result)
        yield "Cannot see", [*blind, *result.exceptions, *_loose_wires(result)]
        for rule in result.rules:
            if sentences := list(filter(None, _rule(result, rule, details))):
                yield "Levels", [f"{rule.name}:", *sentences]
        yield from (("Signals", [text]) for text in result.signals.values())
        if details and result.sensor_faults:
            ways = ", or if ".join(result.sensor_faults)
            yield "Sensors", [f"It shows a sensor fault if {ways}."]
        yield "Assumes", _all_assume(result, checks, details)
    yield "Read", read_sentences(result.read) if result.read else ()
    yield from (("Note", [note]) for note in result.notes)


def _all_assume(result: AlarmFigures, checks: list[Solved], details: bool) -> Iterable[str]:
    if not checks and any(rule.proven for rule in result.rules):
        return [_LIKE_THE_LOGS]
    if not details and len(checks) > _DESCRIBED_CHECKS * len(result.rules):
        return list(assumes(checks[0], alone=False))[len(checks[0].assumes) :]
    return dict.fromkeys(
        line
        for check in checks
        for line in assumes(check, alone=False)
        if details or line not in check.assumes[1:2]
    )


def _loose_wires(result: AlarmFigures) -> Iterator[str]:
    if result.unguarded:
        yield (
            f"Past a rule's bound, any reading of {named(result.unguarded, 'or')} is believed, so "
            "a wire that is loose that way can go unseen; state valid to catch it."
        )


def _rule(result: AlarmFigures, rule: RuleFigures, details: bool) -> Iterator[str]:
    """What the table does not say of it."""
    if not rule.checks:
        tried = result.trial and any(row.rule == rule.name for row in result.trial.responses)
        yield from rule.remarks if tried and not (rule.proven or details) else rule.light
    checks = list(rule.checks.values())
    for i, check in enumerate(checks if details else checks[:_DESCRIBED_CHECKS]):
        yield from check.light
        # A timer beside the filter may trip first, and the margin knows nothing of that.
        yield from check.margin if (details or not i) and not rule.gross else ()
        yield from rightly(check, details) if details or not i else ()
    if len(checks) > _DESCRIBED_CHECKS and not details:
        others = dict.fromkeys(check.use[0] for check in checks[_DESCRIBED_CHECKS:])
        yield f"It watches {', '.join(others)} likewise."
    yield from rule.gross
    yield from rule.runs_while if details else ()
    yield from rule.warns_if
    several = sum(bool(each.checks) for each in result.rules) > 1
    if rule.samples_to_false_alarm and several and not any(check.logs for check in checks):
        own = often(rule.samples_to_false_alarm, result.sample_rate or 1, 2)
        yield f"Its own false alarms: {own}."
    if result.logs and (counts := result.logs.rules[rule.name]).onsets:
        share = percent(counts.rows / (result.logs.samples + result.logs.unlabelled), 2)
        yield f"On the logs it tripped {counted(counts.onsets, 'time')}, for {share} of the time."


def _wrongly_together(result: AlarmFigures) -> Iterator[str]:
    assert result.sample_rate
    checks = [check for rule in result.rules for check in rule.checks.values()]
    stated = any(not (rule.checks or rule.proven) for rule in result.rules)
    for rule in result.rules:
        if rule.proven:
            yield from _proven(rule.name, rule.proven, result.sample_rate)
    from_logs = result.budget if any(check.logs for check in checks) else None
    if from_logs:
        yield _designed("It", from_logs, result.sample_rate)
    elif checks and (between := result.samples_to_false_alarm):
        whose = "of the solved rules, " if stated else ""
        yield f"{whose}{often(between, result.sample_rate, 2)}.".capitalize()
    elif checks and not any(rule.proven for rule in result.rules):
        yield "No rate of false alarms can be given from these logs."
    if result.logs and result.read:
        yield lit_on_logs(result.logs, result.read.hold / result.sample_rate)
        if from_logs:
            yield _to_prove(result.logs, result.read.hold, from_logs, result.sample_rate)
    elif stated:
        yield "Nothing says how often healthy equipment trips a stated rule; logs would."


def _designed(subject: str, budget: float, rate: float) -> str:
    """Logs are seldom long enough to show a rate, so none is printed for them."""
    return f"{subject} is designed for one false alarm in {units.spoken(budget / rate)}."


def _to_prove(counts: Replayed, hold: float, budget: float, rate: float) -> str:
    needed = samples_to_prove(budget)
    if not counts.false_onsets and (counts.true_quiet or 0) * hold >= needed:
        return ""
    return _proof_takes(needed, rate)


def _proof_takes(samples: float, rate: float) -> str:
    return f"To prove that budget takes {units.spoken(samples / rate)} of logs without one."


def _proven(name: str, proven: Proven, rate: float) -> Iterator[str]:
    logs = units.spoken(proven.held_out / rate)
    yield _designed(name, proven.budget, rate)
    came = "never tripped"
    if proven.onsets:
        share = percent(proven.share_lit, 2)
        came = f"tripped {counted(proven.onsets, 'time')}, for {share} of the time"
    yield f"As a test, each quarter of {logs} of logs was run on a fit to the rest, and it {came}."
    if proven.onsets > proven.held_out / proven.budget + 1:
        yield "That is more than the budget allows, so log for longer before you trust it."
    if proven.onsets or proven.held_out < proven.needed:
        yield _proof_takes(proven.needed, rate)


def often(samples: float, rate: float, digits: int = 3) -> str:
    if samples >= UNMEASURABLE:
        return "practically never"
    for span, name in ((units.DAY, "day"), (units.YEAR, "year")):
        if (count := rate * span / samples) >= 1 / 2:
            return f"{number(count, digits)} a {name}"
    years = float(f"{samples / rate / units.YEAR:.{digits}g}")
    return f"once in {number(years, digits)} years" if years < _AGES else "practically never"


def _wrongly(result: Solved, budget: float | None) -> Iterator[str]:
    shipped, stream, logs = result.shipped, result.stream, result.logs
    if not stream:
        chance = shipped.p_false_alarm
        which = f"1 healthy reading in {number(1 / chance, 3)}" if chance else "no healthy reading"
        yield f"The lamp lights for {which}{_SOURCES.get(shipped.basis, '')}."
        if shipped.positive_predictive_value is not None:
            yield f"{percent(shipped.positive_predictive_value)} of alarms are true."
        if shipped.p_sensor_fault * UNMEASURABLE**0.5 > 1:
            yield f"1 healthy reading in {number(1 / shipped.p_sensor_fault, 3)} is a sensor fault."
        return
    rate, between = stream.sample_rate, stream.samples_to_false_alarm
    if logs and budget:
        yield _designed("It", budget, rate)
    elif stream.basis == "withheld":
        yield "No rate of false alarms can be given from these logs."
    elif between and stream.basis == "extrapolated":
        yield f"By extrapolation from the logs, {often(between, rate, 2)}."
    elif between and not logs:
        error = stream.false_alarm_error or 0
        within = f" (± {error:.0%})" if error >= 0.005 and between < UNMEASURABLE else ""
        yield f"{often(between, rate)}{within}.".capitalize()
    if logs and result.read:
        yield lit_on_logs(logs.counts, result.read.hold / rate, stream.basis)
        yield _to_prove(logs.counts, result.read.hold, budget, rate) if budget else ""
    if limits := stream.limits:
        share = "Besides, by extrapolation," if logs else "Of those,"
        together = sum(1 / min(limit.samples_to_false_alarm, LONGEST) for limit in limits)
        which = "limits" if limits[1:] else f"limit on {limits[0].sensor}"
        yield f"{share} from the {which}: {often(1 / together, rate, 2)}."
    if not logs or stream.samples_to_sensor_fault < UNMEASURABLE:
        yield f"Sensor faults on healthy equipment: {often(stream.samples_to_sensor_fault, rate)}."


_SOURCES = {
    "extrapolated": ", by the fit",
    "held_out": ", counted on rows that the fit did not see",
    "replayed": ", counted on the logs",
}


def lit_on_logs(counts: Replayed, interval: float, basis: str = "") -> str:
    healthy = units.spoken(((counts.false_alarms or 0) + (counts.true_quiet or 0)) * interval)
    unseen = " that the fit did not see" if basis == "held_out" else " that it was made from"
    if not counts.false_alarms:
        return f"It stayed dark through {healthy} of healthy logs{unseen}."
    if not counts.false_onsets:
        return (
            f"It never lit in {healthy} of healthy logs{unseen}, but stayed on after faults "
            f"for {percent(1 - (counts.specificity or 0), 2)} of them."
        )
    return (
        f"The lamp was lit for {percent(1 - (counts.specificity or 0), 2)} of {healthy} of healthy "
        f"logs{unseen}, and lit wrongly {counted(counts.false_onsets or 0, 'time')}."
    )


def rightly(result: Solved, details: bool) -> Iterator[str]:
    stream, counts = result.stream, result.logs and result.logs.counts
    if not stream:
        if result.shipped.sensitivity is not None:
            yield f"The lamp lights for {percent(result.shipped.sensitivity)} of faulty readings."
        return
    if details and stream.basis not in ("held_out", "replayed"):
        yield _delays(stream, bool(counts))
    if counts and counts.events:
        yield f"It caught {counts.events_detected} of {counted(counts.events, 'logged fault')}."
        if counts.events_already_lit:
            yield f"For {counts.events_already_lit}, it was already on."
        if counts.mean_delay is not None:
            which = "The others" if counts.events_already_lit else "They"
            yield f"{which} took {seconds(counts.mean_delay + 1, stream.sample_rate)} on average."


def _delays(stream: StreamFigures, logged: bool) -> str:
    rate, mean = stream.sample_rate, stream.samples_to_detect or UNMEASURABLE
    if mean >= UNMEASURABLE:
        return "A fault is practically never caught."
    fault = "The fault, added to the logged readings," if logged else "A fault"
    start = (
        f" of its start ({seconds(stream.fault_over, rate)} to develop)"
        if stream.fault_over > 1
        else ""
    )
    if stream.share_caught < 1:
        share = f"{stream.share_caught:.0%}"
        return f"{fault} is caught only {share} of the time, in {seconds(mean, rate)}."
    most = seconds(stream.samples_to_detect_99, rate)
    return f"{fault} is caught in {seconds(mean, rate)} on average, and 99% within {most}{start}."


def noise_words(stream: StreamFigures) -> str:
    low, high = stream.autocorrelation_range
    if low != high:
        return f"any correlation between samples from {low:g} to {high:g}"
    return f"a correlation of {high:.3g} between samples" if high else "independent samples"


def assumes(result: Solved, *, alone: bool = True) -> Iterator[str]:
    """One of several rules has no Gaussian figures to withhold."""
    yield from result.assumes
    if result.logs:
        yield _LIKE_THE_LOGS
        if result.optimum.basis == "withheld" and alone:
            yield "Its noise is not Gaussian, so figures that assume so are withheld."
    else:
        over_time = f", with {noise_words(result.stream)}" if result.stream else ""
        yield f"The noise is Gaussian{over_time}."


def read_sentences(account: Account) -> Iterator[str]:
    files = account.files[0] if len(account.files) == 1 else counted(len(account.files), "file")
    renamed = [
        name
        for name, title in account.columns.items()
        if not re.match(rf"column '{name}('| ?[(\[])", title)
    ]
    columns = ", ".join(f"{name} from {title}" for name, title in account.columns.items())
    if len(account.columns) > 1 and not renamed:
        columns = "each sensor from the column of its name"
    yield f"{counted(account.rows, 'row')} of {files}: {columns}."
    if account.interval:
        gaps = account.runs - len(account.files)
        yield (
            f"By {account.time}, they span {units.spoken(account.seconds)}, one every "
            f"{units.spoken(account.interval)}"
            + (f", with {counted(gaps, 'gap')}" if gaps else "")
            + "."
        )
    yield from account.notes
    if account.hold > 1:
        yield f"Each stands for {account.hold:.3g} samples, whose noise may be fresh or frozen."
    for title, reasons in (("Skipped", account.skipped), ("Not fitted", account.unfitted)):
        if reasons:
            yield f"{title}: {'; '.join(f'{n:,} ({why})' for why, n in reasons.items())}."
    if labels := account.labels:
        each = [f"{label.label!r} {label.rows:,} ({label.meaning})" for label in labels]
        more = f", and {len(each) - _LISTED_LABELS} rarer" if len(each) > _LISTED_LABELS else ""
        yield f"Labels: {', '.join(each[:_LISTED_LABELS])}{more}."
