"""For each rule that judges bands together: the spectrum in some logs, beside the healthy one."""

from collections.abc import Sequence

import numpy as np

from idiotlight_generator.common.arrays import Floats, Mask
from idiotlight_generator.model.alarm import Check, Rule
from idiotlight_generator.model.derived.bands import BandsSignal, band_behind
from idiotlight_generator.model.derived.distance import DistanceSignal
from idiotlight_generator.model.regions import inside
from idiotlight_generator.model.rows import Piece, values_of
from idiotlight_generator.model.stated import Bounds
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.theory.modes import nearest
from idiotlight_sim.compiled import Compiled

from ..heard import BandLevel, Spectrum

_MOVED = 3
"""Standard deviations. A healthy band is that far off in one window of some hundreds."""
_LATEST = 10
"""Windows that stand for the present, if the rule never came on."""


def spectra(
    compiled: Compiled, pieces: Sequence[Piece], answers: Sequence[Answers]
) -> dict[str, Spectrum]:
    """By the name of the rule."""
    found = {}
    for rule in compiled.alarm.rules:
        checks = [c for c in rule.checks if c.inputs and _on_bands(c)]
        if not checks:
            continue
        signal = checks[0].inputs[0].derived
        assert isinstance(signal, DistanceSignal)
        parts = [
            _windows(compiled, rule, checks, signal, *pair)
            for pair in zip(pieces, answers, strict=True)
        ]
        rows, lit = (np.concatenate(each) for each in zip(*parts, strict=True))
        if len(rows):
            found[rule.name] = _spectrum(signal, rows[lit] if lit.any() else rows[-_LATEST:], lit)
    return found


def _on_bands(check: Check) -> bool:
    signal = check.inputs[0].derived
    return isinstance(signal, DistanceSignal) and any(map(band_behind, signal.inputs))


def _windows(
    compiled: Compiled,
    rule: Rule,
    checks: Sequence[Check],
    signal: DistanceSignal,
    piece: Piece,
    answers: Answers,
) -> tuple[Floats, Mask]:
    """The inputs in each window that was judged, and whether it held the rule on. A latch may
    outlast its cause, so the rule's being on is not enough."""
    traces, ends = compiled.traces(piece), slice(signal.period - 1, None, signal.period)
    distance, status = (each[ends] for each in traces[signal.name])
    judged = (status == 0) & (traces[rule.gate][0][ends] != 0 if rule.gate else True)
    given = dict(zip((s.name for s in compiled.alarm.sensors), piece.codes, strict=True))
    given |= {name: codes for name, (codes, _) in traces.items()}
    codes = np.stack([given[source.name][ends] for source in signal.inputs])
    past = tuple(box for c in checks if isinstance(c.test, Bounds) for box in c.test.past)
    lit = inside(past, {signal.name: distance}) & (answers.value[ends] & rule.bit != 0)
    return values_of([source.signal for source in signal.inputs], codes)[judged], lit[judged]


def _spectrum(signal: DistanceSignal, rows: Floats, lit: Mask) -> Spectrum:
    """Of the windows that lie nearest to one mode: that which has the most of them."""
    labels = nearest(signal.modes, rows)
    label = int(np.bincount(labels).argmax())
    mode, present = signal.modes[label], np.median(rows[labels == label], axis=0)
    levels = []
    for source, healthy, sigma, now in zip(
        signal.inputs, mode.mean.tolist(), mode.sigma.tolist(), present.tolist(), strict=True
    ):
        if (band := band_behind(source)) and isinstance(band.derived, BandsSignal):
            low, high = band.derived.hertz(band.part)
            moved = bool(lit.any()) and abs(now - healthy) > _MOVED * sigma
            of, unit = band.derived.of.name, source.signal.unit
            levels.append(BandLevel(source.name, of, low, high, unit, healthy, sigma, now, moved))
    return Spectrum(bool(lit.any()), int(np.sum(labels == label)), levels)
