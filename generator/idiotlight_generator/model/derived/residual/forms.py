"""Chooses a residual's form: its terms and lags, and how fast it follows the reading."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ....theory.envelope import envelope_of
from ....theory.held_levels import GROSS
from ...problem import Course
from ...reach import TIMES, standing_out
from ..request import Wanted
from .regression import Fit, Runs, Structure
from .terms import LONGEST_LAG, Lags

_STEADY = 0.25
"""An input is steady if less than this share of its spread lies within the runs."""
_EXPLAINED = 0.9
"""A model that leaves more of the reading's standard deviation than this explains nothing."""
_JUMPIER, _EXPLAINED_IF_JUMPY = 3, 0.3
"""If its errors step so many times as far as the reading does, it may leave only this share."""
_WORTH_A_TERM, _WORTH_LAGS = 1.1, 1.25
"""By these factors, each must lower the squared error on held-out rows."""
_LASTING, _PROBING_FOLLOW = 3, 1 / 8
"""If a fit's errors are so many times their steps, the lags are sought again, following so fast."""
_LAGS_IN_LOGS = 8
"""A lag is long for the logs if it does not fit so many times into all of them together."""
_FOLLOWS = 2.0 ** -np.arange(10, 0, -1)
_LOOKS = _FOLLOWS[[-5, -2]]
_NEARLY_SOONEST = 1.25
"""Following less is worth this much delay, since it misses fewer slow faults."""
_MEMORIES_IN_FAULT = 2
"""But logs that show loads which were not logged will not have shown them all. The expectation then
follows at least so many times quicker than the fault develops, and forgets much slower changes."""


def simplest(data: Runs) -> Fit | None:
    """None if the inputs do not explain the reading."""
    curved = data.curved
    static = _with_products(data, data.fit(Structure((False,) * len(curved), curved)))
    errors, reading = static.errors, data.reading
    # An input that is steady within each run shows nothing of a lag.
    if any(data.within(values).std() > values.std() * _STEADY for values in data.inputs.T):
        errors, reading = data.within(errors), data.within(reading)
        timed = _timed(data, 0.0)
        assert timed.form.lags
        # A load that is not logged, such as a fan on a heater, misleads a fit over long stretches,
        # and a lag that is long for the logs fits any drift. Real lags also show in what the
        # reading does next, which a fit that follows it sees.
        long = timed.form.lags.slow * len(reading) < _LAGS_IN_LOGS
        if long or timed.errors.std() > _LASTING * np.diff(timed.errors).std():
            probe = _timed(data, _PROBING_FOLLOW, timed.form.products)
            if _needs_lags(data, probe):
                return probe
        better = _WORTH_LAGS * timed.held_out < np.mean(errors**2)
        if better and not long and _needs_lags(data, timed):
            return timed
    # A reading that stays still while the model jumps does not follow its inputs at once.
    jumps = np.diff(errors).std() > _JUMPIER * np.diff(reading).std()
    most = _EXPLAINED_IF_JUMPY if jumps else _EXPLAINED
    return _pruned(data, static) if errors.std() <= most * reading.std() else None


def _needs_lags(data: Runs, fit: Fit) -> bool:
    """Whether it beats inputs that act at once, on a reading that drifts or that comes to rest."""
    form, lags = replace(fit.form, lagged=(False,) * len(fit.form.lagged)), fit.form.lags
    assert lags
    rivals = (replace(form, lags=each) for each in (lags, replace(lags, slow=1 / LONGEST_LAG)))
    return all(_WORTH_LAGS * fit.worst < data.fit(rival).worst for rival in rivals)


def _timed(data: Runs, follow: float, products: tuple[tuple[int, ...], ...] = ()) -> Fit:
    """The best fit in which at least one input acts through lags.

    The lags are found before the squares, which could else stand in for them. Following hides
    what a product adds in the long run, so a fit that follows is given its `products`.
    """
    curved = data.curved
    every, needed = (True,) * len(curved), _squares_within(products, len(curved))
    times = np.geomspace(2, data.longest_lag, 8)
    starts = (Structure(every, needed, Lags(1, 1 / time, follow), products) for time in times)
    best = _best_speed(data, min(map(data.fit, starts), key=lambda fit: fit.loss).form)
    best = _curved(data, best if follow else _with_products(data, best), curved)
    for i in range(len(curved)):
        # A product's inputs share their lags, and it may only have stood in for a wrong one.
        kept = tuple(own for own in best.form.products if i not in own)
        if sum(best.form.lagged) > 1 and (not follow or kept == best.form.products):
            form = replace(best.form, lagged=_off(best.form.lagged, i), products=kept)
            other = data.with_best_lags(form)
            best = _curved(data, other, curved) if other.held_out < best.held_out else best
    return _pruned(data, best)


def _curved(data: Runs, best: Fit, curved: tuple[bool, ...]) -> Fit:
    """With every square, if they help."""
    if best.form.squared == curved:
        return best
    other = data.with_best_lags(replace(best.form, squared=curved))
    return _best_speed(data, other.form) if _WORTH_A_TERM * other.held_out < best.held_out else best


def _with_products(data: Runs, best: Fit) -> Fit:
    """With the most telling product of inputs, and the next, for as long as each helps."""
    while forms := list(_one_more_product(data, best.form)):
        other = _refitted(data, min(map(data.fit, forms), key=lambda fit: fit.loss).form)
        if _WORTH_A_TERM * other.held_out >= best.held_out:
            break
        best = other
    return best


