"""Random synthetic plants, each with loads, modes and a cold start. A sample is a second.

`rows` gives the readings, the watched one first. `off` is added to that one, where a controller
sees it too. With `outside`, the plant runs beyond anything that its logs held, and `explained` is
how much further that moves the reading.
"""

import numpy as np
from scipy.signal import lfilter

from test_fail_safe import sensor


def held(rng, count, values, shortest, longest):
    """Each value, or one drawn from a span, for a random time."""
    steps = count // shortest + 1
    drawn = rng.uniform(*values, steps) if isinstance(values, tuple) else rng.choice(values, steps)
    return np.repeat(drawn, rng.integers(shortest, longest, steps))[:count].astype(float)


def lag(values, samples, start=0.0):
    keep = 1 - 1 / samples
    return lfilter([1 - keep], [1, -keep], values, zi=[keep * start])[0]


class Heater:
    """Under PI control, with a draught that is not logged. The fault is a reading that is low."""

    side, context = -1, ["duty"]

    def __init__(self, rng):
        self.gain, self.slow = rng.uniform(350, 550), rng.uniform(100, 250)
        self.fast, self.draught = rng.uniform(2, 5), rng.choice([0, 0.1, 0.3])
        self.size, self.explained = 25, 0
        self.sensors = [sensor("t", -600, 900), {"name": "duty", "bits": 8, "range": [0, 100]}]

    def rows(self, rng, off, outside=False):
        targets = held(rng, len(off), [260] if outside else [0, 120, 160, 200], 400, 900)
        losses = 1 + self.draught * held(rng, len(off), (0, 1), 60, 300)
        noise, rows = rng.normal(0, 0.15, len(off)) + off, []
        block = bead = 25.0
        integral = 0.0
        for target, loss, error in zip(targets.tolist(), losses.tolist(), noise.tolist()):  # noqa: B905
            short = target - bead - error
            integral = min(max(integral + 0.002 * short * (abs(short) < 15), 0), 1)
            duty = min(max(0.06 * short + integral, 0), 1)
            rows.append((bead + error, 100 * duty))
            block += (self.gain * duty - loss * (block - 25)) / self.slow
            bead += (block - bead) / self.fast
        return np.array(rows)


class Motor:
    """Its winding follows the square of its current, above the day's ambient."""

    side, context = 1, ["amps", "air"]

    def __init__(self, rng):
        self.gain, self.slow = rng.uniform(0.3, 0.7), rng.uniform(60, 300)
        self.noise, self.size = rng.choice([0.1, 0.3]), rng.choice([3, 8])
        self.explained = self.gain * (11**2 - 8**2)
        self.sensors = [sensor("t", -40, 400), sensor("amps", -2, 20), sensor("air", -40, 125)]

    def rows(self, rng, off, outside=False):
        count = len(off)
        amps = held(rng, count, (10.5, 11) if outside else (2, 8), 200, 900)
        air = 22 + 6 * np.sin(2 * np.pi * (np.arange(count) / 5000 + rng.random()))
        winding = air + lag(self.gain * amps**2, self.slow) + off
        return np.c_[winding, amps, air] + rng.normal(0, [self.noise, 0.02, 0.05], (count, 3))


class Pump:
    """Its pressure is its speed times how thick the oil is, which starts cold."""

    side, context = -1, ["speed", "oil"]

    def __init__(self, rng):
        self.gain, self.thinning = rng.uniform(1, 2), rng.uniform(0.002, 0.005)
        self.noise, self.size = rng.choice([0.5, 2]), rng.choice([4, 10])
        self.explained = self.gain * (135 - 100)
        self.sensors = [sensor("t", -300, 500), sensor("speed", 0, 200), sensor("oil", -40, 200)]

    def rows(self, rng, off, outside=False):
        count = len(off)
        speed = held(rng, count, [135] if outside else [30, 55, 80, 100], 50, 300)
        oil = lag(held(rng, count, (40, 100), 500, 1500), 400, start=10)
        pressure = self.gain * speed * (1 - self.thinning * oil) + off
        return np.c_[pressure, speed, oil] + rng.normal(0, [self.noise, 0.2, 0.1], (count, 3))


class Compressor:
    """On or off, with nothing to say which. Each start draws more for a moment."""

    side, context, explained = 1, [], 0

    def __init__(self, rng):
        self.on, self.size = rng.uniform(50, 100), rng.choice([10, 30])
        self.sensors = [sensor("t", -100, 900)]

    def rows(self, rng, off, outside=False):
        count = len(off)
        running = np.repeat(np.arange(count) % 2, rng.integers(20, 41, count))[:count]
        inrush = 0.3 * np.maximum(np.diff(running, prepend=0), 0)
        return (self.on * (running + inrush) + rng.normal(0, 1, count) + off)[:, None]


PLANTS = [Heater, Motor, Pump, Compressor]
