"""WAV files as logs: a channel for each sensor, and the rate from the header."""

import struct
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy from scipy.io import wavfile

from ..common.errors import InputError
from .read import Log


def is_sound(path: Path) -> bool:
    return path.suffix.lower() == ".wav"


def read_sound(path: Path, columns: Sequence[str | int] | None = None) -> Log:
    """A column that is a position picks that channel, and the others go in order. Without
    `columns`, it gives every channel."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of chunks that hold no samples
            rate, samples = wavfile.read(path)
    except (OSError, ValueError, EOFError, struct.error, ArithmeticError, NameError) as error:
        raise InputError(
            f"{path}: cannot be read as WAV ({error}); save it again as uncompressed PCM"
        ) from None
    if not (rate and samples.size and np.isfinite(samples).all()):
        raise InputError(f"{path}: has no rate, no samples, or some that are no numbers")
    channels, notes = samples.reshape(len(samples), -1).T, list[str]()
    if channels.dtype == np.int32 and not (channels & 0xFF).any():
        channels = channels >> 8
        notes.append("The WAV samples are taken as 24-bit numbers.")
    places = [
        column if isinstance(column, int) else place
        for place, column in enumerate(columns or [""] * len(channels), 1)
    ]
    if max(places) > len(channels):
        raise InputError(
            f"{path}: has no channel {max(places)}, only {len(channels)}; give each sensor its "
            "channel as column, such as column = 1"
        )
    return Log(
        path,
        [f"channel {place}" for place in places],
        tuple(channels[place - 1].astype(float) for place in places),
        range(1, len(samples) + 1),
        {},
        seconds=np.arange(len(samples)) / rate,
        notes=notes,
        rate=float(rate),
    )
