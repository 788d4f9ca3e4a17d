"""Assembles the report: the verdict, the pictures, and the evidence."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from markupsafe import Markup

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.integer.graph import Input
from idiotlight_generator.model.rows import silent
from idiotlight_sim.backends.images import CORES

from .. import text as words
from ..commands.building import function_costs, signed, verified
from ..commands.comparison import compared
from ..commands.making import Alarm
from ..commands.simulation import played_scenarios, scenario_result
from ..commands.solving import solved
from ..commands.timelines import Timeline
from ..results import Solved, Verified
from ..text import Block, Table, number
from .canvas import exported, styled
from .rule_pictures import Picture, rule_pictures, strategies_picture
from .sliders import slider_data
from .time_pictures import budget_figure, timelines_figure


def page(alarm: Alarm) -> tuple[str, Verified]:
    design = alarm.design
    with ThreadPoolExecutor(1) as pool:
        # The cross-compilers run while the rest is worked out.
        costs = pool.submit(lambda: list(_core_tables(alarm)))
        result, check, rivals = solved(alarm), verified(alarm), _rivals(alarm)
        with styled():
            pictures = [*rule_pictures(alarm, result), *strategies_picture(rivals)]
            if alarm.model and alarm.choice and alarm.choice.settings:
                caption = "Estimated delay against false alarms, as each filter's threshold moves."
                pictures.append(Picture(caption, budget_figure(alarm.model, alarm.choice)))
            runs, scenarios, failed = _runs(alarm)
            drawn, wide = ([(p.caption, _svg(p)) for p in group] for group in (pictures, runs))
    evidence: list[Block] = [
        *(words.log_blocks(result, result.logs) if result.logs else ()),
        *(words.stream_blocks(result.stream) if result.stream else ()),
        *words.rate_blocks(result),
        *(words.compare_blocks(rivals) if len(rivals) > 1 else ()),
        *scenarios,
    ]
    text = (
        templates()
        .get_template("report/page.html.j2")
        .render(
            result=result,
            verdict=list(_verdict(result, check, failed)),
            sliders=slider_data(alarm),
            gauge_warning=design.gauge_warning,
            pictures=drawn,
            timelines=wide,
            evidence=evidence,
            code=[
                words.verify_sentence(check),
                "\n".join(result.region),
                *_ranges(alarm),
                *costs.result(),
            ],
            headers=signed(alarm, result),
        )
    )
    return text, check


def _svg(picture: Picture) -> Markup:
    """Matplotlib escapes the text that it sets."""
    text = exported(picture.figure, "svg").decode()
    return Markup(text[text.index("<svg") :])


def _rivals(alarm: Alarm) -> list[Solved]:
    """Single readings only: a filter for each would take as long as a report for each."""
    if len(alarm.problem.signals) > 1 and alarm.problem.stakes:
        with suppress(InputError, GoalError):
            return compared(alarm.spec.model_copy(update={"stream": None}), silent)
    return []


def _runs(alarm: Alarm) -> tuple[list[Picture], list[Block], list[str]]:
    """Also the names of the scenarios that failed."""
    design, host = alarm.design, alarm.compiled.host
    pictures: list[Picture] = []
    most = max(12 // (len(design.sensors) + 1), 1)
    if alarm.blocks:
        files = alarm.blocks.files
        played_logs = [(piece, alarm.compiled.play(piece)) for piece in files.pieces]
        # Those with faults or alarms say the most.
        played_logs.sort(key=lambda pair: (not pair[0].faults, not pair[1].alarm.any()))
        runs = [Timeline.of(*pair, files.labelled) for pair in played_logs[:most]]
        pictures.append(
            Picture(
                f"{len(runs)} of the {len(played_logs)} logs of the fit, through the compiled C.",
                timelines_figure(design, runs),
            )
        )
    if not (design.timers or alarm.spec.scenario):
        return pictures, [], []
    played = played_scenarios(alarm, host, seed=0)
    shown = (
        played
        if alarm.spec.scenario
        else [p for p in played if p.scenario.shape in ("step", "ramp", "spike")]
    )
    runs = [Timeline(each.scenario.name, each.codes, each.answers) for each in shown[:most]]
    pictures.append(
        Picture("Synthetic scenarios through the compiled C.", timelines_figure(design, runs))
    )
    rate = design.timers.sample_rate if design.timers else None
    failed = [each.scenario.name for each in played if each.passed is False]
    return pictures, [words.scenario_table(list(map(scenario_result, played)), rate)], failed


def _verdict(result: Solved, check: Verified, failed: list[str]) -> Iterator[tuple[str, str]]:
    problems = [check.failure, *(f'the scenario "{name}" failed' for name in failed)]
    for problem in filter(None, (result.defect, result.shortfall, *problems)):
        yield "Do not ship", f"{problem[0].upper()}{problem[1:]}."
    yield from words.verdict(result)
    yield "The C", words.verify_sentence(check)


def _ranges(alarm: Alarm) -> Iterator[Block]:
    score = alarm.compiled.plan.rule.main.score
    rows = [
        [
            node.name,
            f"{node.low:,}",
            f"{node.high:,}",
            str(getattr(node, "accumulator", node).bits),
            "" if isinstance(node, Input) else number(node.error, 3),
        ]
        for node in score.node.steps()
    ]
    yield Table(
        f"Every intermediate of the score ({score.shape})",
        ["", "lowest", "highest", "bits", "rounding"],
        rows,
    )


def _core_tables(alarm: Alarm) -> Iterator[Block]:
    target = alarm.spec.target
    for name in CORES if target == "portable" else [target]:
        try:
            yield words.cost_table(
                name,
                function_costs(alarm, name, alarm.compiled.interface, ("read", "screen", "step")),
            )
        except InputError as error:
            yield f"No figures for {name}: {error}"
