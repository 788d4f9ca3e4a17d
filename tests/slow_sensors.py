"""Rules on slow sensors, fitted to some public logs and judged on others."""

from dataclasses import dataclass

import numpy as np

from idiotlight.commands.making import make
from idiotlight_generator.model.logged import read_rows
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.counts import starts
from idiotlight_generator.spec import load_spec

ADDED = {
    "compressor": [lambda x: 0 * x + 76, lambda x: 0 * x],
    "water": [lambda x: x + 0.5, lambda x: x + 0.1],
}
"""Synthetic faults for the logs that have no real ones."""
HOUR = 3600
REQUIRED = {
    "machine": (4, 12 * HOUR, 5, 0.015),
    "office": (2, np.inf, 8, 0.02),
    "mote": (2, 30, 0, 0),
    "compressor": (2, 4 * HOUR, 1, 0.005),
    "water": (2, 2 * HOUR, 5, 0.005),
}
"""Faults caught, and within how many seconds; and the most false onsets and share of time lit."""
SIZES = {
    "machine": {"shift": -30},
    "office": {"change": 10},
    "mote": {"shift": 20},
    "compressor": {"change": 35},
    "water": {"shift": 0.5},
}
_BEFORE, _AFTER, _PLACES = 1000, 1200, 20


@dataclass
class Outcome:
    delays: list[float | None]
    """In seconds: of each labelled fault, or the median for each added one."""
    onsets: int
    lit: float
    """Outside the labelled faults."""

    @property
    def caught(self):
        return [delay for delay in self.delays if delay is not None]


class Trial:
    def __init__(self, shared, name, fault=None):
        """A `fault` with a size takes the place of the spec's direction."""
        spec = load_spec(shared / "specs" / f"{name}.toml")
        if fault:
            spec = load_spec(spec.path, {f"rule.{spec.rule[0].name}.fault": fault})
        self.name, self.made = name, make(spec)
        spec, (self.sensor,) = self.made.spec, self.made.alarm.sensors
        self.tests = []
        for path in sorted((shared / "data" / name).glob("test*.csv")):
            data = spec.data.model_copy(update={"label": "fault"})
            labelled = spec.model_copy(update={"data": data})
            logged = read_rows([path], [self.sensor], labelled, label_optional=True)
            self.tests += logged.rows.pieces

    def ours(self, codes):
        return self.made.compiled.play(Piece(codes[None], np.zeros(len(codes), bool))).alarm

    def assert_as_required(self):
        (caught, within, onsets, share), got = REQUIRED[self.name], self.judge(self.ours)
        worst = np.median if self.name in ("machine", "mote") else np.max
        assert len(got.caught) == caught and worst(got.caught) <= within, got
        assert got.onsets <= onsets and got.lit <= share, got

    def plain_rules(self):
        """A limit 5% outside the fitted logs; and their middle, held a quarter longer."""
        fitted = [piece.codes[0] for piece in self.made.logged.rows.pieces]
        sides, rows = self.made.spec.rule[0].sides, np.concatenate(fitted)
        limits = [(s, (s * rows).max() + 0.05 * np.ptp(rows), 1) for s in sides]
        timers = []
        for side in sides:
            level = min(side * np.median(rows), side * rows.mean())
            longest = max(_in_a_row(side * run > level).max() for run in fitted)
            timers.append((side, level, np.ceil(1.25 * longest)))
        return [
            lambda codes, own=own: np.any([_in_a_row(s * codes > at) >= n for s, at, n in own], 0)
            for own in (limits, timers)
        ]

    def judge(self, alarms):
        period = 1 / self.made.spec.stream.sample_rate
        lit = np.concatenate([alarms(piece.codes[0]) for piece in self.tests])
        fault = np.concatenate([piece.fault for piece in self.tests])
        events = np.split(np.flatnonzero(fault), np.flatnonzero(starts(fault)[fault])[1:])
        delays = [_delay(lit[rows]) * period for rows in events if len(rows)]
        rows = np.concatenate([piece.codes[0] for piece in self.tests])
        for add in ADDED.get(self.name, ()):
            found = []
            for at in np.linspace(_BEFORE, len(rows) - _AFTER, _PLACES, dtype=int):
                faulty = self.sensor.code(add(self.sensor.value(rows[at : at + _AFTER])))
                found.append(_delay(alarms(np.r_[rows[at - _BEFORE : at], faulty])[_BEFORE:]))
            delays.append(np.median(found) * period)
        return Outcome(
            [float(delay) if np.isfinite(delay) else None for delay in delays],
            int((starts(lit) & ~fault).sum()),
            float(lit[~fault].mean()),
        )


def _delay(lit):
    return lit.argmax() + 1 if lit.any() else np.inf


def _in_a_row(holds):
    rows = np.arange(1, len(holds) + 1)
    return rows - np.maximum.accumulate(np.where(holds, 0, rows))
