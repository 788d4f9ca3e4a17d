"""A rule with fault = "any" that watches several things: one distance, and timers on that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from ...common.arrays import Codes, Floats
from ...common.errors import GoalError, InputError
from ...model.alarm import Alarm, Check
from ...model.derived import Source
from ...model.derived.bands import band_behind
from ...model.derived.baseline import TRIMMED
from ...model.derived.distance import DistanceSignal
from ...model.rows import values_of
from ...spec import blaming
from ...spec.alarm import key_of
from ...spec.rules import Names
from ...spec.signals import DistanceTable, Member
from ...spec.tables import Rule
from ...theory.held_levels import lit
from ...theory.modes import FEWEST_ROWS, Fit, distances, fit_modes, folds, nearest
from ..counts import starts
from .logged_timers import LoggedTimers
from .signals import refuse_mixed_paces
from .trip_curves import HealthyRuns, HeldOut, TripCurves

_LEAST_DB = 0.1
"""A band's level is not trusted to less than this, which is 1% of a waveform's size."""
_FINEST = 2.0**-22
"""Nor is any input to less than this share of its span, so that the C's sums fit 32 bits."""
_MOST_SATURATED = 0.05
"""If a larger share of the logs is as far off as a distance goes, no timer could outlast it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class JointCurves(TripCurves):
    """Its one curve is drawn on held-out distances, since a fit lies close to its own rows."""

    signal: DistanceSignal
    readings: Floats
    least: Floats
    apart: TripCurves | None
    """For the inputs that also keep a curve of their own."""

    @property
    def fades(self) -> bool:
        return bool(self.apart and self.apart.fades)

    def stem(self, own: HealthyRuns) -> str:
        return own.source.name

    @cached_property
    def held_out(self) -> HeldOut:
        """Both the modes and the curve are made again without each stretch of each mode."""
        (own,), rows, signal = self.watched, self.readings, self.signal
        on = np.zeros(len(rows), bool)
        for fold in folds(nearest(signal.modes, rows)):
            fit = fit_modes(np.delete(rows, fold, axis=0), self.least)
            curve = self._curve(own, [_expected(signal, fit)])
            on[fold] = lit(_codes(signal, distances(fit.modes, rows[fold])), curve, own.restart)
        other = self.apart.held_out if self.apart else HeldOut(0, 0, 0)
        return HeldOut(
            len(rows) * own.hold * own.source.period,
            int(starts(on).sum()) + other.onsets,
            min(float(on.mean()) + other.lit, 1),
        )


def _codes(signal: DistanceSignal, sigmas: Floats) -> Codes:
    return signal.outputs[0].signal.code(sigmas)


def _expected(signal: DistanceSignal, fit: Fit) -> Codes:
    """The distances of other healthy units. Each learns a baseline with an error of its own, and
    the modes have the logged unit's error in them."""
    lineage = (each.derived for each in signal.outputs[0].lineage())
    kept = [each.learning_samples - TRIMMED for each in lineage if each and each.learning_samples]
    return _codes(signal, fit.held_out * math.sqrt(1 + 2 / min(kept, default=math.inf)))


def directed_rule(
    logs: LoggedTimers, front: Alarm, rule: Rule, watched: Sequence[Source], sharers: int
) -> tuple[Alarm, TripCurves, list[Check]]:
    """For a rule that states only a direction. The alarm gains the rule's distance, if any."""
    # So many timers would not fit a device, and bands say little one by one. A signal that follows
    # its reading keeps its own, since only those catch a slow fault.
    apart = [s for s in watched if not band_behind(s) or (s.derived and s.derived.lasting)]
    if rule.fault == "any" and len(watched) > 1:
        try:
            with blaming(key_of(logs.spec, rule.name)):
                joint = _joint(logs, front, rule, watched, apart, sharers)
            together = [replace(check, place=len(watched)) for check in logs.timers(joint)]
        except InputError, GoalError:
            # Without a distance, inputs that all have curves of their own are still protected.
            if len(apart) < len(watched):
                raise
        else:
            own = logs.timers(joint.apart) if joint.apart else []
            own = [replace(check, place=watched.index(apart[check.place])) for check in own]
            return replace(front, signals=(*front.signals, joint.signal)), joint, own + together
    curves = logs.curves(rule, rule.sides, watched, sharers)
    return front, curves, logs.timers(curves)


def _joint(
    logs: LoggedTimers,
    front: Alarm,
    rule: Rule,
    watched: Sequence[Source],
    apart: Sequence[Source],
    sharers: int,
) -> JointCurves:
    spec, names = logs.spec, Names(logs.spec)
    assert logs.traces and spec.stream
    refuse_mixed_paces(tuple(watched))
    pieces = logs.traces.pieces(watched, gate=names.gate_of(rule))
    codes = np.hstack([np.zeros((len(watched), 0), np.int32), *(p.healthy.codes for p in pieces)])
    rows = values_of([source.signal for source in watched], codes)
    if len(rows) < (needed := max(2 * FEWEST_ROWS, 2 * len(watched))):
        raise InputError(
            f"the logs give it only {len(rows)} healthy windows, and it needs {needed}; log for "
            "longer, or shorten the window"
        )
    least = np.array([_least(*pair) for pair in zip(watched, rows.mean(axis=0), strict=True)])
    fit = fit_modes(rows, least)
    member = _member(rule, watched, {*names.taken, *front.sources})
    signal = DistanceSignal(member, tuple(watched), spec.stream.sample_rate, fit.modes)
    held_out = _expected(signal, fit)
    if np.mean(held_out >= signal.codes[1]) > _MOST_SATURATED:
        raise InputError(
            "a part of the healthy logs is so unlike the rest that no fault could be more so; "
            "leave that part out, or log more of it"
        )
    # Where there are curves of both kinds, each kind has half of the rule's budget.
    own = logs.curves(rule, rule.sides, apart, sharers * (2 if apart else 1))
    hold = max(piece.hold for piece in pieces)
    runs = HealthyRuns(signal.outputs[0], [held_out], hold, spec.stream.confirming)
    return JointCurves(
        rule,
        (1,),
        [runs],
        own.between,
        signal=signal,
        readings=rows,
        least=least,
        apart=own if apart else None,
    )


def _least(source: Source, usual: float) -> float:
    """The spread that an input has from unit to unit, whatever the logs show."""
    signal = source.signal
    rounding = _LEAST_DB if band_behind(source) and signal.unit == "dB" else signal.step(usual) / 2
    return max(rounding, signal.leeway(usual), _FINEST * abs(source.span * source.gain))


def _member(rule: Rule, watched: Sequence[Source], taken: set[str]) -> Member:
    tried = (f"{rule.name}_distance" + f"_{i}" * (i > 1) for i in count(1))
    name = next(name for name in tried if name.lower() not in map(str.lower, taken))
    of = tuple(source.name for source in watched)
    return Member(name, DistanceTable.model_construct(name=name, distance=list(of)), of, (), ("",))
