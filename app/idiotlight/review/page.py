"""Assembles the report: the verdict, the pictures, and the evidence."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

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
from ..commands.timelines import Timeline, of_log, of_scenario
from ..results import AlarmFigures, Solved, Verified
from ..text import Block, TextTable, number
from ..text.bands import bands_sentence
from .canvas import WIDTH, Picture, exported, styled
from .fit_pictures import fit_pictures
from .rule_pictures import rule_pictures, strategies_picture
from .sliders import slider_data
from .spectrum import spectrum_figure
from .time_pictures import panels_for, timelines_figure
from .trip_pictures import edges, trip_pictures

_MOST_PANELS = 24


def page(made: Made) -> tuple[str, Verified]:
    """With the cross-check, which has not passed if the page says not to ship."""
    with ThreadPoolExecutor(1) as pool:
        # The cross-compilers run while the rest is worked out.
        costs = pool.submit(lambda: list(_core_tables(made)))
        result, check = figures(made), verified(made)
        with styled():
            pictures, evidence, code = _theory(made, result)
            runs, scenarios, failed = _runs(made)
            drawn = [(each.caption, _svg(each)) for each in (*pictures, *runs)]
    problems, (opening, tables) = _problems(result, check, failed), words.signed_tables(result)
    text = (
        templates()
        .get_template("report/page.html.j2")
        .render(
            result=result,
            problems=problems,
            opening=opening,
            tables=tables,
            verdict=[*words.plain_words(result), ("The C", words.verify_sentence(check))],
            sliders=slider_data(made),
            gauge_warning=made.alarm.verdicts.warning,
            pictures=drawn,
            evidence=[*evidence, *scenarios],
            code=[words.verify_sentence(check), *code, *costs.result()],
            headers=signed(made, result),
        )
    )
    return text, replace(check, passed=False, failure=problems[0]) if problems else check


def _theory(made: Made, whole: AlarmFigures) -> tuple[list[Picture], list[Block], list[Block]]:
    """Its pictures, its tables, and what it says of the code."""
    curves = [*trip_pictures(made), *fit_pictures(made)] if made.alarm.timers else []
    if not ((result := whole.unnamed) and (check := made.sole)):
        counts = words.replay_blocks(whole.logs) if whole.logs else ()
        return curves, [*counts, *words.check_blocks(whole)], []
    rivals = _rivals(made.spec, check)
    evidence: list[Block] = [
        *(words.log_blocks(result, result.logs) if result.logs else ()),
        *(words.stream_blocks(result.stream) if result.stream else ()),
        *(() if result.stream else words.rate_blocks(result)),
        *(words.compare_blocks(rivals) if len(rivals) > 1 else ()),
    ]
    region = ["read() judges one reading by itself, and is not the light:"] if result.stream else []
    pictures = [*curves, *rule_pictures(check, result), *strategies_picture(rivals)]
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
        which = (
            "The log" if len(played_logs) == 1 else f"{len(runs)} of the {len(played_logs)} logs"
        )
        pictures += _drawn(made, runs, f"{which} of the fit, through the compiled C.")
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
    caption = "Synthetic scenarios through the compiled C. An event starts at the upright line."
    pictures += _drawn(made, runs, caption)
    rate = alarm.timers.sample_rate if alarm.timers else None
    failed = [each.scenario.name for each in played if each.passed is False]
    return (
        pictures,
        [words.scenario_table([scenario_result(alarm, p) for p in played], rate)],
        failed,
    )


def _drawn(made: Made, runs: list[Timeline], caption: str) -> list[Picture]:
    """Each by itself, so that it fits a narrow page."""
    alarm = made.alarm
    sources = alarm.sources.items() if alarm.timers else ()
    levels = {name: [edge.levels[-1] for edge in edges(made, own)] for name, own in sources}
    if any(levels.values()):
        caption += " A reading that stays past a dashed line trips a rule."
    figures = (timelines_figure(alarm, [replace(run, levels=levels)], WIDTH) for run in runs)
    return [Picture("" if i else caption, figure) for i, figure in enumerate(figures)]


def _problems(result: AlarmFigures, check: Verified, failed: list[str]) -> list[str]:
    scenarios = (f'the scenario "{name}" failed' for name in failed)
    return list(filter(None, (check.failure, result.defect, result.shortfall, *scenarios)))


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
