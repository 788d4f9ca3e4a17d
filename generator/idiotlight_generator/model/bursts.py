"""What frequency bands need of a log: the device's own rate, and whole windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.arrays import Mask
from ..common.errors import InputError
from ..spec import Spec
from .rows import Piece

_RATE_ERROR = 0.05
"""The share by which a log's rate may be off. Every frequency in it is then off by as much."""


def band_window(spec: Spec) -> int:
    """The samples in the longest window of any bands; 0 if there are none."""
    overs = (table.window for table in spec.signal if table.bands)
    return max(map(spec.stream.samples, overs), default=0) if spec.stream else 0


def refuse_other_rate(name: str, interval: float, rate: float) -> None:
    rows = 1 / (interval * rate)
    if abs(rows / max(round(rows), 1) - 1) > _RATE_ERROR:
        raise InputError(
            f"{name} has {1 / interval:.5g} rows a second, but bands need the device's {rate:g} "
            "or a multiple; correct stream.sample_rate, or record at that rate, or set "
            "data.time = false if the times do not belong to single samples"
        )


def joined(bursts: Sequence[Piece], window: int) -> Piece:
    """End to end, as a device that sleeps between them takes them. Each is cut to whole windows,
    so that no window spans a pause."""
    first, longest = bursts[0], max(map(len, bursts))
    if longest < window:
        raise InputError(
            f"the bursts in {first.name} have at most {longest} samples, but a window of bands "
            f"has {window}; shorten its over"
        )
    whole = [burst[: len(burst) // window * window] for burst in bursts]

    def masks(name: str) -> Mask | None:
        parts = [getattr(burst, name) for burst in whole]
        return None if parts[0] is None else np.concatenate(parts)

    return replace(
        first,
        codes=np.hstack([burst.codes for burst in whole]),
        fault=np.concatenate([burst.fault for burst in whole]),
        sound=masks("sound"),
        known=masks("known"),
        lost=masks("lost"),
    )
