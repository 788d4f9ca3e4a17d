"""What the commands that run the compiled C say."""

import math
from collections.abc import Iterator, Sequence

from idiotlight_sim.backends.calls import FunctionCost

from ..results import (
    NONE_COUNTED,
    Explained,
    Replayed,
    Side,
    Verified,
    Versus,
)
from ..simulated import ScenarioResult, Simulated
from .bands import bands_sentence
from .cells import Block, TextTable, number, percent, seconds
from .table import lamp_cell, when_cell

_ROWS = ("true_alarms", "false_alarms", "misses", "true_quiet", "alarms", "warnings")
"""Counts of rows, where a budget counts onsets."""
_OF_FAULTS = ("true_alarms", "misses", "events", "events_detected")
_LISTED = 5


def explain_blocks(result: Explained) -> Iterator[Block]:
    codes = ", ".join(f"{name} = {code}" for name, code in result.codes.items())
    if result.steady_level:
        shows = f"shows {result.steady_level} and does not come on"
        if result.samples_to_alarm:
            time = seconds(result.seconds_to_alarm, 1)
            shows = f"comes on at sample {result.samples_to_alarm:,}, after {time}"
        rules = f" Rules that are then on: {', '.join(result.rules)}." if result.rules else ""
        yield f"If the reading stays so (in codes, {codes}), the light {shows}.{rules}"
    if result.log10_lr is None:
        return
    rows = [
        ["density if normal", number(result.density_normal, 4)],
        ["density if faulty", number(result.density_fault, 4)],
        ["log10 of the likelihood ratio", number(result.log10_lr)],
        ["P(fault | reading), by Bayes' rule", number(result.posterior)],
        ["expected cost of alarming", number(result.cost_of_alarm)],
        ["expected cost of staying quiet", number(result.cost_of_quiet)],
    ]
    yield TextTable("The model", ["", ""], rows)
    screen = f"screen() gives {result.screen}, and " if result.screen else ""
    yield (
        f"{'For one such reading by itself' if result.steady_level else f'At codes {codes}'}, "
        f"{screen}read() gives {result.level}, reason {result.reason}, gauge {result.gauge}."
    )


def verify_sentence(result: Verified) -> str:
    if not result.passed:
        return f"FAILED: {result.failure}."
    agreement = "none differs from the float reference"
    if result.differing:
        agreement = (
            f"{result.differing:,} differ from the float reference, all within "
            f"{result.worst_distance:.2f} codes of a boundary ({result.tolerance:.3g} allowed)"
        )
    steps = f"; {result.steps:,} steps follow it too" if result.steps else ""
    there = (
        f" On {'the emulated ' * bool(result.functions)}{result.on}, {result.identical:,} "
        "calls match the host bit for bit."
        if result.identical
        else ""
    )
    if not result.inputs:
        error = result.signal_error
        signals = "" if error is None else f", and each signal to within {error:.1f} of its codes"
        return f"Passed: {result.steps:,} aimed steps follow the float reference{signals}.{there}"
    return (
        f"Passed on {'all ' * result.exhaustive}{result.inputs:,} "
        f"{'aimed ' * (not result.exhaustive)}inputs: {agreement}{steps}.{there}"
    )


def cost_table(core: str, functions: Sequence[FunctionCost]) -> TextTable:
    unit = functions[0].unit
    rows = [
        [f.function, f"{f.mean:.0f}", str(f.worst), str(f.flash), str(f.stack)] for f in functions
    ]
    return TextTable(
        f"Emulated {core}, gcc -Os",
        ["", f"mean {unit}, healthy", f"worst {unit}", "flash bytes", "stack bytes"],
        rows,
    )


def verify_blocks(result: Verified) -> Iterator[Block]:
    yield verify_sentence(result)
    if result.functions:
        yield cost_table(result.on, result.functions)
    if result.state_bytes:
        yield f"The state takes {result.state_bytes} bytes."


