"""The float twin of each kind of filter."""

from typing import NamedTuple

from ..model.answers import GAUGE_ALARM
from ..model.filters import Delay, Timing
from ..model.filters.average import Average
from ..model.filters.cusum import Cusum


class Judgement(NamedTuple):
    high: bool
    near: bool
    low: bool
    """Whether the evidence is at the alarm, near it, and low enough to clear it."""
    gauge: float


class FilterTwin:
    def __init__(self, timing: Timing, bias: float) -> None:
        """`bias` is added to each score after its clamp, as the worst that rounding can do."""
        self.timing, self.bias, self.evidence = timing, bias, 0.0
        self.forget()

    def forget(self) -> None:
        self.evidence = 0.0

    def skip(self) -> None:
        """An invalid sample."""

    def pause(self) -> None:
        """A sample on which it is held off."""

    def feed(self, score: float, on: bool) -> Judgement:
        raise NotImplementedError

    def _judged(self, shown: float, high: bool, low: bool) -> Judgement:
        marks = self.timing.marks
        gauge = GAUGE_ALARM * (shown - marks.zero) / (marks.lit - marks.zero)
        return Judgement(high, shown >= marks.warning, low, gauge)


class NoTwin(FilterTwin):
    def feed(self, score: float, on: bool) -> Judgement:
        return self._judged(score, score >= self.timing.filter.threshold, score < self.timing.clear)


class DelayTwin(NoTwin):
    inside = 0
    """Samples in a row."""

    def pause(self) -> None:
        self.evidence = max(self.evidence - 1, 0)

    def skip(self) -> None:
        self.evidence = min(self.evidence + (self.evidence > 0), self.timing.filter.length)

    def feed(self, score: float, on: bool) -> Judgement:
        own, (past, near, low, gauge) = self.timing.filter, super().feed(score, on)
        assert isinstance(own, Delay)
        self.inside = 0 if past else self.inside + 1
        count = min(self.evidence + past, own.length) if self.inside < own.restart else 0
        self.evidence = count
        near = near or count >= own.warning_count(self.timing.marks)
        return Judgement(
            past and count == own.length,
            near,
            low and not count,
            max(gauge, GAUGE_ALARM * count / own.length * own.shows_count),
        )


class AverageTwin(FilterTwin):
    def forget(self) -> None:
        assert isinstance(self.timing.filter, Average)
        self.evidence = self.timing.filter.start + self.bias

    def pause(self) -> None:
        own = self.timing.filter
        assert isinstance(own, Average)
        back = max(own.fault_gain - self.bias, 0) / own.length
        self.evidence = max(self.evidence - back, own.start + self.bias)

    def feed(self, score: float, on: bool) -> Judgement:
        own = self.timing.filter
        assert isinstance(own, Average)
        self.evidence += (
            min(max(score, own.floor), own.ceiling) + self.bias - self.evidence
        ) / own.length
        return self._judged(
            self.evidence, self.evidence >= own.threshold, self.evidence < self.timing.clear
        )


class CusumTwin(FilterTwin):
    inside = 0
    """Samples in a row that are healthier than usual."""

    def pause(self) -> None:
        assert isinstance(self.timing.filter, Cusum)
        self.evidence = max(self.evidence - max(self.timing.filter.fault_gain - self.bias, 0), 0)

    def feed(self, score: float, on: bool) -> Judgement:
        own = self.timing.filter
        assert isinstance(own, Cusum)
        excess = min(max(score, own.floor), own.ceiling) - (
            self.timing.clear if on else own.threshold
        )
        total = self.evidence = min(
            max(self.evidence + excess + self.bias, 0), own.saturation + 2 * self.bias
        )
        self.inside = self.inside + 1 if score < own.healthy else 0
        if own.restart and self.inside >= own.restart:
            total = self.evidence = 0
        return self._judged(total, total >= own.height, total == 0)


TWINS: dict[str, type[FilterTwin]] = {
    "none": NoTwin,
    "delay": DelayTwin,
    "average": AverageTwin,
    "cusum": CusumTwin,
}