def _one_more_product(data: Runs, form: Structure) -> Iterator[Structure]:
    """Of two inputs; or of a pair that it has, with one of them squared, as volts are in heat."""
    for pair in combinations(range(len(form.lagged)), 2):
        if pair not in form.products:
            yield replace(form, products=(*form.products, pair))
            continue
        for i in pair:
            if data.curved[i] and (*pair, i) not in form.products:
                squared = (*form.squared[:i], True, *form.squared[i + 1 :])
                yield replace(form, squared=squared, products=(*form.products, (*pair, i)))


def _pruned(data: Runs, best: Fit) -> Fit:
    """Without the products and squares that are not worth their keep."""

    def simpler(form: Structure) -> Fit:
        other = _refitted(data, form)
        return other if other.held_out < _WORTH_A_TERM * best.held_out else best

    for own in () if best.follow else reversed(best.form.products):
        kept = tuple(each for each in best.form.products if each != own)
        best = simpler(replace(best.form, products=kept))
    for i in np.flatnonzero(best.form.squared).tolist():
        if not _squares_within(best.form.products, len(best.form.squared))[i]:
            best = simpler(replace(best.form, squared=_off(best.form.squared, i)))
    return best


def _squares_within(products: Sequence[tuple[int, ...]], inputs: int) -> tuple[bool, ...]:
    """An input that is squared in a product needs its own square too, unless the other input
    happens to be measured from 0."""
    return tuple(any(own.count(i) > 1 for own in products) for i in range(inputs))


def _refitted(data: Runs, form: Structure) -> Fit:
    return data.with_best_lags(form) if form.lags else data.fit(form)


def _off(flags: tuple[bool, ...], i: int) -> tuple[bool, ...]:
    return (*flags[:i], False, *flags[i + 1 :])


def _best_speed(data: Runs, form: Structure) -> Fit:
    """With one lag, or with two if that is plainly better."""
    lags = form.lags
    assert lags
    fast = lags.fast if lags.fast < 1 else min(math.sqrt(lags.slow), 1 / 2)
    one, two = (data.with_best_lags(replace(form, lags=replace(lags, fast=f))) for f in (1.0, fast))
    # A fast lag shows only in a log's few sharp changes, so none of those can be held out.
    if lags.follow:
        return two if _WORTH_A_TERM * two.worst < one.worst else one
    return two if _WORTH_A_TERM * two.held_out < one.held_out else one


def following(data: Runs, fit: Fit, follow: float) -> Fit:
    assert fit.form.lags
    form = replace(fit.form, lags=replace(fit.form.lags, follow=follow))
    # A fast lag that the open loop could not see shows once errors last less than it does.
    looks = fit.form.lags.fast == 1 and follow in _LOOKS
    return _best_speed(data, form) if looks else data.with_best_lags(form)


def soonest(data: Runs, start: Fit, wanted: Sequence[Wanted]) -> Fit:
    """The lags are fitted anew for each speed, since following bares what an open loop hides."""
    fits, lags = [start], start.form.lags
    assert lags
    wanted = [each if each.over else _just_caught(data, start, each) for each in wanted]
    speeds = [0.0, *_FOLLOWS[lags.slow < _FOLLOWS].tolist()]
    if lags.follow and (over := max(each.over for each in wanted)) > 1:
        speeds = [speed for speed in speeds if speed * over >= _MEMORIES_IN_FAULT] or speeds[-1:]
    for follow in (speed for speed in speeds if speed > lags.follow):
        fits.append(following(data, fits[-1], follow))
    for follow in (speed for speed in reversed(speeds) if speed < lags.follow):
        fits.insert(0, following(data, fits[0], follow))
    fits = [fit for fit in fits if fit.follow >= speeds[0]]
    delays, shortfalls = np.array([[_merit(fit, each) for each in wanted] for fit in fits]).T
    if np.isinf(total := delays.sum(axis=0)).all():
        return fits[int(shortfalls.max(axis=0).argmin())]
    return fits[int(np.argmax(total <= _NEARLY_SOONEST * total.min()))]


def _just_caught(data: Runs, fit: Fit, direction: Wanted) -> Wanted:
    """What a direction alone stands for: the fault that would be gross if nothing followed it,
    growing at the equipment's own pace."""
    lags = fit.form.lags
    assert lags
    errors = data.fit(replace(fit.form, lags=replace(lags, follow=0.0))).errors
    size = GROSS * float(np.abs(errors).max())
    return Wanted(direction.shift * size, math.ceil(1 / lags.slow), direction.between)


def _merit(fit: Fit, wanted: Wanted) -> tuple[float, float]:
    """Roughly when the fault's mean over some window first passes all that noise gives; and, in
    case it never does, how many times larger it would have to be."""
    lags, errors = fit.form.lags, fit.errors * np.sign(wanted.shift)
    assert lags
    runs = np.split(errors, np.flatnonzero(np.diff(fit.runs)) + 1)
    envelope = envelope_of(runs, 1e-9 * abs(wanted.shift))
    course = Course(wanted.over, lags.kept, lags.memory)
    shares = standing_out(envelope, course, abs(wanted.shift), wanted.between)
    first = float(TIMES[np.argmax(shares >= 1)]) if shares.max() >= 1 else math.inf
    return first, 1 / max(shares.max(), 1e-9)
