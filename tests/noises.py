"""Synthetic noise of unit variance, in the kinds that real sensors show."""

import numpy as np
from scipy.signal import lfilter

from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.counts import replay
from problems import alarm_of

BUDGET = 1e-6


def lagged(fresh, rho):
    start = [rho * fresh[0]]
    return lfilter([np.sqrt(1 - rho * rho)], [1, -rho], np.roll(fresh, -1), zi=start)[0]


def white(rng, n):
    return rng.standard_normal(n)


KINDS = {
    "white": white,
    "lag-1 0.9": lambda rng, n: lagged(white(rng, n), 0.9),
    "Laplace": lambda rng, n: rng.laplace(0, 0.5**0.5, n),
    "heavy and slow": lambda rng, n: lagged(rng.standard_t(4, n) / 2**0.5, 0.8),
    "wander": lambda rng, n: 0.8 * lagged(white(rng, n), 0.999) + 0.6 * white(rng, n),
    "bursts": lambda rng, n: white(rng, n) * np.exp(0.4 * lagged(white(rng, n), 0.99) - 0.16),
    "a fleet": lambda rng, n: white(rng, n) + 0.5 * rng.standard_normal(),
}
OTHERS = {
    "Student's t (3)": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "heavy and slower": lambda rng, n: lagged(rng.standard_t(5, n) * 0.6**0.5, 0.95),
    "quicker wander": lambda rng, n: 0.6 * lagged(white(rng, n), 0.99) + 0.8 * white(rng, n),
    "slow bursts": lambda rng, n: (
        lagged(white(rng, n), 0.5) * np.exp(0.3 * lagged(white(rng, n), 0.998) - 0.09)
    ),
    "glitches": lambda rng, n: white(rng, n) + 20 * (rng.random(n) < 2e-3),
    "skewed": lambda rng, n: lagged(rng.exponential(1, n) - 1, 0.7),
}
"""Kinds that the method was not built around."""


def spec_of(runs, shift, folder, **stream):
    for i, run in enumerate(runs):
        np.savetxt(folder / f"{i}.csv", run, "%.4f", header="x", comments="")
    return {
        "name": "noisy",
        "sensor": [{"name": "x", "bits": 16, "range": [-200, 200]}],
        "data": {"files": str(folder / "*.csv")},
        "fault": {"shift": shift},
        "stream": {"sample_rate": 1, "false_alarms": f"1/{1 / BUDGET} samples", **stream},
    }


def designed(kind, shift, seed, folder):
    noise, rng = (KINDS | OTHERS)[kind], np.random.default_rng(seed)
    runs = [noise(rng, 5000) for _ in range(12)] if kind == "a fleet" else [noise(rng, 30_000)]
    return alarm_of(spec_of(runs, shift, folder))


def onsets(alarm, runs):
    (sensor,) = alarm.alarm.sensors
    pieces = [Piece(sensor.code(run[None]), np.zeros(len(run), bool)) for run in runs]
    return replay(alarm.compiled, pieces).onsets
