"""A design under the noise that its healthy logs show, in place of a Gaussian's."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr

from ..common.arrays import Floats
from ..model.design import Design
from ..model.dropouts import stays
from ..model.filters import Filter, Scores
from ..model.filters.cusum import Cusum
from ..model.filters.spread import Spread, Z
from ..model.reach import standing_out
from ..model.regions import Bound, named
from ..model.rows import Piece, Rows, codes_of, values_of
from ..model.stages import evidence
from ..model.timers import SHORT_TIMER
from ..theory.chain import LONGEST
from ..theory.envelope import WINDOWS, Envelope, envelope_of
from ..theory.held_levels import WAIT
from .over_time import OverTime

_OVERLAP = 3
"""Windows of similar length cross on the same excursions. Together they count at most so many
times the likeliest one, which is what the exact rates for Gaussian noise come to."""
_GROSS = 1.3, 2
"""A score counts for at most so many times the fault's, plus so many standard deviations. More
would let a burst of wild readings trip the light."""
_UNLUCKY = 0.7
"""Delays are compared for a fault on noise that is so many standard deviations low."""
_VERY_UNLUCKY = 2.3
"""One fault in a hundred comes on noise that is so low."""
_TIMES: Floats = np.unique(np.round(2 ** np.arange(0, 28, 1 / 6))).astype(float)
"""Samples after the start of a fault, at which to look for its alarm."""
_LEAST_SEEN = 3
"""Rows beyond a quantile, from which it is taken from the logs themselves."""
_SORTED = 1_000_000
_WORTH_EMPTYING = 2
"""Emptying a sum takes a counter, so the light must go out so many times sooner for it."""
_TO_SPARE = 1.1
"""A fault that is suggested is so much larger than the least that seems to do."""


@dataclass(frozen=True, eq=False)
class Healthy:
    """The healthy rows of the logs, as the worst unit would read them."""

    runs: list[Piece]
    envelope: Envelope
    spread: Spread
    """Of one row's score."""
    scores: list[Floats]
    """Run by run."""

    @property
    def hold(self) -> float:
        return float(np.average([run.hold for run in self.runs], weights=list(map(len, self.runs))))


