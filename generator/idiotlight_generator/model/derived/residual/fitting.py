"""From healthy logs to a residual, or to the reason why they cannot give one."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ....theory.held_levels import white_noise
from ...rows import Piece, values_of
from ..request import Wanted
from ..source import Source
from .forms import following, simplest, soonest
from .regression import Runs
from .terms import Influence, Lags, Product

MOST_ROWS, _FEWEST_ROWS = 15_000, 30
"""Longer logs are averaged down to so many rows."""
_BRIDGED = 5
"""More unusable rows than this in a row end a run."""
_BEYOND, _BEYOND_IF_STRAIGHT = 0.25, 0.75
"""A fit is trusted for this share of an input's logged span, past either end of it."""
_FEWEST_CODES, _WIDE_SPAN, _ABOVE_NOISE = 4, 0.1, 2
"""An input has varied if it spans so many codes, and that share of its range or times its noise."""
_LEAST_DELAY = 0.2
"""Of a row: a shorter fast lag is none."""


def fitted(
    inputs: tuple[Source, ...], pieces: Sequence[Piece], wanted: Sequence[Wanted]
) -> tuple[float, tuple[Influence, ...], Lags | None, float, tuple[Product, ...]]:
    """The constant, what each context input adds, the lags, the error that is left, and what
    inputs add together."""
    runs = [run for piece in pieces for run in _unbroken(inputs, piece)]
    if (rows := sum(map(len, runs))) < _FEWEST_ROWS:
        raise InputError(f"the healthy logs give it {rows} rows, and a fit needs {_FEWEST_ROWS}")
    for source, values in zip(inputs[1:], np.vstack(runs).T[1:], strict=True):
        _refuse_flat(source, values)
    ends = np.array([(column.min(), column.max()) for column in np.vstack(runs).T[1:]])
    middle = [
        source.offset + source.gain * round(source.whole(span.mean()))
        for source, span in zip(inputs[1:], ends, strict=True)
    ]
    means, pooled = averaged_down(runs, MOST_ROWS)
    data = Runs(means, np.array(middle))
    if not (fit := simplest(data)):
        names = " and ".join(source.name for source in inputs[1:])
        raise InputError(
            f"{inputs[0].name} does not follow {names} in the logs; log it while {names} changes "
            f"enough to move it, without hours of steady running, or watch {inputs[0].name} itself"
        )
    if fit.form.lags and wanted:
        scaled = [Wanted(w.shift, math.ceil(w.over / pooled), w.between / pooled) for w in wanted]
        fit = soonest(data, fit, scaled)
    elif fit.follow:
        fit = following(data, fit, 0.0)
    gains, influences = iter(fit.gains[1:].tolist()), []
    for i, source in enumerate(inputs[1:]):
        (low, high), half = ends[i], data.half[i]
        linear, square = next(gains) / half, next(gains) / half**2 if fit.form.squared[i] else 0.0
        beyond = (_BEYOND if square else _BEYOND_IF_STRAIGHT) * (high - low)
        trusted = low - beyond, high + beyond
        influences.append(
            Influence(source, trusted, data.middle[i], linear, square, fit.form.lagged[i])
        )
    products = tuple(
        Product(tuple(influences[i] for i in own), next(gains) / data.half[list(own)].prod())
        for own in fit.form.products
    )
    lags = fit.form.lags and _in_samples(fit.form.lags, pooled)
    # Averaging has taken this much of the sensors' own noise out of the errors.
    reading, *context = max(runs, key=len).T
    values = dict(zip(influences, context, strict=True))
    terms: list[Influence | Product] = [*influences, *products]
    direct = (term.added(values) for term in terms if not term.lagged)
    noise = white_noise(reading - sum(direct)) ** 2
    error = math.sqrt(np.mean(fit.errors**2) + noise * (1 - 1 / pooled))
    return float(fit.gains[0]), tuple(influences), lags, error, products


def averaged_down(runs: Sequence[Floats], most: int) -> tuple[list[Floats], int]:
    """To about so many rows in all; and how many each of those is the mean of."""
    pooled = min(-(-sum(map(len, runs)) // most), max(map(len, runs)))
    groups = (run[: len(run) // pooled * pooled].reshape(-1, pooled, run.shape[1]) for run in runs)
    return [run.mean(axis=1) for run in groups if len(run)], pooled


def _in_samples(lags: Lags, pooled: int) -> Lags:
    """From rows that are each the mean of so many samples.

    On such rows the slow lag acts almost half a row early, which the fast one has made up for.
    """
    slow, follow = (1 - (1 - share) ** (1 / pooled) for share in (lags.slow, lags.follow))
    delay = pooled * (1 / lags.fast - 1) - (pooled - 1) / 2
    return Lags(1 / (1 + delay) if delay > _LEAST_DELAY * pooled else 1.0, slow, follow)


def _unbroken(inputs: Sequence[Source], piece: Piece) -> Iterator[Floats]:
    assert piece.sound is not None
    rows = np.flatnonzero(piece.sound & ~piece.fault)
    for run in (
        np.split(rows, np.flatnonzero(np.diff(rows) > _BRIDGED + 1) + 1) if rows.size else ()
    ):
        # Each unusable row is stood in for by the one before, so that time keeps its pace.
        every = run[np.searchsorted(run, np.arange(run[0], run[-1] + 1), side="right") - 1]
        yield values_of([source.signal for source in inputs], piece.codes[:, every])


def _refuse_flat(source: Source, values: Floats) -> None:
    signal, (low, high) = source.signal, np.quantile(values, [0.005, 0.995])
    noise = np.diff(values).std() / math.sqrt(2)
    wide = high - low >= _WIDE_SPAN * np.ptp(signal.bounds) or values.std() > _ABOVE_NOISE * noise
    if high - low < _FEWEST_CODES * signal.step(low) or not wide:
        raise InputError(
            f"{source.name} hardly varies in the logs ({signal.show(low)} to {signal.show(high)}), "
            f"so its effect cannot be fitted; log healthy equipment at low, middle and high "
            f"{source.name}, each for long enough to settle, or leave it out of from"
        )
