"""The figures of one solved check, each marked with where it comes from."""

import math
from dataclasses import replace

from idiotlight_generator.common.parallel import side_by_side
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.logged import Account
from idiotlight_generator.solve import validation
from idiotlight_generator.solve.calibrate import Figures, margin
from idiotlight_generator.solve.counts import Counts
from idiotlight_generator.solve.over_time import OverTime
from idiotlight_generator.solve.runner import Flag
from idiotlight_generator.solve.steady import in_readings, onsets
from idiotlight_generator.solve.validation import Tally
from idiotlight_generator.solve.what_if import cheaper_triage, what_if
from idiotlight_generator.spec import units
from idiotlight_generator.theory.chain import LONGEST
from idiotlight_generator.theory.gaussian import separation
from idiotlight_generator.theory.intervals import poisson_interval

from ..results import (
    Band,
    Basis,
    FilterOption,
    LimitFigures,
    Optimum,
    Outcome,
    Shipped,
    Solved,
    StreamFigures,
)
from ..text.describe import (
    assumptions,
    filter_setting,
    light_sentence,
    limit_sentences,
    margin_sentence,
    region_lines,
    startup_sentences,
)
from . import evidence
from .making import CompiledCheck

_SLACK = 2
"""Logs contradict a rate if they plainly show so many times as many false alarms."""


def check_figures(
    check: CompiledCheck, whole: Alarm, account: Account | None, *, brief: bool = False
) -> Solved:
    """`brief` leaves out the tables that only `--details` and the report show."""
    problem, design = check.problem, check.design
    stakes, notes = problem.stakes, list(check.notes)
    optimum, logs, over_time = _optimum(check), None, None
    if blocks := check.blocks:
        found, _ = side_by_side(
            lambda: validation.log_tally(check, blocks), lambda: check.compiled.outcomes
        )
        logs, over_time = evidence.log_evidence(check, blocks, found, account), found
        if design.timing:
            found = validation.tally(check.compiled, blocks.files, alone=True)
        optimum, shipped = _against_logs(check, optimum, found)
    else:
        shipped = _modelled(check, "estimate" if check.compiled.outcomes[0].error else "exact")
    trusted = (
        stakes and not brief and optimum.basis != "withheld" and check.recipe.tuning == "model"
    )
    if (
        trusted
        and stakes
        and (cost := cheaper_triage(problem, stakes, optimum.cost or 0)) is not None
    ):
        notes.append(
            f"Triage would be cheaper, at {cost:.6g}: it reads {problem.signals[0].name} first, "
            "and the rest only when worth their fees. It changes the C functions, so ask for it: "
            'strategy = "triage".'
        )
    names, ways = [sensor.name for sensor in problem.signals], onsets(check.compiled)
    budgeted = check.model and check.choice and problem.samples_between_false_alarms
    spare = margin(check.model, check.choice.figures) if check.model and check.choice else 0.0
    shifts = [in_readings(design, way, spare) if budgeted else None for way in ways]
    latch = any(r.latch for r in whole.rules for own in r.checks if own.design is design)
    first = next((shift for shift in shifts if shift is not None), ())
    subject = "The lamp lights" if whole.has_read else "It trips"
    return Solved(
        whole.name,
        check.recipe.strategy,
        names,
        [names[i] for i in check.recipe.active],
        check.recipe.tuning,
        check.why,
        problem.prior,
        optimum,
        shipped,
        stakes.expected(1, 0) if stakes else None,
        stakes.expected(0, 1) if stakes else None,
        None if shipped.cost is None or optimum.cost is None else shipped.cost - optimum.cost,
        [
            *(light_sentence(design, onset, subject) for onset in ways),
            *([*limit_sentences(whole), *startup_sentences(whole)] if whole.has_read else ()),
        ],
        [margin_sentence(design, *pair) for pair in zip(ways, shifts, strict=True)],
        assumptions(design),
        account if blocks else None,
        region_lines(design),
        _outcomes(check, shipped),
        what_if(problem, stakes, design.solution) if trusted and stakes else [],
        _stream(check, over_time, dict(zip(names, map(float, first), strict=False)), brief, latch),
        logs,
        notes,
        check.defect,
        check.shortfall,
    )


def _against_logs(check: CompiledCheck, optimum: Optimum, found: Tally) -> tuple[Optimum, Shipped]:
    """The model's figures if the logs bear them out, else the counted ones."""
    if not validation.bears_out(check, found):
        withheld = Optimum(None, None, None, "withheld", optimum.thresholds, None)
        return (
            replace(withheld, weights=optimum.weights, regions=optimum.regions),
            _counted(check, found.total, "held_out" if found.held_out else "replayed"),
        )
    return replace(optimum, basis="extrapolated"), _modelled(check, "extrapolated")


def _optimum(check: CompiledCheck) -> Optimum:
    problem, solution = check.problem, check.design.solution
    rule, stakes, triage = solution.optimum, problem.stakes, solution.triage
    false_alarm, miss = solution.optimum_rates
    asked = triage.second_tests(triage.stakes.prior) if triage else None
    on_evidence = solution.recipe.tuning == "model"
    return Optimum(
        stakes.expected(false_alarm, miss, problem.fees(1 if asked is None else asked))
        if stakes
        else None,
        false_alarm,
        miss,
        "exact",
        solution.thresholds,
        separation(solution.normal, solution.fault)[1],
        rule.threshold if on_evidence else None,
        math.exp(min(rule.threshold, 700)) if on_evidence and not stakes else None,
        None if rule.weights is None else rule.weights.tolist(),
        asked,
        [Band(r.low, r.high, r.action) for r in triage.bands] if triage else None,
        [triage.normal_outcomes, triage.fault_outcomes] if triage else None,
    )