def healthy_of(design: Design, files: Rows, least_sigma: float) -> Healthy:
    signals = design.problem.signals
    runs = [run for piece in files.pieces if len(run := piece.healthy)]
    if (worst := design.worst[0]) is not (normal := design.problem.normal):
        read = (normal.onto(worst, values_of(signals, run.codes)) for run in runs)
        runs = [replace(run, codes=codes_of(signals, x)) for run, x in zip(runs, read, strict=True)]
    scores = [evidence(design.stages, named(signals, run.codes), design.main.full) for run in runs]
    envelope, rows = envelope_of(scores, least_sigma), np.concatenate(scores)
    seen = np.quantile(rows[:: -(-len(rows) // _SORTED)], ndtr(Z))
    rare = ndtr(-Z) * min(len(rows), _SORTED) < _LEAST_SEEN
    spread = np.where(rare, np.maximum(seen, envelope.level(ndtr(-Z))), seen)
    return Healthy(runs, envelope, Spread(spread, spread), scores)


@dataclass(frozen=True, eq=False, kw_only=True)
class OnLogs(OverTime):
    files: Rows
    caution: float = 1.0
    """The share of the uncertainty in the logs' spread that is allowed for."""
    thorough: bool = False
    """Whether a filter counts as blind unless it catches even an unlucky fault in the end."""
    known: Healthy | None = None

    @cached_property
    def healthy(self) -> Healthy:
        return self.known or healthy_of(self.untimed, self.files, self.scores.noise / 1e3)

    @property
    def fault_length(self) -> float:
        """Samples that the median logged fault lasts."""
        lengths = np.concatenate([stays(piece.fault) * piece.hold for piece in self.files.pieces])
        return float(np.median(lengths)) if lengths.size else LONGEST

    def trusting(self, caution: float, thorough: bool) -> OnLogs:
        return replace(self, caution=caution, thorough=thorough, known=self.healthy)

    @cached_property
    def scores(self) -> Scores:
        own, (times, sigmas) = super().scores, _GROSS
        return replace(own, most=own.normal.mean + times * own.shift + sigmas * own.fault.sigma)

    def between_false_alarms(self, chosen: Filter, raised: float = 0.0) -> float:
        """By lasting excursions, or by wild rows that happen to come together."""
        envelope, hold = self.healthy.envelope.trusting(self.caution), self.healthy.hold
        windows, levels = chosen.tripping(WINDOWS.astype(float))
        rates = _crossings(envelope, hold, windows, levels - raised)
        lasting = 1 / max(min(rates.sum(), _OVERLAP * rates.max()), 1 / LONGEST)
        spread, stated = self.healthy.spread.raised(raised), self.schedule.autocorrelation
        return float(min(lasting, self.chain(chosen, spread, stated or 0.0).mean))

    def to_detect(self, chosen: Filter) -> float:
        """Roughly: when the fault's mean over some window first reaches that window's level."""
        envelope, course, scores = self.healthy.envelope, self.problem.course, self.scores
        windows, levels = chosen.tripping(_TIMES)
        shown = course.means(_TIMES, windows) / course.peak
        mean = shown * (float(scores.fault(0)) - envelope.centre)
        noise = envelope.sigma[envelope.at(windows / self.healthy.hold)]
        spare = ((mean - (levels - envelope.centre)[:, None]) / noise[:, None]).max(axis=0)
        caught = spare.max() >= (_VERY_UNLUCKY if self.thorough else _UNLUCKY)
        first = _TIMES[np.argmax(spare >= _UNLUCKY)] if caught else LONGEST
        return float(max(first, self.chain(chosen, scores.fault, 0.0).mean))

    def timed(self, chosen: Filter) -> Design:
        """A sum that outlasts the logs' wander is slow to drain. It is emptied instead by a stay at
        usual readings that is longer than the fault could give."""
        scores, problem, healthy = self.scores, self.problem, self.healthy
        plain = self.untimed.main.score.straight and problem.course.kept == 1
        if not (isinstance(chosen, Cusum) and plain and problem.is_left_to_solver):
            return super().timed(chosen)
        level, rows, wait = self._plainly_healthy
        if max(_WORTH_EMPTYING * wait * healthy.hold, SHORT_TIMER) < chosen.memory(scores.zero):
            restart = max(math.floor((rows - 1) * healthy.hold) + 1, scores.confirm)
            chosen = replace(chosen, healthy=level, restart=restart)
        return super().timed(chosen)

    @cached_property
    def _plainly_healthy(self) -> tuple[float, int, float]:
        """The level and the rows of such a stay, and the rows that the logs usually take to one."""
        own, zero = np.concatenate(self.healthy.scores), self.scores.zero
        faulty = own + self.scores.shift
        level = (zero + max(zero, float(faulty.min()))) / 2
        rows = max(math.ceil(WAIT * stays(faulty < level).max(initial=0)) + 1, 2)
        done = np.flatnonzero(np.convolve(own < level, np.ones(rows), "valid") == rows) + rows
        starts = np.arange(0, len(own), -(-len(own) // _SORTED))
        waits = np.r_[done, math.inf][np.searchsorted(done, starts + rows)] - starts
        return level, rows, float(np.median(waits))

    def remedy(self) -> str:
        """For a fault that lies too near the healthy logs."""
        healthy, course, scores = self.healthy, self.problem.course, self.scores
        envelope = replace(healthy.envelope.trusting(0.0), centre=0.0)
        between = (self.problem.samples_between_false_alarms or 0) / healthy.hold
        rows = replace(course, over=math.ceil(course.over / healthy.hold))
        share = standing_out(envelope, rows, scores.shift / course.peak, between).max()
        fault = "a larger fault"
        if self.untimed.main.score.straight and 0 < share < 1:
            fault = f"a fault about {math.ceil(10 * _TO_SPARE / share) / 10:g} times as large"
        return (
            "if load or ambient moves the reading, name each in a residual's from; or else state "
            f"{fault}, or allow more false alarms"
        )

    def limit_rate(self, chosen: Filter | None = None) -> float:
        """A stated limit is the user's own word, so it takes none of the budget."""
        return 0.0

    def own_rate(self, limit: Bound) -> float:
        i, outward = self.problem.signals.index(limit.signal), limit.outward
        envelope = envelope_of([outward * run.codes[i] * 1.0 for run in self.healthy.runs], 1e-3)
        window, level = np.array([[self.schedule.confirm], [outward * limit.first]], float)
        return float(_crossings(envelope, self.healthy.hold, window, level)[0])


def _crossings(envelope: Envelope, hold: float, windows: Floats, levels: Floats) -> Floats:
    """For each sample. Between the rows of a slow log, the noise may be frozen or fresh."""
    rows = np.maximum(windows / hold, 1)
    fresh = envelope.chance(rows, levels) / windows * (windows < hold)
    return np.asarray(np.maximum(envelope.crossings(rows, levels) / hold, fresh))
