"""Keeps the stuck-sensor check from tripping on healthy equipment."""

import math
from collections.abc import Iterator

import numpy as np

from ..common.errors import InputError
from ..model.rows import Piece, Rows
from ..spec import units
from .over_time import StreamModel

_INTOLERABLE = 1e4
"""Samples between false sensor faults at which a stuck time is refused."""


def stuck_notes(model: StreamModel, files: Rows | None) -> Iterator[str]:
    """Refuses a time that healthy readings plainly reach, and tells of one that they rarely do."""
    allowed, problem, rate = model.given("stuck"), model.design.problem, model.stream.sample_rate
    for i, channel in enumerate(problem.channels if allowed else ()):
        assert allowed
        stays = f"stream.stuck is {allowed} samples, but {channel.name} stays on one code"
        if files:
            if (longest := max(_longest_flat_run(piece, i) for piece in files.pieces)) > allowed:
                raise InputError(
                    f"{stays} for {longest} samples ({units.spoken(longest / rate)}) in the "
                    "healthy logs; make it longer, or remove it"
                )
            continue
        # At worst, each sample is centred on the code of the one before.
        fresh = problem.normal.sigma[i] * math.sqrt(2 * (1 - model.rho**2))
        same = math.erf(channel.step(problem.normal.mean[i]) / 2 / fresh)
        between = max(math.exp(min(-allowed * math.log(same), 700)), allowed)
        often = f"{stays} that long up to every {units.spoken(between / rate)} when healthy"
        if between < max(_INTOLERABLE, 10 * allowed):
            raise InputError(f"{often}; its noise is too small for this check at that time")
        if between < (problem.samples_between_false_alarms or units.YEAR * rate):
            yield f"{often}, and each time shows a sensor fault."


def _longest_flat_run(piece: Piece, sensor: int) -> int:
    breaks = (np.diff(piece.codes[sensor]) != 0) | piece.fault[1:] | piece.fault[:-1]
    return int(np.diff(np.r_[-1, np.flatnonzero(breaks), len(breaks)]).max())
