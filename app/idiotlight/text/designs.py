"""What `solve` and `compare` say."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from idiotlight_generator.spec import units

from ..results import AlarmFigures, LogEvidence, Solved, StreamFigures
from .cells import BASES, Block, TextTable, interval, number, percent, seconds
from .layout import sheet_lines
from .verdict import plain_words, signed_tables


def headline(result: Solved) -> str:
    tuned = ", tuned on the rows" if result.tuning == "empirical" else ""
    why = f" Chosen because {result.why}." if result.why else ""
    return f"{result.name}: {result.strategy} on {', '.join(result.reads)}{tuned}.{why}"


def solve_blocks(result: AlarmFigures, details: bool) -> Iterator[Block]:
    refusal = [("Unsound", f"It cannot be built: {result.defect}.")] if result.defect else []
    parts = [*plain_words(result, details), *refusal]
    yield "\n".join(sheet_lines(*signed_tables(result, details), parts))
    if details:
        yield from _details(result.unnamed) if result.unnamed else check_blocks(result)


def check_blocks(result: AlarmFigures) -> Iterator[Block]:
    for rule in result.rules:
        for name, check in rule.checks.items():
            yield headline(replace(check, name=name))
            yield from stream_blocks(check.stream) if check.stream else ()


def _details(result: Solved) -> Iterator[Block]:
    yield headline(result)
    if result.logs:
        yield from log_blocks(result, result.logs)
    if result.stream:
        yield from stream_blocks(result.stream)
        yield "One reading by itself, as read() judges it:"
    yield "\n".join(result.region)
    yield from rate_blocks(result)


def rate_blocks(result: Solved) -> Iterator[Block]:
    optimum, shipped = result.optimum, result.shipped
    rows = [
        [
            name,
            number(rates.cost, 7),
            number(rates.p_false_alarm),
            number(rates.p_miss),
            BASES[rates.basis],
        ]
        for name, rates in (("shipped C", shipped), ("optimum", optimum))
    ]
    if shipped.p_false_alarm_error:
        rows.insert(
            1,
            [
                "  numerical error",
                "",
                number(shipped.p_false_alarm_error, 2),
                number(shipped.p_miss_error, 2),
                "",
            ],
        )
    if result.never_cost is not None:
        rows += [
            ["never alarm", number(result.never_cost, 7), "0", "1", ""],
            ["always alarm", number(result.always_cost, 7), "1", "0", ""],
        ]
    yield TextTable("Per reading", ["", "cost", "P(false alarm)", "P(miss)", "basis"], rows)
    facts = ["Figures from the Gaussian fit are withheld, since the logs do not bear it out."]
    if optimum.d_prime is not None:
        facts = [f"The two populations lie {optimum.d_prime:.4g} standard deviations apart (d')."]
    if optimum.thresholds:
        on = (
            f" on the sum with weights {', '.join(f'{w:.8g}' for w in optimum.weights)}"
            if optimum.weights
            else ""
        )
        facts.append(
            f"The optimum changes action{on} at "
            f"{', '.join(f'{t:.10g}' for t in optimum.thresholds)}."
        )
    if result.guard_cost is not None:
        facts.append(
            f"Guards, rounding and any fixed threshold add {result.guard_cost:.3g} to its cost."
        )
    if ratio := optimum.implied_cost_ratio:
        odds = (
            f" At this prior, a miss costs {(1 - result.prior) / result.prior / ratio:.4g} "
            "false alarms."
            if result.prior
            else ""
        )
        facts.append(
            f"The threshold implies that P(normal) x cost(false alarm) is {ratio:.4g} times "
            f"P(fault) x cost(miss).{odds}"
        )
    facts.append(
        f"Sensitivity is {percent(shipped.sensitivity)} and specificity "
        f"{percent(shipped.specificity)}."
    )
    if shipped.positive_predictive_value is not None:
        facts.append(
            f"{percent(shipped.positive_predictive_value)} of alarms are true, and "
            f"{percent(shipped.negative_predictive_value)} of quiet readings."
        )
    if shipped.basis not in ("held_out", "replayed"):
        facts.append(f"{percent(shipped.p_warning)} of normal readings warn.")
    facts.append(f"{percent(shipped.p_sensor_fault)} of healthy readings show a sensor fault.")
    if shipped.p_second_test is not None:
        facts.append(f"The second test is taken for {percent(shipped.p_second_test)} of readings.")
    yield " ".join(facts)
    yield TextTable(
        "Outcomes of the shipped C",
        ["", "conditional", "joint", "share of cost"],
        [
            [o.name, number(o.conditional), number(o.joint), percent(o.cost_share)]
            for o in result.outcomes
        ],
    )
    if optimum.outcome_table:
        yield TextTable(
            "Triage's optimum",
            ["", "quiet on first", "quiet after second", "alarm after second", "alarm on first"],
            [
                [name, *map(number, row)]
                for name, row in zip(("normal", "fault"), optimum.outcome_table, strict=True)
            ],
        )
    if result.what_if:
        rows = [[w.change, number(w.cost), f"+{w.excess:.1%}"] for w in result.what_if]
        yield TextTable(
            "What if (the rule without guards)", ["", "cost", "over the best for that case"], rows
        )


def log_blocks(result: Solved, logs: LogEvidence) -> Iterator[Block]:
    counts = logs.counts
    normal, faulty = (
        (counts.false_alarms or 0) + (counts.true_quiet or 0),
        (counts.misses or 0) + (counts.true_alarms or 0),
    )
    rows = [
        [
            "false alarms" + (", as rows lit" if result.stream else ""),
            f"{counts.false_alarms:,} of {normal:,}",
            number(1 - (counts.specificity or 0), 3),
            interval(logs.p_false_alarm_interval),
        ]
    ]
    if counts.sensitivity is not None:
        rows.append(
            [
                "misses",
                f"{counts.misses:,} of {faulty:,}",
                number(1 - counts.sensitivity, 3),
                interval(logs.p_miss_interval),
            ]
        )
        rows.append(["events caught", f"{counts.events_detected} of {counts.events}", "", ""])
    rows.append(["onsets", f"{counts.onsets:,}", "", ""])
    if counts.cost is not None:
        rows.append(["cost", "", number(counts.cost, 3), interval(logs.cost_interval)])
        rows += [
            [f"cost of {name} alarming", "", number(cost, 3), ""]
            for name, cost in (("never", result.never_cost), ("always", result.always_cost))
        ]
    yield TextTable(
        f"The compiled C on the logs, {logs.method}", ["", "count", "rate", "95% interval"], rows
    )
    facts = [logs.provable]
    if logs.roc_area is not None:
        facts.append(
            f"Accuracy is {percent(counts.accuracy)} on these rows and "
            f"{percent(counts.accuracy_at_prior)} at the prior. A faulty row scores above a "
            f"healthy one in {percent(logs.roc_area)} of pairs."
        )
    yield " ".join(facts)
    yield "\n".join(f"{finding}." for finding in logs.findings)
    if logs.thresholds and not result.stream:
        yield TextTable(
            "Thresholds, on the rows of the fit",
            ["threshold", "sensitivity", "specificity", "cost", ""],
            [
                [
                    number(t.threshold),
                    percent(t.sensitivity),
                    percent(t.specificity),
                    number(t.cost, 3),
                    "chosen" * t.chosen,
                ]
                for t in logs.thresholds
            ],
        )


def stream_blocks(stream: StreamFigures) -> Iterator[Block]:
    rate = stream.sample_rate
    yield (
        f"Over time, at {rate:g} Hz, the filter is {stream.filter}: {stream.setting}; off-delay "
        f"{seconds(stream.off_delay, rate)}{'; latching' * stream.latch}.\n"
        f"Its false alarms are {BASES[stream.basis]} ({stream.method})."
    )
    if len(stream.options) > 1:
        rows = [
            [
                option.filter + (" (chosen)" if option.setting == stream.setting else ""),
                number(
                    option.samples_to_false_alarm
                    and rate * units.YEAR / option.samples_to_false_alarm,
                    3,
                ),
                seconds(option.samples_to_detect, rate),
                seconds(option.samples_to_detect_99, rate),
                option.setting,
            ]
            for option in stream.options
        ]
        yield TextTable(
            "Each filter at its fastest",
            ["", "false/year", "mean delay", "99% within", "setting"],
            rows,
        )


def compare_blocks(results: Sequence[Solved]) -> Iterator[Block]:
    first, rows = results[0], []
    for result in results:
        cost, rates = result.shipped.cost, (result.shipped.p_false_alarm, result.shipped.p_miss)
        if result.logs:
            counts = result.logs.counts
            cost, rates = (
                counts.cost,
                (
                    1 - (counts.specificity or 0),
                    None if counts.sensitivity is None else 1 - counts.sensitivity,
                ),
            )
        rows.append(
            [
                f"{result.strategy} on {', '.join(result.use)}",
                ", ".join(f"{t:.5g}" for t in result.optimum.thresholds) or "-",
                number(result.optimum.d_prime, 3),
                number(cost),
                interval(result.logs.cost_interval) if result.logs else number(result.optimum.cost),
                *(number(None if rate is None else rate * 1e7, 3) for rate in rates),
                *(
                    [seconds(result.stream.samples_to_detect, result.stream.sample_rate)]
                    if result.stream
                    else []
                ),
            ]
        )
    columns = [
        "",
        "thresholds",
        "d'",
        "cost",
        "95% interval" if first.logs else "optimum",
        "false alarms",
        "misses",
        *(["delay"] if first.stream else []),
    ]
    if first.never_cost is not None and first.always_cost is not None:
        never, many = first.never_cost <= first.always_cost, number(1e7)
        row = (
            ["never alarm", "", "", number(first.never_cost), "", "0", many]
            if never
            else ["always alarm", "", "", number(first.always_cost), "", many, "0"]
        )
        rows.append(row + [""] * (len(columns) - len(row)))
    where = f", {first.logs.method}" if first.logs else ""
    yield TextTable(
        f"The shipped C of each strategy{where}; errors per 10 million normal or faulty readings",
        columns,
        rows,
    )
    if first.logs:
        yield "\n".join(
            dict.fromkeys(
                f"{f}." for result in results if result.logs for f in result.logs.findings
            )
        )
    yield from (note for note in first.notes if note.startswith("Left out"))
