"""A design's filters under Gaussian noise: how each is set up, and how long it takes to alarm."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..common.errors import InputError
from ..model.answers import GAUGE_ALARM
from ..model.design import Design, Distance
from ..model.spreads import Source, source_of
from ..model.timing import Filter, Timing
from ..spec import units
from ..spec.tables import FilterKind, Stream
from ..theory import chain
from ..theory.chain import RunLength
from ..theory.gaussian import Gaussian

_RARELY = 1e5
"""Samples for which a lasting fault should keep the light on, where the solver picks off_delay."""


@dataclass(frozen=True, eq=False)
class StreamModel:
    design: Design
    rho: float
    glitchy: bool = False
    """Whether the logs show single wild samples."""
    _solved: dict[tuple[Filter, Source], RunLength] = field(default_factory=dict)

    @property
    def stream(self) -> Stream:
        assert self.design.problem.spec.stream
        return self.design.problem.spec.stream

    @cached_property
    def normal(self) -> Source:
        return source_of(self.design, self.design.problem.normal)

    @cached_property
    def fault(self) -> Source:
        return source_of(self.design, self.design.problem.fault)

    @cached_property
    def noise(self) -> float:
        stage = self.design.main
        return max(self.normal.sigma, 0.3 if self.lone else (stage.lit - stage.zero) * 1e-4)

    @property
    def lone(self) -> bool:
        return isinstance(self.design.main.score, Distance)

    @property
    def straight(self) -> bool:
        """Whether the score is a straight line in the readings, and so as correlated as they
        are."""
        score = self.design.main.score
        return score.twice_pivot is None if isinstance(score, Distance) else not score.a.any()

    @property
    def memory(self) -> float:
        """The correlation that the chains use. Noise that alternates leaves a square persistent."""
        return self.rho if self.straight else abs(self.rho)

    @property
    def rest(self) -> float:
        """Where an average settles on normal readings, and so where it starts.

        Starting elsewhere would be a head start or a lag, and flatter the figures.
        """
        return self.design.main.zero if self.lone and self.straight else self.normal.mean

    def origin(self, kind: FilterKind) -> float:
        """What the filter's level must lie above, and the alarm clear above."""
        zero = self.design.main.zero
        return max(zero, self.rest) if kind == "average" else zero

    def given(self, key: str) -> int | None:
        """One of the spec's durations in samples, if it is set."""
        value = getattr(self.stream, key)
        return (
            None if value is None else max(units.whole_samples(value, self.stream.sample_rate), 1)
        )

    def filter(self, kind: FilterKind, level: float, length: int = 1, height: float = 0) -> Filter:
        """A typical reading always lies below the level, so that it can never alarm."""
        zero, start = self.origin(kind), 0.0
        level = max(level, zero + self.noise / (64 * math.sqrt(length)))
        if kind == "average":
            start = self.rest
            level = max(level, zero + (zero - start) / 8)
            reach = (level - zero) * length / 2
            floor, ceiling = start - (level - start) * length / 2, zero + reach
        elif kind == "cusum":
            # A little over half, so that two samples of a gross fault do trip it after rounding.
            floor, ceiling = level - height / 2, level + 0.51 * height
        else:
            kind = kind if length > 1 else "none"
            return Filter(kind, math.ceil(level) if self.lone else level, length)
        # Outside what either population gives, a wider clamp would only cost bits.
        floor = max(floor, min(float(self.normal(-4.5)), zero - self.noise))
        highest = max(float(self.fault(6)), float(self.normal(6)), 2 * level - zero)
        ceiling = min(ceiling, highest + 4 * (highest - zero))
        if self.lone:
            floor, ceiling = math.floor(floor), max(math.ceil(ceiling), math.floor(level) + 1)
            height = max(height, 1.01 * (ceiling - level)) if height else 0
        return Filter(kind, level, length, height, floor, ceiling, start)

    def run_length(self, chosen: Filter, source: Source) -> RunLength:
        if (chosen, source) not in self._solved:
            self._solved[chosen, source] = self._run_length(chosen, source)
        return self._solved[chosen, source]

    def _run_length(self, chosen: Filter, source: Source) -> RunLength:
        if not chosen.accumulates:
            depth = source.depth(chosen.level - self.lone / 2)
            return chain.in_a_row([(depth, math.inf)], chosen.length, self.memory)
        if chosen.kind == "cusum":
            return chain.accumulated(chosen, source, self.memory, 0.0, 0.0)
        keep = 1 - 1 / chosen.length
        wander = self.noise * math.sqrt(
            (1 + self.memory * keep) / (1 - self.memory * keep) / (2 * chosen.length - 1)
        )
        lowest = max(min(chosen.start, self.normal.mean - 2.5 * wander), chosen.floor)
        return chain.accumulated(chosen, source, self.memory, chosen.start, lowest)

    def limit_rate(self, chosen: Filter | None = None) -> float:
        """False alarms a sample from the limits, which bypass the filter."""
        rate, stage = 0.0, self.design.main
        for (bound,) in stage.guards.limit:
            i, outward = bound.sensor, 1 if bound.operator == ">=" else -1
            sooner = (
                chosen and not chosen.accumulates and chosen.length <= min(self.stream.confirm, 2)
            )
            own = isinstance(stage.score, Distance) and stage.score.sensor == i
            if chosen and sooner and own and chosen.level <= outward * bound.code:
                continue
            normal: Gaussian = self.design.problem.normal
            edge = float(self.design.channels[i].value(bound.code - outward / 2))
            depth = abs(edge - normal.mean[i]) / normal.sigma[i]
            rate += 1 / chain.in_a_row([(depth, math.inf)], self.stream.confirm, self.rho).mean
        return rate

    def timed(
        self, chosen: Filter, hysteresis: float | None = None, off_delay: int | None = None
    ) -> Design:
        """The design with this filter. The spec's own settings come before the arguments."""
        stage, share = self.design.main, self.design.gauge_warning / GAUGE_ALARM
        origin = self.origin(chosen.kind)
        if self.stream.hysteresis is not None:
            if not self.takes_hysteresis(chosen):
                raise InputError(
                    f"stream.hysteresis ({self.stream.hysteresis:g}) puts the clear point beyond a "
                    "typical normal reading, so the alarm could not go out; make it smaller"
                )
            hysteresis = self._hysteresis(self.stream.hysteresis, chosen)
        elif hysteresis is None:
            hysteresis = 0.0 if chosen.kind == "cusum" else (chosen.level - origin) / 2
        if chosen.kind == "cusum":
            lit, warning = chosen.height, share * chosen.height
            hysteresis = min(hysteresis, (chosen.level - chosen.floor) * 0.9)
        elif chosen.level == stage.alarm and not chosen.accumulates:
            lit, warning = stage.lit, stage.warning
        else:
            lit = max(chosen.level, stage.lit) if chosen.kind == "delay" else chosen.level
            warning = origin + share * (lit - origin)
        timing = Timing(
            chosen,
            hysteresis,
            self.given("off_delay") or off_delay or self._off_delay(chosen, hysteresis),
            self.stream,
            self.noise,
            max(stage.full, chosen.level + (chosen.level - origin) / 8),
            0.0 if chosen.kind == "cusum" else origin,
            warning,
            lit,
            max(min(math.ceil(share * chosen.length), chosen.length - 1), 1),
        )
        return replace(self.design, timing=timing)

    def takes_hysteresis(self, chosen: Filter) -> bool:
        """Whether the spec's hysteresis leaves the clear point above a typical normal reading."""
        stated = self.stream.hysteresis
        room = chosen.level - self.origin(chosen.kind)
        return not stated or self._hysteresis(stated, chosen) < room

    def _hysteresis(self, stated: float, chosen: Filter) -> float:
        """The spec's hysteresis, in units of the score."""
        score = self.design.main.score
        if len(self.design.channels) > 1:
            if self.lone or 0 < stated < 1:
                raise InputError(
                    "with several sensors, stream.hysteresis is a factor of evidence of 1 or more, "
                    "and needs a rule that reads them together; correct it or remove it"
                )
            size = math.log(stated or 1)
        elif isinstance(score, Distance) and score.twice_pivot is None:
            channel = self.design.channels[0]
            on = float(channel.value(score.sign * chosen.level))
            off = channel.position(on - score.sign * channel.direction * stated)
            size = chosen.level - score.sign * float(off)
        else:
            size = 2 * stated / float(self.design.problem.steps[0])
        return size

    def _off_delay(self, chosen: Filter, hysteresis: float) -> int:
        """Long enough that a fault's noise does not flicker the light, if recovery stays quick."""
        if chosen.accumulates:
            return 1

        def to_clear(source: Source, count: int) -> float:
            calm = [(-math.inf, source.depth(chosen.level - hysteresis))]
            return chain.in_a_row(calm, count, self.rho).mean

        patience = 4 * max(chosen.length, 3, to_clear(self.normal, 1))
        count = 1
        while to_clear(self.fault, count) < _RARELY:
            longer = math.ceil(count * 1.4)
            if to_clear(self.normal, longer) > patience:
                break
            count = longer
        return count
