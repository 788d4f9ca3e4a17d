"""The small functions that several others call. One enters the header by being asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from ..integer.checks import CheckPlan, StagePlan
from ..integer.graph import Input, Node
from ..integer.ramp import Ramp
from ..integer.words import I32, U16, Word
from ..model.answers import GAUGE_ALARM, GAUGE_FULL, Level
from ..model.regions import Cells
from ..model.signals import Signal
from .arithmetic import Arithmetic
from .header import Computed, Gauge
from .scope import Code, Scope


@dataclass(frozen=True, kw_only=True)
class Helpers(Scope):
    plan: CheckPlan

    @classmethod
    def of(cls, scope: Scope, plan: CheckPlan) -> Helpers:
        """A check that stands alone takes its codes in the order of the C arguments."""
        own = scope if plan.design.problem.alone else replace(scope, arguments=plan.design.sensors)
        return cls(**vars(own), plan=plan)

    def stem(self, stage: StagePlan) -> str:
        return "" if stage is self.plan.main else "first_"

    def safe(self, stage: StagePlan) -> Code:
        note = "On the safe side of normal on every sensor, where nothing alarms."
        return self.test(
            stage.stage.safe, self.plan.design.valid(stage.stage), "on_safe_side", note
        )

    def implausible(self, stage: StagePlan) -> Code:
        cells, note = (
            self.plan.design.valid(stage.stage),
            "A reading that healthy equipment cannot give.",
        )
        return self.test(stage.stage.implausible, cells, f"{self.stem(stage)}implausible", note)

    def asks(self, stage: StagePlan) -> Code:
        cells, note = (
            Cells.every(stage.stage.signals),
            "Whether the other sensors are worth reading.",
        )
        return self.test(stage.stage.asks, cells, "needs_second", note)

    def cornered(self, stage: StagePlan, below: int) -> Code:
        """Past the corner or worse than the fault, where the score can then be below this."""
        cells, code = self.plan.design.valid(stage.stage), Code()
        if (past := cells & stage.stage.corner) and stage.reach(past)[0] < below:
            code = self.test(
                stage.stage.corner, cells, "past_corner", "At or past the corner on every sensor."
            )
        worse, strangeness = stage.stage.worse, stage.strangeness
        past = (cells & worse.past_fault) - stage.stage.corner if worse else Cells(())
        if worse and strangeness and past and stage.reach(past)[0] < below:
            note = (
                "How far a reading lies from healthy ones, taking their correlation into account."
            )
            strange = self.compute("strangeness", "strange_", strangeness.node, note)
            note = "healthy equipment gives no reading from here on"
            edge = self.constants.number(
                "score", "strangeness_max", strangeness.whole(1), I32, note
            )
            both = self.test(worse.past_fault, cells) & Code(
                f"{strange.text} >= {edge}", strange.reads
            )
            code |= self.predicate(
                both, "worse_than_fault", "Past the fault, and too strange to be healthy."
            )
        return code

    def compute(
        self, suffix: str, stem: str, node: Node, note: str, takes: Iterable[Signal] = ()
    ) -> Code:
        names = {step.signal for step in node.steps() if isinstance(step, Input)}
        function = self.function(
            suffix, (s for s in self.plan.design.sensors if s.name in names), takes
        )
        steps = Arithmetic(self.constants, "score", stem).steps(node)
        function = self.computed.setdefault(function.name, Computed(function, note, steps)).function
        return Code(function.call, frozenset(function.signals))

    def score(self, stage: StagePlan) -> Code:
        stem, word = self.stem(stage), self.plan.word
        note = "The first sensor's evidence by itself, for the gauge." if stem else "The evidence."
        score = self.compute(f"{stem}score", stem, stage.score.node, note)
        return score if word == I32 else Code(f"({word}){score.text}", score.reads)

    def gauge(
        self,
        group: str,
        of: str,
        ramp: Ramp,
        word: Word,
        highest: int | None,
        show: Callable[[int], str],
    ) -> Gauge:
        """For values up to `highest`; with None, for those held between zero and full."""
        saturates, fills = highest is not None, highest is not None and highest >= ramp.full
        key = self.constants.scope, ramp, word, saturates, fills
        if key not in self.gauges:

            def mark(role: str, value: int, gauge: int) -> str:
                return self.constants.number(
                    group, f"{of}_{role}", value, word, f"{show(value)}: gauge {gauge}"
                )

            note = f"counts of the gauge for each unit, times 2^{ramp.places + ramp.shift}"
            self.gauges[key] = Gauge(
                self.constants.name(f"gauge_of_{of}"),
                f"The {of.replace('_', ' ')} on the gauge's scale"
                + ("." if saturates else ", from its zero to full scale."),
                word,
                ramp,
                zero=mark("zero", ramp.zero, 0) if ramp.zero or word.signed else "",
                full=mark("full", ramp.full, GAUGE_FULL) if fills else "",
                saturates=saturates,
                gain=self.constants.number(group, f"{of}_slope", ramp.gain, U16, note),
            )
        return self.gauges[key]

    def held_score(self, stage: StagePlan, level: Level, low: int, high: int) -> str:
        """A score between low and high, held to its level's part of the gauge."""
        ramp, word, stem = stage.ramp, self.plan.word, f"{self.stem(stage)}score"
        roles = {
            0: "zero",
            self.plan.design.gauge_warning: "at_warning",
            GAUGE_ALARM: "at_alarm",
            GAUGE_FULL: "full",
        }

        def mark(gauge: int) -> str:
            note = f"{stage.words(ramp.first_at(gauge))}: gauge {gauge}"
            return self.constants.number(
                "score", f"{stem}_{roles[gauge]}", ramp.first_at(gauge), word, note
            )

        (least, beyond), text = self.band(level), "score"
        if high <= ramp.first_at(least):
            return mark(least)
        if low < ramp.first_at(least):
            text = f"(score > {mark(least)}) ? score : {mark(least)}"
        if high >= ramp.first_at(min(beyond, GAUGE_FULL)):
            end, below = mark(min(beyond, GAUGE_FULL)), "score" if text == "score" else f"({text})"
            text = f"(score >= {end}) ? {end if beyond > GAUGE_FULL else f'({end} - 1)'} : {below}"
        return text

    def band(self, level: Level) -> tuple[int, int]:
        """Where a level's part of the gauge starts, and where the next does."""
        warning = self.plan.design.gauge_warning
        bands = {
            Level.OK: (0, warning),
            Level.WARNING: (warning, GAUGE_ALARM),
            Level.ALARM: (GAUGE_ALARM, GAUGE_FULL + 1),
        }
        return bands.get(level, (0, GAUGE_ALARM))

    def held(self, level: Level, low: int, high: int, text: str = "gauge") -> str:
        """A gauge between low and high, held to its level's part of the scale."""
        warning, (least, beyond) = self.plan.design.gauge_warning, self.band(level)
        marks = {
            warning: self.macro("gauge_warning"),
            GAUGE_ALARM: self.macro("gauge_alarm"),
        }
        if high <= least:
            return marks[least] if least else "0U"
        if low < least:
            self.clamps.add("at_least")
            text = f"{self.name('at_least')}({text}, {marks[least]})"
        if high >= beyond:
            self.clamps.add("below")
            text = f"{self.name('below')}({text}, {marks[beyond]})"
        return text
