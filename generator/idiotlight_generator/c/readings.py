"""`read` and `screen`: each stage's guards, and the reachable branches of its decision."""

from collections.abc import Iterator

from ..integer.checks import StagePlan
from ..integer.words import I32
from ..model.answers import GAUGE_FULL, Level, Reason
from ..model.regions import Cells
from ..model.stages import Distance
from .guards import any_argument, guard_chain, limit_chain
from .header import Branch, Chain, Entry, Function
from .helpers import Helpers
from .scope import Code


def entries(helpers: Helpers) -> list[Entry]:
    stages = helpers.plan.stages
    _public_score(helpers, stages[-1])
    found: list[Entry] = []
    for stage in stages:
        found.append(_entry(helpers, stage, found[-1].function if found else None))
    return found


def _entry(helpers: Helpers, stage: StagePlan, screen: Function | None) -> Entry:
    design, final = helpers.plan.design, stage is helpers.plan.main
    guards = design.guards_of(stage.stage)
    guard = guard_chain(helpers, guards, guards)
    limit = limit_chain(helpers, design.guards[: len(guards)], helpers.stem(stage))
    cases, safe, ramp, shown = list(_cases(helpers, stage)), helpers.safe(stage), stage.ramp, None
    # Holding the score, rather than the gauge that is made from it, saves a 32-bit core two tests.
    shows = any(ramp(high) > helpers.band(level)[0] for _, level, _, (_, high) in cases)
    last = shows and ramp.fine

    def held(level: Level, scores: tuple[int, int]) -> str:
        return (
            helpers.held_score(stage, level, *scores)
            if last
            else helpers.held(level, ramp(scores[0]), ramp(scores[1]))
        )

    branches = [
        Branch(test.text * (i < len(cases)), level.name, reason.name, held(level, scores))
        for i, (test, level, reason, scores) in enumerate(cases, 1)
    ]
    compares = len(cases) > 1 and not isinstance(stage.stage.score, Distance)
    score = helpers.score(stage) if shows or compares else Code()
    if shows:
        highest = None if last else max(high for *_, (_, high) in cases)
        shown = helpers.gauge(
            "score",
            f"{helpers.stem(stage)}score",
            ramp,
            helpers.plan.word,
            highest,
            stage.words,
        )
    called = filter(None, (*(each.function for each in (guard, limit) if each), screen))
    reads = (score | safe).reads.union(
        *(test.reads for test, *_ in cases[:-1]), *(f.signals for f in called)
    )
    function = helpers.function("read" if final else "screen", reads, stage.stage.signals)
    none, bad = (helpers.macro(f"reason_{role}") for role in ("none", "bad_code"))
    at_limit = gauge = ""
    if limit:
        at_limit, gauge = (
            limit.function.call,
            helpers.held(Level.ALARM, 0, GAUGE_FULL, "reading.gauge"),
        )
        if guard and guard.branches[0].reason == Reason.BAD_CODE.name:
            at_limit = f"(fault == {bad}) ? {none} : {at_limit}"
        if any(branch.reason == Reason.INVALID.name for branch in limit.branches):
            gauge = f"(limit == {helpers.macro('reason_invalid')}) ? {GAUGE_FULL}U : {gauge}"
    fault, unsound = guard.function.call if guard else none, _unsound(helpers, stage, guard)
    if guard and len(stage.stage.signals) == 1 and not helpers.alarm.timers:
        # `read` has tested the code already, so a short expression can name the reason.
        *earlier, fault = (helpers.macro(f"reason_{b.reason}") for b in guard.branches[:-1])
        fault = "".join(f"({guard.branches[0].condition}) ? {bad} : " for _ in earlier) + fault
        del helpers.chains[guard.function.name]
    return Entry(
        function,
        final,
        fault=fault,
        unsound=unsound,
        screen=screen.call if screen else "",
        safe=safe.text,
        score=score.text,
        gauge=shown,
        decision=Chain(function, branches),
        at_limit=at_limit,
        asks_guard=bool(limit and at_limit != limit.function.call),
        limit_gauge=gauge,
    )


def _threshold(helpers: Helpers, stage: StagePlan, role: str, at: float) -> str:
    whole = stage.score.whole(at)
    note = f"{stage.words(whole)}: the rule's {role} from here"
    return helpers.constants.number("score", f"{role}_score", whole, I32, note)


def _public_score(helpers: Helpers, main: StagePlan) -> None:
    score, alarm = main.score, _threshold(helpers, main, "alarm", main.stage.alarm)
    note = (
        f"The bare evidence for a fault; the rule is {helpers.name('score')}() >= {alarm}. Codes "
        "must lie within their sensors' bits; then no step overflows, as the ranges below show."
    )
    if score.distance:
        note += (
            f" Computed as {score.shape}, {score.gain:.6g} to a unit of log-likelihood ratio, and "
            f"exact for a reading within {score.distance:.2f} codes."
        )
    helpers.compute("score", "", score.node, note, takes=main.stage.signals)


def _unsound(helpers: Helpers, stage: StagePlan, guard: Chain | None) -> str:
    """A lone sensor's two ends are tested together, which a compiler folds into one comparison."""
    first, *others = helpers.plan.design.guards_of(stage.stage)
    if guard and others:
        return f"{guard.function.call} != {helpers.macro('reason_none')}"
    cells = any_argument([first])
    invalid = Cells.every([first.sensor]).needed(first.invalid)
    return (
        helpers.constants.condition(invalid + (cells - invalid).needed(first.bad_code)) or "false"
    )


def _cases(
    helpers: Helpers, plan: StagePlan
) -> Iterator[tuple[Code, Level, Reason, tuple[int, int]]]:
    """In order, those that some reading reaches, each with the scores that it can then have."""
    stage, score, cells = plan.stage, plan.stage.score, helpers.plan.design.valid(plan.stage)
    valid, ceiling, reachable = cells, I32.high, bool(cells - stage.safe)

    def scores(within: Cells, floor: int = I32.low) -> tuple[int, int] | None:
        low, high = plan.reach(within) if within else (1, 0)
        low, high = max(low, floor), min(high, ceiling)
        return (low, high) if low <= high else None

    cells -= stage.safe
    if shown := scores(cells & stage.asks):
        yield helpers.asks(plan), Level.NEED_SECOND, Reason.NONE, shown
        cells -= stage.asks
    for level, role, at in (
        (Level.ALARM, "alarm", stage.alarm),
        (Level.WARNING, "warning", stage.warning),
    ):
        if isinstance(score, Distance):
            region = score.alarm if level == Level.ALARM else score.warning
            if shown := scores(cells & region):
                yield (
                    helpers.test(region, valid) if cells - region else Code(),
                    level,
                    Reason.RULE,
                    shown,
                )
                cells -= region
        elif shown := scores(cells, plan.score.whole(at)):
            ceiling = plan.score.whole(at) - 1
            test = f"score >= {_threshold(helpers, plan, role, at)}" if scores(cells) else ""
            yield Code(test), level, Reason.RULE, shown
        if level == Level.ALARM and (cornered := helpers.cornered(plan, plan.score.whole(at))):
            yield cornered, level, Reason.CORNER, (I32.low, plan.ramp.zero)
            cells -= stage.corner
    if shown := scores(cells & stage.implausible):
        yield (
            helpers.implausible(plan) if cells - stage.implausible else Code(),
            Level.WARNING,
            Reason.IMPLAUSIBLE,
            shown,
        )
        cells -= stage.implausible
    if shown := scores(cells) or (None if reachable else (I32.low, I32.low)):
        yield Code(), Level.OK, Reason.NONE, shown
