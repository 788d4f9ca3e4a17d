"""The twins of frequency bands, and of the distance from healthy modes."""

import math
from collections.abc import Sequence

import numpy as np

from ...model.derived.bands import BandsSignal
from ...model.derived.distance import DistanceSignal
from ...theory.modes import distances
from .stateful import WindowTwin
from .twin import VALID, SignalTwin

_LOG_SLACK = 8.0
"""Two logarithms, each within 3.5 codes, and their rounded offset."""
_LOW_PASS_LOSS = 0.75
"""The most that each octave's rounding takes off a sample, in the filters' whole numbers."""
_TERM_SLACK = 1.5
"""Codes by which the C may be off in each input's share of a distance."""


class BandsTwin(WindowTwin[BandsSignal]):
    kind = "bands"

    def start(self) -> None:
        super().start()
        self._levels = self._slacks = [0.0] * len(self.signal.octaves)

    @property
    def values(self) -> Sequence[float]:
        return self._levels

    @property
    def slacks(self) -> Sequence[float]:
        return self._slacks

    def measure(self, window: Sequence[Sequence[float]]) -> None:
        signal, self._levels, self._slacks = self.signal, [], []
        wave = np.array(window)[:, 0] / abs(signal.of.gain)
        for octave in signal.octaves:
            # A size of 1 is added, so that silence has a level too.
            band = np.convolve(wave, [-1, 2, -1])[3 : len(wave) : 2]
            size = 1 + float(np.abs(band).mean()) * signal.up(octave)
            least = max(size - 2 * _LOW_PASS_LOSS * octave, 1)
            most = size + 2 * _LOW_PASS_LOSS * octave
            self._levels.append(20 * math.log10(size) + signal.zero(octave) * signal.scale)
            rounding = 20 * math.log10(max(size / least, most / size)) / signal.scale
            self._slacks.append(_LOG_SLACK + rounding)
            wave = np.convolve(wave, [0.25, 0.5, 0.25])[1 : len(wave) : 2]


class DistanceTwin(SignalTwin[DistanceSignal]):
    kind = "distance"

    def start(self) -> None:
        self.slack = 1 + _TERM_SLACK * math.sqrt(len(self.signal.inputs))

    def feed(self, status: int, values: Sequence[float]) -> None:
        if status == VALID:
            self.value = float(distances(self.signal.modes, np.array([values]))[0])
        self.status = status
