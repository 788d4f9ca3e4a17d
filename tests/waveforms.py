"""Trials of frequency bands, and synthetic waveforms. The tests and the benchmarks share them.

`alarms` takes rows of readings, from a fresh state, and gives the rows on which the lamp is lit.
"""

import numpy as np
import polars as pl

RECORDING, RECORDINGS_AN_HOUR = 2048, 6
PIECE = 2560


def wave(path):
    return pl.read_csv(path).to_numpy().astype(float)


def clogged_fan(data, alarms):
    """Of ten pieces each, how many clear ones are lit, and how many clogged ones."""
    return [
        sum(
            bool(alarms(piece).any())
            for path in sorted(data.glob(f"clogged-fan/{name}-*.csv"))
            for piece in wave(path).reshape(-1, PIECE, 1)
        )
        for name in ("clear", "clogged")
    ]


def worn_bearing(data, alarms):
    """The healthy rows that are lit, and the hours from the first alarm to the failure."""
    healthy, worn = (alarms(wave(data / "bearing" / f"{n}.csv")) for n in ("healthy", "to-failure"))
    left = len(worn) // RECORDING - int(worn.argmax()) // RECORDING - 1 if worn.any() else 0
    return int(healthy.sum()), left / RECORDINGS_AN_HOUR


def machine(rng, samples, speed=1.0, rattle=0.0):
    """A hum and its harmonics in noise, in codes. A `rattle` adds a high tone at the same RMS."""
    turns = 2 * np.pi * (np.arange(samples) * 0.02 * speed + rng.uniform())
    hum = sum(300 * speed / n * np.sin(n * turns) for n in (1, 2, 3))
    healthy = hum + rng.normal(0, 20 * speed, samples)
    shaken = healthy + rattle * np.sin(2 * np.pi * 0.37 * np.arange(samples))
    return shaken * healthy.std() / shaken.std()
