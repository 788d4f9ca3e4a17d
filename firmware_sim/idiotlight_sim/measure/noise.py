"""Long runs of the compiled `step` on synthetic Gaussian noise."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idiotlight_generator.c.headers import Headers
from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.design import Design
from idiotlight_generator.theory.gaussian import Gaussian

from ..backends.calls import harness
from ..backends.host import NOISE_TYPES, ffi, load

DEPTH = 56
"""Ranks of splitting; each halves the weight of a path."""
_DRAWS = 1 << 16
_CURVE_CELLS = 1 << 20


def _grid(low: float, high: float) -> Floats:
    margin = (high - low) / 20
    return np.linspace(low - margin, high + margin, _CURVE_CELLS)


class NoiseRig:
    def __init__(self, design: Design, headers: Headers) -> None:
        self._channels = design.channels
        source = harness(
            "harness/noise.c.j2", headers.interface, depth=DEPTH, declarations=NOISE_TYPES
        )
        self._library = load(headers.files, source, ["-O2"])
        # A curve is sampled on an even grid of physical values, which a table maps to codes.
        self._grids = [None if c.linear else _grid(*c.bounds) for c in self._channels]
        self._tables = [
            g if g is None else c.code(g) for c, g in zip(self._channels, self._grids, strict=True)
        ]

    def alarms(
        self, population: Gaussian, rho: float, samples: int, seed: int
    ) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """From a fresh state to each alarm. Yields the samples so far, and the latest runs."""
        source, tree = self._source(population, rho), self._tree()
        at = np.empty(_DRAWS, np.int32)
        done, last = 0, -1
        for draws in self._draws(seed):
            count = min(len(draws), samples - done)
            found = self._library.il__alarms(
                tree, source, ffi().from_buffer(draws), count, ffi().from_buffer(at)
            )
            ends = at[:found].astype(np.int64) + done
            done += count
            yield done, np.diff(ends, prepend=last) if found else ends
            last = int(ends[-1]) if found else last
            if done == samples:
                return

    def split(self, population: Gaussian, rho: float, ranks: Any, seed: int) -> Iterator[Floats]:
        """For batch after batch: the weight of its alarms, and the samples that it stands for."""
        source, tree = self._source(population, rho), self._tree()
        for draws in self._draws(seed):
            tally = np.zeros(DEPTH + 1, np.uint64)
            self._library.il__split(
                tree, source, ranks, ffi().from_buffer(draws), len(draws), ffi().from_buffer(tally)
            )
            yield np.array([tally[:-1] @ 0.5 ** np.arange(DEPTH), tally[-1]])

    def _tree(self) -> Any:
        return ffi().new("uint64_t[]", self._library.il__tree_size() // 8 + 1)

    def _draws(self, seed: int) -> Iterator[NDArray[np.float32]]:
        rng = np.random.Generator(np.random.SFC64(seed))
        draws = np.empty((_DRAWS, len(self._channels)), np.float32)
        while True:
            rng.standard_normal(out=draws, dtype=np.float32)
            yield draws

    def _source(self, population: Gaussian, rho: float) -> Any:
        source: Any = ffi().new("il__source *", {"keep": rho, "renew": math.sqrt(1 - rho * rho)})
        count = len(self._channels)
        for k, (channel, grid, table) in enumerate(
            zip(self._channels, self._grids, self._tables, strict=True)
        ):
            if grid is None or table is None:
                origin, size = (
                    float(channel.value(channel.lowest)),
                    channel.direction * channel.step(0),
                )
                source.top[k], source.lowest[k] = channel.highest - channel.lowest, channel.lowest
            else:
                origin, size = grid[0], grid[1] - grid[0]
                source.top[k], source.table[k] = (
                    len(grid) - 1,
                    ffi().from_buffer("int32_t[]", table),
                )
            source.mean[k] = (population.mean[k] - origin) / size + 0.5
            source.root[k * count : (k + 1) * count] = (population.root[k] / size).tolist()
        return source
