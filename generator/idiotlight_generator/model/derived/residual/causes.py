"""Which of a log's other columns a reading follows, by the fit that a residual would get."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....common.arrays import Floats
from .fitting import MOST_ROWS, averaged_down
from .forms import simplest
from .regression import Fit, Runs, Structure
from .terms import Lags

_ROWS = 1500
"""Columns are screened on so many means of their rows, since there may be hundreds of pairs."""
_CHANGE_ROWS = 100
"""Two columns that only drift are alike, but their changes are not. Each change is taken over this
fraction of the log."""
_WORTH_AN_INPUT, _WORTH_A_SLOW_INPUT = 0.7, 0.55
"""A further input must cut the changes that are left to this share; or else what is left itself to
this, which is stricter because any two drifts look a little alike."""
_MOST_INPUTS, _LAGS = 3, 6
_ACTS_LATE = 0.8
"""A lag must cut what is left to this share to show which of two columns is the cause."""


@dataclass(frozen=True)
class Causes:
    columns: list[int]
    left: float
    """The share of the reading's changes that they leave."""
    late: bool
    """Whether the first acts through a lag, so that it cannot be the effect."""


def causes_of(reading: Floats, others: Sequence[Floats]) -> Causes:
    (rows,), _ = averaged_down([np.column_stack([reading, *others])], _ROWS)
    span, chosen, late = max(len(rows) // _CHANGE_ROWS, 1), list[int](), False

    def change(values: Floats) -> float:
        return float(np.std(values[span:] - values[:-span]))

    def tried(columns: list[int]) -> tuple[Fit, Fit]:
        """With inputs that act at once, and with the best lag if that is better."""
        data = Runs([rows[:, [0, *(i + 1 for i in columns)]]])
        every = (True,) * len(columns)
        at_once = data.fit(Structure((False,) * len(columns), every))
        times = np.geomspace(2, data.longest_lag, _LAGS)
        start = min(
            (data.fit(Structure(every, every, Lags(1, 1 / time))) for time in times),
            key=lambda fit: change(fit.errors),
        )
        return at_once, min(at_once, start, key=lambda fit: change(fit.errors))

    errors = rows[:, 0]
    while len(chosen) < _MOST_INPUTS and (rest := sorted({*range(len(others))} - {*chosen})):
        fits = {i: tried([*chosen, i]) for i in rest}
        best = min(rest, key=lambda i: change(fits[i][1].errors))
        if change(fits[best][1].errors) >= _WORTH_AN_INPUT * change(errors):
            # An ambient changes too slowly to show there, so it must explain the level instead.
            best = min(rest, key=lambda i: fits[i][1].loss)
            if not chosen or fits[best][1].errors.std() >= _WORTH_A_SLOW_INPUT * errors.std():
                break
        at_once, fit = fits[best]
        late |= not chosen and change(fit.errors) < _ACTS_LATE * change(at_once.errors)
        chosen.append(best)
        if fit.form.lags:
            # A rough lag leaves errors that would hide a weaker cause.
            data = Runs([rows[:, [0, *(i + 1 for i in chosen)]]])
            fit = min(fit, data.with_best_lags(fit.form), key=lambda each: change(each.errors))
        errors = fit.errors
    return Causes(chosen, change(errors) / (change(rows[:, 0]) or 1), late)


def error_left(reading: Floats, inputs: Sequence[Floats]) -> float | None:
    """The standard deviation that a residual would leave; None if it would be refused."""
    runs, _ = averaged_down([np.column_stack([reading, *inputs])], MOST_ROWS)
    fit = simplest(Runs(runs))
    return float(fit.errors.std()) if fit else None
