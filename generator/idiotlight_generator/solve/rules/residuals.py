"""Fits a residual's gains, squares and lags to healthy logs, and chooses how fast it follows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Floats, Mask
from ...common.errors import InputError
from ...model.derived import Residual, Source
from ...model.derived.residual import LONGEST_LAG, Influence, Lags
from ...model.problem import Course
from ...model.rows import Piece, values_of
from ...theory.envelope import WINDOWS, envelope_of, without_glitches
from ...theory.series import leaky_sum

_MOST_ROWS, _FEWEST_ROWS = 15_000, 30
"""Longer logs are averaged down to so many rows."""
_BRIDGED = 5
"""More unusable rows than this in a row end a run."""
_BEYOND, _BEYOND_IF_STRAIGHT = 0.25, 0.75
"""A fit is trusted for this share of an input's logged span, past either end of it."""
_STEADY = 0.25
"""An input is steady if less than this share of its spread lies within the runs."""
_FEWEST_CODES, _WIDE_SPAN, _ABOVE_NOISE = 4, 0.1, 2
"""An input has varied if it spans so many codes, and that share of its range or times its noise."""
_EXPLAINED = 0.9
"""A model that leaves more of the reading's standard deviation than this explains nothing."""
_WORTH_A_TERM, _WORTH_LAGS = 1.1, 1.25
"""By these factors, each must lower the squared error on held-out rows."""
_FOLDS, _NEWTON_STEPS = 4, 3
_LEAST_DELAY = 0.2
"""Of a row: a shorter fast lag is none."""
_LAGS_IN_RUN = 2
"""A run shows no lag that does not fit into it so many times."""
_FOLLOWS = 2.0 ** -np.arange(10, 0, -1)
_LOOKS = _FOLLOWS[[-5, -2]]
_UNLUCKY = 2
"""A fault must be caught on noise that is so many standard deviations against it."""
_NEARLY_SOONEST = 1.1
"""Following less is worth this much delay, since it misses fewer slow faults."""
_TIMES: Floats = np.unique(np.round(2 ** np.arange(0, 24, 1 / 8)))
_LEVELS = np.geomspace(1, 300, 120)
"""In standard deviations: where a threshold is looked for."""


@dataclass(frozen=True)
class Wanted:
    """A fault that a rule is to catch in the residual. Times are in its samples."""

    shift: float
    over: int
    between: float
    """False alarms may come once in so long."""


@dataclass(frozen=True)
class Form:
    """For each input: whether it acts through the lags, and whether it has a square."""

    lagged: tuple[bool, ...]
    squared: tuple[bool, ...]
    lags: Lags | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    form: Form
    columns: Floats
    target: Floats
    runs: NDArray[np.intp]
    """The run of each row."""

    @property
    def power(self) -> int:
        """Of the errors, whose mean is made least.

        A residual that follows is judged by its worst moments, such as a warm-up. Squares would
        give those up to fit the long steady stretches, where a controller hides the gains.
        """
        return 4 if self.form.lags and self.form.lags.follow else 2

    @cached_property
    def gains(self) -> Floats:
        """The constant, then each input's gain, and its square's if it has one."""
        return _solved(self.columns, self.target, self.power)

    @cached_property
    def errors(self) -> Floats:
        return np.asarray(self.target - self.columns @ self.gains)

    @cached_property
    def loss(self) -> float:
        return _size(self.errors, self.power)

    @cached_property
    def held_out(self) -> float:
        """Blocks are dealt in turn, so that no fold has to predict past the ends of a sweep."""
        fold = np.arange(len(self.target)) * _FOLDS**2 // len(self.target) % _FOLDS
        errors = [
            self.target[out]
            - self.columns[out] @ _solved(self.columns[~out], self.target[~out], self.power)
            for out in (fold == i for i in range(_FOLDS))
        ]
        return _size(np.concatenate(errors), self.power)


