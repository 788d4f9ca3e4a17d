"""Long runs of the compiled `step` on synthetic Gaussian noise."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.integer.checks import CheckPlan
from idiotlight_generator.model.answers import Level
from idiotlight_generator.solve.runner import Integers, Ranks
from idiotlight_generator.theory.gaussian import Gaussian

from ..backends.calls import Interface
from ..backends.host import NOISE_TYPES, buffers, ffi, load

DEPTH = 56
"""Ranks of splitting; each halves the weight of a path."""
_DRAWS = 1 << 16
_CURVE_CELLS = 1 << 20
_SPLIT_SEED = 2


def _grid(low: float, high: float) -> Floats:
    margin = (high - low) / 20
    return np.linspace(low - margin, high + margin, _CURVE_CELLS)


class NoiseRig:
    def __init__(self, interface: Interface) -> None:
        self._sensors = interface.sensors
        self._library = load(interface, "noise.c", ["-O2"], depth=DEPTH, declarations=NOISE_TYPES)
        # A curve is sampled on an even grid of physical values, which a table maps to codes.
        self._grids = [None if c.linear else _grid(*c.bounds) for c in self._sensors]
        self._tables = [
            g if g is None else c.code(g) for c, g in zip(self._sensors, self._grids, strict=True)
        ]

    def waits(
        self, population: Gaussian, rho: float, until: Level, samples: int, seed: int
    ) -> Iterator[tuple[int, Integers]]:
        source, tree = self._source(population, rho), self._tree()
        at = np.empty(_DRAWS, np.int32)
        done, last = 0, -1
        for draws in self._draws(seed):
            count = min(len(draws), samples - done)
            found = self._library.il__waits(
                tree, source, until, *buffers(draws), count, *buffers(at)
            )
            ends = at[:found].astype(np.int64) + done
            done += count
            yield done, np.diff(ends, prepend=last) if found else ends
            last = int(ends[-1]) if found else last
            if done == samples:
                return

    def split(
        self, population: Gaussian, rho: float, ranks: Ranks, plan: CheckPlan
    ) -> Iterator[Floats]:
        assert plan.filter
        table = np.ascontiguousarray(np.clip(np.nan_to_num(ranks.table), 0, DEPTH - 2), np.uint8)
        (zero, top), score = plan.filter.integers.gauges["evidence"], plan.main.score
        fields: dict[str, object] = {"table": ffi().from_buffer("uint8_t[]", table)}
        for axis, cells, (first, last) in (
            ("row", table.shape[0], zero + (top - zero) * np.array(ranks.rows)),
            ("column", table.shape[1], score.gain * (np.array(ranks.columns) - score.base)),
        ):
            gain = (cells - 1) / (last - first) if last > first else 0.0
            fields |= {
                f"{axis}s": cells,
                f"{axis}_gain": gain,
                f"{axis}_offset": 0.5 - gain * first,
            }
        source, tree, held = (
            self._source(population, rho),
            self._tree(),
            ffi().new("il__ranks *", fields),
        )
        for draws in self._draws(_SPLIT_SEED):
            tally = np.zeros(DEPTH + 1, np.uint64)
            self._library.il__split(
                tree, source, held, *buffers(draws), len(draws), *buffers(tally)
            )
            yield np.array([tally[:-1] @ 0.5 ** np.arange(DEPTH), tally[-1]])

    def _tree(self) -> Any:
        return ffi().new("uint64_t[]", self._library.il__tree_size() // 8 + 1)

    def _draws(self, seed: int) -> Iterator[NDArray[np.float32]]:
        rng = np.random.Generator(np.random.SFC64(seed))
        draws = np.empty((_DRAWS, len(self._sensors)), np.float32)
        while True:
            rng.standard_normal(out=draws, dtype=np.float32)
            yield draws

    def _source(self, population: Gaussian, rho: float) -> Any:
        source: Any = ffi().new("il__source *", {"keep": rho, "renew": math.sqrt(1 - rho * rho)})
        count = len(self._sensors)
        for k, (sensor, grid, table) in enumerate(
            zip(self._sensors, self._grids, self._tables, strict=True)
        ):
            if grid is None or table is None:
                origin, size = (
                    float(sensor.value(sensor.lowest)),
                    sensor.direction * sensor.step(0),
                )
                source.top[k], source.lowest[k] = sensor.highest - sensor.lowest, sensor.lowest
            else:
                origin, size = grid[0], grid[1] - grid[0]
                source.top[k], source.table[k] = (
                    len(grid) - 1,
                    ffi().from_buffer("int32_t[]", table),
                )
            source.mean[k] = (population.mean[k] - origin) / size + 0.5
            source.root[k * count : (k + 1) * count] = (population.root[k] / size).tolist()
        return source
