"""Inputs to try: all of them, or those most likely to show a fault."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats
from idiotlight_generator.common.parallel import in_parallel
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.regions import Bound, Box, exactly
from idiotlight_generator.model.rows import codes_of, values_of
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.model.stages import Distance, Quadratic
from idiotlight_generator.model.stated import Bounds, Curve

_EXHAUSTIVE_BITS = 24
_SLAB_BITS = 17


def _total_bits(sensors: Sequence[Sensor]) -> int:
    return sum(sensor.bits for sensor in sensors)


def is_exhaustive(sensors: Sequence[Sensor]) -> bool:
    """Whether there are few enough inputs to run them all."""
    return _total_bits(sensors) <= _EXHAUSTIVE_BITS


def over_all_inputs[T](sensors: Sequence[Sensor], work: Callable[[list[Codes]], T]) -> Iterator[T]:
    """Calls `work` on slabs of every input, in order. A slab is one broadcasting axis a sensor."""
    first, *rest = (np.arange(c.lowest, c.highest + 1, dtype=np.int32) for c in sensors)
    size = 1 << max(_SLAB_BITS - _total_bits(sensors[1:]), 0)
    slabs = (list(np.ix_(first[i : i + size], *rest)) for i in range(0, len(first), size))
    return in_parallel(work, slabs)


def flattened(slab: Sequence[Codes]) -> Codes:
    return np.stack(np.broadcast_arrays(*slab)).reshape(len(slab), -1)


def aimed(alarm: Alarm, count: int, seed: int = 0) -> Codes:
    """Valid codes: at random, at the ends of the range, at each guard, and along each boundary."""
    rng = np.random.default_rng(seed)
    parts = [_scattered(alarm, rng, count // 4), _ends(alarm, rng, count // 16)]
    bounds = _bounds(alarm)
    rows = {sensor.name: i for i, sensor in enumerate(alarm.sensors)}
    for box, bound in bounds:
        codes = _scattered(alarm, rng, max(count // (4 * len(bounds)), 6))
        # A bound of a box shows only where the box's other bounds hold.
        for other in box:
            past = np.maximum if other.outward > 0 else np.minimum
            codes[rows[other.signal.name]] = past(codes[rows[other.signal.name]], other.first)
        codes[rows[bound.signal.name]] = bound.code + np.resize([-1, 0, 1], codes.shape[1])
        parts.append(codes)
    stage = alarm.sole.main if alarm.sole else None
    if stage and isinstance(stage.score, Quadratic):
        for at, share in ((stage.alarm, 4), (stage.warning, 8), ((stage.zero + stage.lit) / 2, 16)):
            parts.append(_on_boundary(alarm, stage.score, at, rng, count // share))
    if stage and stage.worse:
        parts.append(_on_boundary(alarm, stage.worse.strangeness, 1, rng, count // 16))
    low, high = _limits(alarm)
    return np.clip(np.hstack(parts), low, high).astype(np.int32)


def beyond_bits(alarm: Alarm, codes: Codes, seed: int = 0) -> Codes:
    """The same inputs, each with one argument that is no code of its sensor, if its type allows."""
    rng = np.random.default_rng(seed)
    parts = [codes[:, :0]]
    for i, sensor in enumerate(alarm.sensors):
        if sensor.bits != 16:
            most = 1 << (16 if sensor.bits < 16 else 31 + sensor.stated.signed)
            wild = [sensor.highest + 1, most - 1]
            if sensor.stated.signed:
                wild = [sensor.highest + 1, sensor.lowest - 1, most // 2 - 1, -most // 2]
            parts.append(codes[:, rng.integers(codes.shape[1], size=32)])
            parts[-1][i] = np.resize(wild, 32)
    return np.hstack(parts)


def _limits(alarm: Alarm) -> tuple[Codes, Codes]:
    low, high = np.array([(c.lowest, c.highest) for c in alarm.sensors], np.int32).T
    return low[:, None], high[:, None]


def _bounds(alarm: Alarm) -> list[tuple[Box, Bound]]:
    regions = [
        region
        for g in alarm.guards
        for region in (g.bad_code, g.invalid, g.missing, g.limit, g.rail)
    ]
    for check in alarm.checks:
        if isinstance(check.test, Bounds) and not any(source.derived for source in check.inputs):
            regions += [check.test.past, check.test.uncleared]
            if isinstance(check.test, Curve) and (sensor := check.inputs[0].signal).linear:
                regions += [(exactly(sensor, code, "point"),) for code, _ in check.test.points]
    for stage in alarm.sole.stages if alarm.sole else ():
        regions += [stage.implausible, stage.safe, stage.corner, stage.asks]
        regions += [stage.worse.past_fault] if stage.worse else []
        regions += (
            [stage.score.alarm, stage.score.warning] if isinstance(stage.score, Distance) else []
        )
    return [(box, bound) for region in regions for box in region for bound in box]


def _scattered(alarm: Alarm, rng: np.random.Generator, count: int) -> Codes:
    """A third anywhere, and a third about each population, at up to 16 times its width."""
    low, high = _limits(alarm)
    parts = [rng.integers(low, high + 1, (len(low), count - count // 3 * 2), dtype=np.int32)]
    for population in (alarm.populations[0], alarm.populations[-1]):
        noise = rng.standard_normal((count // 3, len(low))) * 2 ** rng.uniform(
            0, 4, (count // 3, 1)
        )
        parts.append(codes_of(alarm.sensors, population.mean + noise @ population.root.T))
    return rng.permutation(np.hstack(parts), axis=1)


def _ends(alarm: Alarm, rng: np.random.Generator, count: int) -> Codes:
    low, high = _limits(alarm)
    codes = _scattered(alarm, rng, count)
    pick = rng.integers(5, size=codes.shape)
    return np.asarray(np.choose(pick, [low, low + 1, high, high, codes]), dtype=np.int32)


def _on_boundary(
    alarm: Alarm, score: Quadratic, threshold: float, rng: np.random.Generator, count: int
) -> Codes:
    """Where random lines cross a threshold, and a few tolerances to either side."""
    start, end = (values_of(alarm.sensors, _scattered(alarm, rng, count)) for _ in range(2))
    d, form = end - start, score.form
    a, b = np.einsum("ni,ni->n", d @ form.a, d), np.einsum("ni,ni->n", form.gradient(start), d)
    c = form(start) - threshold
    with np.errstate(all="ignore"):
        q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        t: Floats = np.where((rng.random(count) < 0.5) | (a == 0), c / q, q / a)
    t = np.clip(np.nan_to_num(t), -1e6, 1e6)
    jitter = rng.standard_normal(d.shape) * score.steps * score.tolerance
    return codes_of(
        alarm.sensors, start + t[:, None] * d + jitter * rng.choice([0.3, 1, 4], (count, 1))
    )
