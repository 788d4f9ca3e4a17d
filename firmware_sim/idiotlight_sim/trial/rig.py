"""Healthy running through the compiled C, into which a fault is put at many places."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from idiotlight_generator.common.arrays import Bytes, Codes, Mask
from idiotlight_generator.model.alarm import Alarm, Rule
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.derived.source import Readings
from idiotlight_generator.model.rows import Rows, unrounded
from idiotlight_generator.theory.series import leaky_sum

from ..backends.calls import Op
from ..backends.host import HostFirmware, Tapped
from ..checks.synthetic import as_codes, healthy, keep_inside, set_running

LONGEST = 1 << 21
"""Samples that are made for one run. A longer run repeats the second half of them."""
ALL_RULES = 0xFFFF
_TRIES_FOR_A_PLACE = 200
"""Equipment may run for a small share of its logs, but the search must end."""
_SYNTHETIC = 1 << 16
"""Samples of noise that stand in for logs."""
_LEAD_LAGS = 3
"""Before a fault, the alarm runs for so many of its slowest lags, so that it has a history."""
_LEADS, _FEWEST_PLACES = 3_000_000, 3
"""Samples for all the leads together. A long lead makes for fewer places."""


@dataclass(frozen=True, eq=False)
class Track:
    """Healthy readings that follow one another in time."""

    readings: Readings
    lost: Mask
    hold: float = 1.0

    @property
    def samples(self) -> int:
        return int(len(self.lost) * self.hold)

    def stretch(self, first: int, length: int) -> tuple[Readings, Mask]:
        """Past either end it turns back, so that the readings never jump."""
        size = len(self.lost)
        rows = ((first + np.arange(length)) // self.hold).astype(np.intp) % (2 * size)
        rows = np.minimum(rows, 2 * size - 1 - rows)
        return {name: values[rows] for name, values in self.readings.items()}, self.lost[rows]


def logged_tracks(alarm: Alarm, logs: Rows) -> list[Track]:
    tracks, rng = [], np.random.default_rng(0)
    for piece in logs.pieces:
        edges = np.flatnonzero(np.diff(piece.normal, prepend=False, append=False))
        for first, end in edges.reshape(-1, 2):
            own = piece[first : min(end, first + LONGEST)]
            columns = zip(alarm.sensors, unrounded(alarm.sensors, own.codes, rng).T, strict=True)
            lost = np.zeros(len(own), bool) if own.lost is None else own.lost
            tracks.append(Track({s.name: values for s, values in columns}, lost, own.hold))
    return tracks


def synthetic_track(alarm: Alarm, rho: float, rule: Rule | None) -> Track:
    """Typical readings, on which that rule runs."""
    noise = np.random.default_rng(0).standard_normal((_SYNTHETIC, len(alarm.sensors)))
    noise[1:] *= math.sqrt(1 - rho * rho)
    readings = healthy(alarm, leaky_sum(noise, rho))
    if rule:
        set_running(alarm, rule, readings, np.ones(_SYNTHETIC, bool))
    keep_inside(alarm, readings)
    return Track(readings, np.zeros(_SYNTHETIC, bool))


@dataclass(frozen=True, eq=False)
class Fault:
    """What goes wrong, from the first sample of a stretch on."""

    add: Callable[[Readings], None] = lambda readings: None
    """To the physical readings."""
    corrupt: Callable[[Codes], None] = lambda codes: None
    """Then to their codes."""


@dataclass(frozen=True, eq=False)
class Place:
    track: Track
    sample: int
    state: bytes
    """The firmware's, after the healthy running that led there."""
    room: float
    """Samples for which the track may be followed."""


@dataclass(frozen=True, eq=False)
class Run:
    """What the C made of one stretch."""

    tapped: Tapped
    running: Mask
    """Where the rule's `when` holds."""
    state: Any
    codes: Codes

    def active(self, rules: int) -> Mask:
        return np.asarray(self.tapped.answers.value & rules != 0)

    def shows(self, rules: int = 0) -> Mask:
        """Where one of those rules is on, or the lamp is lit or flashes for any cause."""
        return self.active(rules) | (self.tapped.answers.level >= Level.ALARM.value)