def _size(errors: Floats, power: int) -> float:
    """On the scale of their square."""
    squares = errors * errors
    return float(np.mean(squares ** (power // 2)) ** (2 / power))


def _solved(columns: Floats, target: Floats, power: int) -> Floats:
    def step(weighted: Floats, errors: Floats) -> Floats:
        return np.asarray(
            np.linalg.lstsq(weighted.T @ columns, weighted.T @ errors, rcond=1e-12)[0]
        )

    gains = step(columns, target)
    for _ in range(_NEWTON_STEPS * (power > 2)):
        errors = target - columns @ gains
        gains = gains + step(columns * (errors ** (power - 2))[:, None], errors) / (power - 1)
    return gains


class Runs:
    """The reading and its inputs, scaled to -1..1, in unbroken runs one after another."""

    def __init__(self, runs: Sequence[Floats]) -> None:
        sizes, rows = list(map(len, runs)), np.vstack(runs)
        self.reading, inputs = (
            np.concatenate([without_glitches(run[:, 0]) for run in runs]),
            rows[:, 1:],
        )
        self.middle, self.half = (inputs.max(0) + inputs.min(0)) / 2, np.ptp(inputs, axis=0) / 2
        self.inputs = (inputs - self.middle) / np.maximum(self.half, 1e-300)
        self.run, self.longest = np.repeat(np.arange(len(sizes)), sizes), max(sizes)
        self.age = np.concatenate(list(map(np.arange, sizes)))

    def within(self, values: Floats) -> Floats:
        """Less each run's own mean."""
        return np.asarray(
            values - (np.bincount(self.run, values) / np.bincount(self.run))[self.run]
        )

    def fit(self, form: Form) -> Fit:
        terms = [(np.ones(len(self.reading)), True)]
        for values, lagged, squared in zip(self.inputs.T, form.lagged, form.squared, strict=True):
            terms += [(values**power, lagged) for power in range(1, 2 + squared)]
        table = np.column_stack([self.reading, *(values for values, _ in terms)])
        kept = self.age >= 0
        if form.lags:
            kept = self.age >= min(form.lags.settling, self.longest // _FOLDS)
            table = self._filtered(
                table, np.array([False, *(late for _, late in terms)]), form.lags
            )
            table = self._without_start(table[kept], kept, form.lags.keep)
        return Fit(form, table[:, 1:], table[:, 0], self.run[kept])

    def _filtered(self, table: Floats, late: Mask, lags: Lags) -> Floats:
        """What each column does to the residual, but for the state in which each run starts."""
        first = np.flatnonzero(self.age == 0)[self.run]
        moved = table[:, late] - table[first][:, late]
        fast = leaky_sum(lags.fast * moved, 1 - lags.fast)
        fast += table[first][:, late] - fast[first] * ((1 - lags.fast) ** self.age)[:, None]
        pull = np.roll(table, 1, axis=0) * (1 - lags.slow) * lags.follow
        pull[:, late] = lags.slow * fast
        slow = leaky_sum(pull, lags.keep)
        return np.where(late, slow, table - slow)

    def _without_start(self, table: Floats, kept: Mask, keep: float) -> Floats:
        """An unknown start leaves an error that fades by `keep`, so each run is rid of that."""
        run, age = self.run[kept], self.age[kept]
        fading = keep ** (age - age.min())
        size = np.maximum(np.bincount(run, fading**2), 1e-300)
        shares = np.array([np.bincount(run, fading * column) / size for column in table.T]).T
        return np.asarray(table - shares[run] * fading[:, None])

    def with_best_lags(self, form: Form) -> Fit:
        from scipy.optimize import minimize

        lags = form.lags
        assert lags
        start = -np.log([lags.slow, lags.fast][: 1 + (lags.fast < 1)])
        most = math.log(max(min(self.longest / _LAGS_IN_RUN, LONGEST_LAG), 2))

        def fit(logs: Floats) -> Fit:
            slow, fast = sorted([*np.exp(-logs).tolist(), 1.0])[:2]
            return self.fit(replace(form, lags=Lags(fast, slow, lags.follow)))

        start = np.clip(start, 0.1, most - 0.1)
        simplex = [start, *(start + 0.5 * np.eye(len(start)) * np.sign(most / 2 - start))]
        found = minimize(  # type: ignore[call-overload]
            lambda logs: math.log(fit(logs).loss + 1e-300),
            start,
            method="Nelder-Mead",
            bounds=[(0.05, most)] * len(start),
            options={
                "initial_simplex": np.clip(simplex, 0.05, most),
                "xatol": 0.04,
                "fatol": 0.002,
            },
        )
        return fit(found.x)


def fitted(
    name: str,
    inputs: tuple[Source, ...],
    rate: float,
    pieces: Sequence[Piece],
    wanted: Sequence[Wanted],
) -> Residual:
    runs = [run for piece in pieces for run in _unbroken(inputs, piece)]
    if (rows := sum(map(len, runs))) < _FEWEST_ROWS:
        raise InputError(f"the healthy logs give it {rows} rows, and a fit needs {_FEWEST_ROWS}")
    for source, values in zip(inputs[1:], np.vstack(runs).T[1:], strict=True):
        _refuse_flat(source, values)
    ends = np.array([(column.min(), column.max()) for column in np.vstack(runs).T[1:]])
    pooled = min(-(-rows // _MOST_ROWS), max(map(len, runs)))
    means = (run[: len(run) // pooled * pooled].reshape(-1, pooled, len(inputs)) for run in runs)
    data = Runs([run.mean(axis=1) for run in means if len(run)])
    fit = _simplest(data)
    if (error := math.sqrt(fit.loss)) > _EXPLAINED * data.reading.std():
        names = " and ".join(source.name for source in inputs[1:])
        raise InputError(
            f"{inputs[0].name} does not follow {names} in the logs; log it while {names} changes "
            f"enough to move it, or watch {inputs[0].name} itself"
        )
    if fit.form.lags and wanted:
        scaled = [Wanted(w.shift, max(w.over // pooled, 1), w.between / pooled) for w in wanted]
        fit = _soonest(data, fit, scaled)
    gains, influences = iter(fit.gains[1:].tolist()), []
    for i, source in enumerate(inputs[1:]):
        (low, high), half = ends[i], data.half[i]
        linear, square = next(gains) / half, next(gains) / half**2 if fit.form.squared[i] else 0.0
        beyond = (_BEYOND if square else _BEYOND_IF_STRAIGHT) * (high - low)
        trusted = low - beyond, high + beyond
        influences.append(
            Influence(source, trusted, data.middle[i], linear, square, fit.form.lagged[i])
        )
    lags = fit.form.lags and _in_samples(fit.form.lags, pooled)
    return Residual(name, inputs, rate, float(fit.gains[0]), tuple(influences), lags, error)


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


def _simplest(data: Runs) -> Fit:
    count = data.inputs.shape[1]
    squared = tuple(len(np.unique(values.round(2))) > 2 for values in data.inputs.T)
    best = static = data.fit(Form((False,) * count, squared))
    # An input that is steady within each run shows nothing of a lag.
    if any(data.within(values).std() > values.std() * _STEADY for values in data.inputs.T):
        times = np.geomspace(2, max(data.longest / _LAGS_IN_RUN, 2), 8)
        starts = (data.fit(Form((True,) * count, squared, Lags(1.0, 1 / time))) for time in times)
        timed = _best_speed(data, min(starts, key=lambda fit: fit.loss).form)
        for i in range(count):
            if sum(timed.form.lagged) > 1:
                other = data.with_best_lags(replace(timed.form, lagged=_off(timed.form.lagged, i)))
                timed = other if other.held_out < timed.held_out else timed
        if _WORTH_LAGS * timed.held_out < np.mean(data.within(static.errors) ** 2):
            best = timed
    for i in np.flatnonzero(squared).tolist():
        form = replace(best.form, squared=_off(best.form.squared, i))
        other = data.with_best_lags(form) if form.lags else data.fit(form)
        best = other if other.held_out < _WORTH_A_TERM * best.held_out else best
    return best


def _off(flags: tuple[bool, ...], i: int) -> tuple[bool, ...]:
    return (*flags[:i], False, *flags[i + 1 :])


def _best_speed(data: Runs, form: Form) -> Fit:
    """With one lag, or with two if that is plainly better."""
    lags = form.lags
    assert lags
    fast = lags.fast if lags.fast < 1 else min(math.sqrt(lags.slow), 1 / 2)
    one, two = (data.with_best_lags(replace(form, lags=replace(lags, fast=f))) for f in (1.0, fast))
    return two if _WORTH_A_TERM * two.held_out < one.held_out else one


def _soonest(data: Runs, open_loop: Fit, wanted: Sequence[Wanted]) -> Fit:
    """The lags are fitted anew for each speed, since following bares what an open loop hides."""
    fits, lags = [open_loop], open_loop.form.lags
    assert lags
    for follow in _FOLLOWS[lags.slow < _FOLLOWS].tolist():
        form = fits[-1].form
        assert form.lags
        form = replace(form, lags=(lags := replace(form.lags, follow=follow)))
        # A fast lag that the open loop could not see shows once errors last less than it does.
        looks = lags.fast == 1 and follow in _LOOKS
        fits.append(_best_speed(data, form) if looks else data.with_best_lags(form))
    delays, shortfalls = np.array([[_merit(fit, each) for each in wanted] for fit in fits]).T
    if np.isinf(total := delays.sum(axis=0)).all():
        return fits[int(shortfalls.max(axis=0).argmin())]
    return fits[int(np.argmax(total <= _NEARLY_SOONEST * total.min()))]


def _merit(fit: Fit, wanted: Wanted) -> tuple[float, float]:
    """Roughly when the fault's mean over some window first passes all that noise gives; and, in
    case it never does, how many times larger it would have to be."""
    lags, errors = fit.form.lags, fit.errors * np.sign(wanted.shift)
    assert lags
    runs = np.split(errors, np.flatnonzero(np.diff(fit.runs)) + 1)
    envelope = envelope_of(runs, 1e-9 * abs(wanted.shift))
    windows, sigma = WINDOWS[1 : len(envelope.sigma)].astype(float), envelope.sigma[1:]
    levels = envelope.centre + sigma[:, None] * _LEVELS
    rare = envelope.crossings(windows[:, None], levels) * wanted.between <= 1
    course = Course(wanted.over, lags.kept, lags.memory)
    # The solver keeps every threshold at least halfway to the fault.
    needed = np.maximum(
        np.where(rare, levels, np.inf).min(axis=1), abs(wanted.shift) * course.peak / 2
    )
    shown = abs(wanted.shift) * np.maximum(course.means(_TIMES, windows), 0)
    best = (shown / (needed + _UNLUCKY * sigma)[:, None]).max(axis=0)
    return float(_TIMES[np.argmax(best >= 1)]) if best.max() >= 1 else math.inf, 1 / max(
        best.max(), 1e-9
    )