def _shipped(
    check: CompiledCheck,
    basis: Basis,
    false_alarm: float,
    miss: float | None,
    warning: float,
    invalid: float,
    asked: float,
) -> Shipped:
    problem, design = check.problem, check.design
    cost = positive = negative = None
    if miss is not None and (prior := problem.prior):
        caught, quiet = prior * (1 - miss), (1 - prior) * (1 - false_alarm)
        positive = caught / alarms if (alarms := caught + (1 - prior) * false_alarm) else None
        negative = quiet / silences if (silences := quiet + prior * miss) else None
        if problem.stakes:
            cost = problem.stakes.expected(false_alarm, miss, design.fees(asked))
    sensitivity = None if miss is None else 1 - miss
    return Shipped(
        cost,
        false_alarm,
        miss,
        basis,
        sensitivity,
        1 - false_alarm,
        positive,
        negative,
        warning,
        invalid,
        asked if design.screens else None,
    )


def _modelled(check: CompiledCheck, basis: Basis) -> Shipped:
    normal, fault = check.compiled.outcomes
    prior = check.problem.prior or 0.0
    asked = (1 - prior) * normal.of(flag=Flag.SECOND) + prior * fault.of(flag=Flag.SECOND)
    rates = normal.of(Level.ALARM), fault.of(Level.ALARM, but=True)
    shipped = _shipped(
        check, basis, *rates, normal.of(Level.WARNING), normal.of(Level.SENSOR_FAULT), asked
    )
    return replace(
        shipped, p_false_alarm_error=normal.error or None, p_miss_error=fault.error or None
    )


def _counted(check: CompiledCheck, counts: Counts, basis: Basis) -> Shipped:
    miss = counts.misses / counts.faulty if counts.faulty else None
    shares = (
        count / counts.samples
        for count in (counts.warnings, counts.sensor_faults, counts.second_tests)
    )
    return _shipped(check, basis, counts.false_alarms / counts.normal, miss, *shares)


def _outcomes(check: CompiledCheck, shipped: Shipped) -> list[Outcome]:
    prior, costs = check.problem.prior, check.problem.decision.cost
    rows = [
        ("false_alarm", shipped.p_false_alarm, False),
        ("true_quiet", shipped.specificity, False),
    ]
    if shipped.p_miss is not None:
        rows = [("true_alarm", 1 - shipped.p_miss, True), ("miss", shipped.p_miss, True), *rows]
    found = []
    for name, chance, faulty in rows:
        joint = chance * (prior if faulty else 1 - prior) if prior else None
        share = (
            joint * getattr(costs, name) / shipped.cost
            if joint is not None and shipped.cost
            else None
        )
        found.append(Outcome(name.replace("_", " "), chance, joint, share))
    asked = 1.0 if shipped.p_second_test is None else shipped.p_second_test
    if shipped.cost and (fees := check.problem.fees(asked)):
        found.append(Outcome("fees", asked, None, fees / shipped.cost))
    return found


def _stream(
    check: CompiledCheck, found: Tally | None, shifts: dict[str, float], brief: bool, latch: bool
) -> StreamFigures | None:
    design, model = check.design, check.model
    if not ((timing := design.timing) and model):
        return None

    hold = check.blocks.hold if check.blocks else 1.0
    limits, withheld = _limits(check, model), check.unproven
    if found and check.choice:
        rates = (1 / each.samples_to_false_alarm for each in limits)
        expected = found.total.normal * hold * sum(rates, 1 / check.choice.figures.between.mean)
        withheld |= expected < poisson_interval(found.total.false_onsets)[0] / _SLACK

    def option(figures: Figures) -> FilterOption:
        between = None if withheld else figures.between.mean
        setting = filter_setting(model.timed(figures.filter))
        return FilterOption(
            figures.filter.kind, setting, between, figures.delay.mean, figures.delay.p99
        )

    basis: Basis
    if choice := check.choice:
        own, method, error = (
            option(choice.figures),
            choice.figures.between.method,
            choice.figures.between.error,
        )
        basis = (
            "withheld"
            if withheld
            else "extrapolated"
            if check.blocks
            else "exact"
            if error == 0
            else "estimate"
        )
    else:
        assert found
        counts = found.total
        between = counts.normal * hold / counts.false_onsets if counts.false_onsets else None
        delay = None if counts.mean_delay is None else 1 + counts.mean_delay
        own = FilterOption(timing.filter.kind, filter_setting(design), between, delay, None)
        basis, method, error = (
            "held_out" if found.held_out else "replayed",
            "counted on the logs",
            1 / math.sqrt(counts.false_onsets or 1),
        )
    rate = model.schedule.sample_rate
    per_second = rate / own.samples_to_false_alarm if own.samples_to_false_alarm else None
    return StreamFigures(
        **vars(own),
        basis=basis,
        method=method,
        false_alarm_error=error if per_second else None,
        false_alarms_per_day=per_second and per_second * 86400,
        false_alarms_per_year=per_second and per_second * units.YEAR,
        sample_rate=rate,
        autocorrelation=check.rho,
        autocorrelation_range=(model.rhos[0], model.rhos[-1]),
        samples_to_sensor_fault=check.nuisance.between,
        share_caught=choice.figures.delay.caught if choice else 1.0,
        fault_over=model.problem.course.over,
        margin=shifts,
        limits=limits,
        off_delay=timing.off_delay,
        latch=latch,
        options=[option(figures) for figures in choice.options()] if choice and not brief else [],
    )


def _limits(check: CompiledCheck, model: OverTime) -> list[LimitFigures]:
    basis: Basis = "extrapolated" if check.blocks else "estimate"
    return [
        LimitFigures(bound.signal.name, 1 / max(model.own_rate(bound), 1 / LONGEST), basis)
        for (bound,) in check.design.limit
    ]