@dataclass(eq=False)
class Rig:
    alarm: Alarm
    host: HostFirmware
    tracks: Sequence[Track]
    logged: bool
    rule: Rule | None = None
    """Places are where this one runs, and only time in which it runs is counted."""
    _found: list[Place] = field(default_factory=list)

    @cached_property
    def _slowest_lag(self) -> float:
        return max((signal.slowest_lag for signal in self.alarm.signals), default=0.0)

    @cached_property
    def _ready(self) -> int:
        """Samples after init until the lamp shows a verdict."""
        assert self.alarm.timers
        period = max(check.period for check in self.alarm.checks)
        return self.alarm.settling + self.alarm.timers.lamp_test + 2 * period

    @property
    def _lead(self) -> int:
        return self._ready + math.ceil(_LEAD_LAGS * self._slowest_lag)

    @property
    def _ends_with_track(self) -> bool:
        """Equipment with lags cannot run backwards, so its logs are not turned back."""
        return self.logged and bool(self._slowest_lag)

    @property
    def room(self) -> float:
        """Samples for which some place can be followed."""
        return (
            max(track.samples for track in self.tracks) / 2 if self._ends_with_track else math.inf
        )

    def places(self, most: int) -> Iterator[Place]:
        """The same ones each time, at which the lamp is dark."""
        for i in range(min(most, max(_LEADS // self._lead, _FEWEST_PLACES))):
            if i == len(self._found):
                if not (place := next(self._search, None)):
                    return
                self._found.append(place)
            yield self._found[i]

    @cached_property
    def _search(self) -> Iterator[Place]:
        rng, skipped = np.random.default_rng(0), self._ready * self._ends_with_track
        sizes = np.array([max(track.samples - skipped, 0) for track in self.tracks], float)
        for tried in count() if sizes.any() and self._lead <= LONGEST else ():
            if tried > _TRIES_FOR_A_PLACE * (len(self._found) + 1):
                return
            track = self.tracks[i := rng.choice(len(sizes), p=sizes / sizes.sum())]
            # The second half of a track that ends is kept for the fault to show in.
            sample = skipped + int(rng.integers(sizes[i]) // (1 + self._ends_with_track))
            lead = self._lead + int(rng.integers(self._ready - self.alarm.settling))
            lead = min(lead, sample) if self._ends_with_track else lead
            room = track.samples - sample if self._ends_with_track else math.inf
            before = self.run(Place(track, sample - lead, self.fresh, room), Fault(), lead)
            if before.running[-1] and not before.shows(ALL_RULES)[-1]:
                yield Place(track, sample, self.host.frozen(before.state), room)

    @cached_property
    def fresh(self) -> bytes:
        return self.host.frozen(self.host.new_state())

    def run(self, place: Place, fault: Fault, length: int) -> Run:
        readings, lost = place.track.stretch(place.sample, length)
        fault.add(readings)
        fault.corrupt(codes := as_codes(self.alarm, readings))
        ops = np.where(lost, Op.MISSED, Op.SAMPLE).astype(np.uint8)
        return self._played(self.host.thawed(place.state), ops, codes)

    def prolonged(self, run: Run) -> Run:
        """The second half of its samples once more."""
        return self._played(run.state, Op.SAMPLE, run.codes[:, -LONGEST // 2 :])

    def _played(self, state: Any, ops: Op | Bytes, codes: Codes) -> Run:
        tapped, running = self.host.tapped(ops, codes, state=state), np.ones(codes.shape[1], bool)
        if self.rule and self.rule.gate:
            running = tapped.taps[self.alarm.sources[self.rule.gate].code_path] != 0
        return Run(tapped, running, state, codes)
