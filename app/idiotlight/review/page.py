"""Assembles the report: the verdict, the pictures, and the evidence."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from markupsafe import Markup

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.integer.graph import Input
from idiotlight_generator.model.rows import silent
from idiotlight_generator.spec import Spec
from idiotlight_sim.backends.images import CORES

from .. import text as words
from ..commands.building import function_costs, signed, verified
from ..commands.comparison import compared
from ..commands.figures import figures
from ..commands.making import CompiledCheck, Made
from ..commands.simulation import played_scenarios, scenario_result
from ..commands.spectra import spectra
from ..commands.timelines import of_log, of_scenario
from ..results import AlarmFigures, Solved, Verified
from ..text import Block, TextTable, number
from ..text.bands import bands_sentence
from .canvas import exported, styled
from .rule_pictures import Picture, rule_pictures, strategies_picture
from .sliders import slider_data
from .spectrum import spectrum_figure
from .time_pictures import budget_figure, panels_for, timelines_figure

_MOST_BUDGETS, _MOST_PANELS = 4, 16


def page(made: Made) -> tuple[str, Verified]:
    with ThreadPoolExecutor(1) as pool:
        # The cross-compilers run while the rest is worked out.
        costs = pool.submit(lambda: list(_core_tables(made)))
        result, check = figures(made), verified(made)
        with styled():
            pictures, evidence, code = _theory(made, result)
            runs, scenarios, failed = _runs(made)
            drawn, wide = ([(p.caption, _svg(p)) for p in group] for group in (pictures, runs))
    text = (
        templates()
        .get_template("report/page.html.j2")
        .render(
            result=result,
            verdict=list(_verdict(result, check, failed)),
            sliders=slider_data(made.compiled),
            gauge_warning=made.alarm.verdicts.warning,
            pictures=drawn,
            timelines=wide,
            evidence=[*evidence, *scenarios],
            code=[words.verify_sentence(check), *code, *costs.result()],
            headers=signed(made, result),
        )
    )
    return text, check


def _theory(made: Made, whole: AlarmFigures) -> tuple[list[Picture], list[Block], list[Block]]:
    """Its pictures, its tables, and what it says of the code."""
    caption = "Estimated delay against false alarms, as each filter's threshold moves."
    budgets = [
        Picture(
            f"{name}: {caption}" if whole.named else caption, budget_figure(each.model, each.choice)
        )
        for name, each in list(made.solved.items())[:_MOST_BUDGETS]
        if each.model and each.choice and each.choice.settings and not each.unproven
    ]
    if not ((result := whole.unnamed) and (check := made.sole)):
        counts = words.replay_blocks(whole.logs) if whole.logs else ()
        return budgets, [*counts, *words.check_blocks(whole)], []
    rivals = _rivals(made.spec, check)
    evidence: list[Block] = [
        *(words.log_blocks(result, result.logs) if result.logs else ()),
        *(words.stream_blocks(result.stream) if result.stream else ()),
        *(() if result.stream else words.rate_blocks(result)),
        *(words.compare_blocks(rivals) if len(rivals) > 1 else ()),
    ]
    region = ["read() judges one reading by itself, and is not the light:"] if result.stream else []
    pictures = [*rule_pictures(check, result), *strategies_picture(rivals), *budgets]
    return pictures, evidence, ["\n".join([*region, *result.region]), *_ranges(check)]


def _svg(picture: Picture) -> Markup:
    """Matplotlib escapes the text that it sets."""
    text = exported(picture.figure, "svg").decode()
    return Markup(text[text.index("<svg") :])


def _rivals(spec: Spec, check: CompiledCheck) -> list[Solved]:
    """Only without a filter: single readings say little of a light that has one."""
    if len(check.problem.signals) > 1 and check.problem.stakes and not spec.stream:
        with suppress(InputError, GoalError):
            return compared(spec, silent)
    return []


def _runs(made: Made) -> tuple[list[Picture], list[Block], list[str]]:
    """Also the names of the scenarios that failed."""
    alarm, host = made.alarm, made.compiled.host
    pictures: list[Picture] = []
    most = max(_MOST_PANELS // panels_for(alarm), 2)
    if made.logged:
        files = made.logged.rows
        played_logs = list(zip(files.pieces, made.played, strict=True))
        # Those with faults or alarms say the most.
        played_logs.sort(key=lambda pair: (not pair[0].faults, not pair[1].alarm.any()))
        runs = [of_log(made, *pair, files.labelled) for pair in played_logs[:most]]
        pictures.append(
            Picture(
                f"{len(runs)} of the {len(played_logs)} logs of the fit, through the compiled C.",
                timelines_figure(alarm, runs),
            )
        )
        for rule, heard in spectra(made.compiled, files.pieces, made.played).items():
            pictures.append(Picture(bands_sentence(rule, heard), spectrum_figure({rule: heard})))
    if not (alarm.timers or made.spec.scenario):
        return pictures, [], []
    try:
        played = played_scenarios(made, host, seed=0)
    except InputError:
        if made.spec.scenario:
            raise
        return (
            pictures,
            ["The default scenarios are left out: this alarm is too slow for them."],
            [],
        )
    shown = (
        played
        if made.spec.scenario
        else [p for p in played if p.scenario.shape in ("step", "ramp", "spike")]
    )
    runs = [of_scenario(made, each) for each in shown[:most]]
    pictures.append(
        Picture("Synthetic scenarios through the compiled C.", timelines_figure(alarm, runs))
    )
    rate = alarm.timers.sample_rate if alarm.timers else None
    failed = [each.scenario.name for each in played if each.passed is False]
    return (
        pictures,
        [words.scenario_table([scenario_result(alarm, p) for p in played], rate)],
        failed,
    )


def _verdict(result: AlarmFigures, check: Verified, failed: list[str]) -> Iterator[tuple[str, str]]:
    problems = [check.failure, *(f'the scenario "{name}" failed' for name in failed)]
    for problem in filter(None, (result.defect, result.shortfall, *problems)):
        yield "Do not ship", f"{problem[0].upper()}{problem[1:]}."
    yield from words.plain_words(result)
    yield "The C", words.verify_sentence(check)


def _ranges(check: CompiledCheck) -> Iterator[Block]:
    assert check.compiled.plan.reading
    score = check.compiled.plan.reading.main.score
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
    yield TextTable(
        f"Every intermediate of the score ({score.shape})",
        ["", "lowest", "highest", "bits", "rounding"],
        rows,
    )


def _core_tables(made: Made) -> Iterator[Block]:
    target = made.spec.target
    for name in CORES if target == "portable" else [target]:
        try:
            yield words.cost_table(
                name,
                function_costs(made, name, made.compiled.interface, ("read", "screen", "step")),
            )
        except InputError as error:
            yield f"No figures for {name}: {error}"
