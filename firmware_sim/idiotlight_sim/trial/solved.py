"""Tries one way of a solved rule at several sizes and speeds, and holds it to what all must do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from idiotlight_generator.common.arrays import Codes, Mask
from idiotlight_generator.model.derived import Source
from idiotlight_generator.spec import units

from .attempts import Attempt, attempts, samples_to_go_out
from .results import Amount, Kind, Response, Showing
from .rig import LONGEST, Fault, Rig, Run
from .ways import Way

QUICK = 3
"""Samples of its signal, within which a gross fault must show."""
_STATED_SIZES = (1.0, 3.0, 10.0)
"""As multiples of the stated fault."""
_DIRECTION_SIZES = (1 / 8, 1 / 4, 1 / 2, 1.0)
"""As shares of a fault that reaches the quickest timer wherever it comes."""
_PLACES, _FEW_PLACES = 100, 12
"""At the least: for the faults whose mean time is printed, and for the others."""
_DRIFT_TIMES, _LONGEST_DRIFT = 200, 100_000
"""A drift is so many times slower than a sudden fault is caught, but takes no more samples."""
_SURE = 1.5
"""A drift is followed to so many times the size by which it should be caught."""
_SLOWER, _FEWER = 1.5, 0.25
"""A worse fault is slower if it takes so many times as long, or shows at this share fewer of the
places. Less could be chance."""
_CLEARING, _CLEARING_SAMPLES = 3, 10
"""It must go out within so many times what its least fault takes to show, and so many samples."""


@dataclass(frozen=True)
class Spread:
    """How far a lone input goes in healthy equipment, from its usual value and in its own unit."""

    usual: float
    gross: float
    """Toward the fault: twice as far as it ever does."""
    back: float
    """The other way."""


@dataclass(frozen=True, eq=False)
class WayTrial:
    rig: Rig
    way: Way
    spread: Spread | None
    lasting: Spread | None
    """Of the input itself, or of its twin if it forgets. Both are None for several inputs."""
    sample_rate: float

    def _shows(self, run: Run) -> Mask:
        return run.shows(self.way.rule.bit)

    def _tried(self, fault: Fault, places: int, more: float = 0, **keys: bool) -> list[Attempt]:
        return attempts(self.rig, fault, self._shows, self.way.horizon + more, places, **keys)

    def _row(self, kind: Kind, size: float, found: Sequence[Attempt], over: float = 1) -> Response:
        way, signal = self.way, self.way.inputs[0].derived
        amounts = [
            _moved(source, by) for source, by in zip(way.inputs, size * way.toward, strict=True)
        ]
        expected = (
            signal.of.name if signal and signal.subtracts_expected and not amounts[1:] else None
        )
        showing, seconds = Showing.of(found, self.sample_rate), (over > 1) * over / self.sample_rate
        return Response(way.rule.name, kind, amounts, showing, seconds, expected_of=expected)

    @cached_property
    def _sizes(self) -> Sequence[float]:
        if self.way.sized:
            return _STATED_SIZES[: None if self.way.toward.any() else 1]
        assert self.spread
        ((bound,),) = self.way.timers[0].past
        whole = abs(bound.edge - self.spread.usual) + self.spread.back
        whole += bound.signal.leeway(bound.edge) + bound.signal.step(bound.edge)
        return [_rounded_up(share * whole) for share in _DIRECTION_SIZES]

    @cached_property
    def _steps(self) -> list[Response]:
        """Sudden faults of growing size, until one shows at once."""
        rows = []
        for size in self._sizes:
            rows.append(self._row("step", size, self._tried(self.way.fault(size), _PLACES)))
            last = rows[-1].showing
            if last.share == 1 and last.worst * self.sample_rate <= QUICK * self.way.period:
                break
        return rows

    @cached_property
    def _first_sure(self) -> tuple[float, float] | None:
        """The least of those sizes that always showed, and the samples that it took on average."""
        pairs = zip(self._sizes, self._steps, strict=False)
        sure = ((size, row.showing) for size, row in pairs if row.showing.share == 1)
        return next(((size, own.mean * self.sample_rate) for size, own in sure), None)

    @cached_property
    def _as_stated(self) -> Response:
        over = self.way.over
        return self._row("step", 1, self._tried(self.way.fault(1, over), _PLACES), over)

    def least_fault(self) -> tuple[float, Response] | None:
        """The size and the row of the stated fault, or else of the least that always shows."""
        if self.way.sized:
            return 1.0, self._as_stated
        pairs = zip(self._sizes, self._steps, strict=False)
        return next((pair for pair in pairs if pair[1].showing.share == 1), None)

    def responses(self) -> Iterator[Response]:
        way = self.way
        if way.over > 1:
            yield self._as_stated
        yield from self._steps if way.sized else self._telling_steps()
        if self._first_sure and self._starts_slowly:
            size = 1.0 if way.sized else self._first_sure[0]
            yield self._row("from_start", size, self._from_start(size, _PLACES))
        if self._drift and (shown := [each for each in self._drift[0] if each.shown]):
            found, ramp = self._drift
            by = self._top * min(max(each.samples for each in shown) / ramp, 1)
            unit = abs(float(way.toward[way.toward != 0][0]))
            yield self._row("drift", _rounded_up(by * unit) / unit, found, ramp)

    def _telling_steps(self) -> list[Response]:
        """The least that always shows and the quickest. If those are one, the size below too."""
        rows = [row for row in self._steps if row.showing.share >= 1 / 2]
        sure = [row for row in rows if row.showing.share == 1]
        return [sure[0], sure[-1]] if sure[1:] else rows[-2:]

    @property
    def _starts_slowly(self) -> bool:
        """A baseline would learn a fault that is there from the start, which the text says."""
        return bool(self.rig.alarm.settling) and not self.way.checks[0].baselines

    def _from_start(self, size: float, places: int) -> list[Attempt]:
        return self._tried(self.way.fault(size), places, self.rig.alarm.settling, from_start=True)

    @cached_property
    def _top(self) -> float:
        """A size at which a fault of any speed must show, wherever it comes."""
        if not self.lasting:
            return _SURE
        unit = abs(float(self.way.toward[0]))
        return _SURE * (max(unit * self.way.sized, self.lasting.gross) + self.lasting.back) / unit

    @cached_property
    def _drift(self) -> tuple[list[Attempt], float] | None:
        """With the samples in which it gets to `_top`. A rate cannot drift for long."""
        signals = self.way.checks[0].signals
        if not (self._first_sure and self.way.toward.any()) or any(s.is_change for s in signals):
            return None
        ramp = min(_DRIFT_TIMES * self._first_sure[1], self.rig.room / 2, LONGEST / 2)
        ramp = max(min(ramp, max(_LONGEST_DRIFT, self.way.horizon)), 2)
        return self._tried(self.way.fault(self._top, ramp), _FEW_PLACES, ramp), ramp

    @cached_property
    def goes_out(self) -> float | None:
        """Seconds after the end of a fault that has tripped all that it can, on average."""
        if self.way.rule.latch or not self._first_sure:
            return None
        size, took = self._first_sure
        until = math.ceil(2 * max(took, self._slowest_timer)) + QUICK * self.way.period
        fault, rule = self.way.fault(size, until=until), self.way.rule
        waited = samples_to_go_out(self.rig, rule, fault, until, self._clearing_limit, _FEW_PLACES)
        return waited and waited / self.sample_rate

    @property
    def _slowest_timer(self) -> int:
        return max((timer.samples for timer in self.way.timers), default=0) * self.way.period

    @property
    def _clearing_limit(self) -> float:
        """In samples. What the spec asks for in `off_delay` comes on top."""
        assert self._first_sure
        way, design = self.way, self.way.checks[0].design
        delays = [timer.off_delay for timer in way.timers]
        delays += [design.timing.off_delay] if design and design.timing else []
        late = sum(signal.response for signal in way.checks[0].signals)
        own = (_CLEARING_SAMPLES + max(delays)) * way.period
        return _CLEARING * (max(self._first_sure[1], self._slowest_timer) + late) + own

    def breaches(self) -> Iterator[str]:
        """Each to follow the rule's name."""
        for (_, lesser), (size, worse) in pairwise(zip(self._sizes, self._steps, strict=False)):
            before, after = lesser.showing, worse.showing
            spare = QUICK * self.way.period / self.sample_rate
            slower = before.share == 1 and after.mean > _SLOWER * before.mean + spare
            if after.share < before.share - _FEWER or (after.share and slower):
                yield f"is slower for {self._named(size)} than for a smaller fault, or misses it"
        if self.spread and self._gross_is_slow(self.spread):
            yield f"takes over {QUICK} samples for a fault that is twice any healthy departure"
        if self.lasting and self._drift and self._absorbs(self._drift[0]):
            yield f"misses a slow drift to {self._named(self._top)}"
        starts = self.lasting and self._first_sure and self._starts_slowly
        if starts and self._absorbs(self._from_start(self._top, _FEW_PLACES)):
            yield f"misses {self._named(self._top)} if that is there from the start"
        if self.goes_out and self.goes_out * self.sample_rate > self._clearing_limit:
            yield f"stays on for over {units.spoken(self.goes_out)} after its fault has gone"

    def _named(self, size: float) -> str:
        pairs = zip(self.way.inputs, size * self.way.toward, strict=True)
        return " and ".join(f"{s.name} {by:+.3g} {s.signal.unit}".strip() for s, by in pairs if by)

    def _input_codes(self, run: Run) -> Codes:
        (source,) = self.way.inputs
        if source.derived:
            return run.tapped.taps[source.code_path]
        return np.asarray(run.codes[[s.name for s in self.rig.alarm.sensors].index(source.name)])

    def _gross_is_slow(self, spread: Spread) -> bool:
        """Counted from when the signal itself is gross, since it may be late or may never be."""
        way, (source,) = self.way, self.way.inputs
        side, period = np.sign(way.toward[0]), way.period
        size = _SURE * (spread.gross + spread.back) / abs(way.toward[0])
        late = sum(signal.response for signal in way.checks[0].signals)
        gross = spread.gross + source.signal.leeway(spread.usual + side * spread.gross)
        gross += 2 * source.signal.step(spread.usual + side * gross)
        length = int(min(_CLEARING * late + (QUICK + 2) * period, LONGEST))
        for place in self.rig.places(_FEW_PLACES):
            run = self.rig.run(place, way.fault(size), length)
            past = side * (source.signal.value(self._input_codes(run)) - spread.usual) > gross
            if source.derived:
                past &= run.tapped.taps[source.status_path] == 0
            past &= run.running & ~place.track.stretch(place.sample, length)[1]
            # A log that is slower than the device cannot show that less than a row is unhealthy.
            needed = max(QUICK, math.ceil(place.track.hold) + 1) * period
            lasted = np.flatnonzero(np.convolve(past, np.ones(needed), "valid") == needed)
            if (
                needed <= length
                and lasted.size
                and not self._shows(run)[: lasted[0] + needed].any()
            ):
                return True
        return False

    def _absorbs(self, found: Sequence[Attempt]) -> bool:
        """Whether it missed a fault that shows when it comes suddenly, and is within the range."""
        sudden = self.way.fault(self._top)
        for each in found:
            if each.shown or each.cut_short:
                continue
            length = int(min(self.way.horizon, each.place.room, LONGEST))
            run, healthy = (self.rig.run(each.place, own, length) for own in (sudden, Fault()))
            clips = (
                np.isin(moved, (sensor.lowest, sensor.highest))[moved != was].any()
                for sensor, moved, was in zip(
                    self.rig.alarm.sensors, run.codes, healthy.codes, strict=True
                )
            )
            if self._shows(run).any() and not any(clips):
                return True
        return False


def _moved(source: Source, by: float) -> Amount:
    moved, value = (
        source.derived.pushed(np.array(by), source.part) if source.derived else (source, by)
    )
    return Amount(moved.name, float(value), moved.signal.unit)


def _rounded_up(value: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / unit - 1e-9) * unit
