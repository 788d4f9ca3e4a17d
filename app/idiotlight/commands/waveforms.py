"""For `init --from`: whether some columns are waveforms, and the bands to watch them by."""

import numpy as np
lazy from scipy.signal import welch

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.solve.rules.suggestions import Suggestion

from .log_columns import Column, Found

_MOST_AXES = 3
_FAST, _SLOW = 200, 20
"""Rows a second. Little but a waveform is logged faster than the one, and none slower than the
other. Between them, or with no times, its shape decides."""
_CROSSINGS = 0.005
"""A waveform crosses its mean in at least this share of its rows."""
_TONE = 10
"""A tone has so many times the power that the slowest changes have."""
_SHORTEST, _LONGEST = 64, 2048
_WINDOWS, _FEWEST_WINDOWS = 100, 30
"""The window is the longest that leaves the logs so many; with fewer than that, none would fit."""
_SAMPLE = 1 << 16


def waveform_signal(
    found: Found, readings: list[Column], *, chosen: bool
) -> tuple[list[Column], Suggestion] | None:
    """The axes, and their bands. If the user has `chosen` the first column, it is the only axis."""
    offered = readings[:1] if chosen else [each for each in readings if not each.counts]
    swinging = [each for each in offered if _swings(each)]
    if 0 < found.rate < _SLOW or not any(_is_waveform(each, found) for each in swinging):
        return None
    # With nothing to say that it is fast, one noisy column among slow ones is no recording.
    if not (found.rate >= _FAST or found.interleaved) and 2 * len(swinging) < len(offered):
        return None
    # Gravity may keep one axis of an accelerometer from looking like the others.
    axes = sorted(swinging, key=lambda each: not _is_waveform(each, found))[:_MOST_AXES]
    axes.sort(key=offered.index)
    rows = len(axes[0].values)
    window = 1 << max(min(rows // _WINDOWS, _LONGEST), _SHORTEST).bit_length() - 1
    if found.burst and _SHORTEST <= found.burst <= min(2 * _LONGEST, rows // _FEWEST_WINDOWS):
        window = found.burst
    names = [each.name for each in axes]
    keys: dict[str, object] = {"of": names if names[1:] else names[0], "over": f"{window} samples"}
    why = (
        f"{' and '.join(names)} {'are waveforms' if names[1:] else 'is a waveform'}, so the rule "
        "watches frequency bands. The spec also offers an RMS, which costs less but sees only size."
    )
    name = "tone" if "tone" not in names else "tone_bands"
    return axes, Suggestion(name, "bands", keys, float(axes[0].values.std()), why)


def _some(column: Column) -> Floats:
    return max(column.files, key=len)[:_SAMPLE]


def _swings(column: Column) -> bool:
    values, enough = _some(column), len(column.values) >= _SHORTEST * _FEWEST_WINDOWS
    return enough and bool(np.mean(np.diff(values > values.mean())) >= _CROSSINGS)


def _is_waveform(column: Column, found: Found) -> bool:
    values = _some(column)
    about_zero = abs(values.mean()) < values.std() and values.min() < 0
    return bool(found.interleaved or found.rate >= _FAST or about_zero or _has_tone(values))


def _has_tone(values: Floats) -> bool:
    """A slow sensor's noise is flat, or strongest in its slowest changes."""
    power = welch(values, nperseg=min(len(values), 4 * _SHORTEST))[1]
    return bool(power[3:].max() > _TONE * power[1:3].max())
