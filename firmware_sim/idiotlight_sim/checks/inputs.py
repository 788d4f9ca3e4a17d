"""Inputs to try: all of them, or those most likely to show a fault."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from idiotlight_generator.common.arrays import Codes, Floats
from idiotlight_generator.common.parallel import in_parallel
from idiotlight_generator.model.design import Design, Distance, Stage
from idiotlight_generator.model.regions import Bound
from idiotlight_generator.model.rows import codes_of, values_of
from idiotlight_generator.model.signals import Channel
from idiotlight_generator.theory.gaussian import Form

T = TypeVar("T")
_EXHAUSTIVE_BITS = 24
_SLAB_BITS = 17


def _total_bits(channels: Sequence[Channel]) -> int:
    return sum(channel.sensor.bits for channel in channels)


def is_exhaustive(channels: Sequence[Channel]) -> bool:
    """Whether there are few enough inputs to run them all."""
    return _total_bits(channels) <= _EXHAUSTIVE_BITS


def over_all_inputs(channels: Sequence[Channel], work: Callable[[list[Codes]], T]) -> Iterator[T]:
    """Calls `work` on slabs of every input, in order. A slab is one broadcasting axis a sensor."""
    first, *rest = (np.arange(c.lowest, c.highest + 1, dtype=np.int32) for c in channels)
    size = 1 << max(_SLAB_BITS - _total_bits(channels[1:]), 0)
    slabs = (list(np.ix_(first[i : i + size], *rest)) for i in range(0, len(first), size))
    return in_parallel(work, slabs)


def flattened(slab: Sequence[Codes]) -> Codes:
    return np.stack(np.broadcast_arrays(*slab)).reshape(len(slab), -1)


def aimed(design: Design, count: int, seed: int = 0) -> Codes:
    """Valid codes: at random, at the ends of the range, at each guard, and along each boundary."""
    rng = np.random.default_rng(seed)
    parts = [_scattered(design, rng, count // 4), _ends(design, rng, count // 16)]
    bounds = _bounds(design)
    for bound in bounds:
        codes = _scattered(design, rng, max(count // (4 * len(bounds)), 6))
        codes[bound.sensor] = bound.code + np.resize([-1, 0, 1], codes.shape[1])
        # A corner shows only where every other sensor is past its own bound.
        for box in design.main.guards.corner:
            for other in (b for b in box if bound in box and b is not bound):
                past = np.maximum if other.operator == ">=" else np.minimum
                codes[other.sensor] = past(codes[other.sensor], other.code)
        parts.append(codes)
    if isinstance(form := design.main.score, Form):
        stage = design.main
        for level, share in (
            (stage.alarm, 4),
            (stage.warning, 8),
            ((stage.zero + stage.lit) / 2, 16),
        ):
            parts.append(_on_level(design, form, level, rng, count // share))
    low, high = _limits(design)
    return np.clip(np.hstack(parts), low, high).astype(np.int32)


def beyond_bits(design: Design, codes: Codes, seed: int = 0) -> Codes:
    """The same inputs, each with one argument that is no code of its sensor, if its type allows."""
    rng = np.random.default_rng(seed)
    parts = [codes[:, :0]]
    for i, channel in enumerate(design.channels):
        if channel.sensor.bits != 16:
            most = 1 << (16 if channel.sensor.bits < 16 else 31 + channel.sensor.signed)
            wild = [channel.highest + 1, most - 1]
            if channel.sensor.signed:
                wild = [channel.highest + 1, channel.lowest - 1, most // 2 - 1, -most // 2]
            parts.append(codes[:, rng.integers(codes.shape[1], size=32)])
            parts[-1][i] = np.resize(wild, 32)
    return np.hstack(parts)


def _limits(design: Design) -> tuple[Codes, Codes]:
    low, high = np.array([(c.lowest, c.highest) for c in design.channels], np.int32).T
    return low[:, None], high[:, None]


def _bounds(design: Design) -> list[Bound]:
    def regions(stage: Stage) -> Iterator[Bound]:
        own = (stage.score.alarm, stage.score.warning) if isinstance(stage.score, Distance) else ()
        for region in (*vars(stage.guards).values(), stage.second, *own):
            yield from (bound for box in region for bound in box)

    stages = filter(None, (design.main, design.screen))
    return list(dict.fromkeys(bound for stage in stages for bound in regions(stage)))


def _scattered(design: Design, rng: np.random.Generator, count: int) -> Codes:
    """A third anywhere, and a third about each population, at up to 16 times its width."""
    low, high = _limits(design)
    parts = [rng.integers(low, high + 1, (len(low), count - count // 3 * 2), dtype=np.int32)]
    for population in (design.problem.normal, design.problem.fault):
        noise = rng.standard_normal((count // 3, len(low))) * 2 ** rng.uniform(
            0, 4, (count // 3, 1)
        )
        parts.append(codes_of(design.channels, population.mean + noise @ population.root.T))
    return rng.permutation(np.hstack(parts), axis=1)


def _ends(design: Design, rng: np.random.Generator, count: int) -> Codes:
    low, high = _limits(design)
    codes = _scattered(design, rng, count)
    pick = rng.integers(5, size=codes.shape)
    return np.asarray(np.choose(pick, [low, low + 1, high, high, codes]), dtype=np.int32)


def _on_level(
    design: Design, form: Form, level: float, rng: np.random.Generator, count: int
) -> Codes:
    """Where random lines cross a level, and a few tolerances to either side."""
    start, end = (values_of(design.channels, _scattered(design, rng, count)) for _ in range(2))
    d = end - start
    a, b = np.einsum("ni,ni->n", d @ form.a, d), np.einsum("ni,ni->n", form.gradient(start), d)
    c = form(start) - level
    with np.errstate(all="ignore"):
        q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        t: Floats = np.where((rng.random(count) < 0.5) | (a == 0), c / q, q / a)
    t = np.clip(np.nan_to_num(t), -1e6, 1e6)
    jitter = rng.standard_normal(d.shape) * design.problem.steps * design.problem.tolerance
    return codes_of(
        design.channels, start + t[:, None] * d + jitter * rng.choice([0.3, 1, 4], (count, 1))
    )
