"""One decision on one reading: a score, the marks on it, and where the score is overruled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Mask
from ..theory.gaussian import Form
from .answers import GAUGE_ALARM, GAUGE_FULL
from .regions import Inputs, Region, inside
from .signals import Signal


@dataclass(frozen=True)
class Distance:
    """A lone signal's score: sign * code, or sign * |2 * code - twice_pivot| if it has two sides.

    Only the order of the evidence matters to one signal, so its marks are exact bands of codes.
    """

    signal: Signal
    sign: int
    twice_pivot: int | None
    alarm: Region
    warning: Region

    def at(self, positions: Floats) -> Floats:
        pivot = self.twice_pivot
        return self.sign * (positions if pivot is None else np.abs(2 * positions - pivot))

    def __call__(self, codes: Inputs) -> Floats:
        return self.at(np.asarray(codes[self.signal.name], dtype=float))

    @property
    def straight(self) -> bool:
        return self.twice_pivot is None

    def words(self, score: float) -> str:
        """The reading that has this score."""
        signal, (low, high) = self.signal, self.signal.rated
        if self.twice_pivot is not None:
            middle = float(signal.value(self.twice_pivot / 2))
            return f"{signal.show(abs(score) / 2 * signal.step(middle))} from {signal.show(middle)}"
        code = self.sign * score
        return signal.show_code(code) if low <= code <= high else "past the sensor's range"


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A score on several signals, as a form in their physical values."""

    signals: tuple[Signal, ...]
    form: Form
    steps: Floats
    """The physical size of a code of each."""
    tolerance: float
    """The C's score must be that of a reading within so many codes."""

    def offsets(self, codes: Inputs) -> list[Floats]:
        """From the form's centre. Past a curve's ends, the value is that of the end."""
        pairs = zip(self.signals, self.form.centre, strict=True)
        return [s.value(np.clip(codes[s.name], *s.rated)) - centre for s, centre in pairs]

    def __call__(self, codes: Inputs) -> Floats:
        form, d = self.form, self.offsets(codes)
        score = np.asarray(form.c)
        for i, own in enumerate(d):
            factor = form.b[i] + form.a[i, i] * own + sum(2 * form.a[i, j] * d[j] for j in range(i))
            score = score + factor * own
        return score

    @property
    def in_codes(self) -> Form:
        """The same function of the offsets, counted in codes."""
        return self.form.substitute(self.form.centre, np.diag(self.steps))

    @property
    def straight(self) -> bool:
        return not self.form.a.any()

    def words(self, score: float) -> str:
        return f"log-likelihood ratio {score:.5g}"


Score = Distance | Quadratic


@dataclass(frozen=True, eq=False)
class Worse:
    """Readings past the fault that are too strange to be healthy: they alarm as the corner does."""

    past_fault: Region
    strangeness: Quadratic
    """1 on the ellipsoid around all that healthy equipment can give, and more outside it."""


@dataclass(frozen=True, eq=False)
class Stage:
    signals: tuple[Signal, ...]
    score: Score
    alarm: float
    warning: float
    zero: float
    """The score of a typical normal reading, where the gauge starts."""
    lit: float
    """The score at which the light comes on: `alarm`, or a nearer limit."""
    implausible: Region = ()
    safe: Region = ()
    """The safe side, where no score counts for more than a typical reading's."""
    corner: Region = ()
    worse: Worse | None = None
    asks: Region = ()
    """Where the next stage decides."""

    @property
    def full(self) -> float:
        return self.zero + (self.lit - self.zero) * GAUGE_FULL / GAUGE_ALARM

    def cornered(self, codes: Inputs, strange: Floats | float = 1.0) -> Mask:
        """`strange` stands in for the ellipsoid, to ask what a slightly different one gives."""
        past = inside(self.corner, codes)
        if worse := self.worse:
            past = past | (inside(worse.past_fault, codes) & (worse.strangeness(codes) >= strange))
        return past

    def odd(self, codes: Inputs) -> Mask:
        return inside(self.implausible, codes) & ~inside(self.safe, codes)


def evidence(
    stages: Sequence[Stage],
    codes: Inputs,
    strong: float,
    nudge: Floats | float = 0.0,
    strange: Floats | float = 1.0,
) -> Floats:
    """The last stage's score, plus `nudge`, as the filter gets it.

    A reading that an earlier stage decides counts as typical, or as `strong` evidence.
    """
    main = stages[-1]
    score = main.score(codes) + nudge
    score = np.where(main.cornered(codes, strange), np.maximum(score, strong), score)
    score = np.where(inside(main.safe, codes), np.minimum(score, main.zero), score)
    for stage in reversed(stages[:-1]):
        assert isinstance(stage.score, Distance)
        decided = np.where(inside(stage.score.alarm, codes), strong, main.zero)
        score = np.where(inside(stage.asks, codes), score, decided)
    return score
