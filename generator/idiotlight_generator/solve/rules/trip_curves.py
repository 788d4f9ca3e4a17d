"""Timers just outside all that the healthy logs did."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...common.arrays import Codes
from ...common.errors import GoalError, InputError
from ...model.alarm import Alarm, Check
from ...model.derived import Source
from ...model.regions import Bound, Cells
from ...model.stated import Bounds
from ...model.timers import restart_after
from ...spec import units
from ...spec.checks import MAX_TIMER
from ...spec.tables import Rule, Stream
from ...theory.held_levels import FEWEST_ROWS, Step, gross_level, lit, trip_curve
from ..counts import starts
from ..delays import Detection
from .traces import Traces

_MOST_STEPS = {1: 4, 2: 3}
"""On each side, by the number of sides. Each takes about 130 bytes of an AVR's flash."""
_FOLDS = 4
SIDE_NAMES = {1: "high", -1: "low"}


@dataclass(frozen=True)
class HeldOut:
    """What the same method does on each part of the logs, when it is fitted to the rest."""

    samples: float
    onsets: int
    lit: float
    """As a share of the time."""


@dataclass(frozen=True, eq=False)
class HealthyRuns:
    """One sensor or signal in the healthy logs, while a rule runs."""

    source: Source
    runs: list[Codes]
    hold: float
    """Its samples for each row."""
    confirm: int

    @classmethod
    def of(cls, source: Source, traces: Traces, gate: str | None, confirm: int) -> HealthyRuns:
        pieces = traces.pieces([source], gate=gate)
        runs = [run.codes[0] for piece in pieces if len(run := piece.healthy)]
        return cls(source, runs, max((piece.hold for piece in pieces), default=1), confirm)

    def toward(self, side: int) -> list[Codes]:
        """With the codes turned so that this side, 1 for high readings or -1 for low, is up."""
        return [run * (side * self.source.signal.direction) for run in self.runs]

    def gross(self, side: int) -> int:
        """Turned as `toward` is."""
        return gross_level(self.toward(side))

    def samples(self, rows: int) -> int:
        """One row fewer must not trip it, however many samples each stands for."""
        return min(math.floor((rows - 1) * self.hold) + 1, MAX_TIMER)

    def restart(self, rows: int) -> int:
        return math.ceil(restart_after(self.samples(rows), self.confirm) / self.hold)


@dataclass(frozen=True, eq=False)
class TripCurves:
    """Of one rule: a curve for each thing that it watches, and each side."""

    rule: Rule
    sides: tuple[int, ...]
    watched: Sequence[HealthyRuns]
    between: float
    """Calls of `step` between the false alarms of the whole rule."""
    delay: Detection | None = None
    """If the rule states the size of its fault."""
    stated: Mapping[tuple[int, int], tuple[float, int]] = field(default_factory=dict)
    """That size, and the samples in which it develops, by the place of its input and its side."""

    def _curve(self, own: HealthyRuns, runs: Sequence[Codes]) -> list[Step]:
        rows = self.between * len(self.watched) * len(self.sides) / own.source.period / own.hold
        # What lasts is left to the twin of a signal that follows its reading.
        most = 1 if own.source.lasting else _MOST_STEPS[len(self.sides)]
        return trip_curve(runs, rows, most, own.restart)

    @property
    def fades(self) -> bool:
        """Whether a signal follows its reading, so that the rule could go dark in a fault."""
        return any(own.source.lasting for own in self.watched)

    def stem(self, own: HealthyRuns) -> str:
        """What the names of one input's checks start with."""
        return self.rule.name + (f"_{own.source.name}" if self.watched[1:] else "")

    def checks(self, front: Alarm, stream: Stream) -> list[Check]:
        found = list[Check]()
        for place, own in enumerate(self.watched):
            if (rows := sum(map(len, own.runs))) < FEWEST_ROWS:
                raise InputError(
                    f"the logs give it only {rows} healthy samples of {own.source.name}, and it "
                    f"needs {FEWEST_ROWS}; log for longer"
                )
            before = len(found)
            for side in self.sides:
                tests = _timers(
                    front, stream, self.rule, own, side, self._curve(own, own.toward(side))
                )
                for number, test in enumerate(tests, 1):
                    name = f"{self.stem(own)}_{SIDE_NAMES[side]}_{number}"
                    found.append(Check(name, (own.source,), test, place=place))
            if len(found) == before:
                raise GoalError(
                    f"the healthy logs already hold {own.source.name} at the end of its valid "
                    "readings, so no fault could go past them; use a sensor with more range, or "
                    "check the direction of fault"
                )
        return found

    @cached_property
    def held_out(self) -> HeldOut:
        """A list counts as its members' sum, which is never too few."""
        samples, onsets, share = 0.0, 0, 0.0
        for own in self.watched:
            rows = sum(map(len, own.runs))
            on = np.zeros(rows, bool)
            for side in self.sides:
                parts = [
                    lit(run, curve, own.restart)
                    for rest, part in _folds(own.toward(side))
                    for curve in [self._curve(own, rest)]
                    for run in part
                ]
                on |= np.concatenate(parts)
            samples = max(samples, rows * own.hold * own.source.period)
            onsets, share = onsets + int(starts(on).sum()), share + float(on.mean())
        return HeldOut(samples, onsets, min(share, 1))


def _folds(runs: Sequence[Codes]) -> Iterator[tuple[list[Codes], list[Codes]]]:
    """The rest, and one stretch of the logs, for each stretch in turn."""
    firsts = np.cumsum([0, *map(len, runs)])

    def between(start: float, end: float) -> list[Codes]:
        low, high = (round(share * int(firsts[-1])) - firsts[:-1] for share in (start, end))
        parts = (run[max(a, 0) : max(b, 0)] for run, a, b in zip(runs, low, high, strict=True))
        return [part for part in parts if len(part)]

    for fold in range(_FOLDS):
        start, end = fold / _FOLDS, (fold + 1) / _FOLDS
        yield between(0, start) + between(end, 1), between(start, end)


def _timers(
    front: Alarm, stream: Stream, rule: Rule, own: HealthyRuns, side: int, steps: Sequence[Step]
) -> Iterator[Bounds]:
    """Each step as a timer, for the unit that misreads the most."""
    signal = own.source.signal
    outward, valid = side * signal.direction, Cells.every([signal])
    for guard in front.guards:
        valid -= guard.invalid if guard.sensor is signal else ()
    end = max(outward * int(code) for code in valid.ends(signal))
    farthest = max(int(run.max()) for run in own.toward(side))
    time = stream.off_delay if rule.off_delay is None else rule.off_delay
    off_delay = units.whole_samples(time or 0, stream.sample_rate / own.source.period)
    for step in steps:
        value = float(signal.value(outward * min(step.level, end)))
        level = step.level + math.floor(signal.leeway(value) / signal.step(value))
        # Where the valid readings end short of a step, the last of them stands for it.
        level = min(level, end - 1) if farthest < end else level
        if level < end:
            past = Bound(
                signal,
                ">" if outward > 0 else "<",
                outward * level,
                "above" if side > 0 else "below",
            )
            samples = own.samples(step.rows)
            restart = restart_after(samples, own.confirm)
            yield Bounds(((past,),), (), samples, min(max(off_delay, restart), MAX_TIMER), restart)


def gross_timer(
    front: Alarm, stream: Stream, rule: Rule, own: HealthyRuns, side: int, level: int
) -> Bounds | None:
    """For two samples past that level, which is turned as `own.toward(side)` is."""
    return next(_timers(front, stream, rule, own, side, [Step(level, 2)]), None)
