"""A design under Gaussian noise over time: how long each filter takes to alarm, and its timing."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..common.errors import InputError
from ..model.answers import GAUGE_ALARM
from ..model.design import Design
from ..model.filters import Filter, Scores, Timing
from ..model.filters.spread import Spread
from ..model.problem import Problem, Schedule
from ..model.regions import Bound
from ..model.stages import Distance
from ..model.timers import restart_after
from ..theory import chain
from ..theory.chain import RunLength
from .guards import guards_for, run_rate
from .spreads import scores_of

UNKNOWN_NOISE = (0.0, 0.9)
"""The lag-1 correlations to allow for if none is known. Real logs often measure 0.8 or more."""
_INNER_SHARES = (0.45, 0.75)
"""Where else in that range the worst is looked for, once a filter is chosen."""
_STEADY = 1e5
"""Samples for which a lasting fault should keep the light on, where the solver picks off_delay."""
_PATIENCE, _QUICK = 4, 3
"""That may make clearing so many times slower than it would be, or than so many samples."""
_OFF_DELAY_GROWTH = 1.4
_STRONG_MARGIN = 1 / 8
"""Strong evidence lies past the threshold by at least this share of its distance from normal."""


@dataclass(frozen=True, eq=False)
class OverTime:
    untimed: Design
    rhos: tuple[float, ...]
    """The noise's lag-1 correlation; or the ends of a range, over which figures are the worst."""
    _chains: dict[tuple[Filter, Spread, float], RunLength] = field(default_factory=dict)
    _designs: dict[Timing, Design] = field(default_factory=dict)

    @property
    def problem(self) -> Problem:
        return self.untimed.problem

    @property
    def schedule(self) -> Schedule:
        assert self.problem.schedule
        return self.problem.schedule

    @cached_property
    def scores(self) -> Scores:
        return scores_of(self.untimed)

    @cached_property
    def _guarded(self) -> Design:
        guards = guards_for(self.problem, self.untimed.solution.sides, self.rhos)
        return replace(self.untimed, guards=guards)

    @property
    def every_rho(self) -> list[float]:
        low, high = self.rhos[0], self.rhos[-1]
        return sorted({low, high, *(low + share * (high - low) for share in _INNER_SHARES)})

    def memory(self, rho: float) -> float:
        """The score's own correlation. Noise that alternates leaves a square persistent."""
        return rho if self.untimed.main.score.straight else abs(rho)

    def chain(self, chosen: Filter, spread: Spread, rho: float) -> RunLength:
        if (key := (chosen, spread, rho)) not in self._chains:
            self._chains[key] = chosen.run_length(self.scores, spread, self.memory(rho))
        return self._chains[key]

    def between_false_alarms(self, chosen: Filter, raised: float = 0.0) -> float:
        """If every healthy score were `raised` by so much."""
        normal = self.scores.normal.raised(raised)
        return min(self.chain(chosen, normal, rho).mean for rho in self.rhos)

    def to_detect(self, chosen: Filter) -> float:
        return max(self.chain(chosen, self.scores.fault, rho).mean for rho in self.rhos)

    def limit_rate(self, chosen: Filter | None = None) -> float:
        """False alarms a sample from the limits, which bypass the filter."""
        score, confirm = self.untimed.main.score, self.schedule.confirm
        # A count that is no slower than a limit on its own sensor has counted that limit's alarms.
        counts = chosen and not chosen.smooths and min(confirm, 2) <= chosen.length <= confirm
        own = score.signal if counts and isinstance(score, Distance) else None
        return sum(
            self.own_rate(bound)
            for (bound,) in self.untimed.limit
            if not (
                chosen and bound.signal is own and chosen.threshold <= bound.outward * bound.code
            )
        )

    def own_rate(self, limit: Bound) -> float:
        """False alarms a sample from one limit."""
        confirm = self.schedule.confirm
        return run_rate(self.problem, limit, confirm, self.rhos, restart_after(confirm, confirm))

    def timed(self, chosen: Filter) -> Design:
        return self.with_timing(self.timing(chosen))

    def with_timing(self, timing: Timing) -> Design:
        """The same object each time, so that it is compiled once."""
        return self._designs.setdefault(timing, self._guarded.with_timing(timing))

    def timing(
        self, chosen: Filter, share: float | None = None, off_delay: int | None = None
    ) -> Timing:
        """`share` is the hysteresis, of the way back to normal. The spec's own settings win."""
        stage, room = self.untimed.main, chosen.threshold - chosen.origin(self.scores)
        hysteresis = room * (chosen.hysteresis if share is None else share)
        if self.schedule.hysteresis is not None:
            if not self.takes_hysteresis(chosen):
                raise InputError(
                    f"stream.hysteresis ({self.schedule.hysteresis:g}) puts the clear point beyond "
                    "a typical normal reading, so the alarm could not go out; make it smaller"
                )
            hysteresis = self._hysteresis(self.schedule.hysteresis, chosen)
        clear = chosen.clear_point(hysteresis)
        return Timing(
            chosen,
            clear=clear,
            off_delay=self.schedule.off_delay or off_delay or self._off_delay(chosen, clear),
            noise=self.scores.noise,
            strong=max(stage.full, chosen.threshold + room * _STRONG_MARGIN),
            marks=chosen.marks(self.scores, stage, self.untimed.gauge_warning / GAUGE_ALARM),
        )

    def takes_hysteresis(self, chosen: Filter) -> bool:
        """Whether the spec's hysteresis leaves the clear point above a typical normal reading."""
        stated, room = self.schedule.hysteresis, chosen.threshold - chosen.origin(self.scores)
        return not stated or self._hysteresis(stated, chosen) < room

    def _hysteresis(self, stated: float, chosen: Filter) -> float:
        """The spec's hysteresis, in units of the score."""
        score = self.untimed.main.score
        if len(self.problem.signals) > 1:
            if isinstance(score, Distance) or 0 < stated < 1:
                raise InputError(
                    "with several sensors, stream.hysteresis is a factor of evidence of 1 or more, "
                    "and needs a rule that reads them together; correct it or remove it"
                )
            return math.log(stated or 1)
        if isinstance(score, Distance) and score.straight:
            signal = score.signal
            on = float(signal.value(score.sign * chosen.threshold))
            off = signal.position(on - score.sign * signal.direction * stated)
            return chosen.threshold - score.sign * float(off)
        return 2 * stated / float(self.problem.steps[0])

    def _off_delay(self, chosen: Filter, clear: float) -> int:
        """Long enough that a fault's noise does not flicker the light, if recovery stays quick."""

        def to_clear(spread: Spread, count: int) -> float:
            return chain.in_a_row([(-math.inf, spread.depth(clear))], count, self.rhos[-1]).mean

        count, normal = 1, self.scores.normal
        while not chosen.smooths and to_clear(self.scores.fault, count) < _STEADY:
            longer = math.ceil(count * _OFF_DELAY_GROWTH)
            if to_clear(normal, longer) > _PATIENCE * max(
                chosen.length, _QUICK, to_clear(normal, 1)
            ):
                break
            count = longer
        return count