def replay_blocks(result: Replayed) -> Iterator[Block]:
    shares = ("sensitivity", "specificity", "accuracy", "accuracy_at_prior")
    rows = [
        [
            name.replace("_", " ").replace("delay", "delay, samples")
            + (", rows" if name in _ROWS else ""),
            percent(value)
            if name in shares
            else f"{value:,}"
            if isinstance(value, int)
            else number(value, 4),
        ]
        for name, value in vars(result).items()
        if value is not None
        and name not in ("rules", "assumed_healthy", "first_alarms", "spectra")
        and not (result.assumed_healthy and name in (*shares, *_OF_FAULTS))
        and (
            value
            or name
            not in ("second_tests", "skipped", "invalid", "unlabelled", "events_already_lit")
        )
    ]
    if result.assumed_healthy:
        yield "The logs have no labels, so they are counted as healthy, and every alarm as false."
    yield TextTable("The logs through the compiled C", ["", ""], rows)
    if result.rules:
        rows = [
            [
                name,
                *(f"{n:,}" if n is not None else "-" for n in (c.onsets, c.false_onsets, c.rows)),
            ]
            for name, c in result.rules.items()
        ]
        yield TextTable("By rule", ["", "onsets", "false onsets", "rows on"], rows)
    if firsts := [f"{when} of {name}" for name, when in result.first_alarms.items()]:
        more = f", and in {len(firsts) - _LISTED} more" if len(firsts) > _LISTED else ""
        yield f"The light first came on at {', '.join(firsts[:_LISTED])}{more}."
    yield from (bands_sentence(rule, spectrum) for rule, spectrum in result.spectra.items())
    if result.false_alarms is None:
        yield (
            "The logs have no labels, so alarms are counted but not judged; name the column "
            "in data.label (--set data.label=NAME)."
        )


def scenario_table(scenarios: Sequence[ScenarioResult], rate: float | None) -> TextTable:
    rows = [
        [
            s.name,
            *(
                seconds(n, rate)
                for n in (s.samples_to_warning, s.samples_to_alarm, s.samples_to_sensor_fault)
            ),
            str(s.onsets),
            s.final_level + (f" ({', '.join(s.rules)})" if s.rules else ""),
            f"{'met' if s.passed else 'FAILED'}: {s.expect}" if s.expect else "",
        ]
        for s in scenarios
    ]
    return TextTable(
        "Synthetic scenarios; times are from the event",
        ["", "warning", "alarm", "sensor fault", "onsets", "ends", "expectation"],
        rows,
    )


def simulate_blocks(result: Simulated) -> Iterator[Block]:
    rate = result.sample_rate
    yield scenario_table(result.scenarios, rate)
    if run := result.long_run:
        low, high = (seconds(end, rate) for end in run.interval)
        span = f"more than {low}" if math.isinf(run.interval[1]) else f"{low} to {high}"
        predicted = f"; predicted {seconds(run.predicted, rate)}" if run.predicted else ""
        yield (
            f"{seconds(run.samples, rate)} of synthetic healthy noise gave "
            f"{run.false_alarms:,} false alarms: {span} between them (95%){predicted}."
        )


def _column(side: Side) -> dict[str, str]:
    gaps = (f"{name} {gap:+.3g}" for name, gap in (side.margin or {}).items())
    unit = "cycles" if side.core == "avr" else "instructions"
    yearly = f"{number(side.false_alarms_per_year, 3)} {side.false_alarms_basis}"
    if side.false_alarms_basis == NONE_COUNTED:
        yearly = f"none counted, so under {number(side.false_alarms_per_year, 3)}"
    return {
        "false alarms a year": yearly,
        "lit on healthy equipment": percent(side.healthy_share_lit, 2),
        "faults caught": percent(side.share_caught, 3),
        "mean delay": seconds(side.seconds_to_detect, 1),
        "margin": ", ".join(gaps) or "-",
        f"worst step on {side.core}, {unit}": number(side.worst_call),
        "flash bytes": number(side.flash),
    }


def versus_blocks(result: Versus) -> Iterator[Block]:
    columns = list(map(_column, result.sides))
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    shown = [row for row in rows if set(row[1:]) != {"-"}]
    # Without labelled faults, these two would only repeat a row of the second table.
    shown = [
        row for row in shown if result.labelled or row[0] not in ("faults caught", "mean delay")
    ]
    yield TextTable(
        f"Both on {result.judged_on}", ["", *(side.spec for side in result.sides)], shown
    )
    faults = zip(*(side.responses for side in result.sides), strict=True)
    cells = [
        [
            f"{known.rule}: {when_cell(known)}",
            *(lamp_cell(r.showing) if r else "not tried" for r in row),
        ]
        for row in faults
        if (known := next(filter(None, row), None))
    ]
    if cells:
        specs = (side.spec for side in result.sides)
        yield TextTable("The lamp, and how soon", ["When", *specs], cells)
    yield from result.notes
