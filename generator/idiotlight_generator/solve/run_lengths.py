"""Measures how long the compiled `step` takes to alarm, rightly and wrongly."""

import math
from dataclasses import astuple, dataclass
from statistics import NormalDist

import numpy as np

from ..model.answers import Level
from ..model.filters import Filter
from ..model.problem import AT_ONCE
from ..theory import chain
from ..theory.chain import UNMEASURABLE
from ..theory.gaussian import Gaussian
from .delays import Detection, injected
from .on_logs import OnLogs
from .over_time import OverTime
from .runner import Flag, Integers, Ranks, Runner

_DIRECT = 20_000_000
"""Samples that plain simulation may take: a third of a second."""
_FEWEST_WAITS, _ENOUGH_WAITS = 100, 20_000
"""Waits that give a mean to 10%, and to under 1%."""
_FEWEST_DELAYS, _ENOUGH_DELAYS = 1000, 100_000
"""The same for a 99th percentile, which needs ten times as many."""
_QUICK_DELAY = 500
"""With a mean delay below this many samples, a quarter of the simulation gives enough."""
_RIVAL = 3
"""A correlation is measured too if the chain puts it within this factor of the worst."""
_GROUPS = 50
"""Splitting's batches are pooled into so many groups, whose spread gives its error."""
_FEWEST_BATCHES, _PATIENT_BATCHES, _MOST_BATCHES = 100, 300, 1500
_WANTED_ERROR, _PATIENT_ERROR, _USELESS_ERROR = 0.045, 0.072, 0.35
"""Splitting stops at the first error; after the patient number of batches, at the second."""
_ROUGH_ERROR, _PLAINLY_OFF = 0.15, 0.55
"""It also stops at this error, if the result is off its goal by this logarithm and 3 errors."""
_LIFETIME = 1e12
"""With no goal, a wait that no product will live to see is not worth pinning down."""
_ROWS, _COLUMNS = 256, 64


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float | None
    """One standard error, as a share of the mean; None if the figure was not measured."""
    method: str
    rho: float


def _filter(runner: Runner) -> Filter:
    assert runner.design.timing
    return runner.design.timing.filter


def false_alarms(model: OverTime, runner: Runner, goal: float = 0) -> Estimate:
    """Samples between the filter's own false alarms; those of the limits are left out.

    The measurement may be rough if it is plainly far from the goal.
    """
    chosen, normal = _filter(runner), model.scores.normal
    if isinstance(model, OnLogs):
        method = "extrapolated from the healthy logs"
        return Estimate(model.between_false_alarms(chosen), None, method, model.rhos[0])
    means = {rho: model.chain(chosen, normal, rho).mean for rho in model.every_rho}
    worst = min(means, key=lambda rho: means[rho])
    rivals = [rho for rho in model.rhos if means[rho] < min(_RIVAL * means[worst], _LIFETIME)]
    found = (_false_alarms(model, runner, rho, goal) for rho in sorted({worst, *rivals}))
    return min(found, key=lambda estimate: estimate.mean)


def _false_alarms(model: OverTime, runner: Runner, rho: float, goal: float) -> Estimate:
    chosen = _filter(runner)
    if chosen.smooths or (chosen.length > 2 and rho):
        expected = model.chain(chosen, model.scores.normal, rho)
        found = _split(model, runner, expected, rho, goal) if expected.mean < UNMEASURABLE else None
        return found or Estimate(expected.mean, None, "Markov chain", rho)
    found = _counted(model, runner, runner.design.worst[0], rho)
    frequent = rho and found.mean < _DIRECT / _FEWEST_DELAYS and not runner.design.limit
    return (simulated(model, runner, found) if frequent else None) or found


def simulated(
    model: OverTime, runner: Runner, expected: Estimate, until: Level = Level.ALARM
) -> Estimate | None:
    """Samples until healthy noise gives a level, for any cause; None if that is too rare."""
    if expected.mean > _DIRECT / _FEWEST_WAITS:
        return None
    most = int(max(_DIRECT, 5 * _FEWEST_WAITS * expected.mean))
    waits = _waits(runner, runner.design.worst[0], expected.rho, until, _ENOUGH_WAITS, most)
    if len(waits) < _FEWEST_WAITS:
        return None
    mean = float(waits.mean())
    return Estimate(mean, float(waits.std()) / mean / len(waits) ** 0.5, "simulation", expected.rho)


def delay(model: OverTime, runner: Runner) -> Detection:
    sudden = model.problem.course == AT_ONCE and not isinstance(model, OnLogs)
    found = [(_delay if sudden else injected)(model, runner, rho) for rho in model.rhos]
    means, p99s, caught = zip(*map(astuple, found), strict=True)
    return Detection(max(means), max(p99s), min(caught))


def _delay(model: OverTime, runner: Runner, rho: float) -> Detection:
    design, chosen, fault = runner.design, _filter(runner), runner.design.worst[1]
    mean = model.chain(chosen, model.scores.fault, rho).mean
    # The chain knows nothing of limits, or of sensor faults that keep a fault from the filter.
    exact = (
        model.scores.whole and not design.limit and not any(s.stated.valid for s in design.sensors)
    )
    if mean < _DIRECT / (5 * _FEWEST_DELAYS) or not exact:
        most = _DIRECT // 4 if mean < _QUICK_DELAY else _DIRECT
        waits = _waits(runner, fault, rho, Level.ALARM, _ENOUGH_DELAYS, most)
        if len(waits) >= _FEWEST_DELAYS:
            return Detection(float(waits.mean()), float(np.quantile(waits, 0.99, method="higher")))
        expected = most / mean
        if len(waits) >= _FEWEST_WAITS or abs(len(waits) - expected) > 4 * math.sqrt(expected + 1):
            mean = most / len(waits) if len(waits) else chain.LONGEST
    elif not chosen.smooths and mean < _LIFETIME and model.schedule.filter != "auto":
        mean = _counted(model, runner, fault, rho).mean
    # So long a wait has forgotten its start, and is exponential.
    return Detection(mean, math.log(100) * mean)


def _waits(
    runner: Runner, population: Gaussian, rho: float, until: Level, wanted: int, most: int
) -> Integers:
    waits, count = [], 0
    for _, found in runner.waits(population, rho, until, most, seed=1):
        waits.append(found)
        if (count := count + len(found)) >= wanted:
            break
    return np.concatenate(waits)


def _counted(model: OverTime, runner: Runner, population: Gaussian, rho: float) -> Estimate:
    """For a filter that only counts, from the chance that one sample counts."""
    found, count = runner.first_step(population), _filter(runner).length
    p = min(max(found.of(flag=Flag.RULE), 1e-300), 1 - 1e-15)
    past = [(-NormalDist().inv_cdf(p), math.inf)]
    mean = chain.in_a_row(past, count, model.memory(rho), _filter(runner).restart).mean
    return Estimate(mean, count * found.error / p, "Markov chain on the C's own rate", rho)


def _split(
    model: OverTime, runner: Runner, expected: chain.RunLength, rho: float, goal: float
) -> Estimate | None:
    """None if the alarms are too rare even for splitting."""
    matters = expected.mean < max(_LIFETIME, 100 * goal)
    batches = []
    for batch in runner.split(rho, _ranks(model, _filter(runner), expected, rho)):
        batches.append(batch)
        if len(batches) % _GROUPS or len(batches) < _FEWEST_BATCHES:
            continue
        alarms, time = np.reshape(batches, (_GROUPS, -1, 2)).sum(axis=1).T
        rate = alarms.sum() / max(time.sum(), 1)
        error = (
            float(np.std(alarms - rate * time) * _GROUPS**0.5 / alarms.sum()) if rate else math.inf
        )
        off = (
            goal and error < _ROUGH_ERROR and abs(math.log(goal * rate)) > _PLAINLY_OFF + 3 * error
        )
        wanted = _WANTED_ERROR if len(batches) < _PATIENT_BATCHES else _PATIENT_ERROR
        if error <= wanted or off or not matters or len(batches) >= _MOST_BATCHES:
            break
    return (
        Estimate(float(1 / rate), error, "rare-event simulation", rho)
        if error < _USELESS_ERROR
        else None
    )


def _ranks(model: OverTime, chosen: Filter, expected: chain.RunLength, rho: float) -> Ranks:
    excursion = chosen.memory(model.scores.normal.mean) + 1 / (1 - abs(rho))
    doublings = np.log2(np.fmax(expected.promise, 0) * expected.mean / excursion + 1)
    doublings = np.maximum.accumulate(np.maximum.accumulate(doublings, axis=0), axis=1)
    states = np.linspace(expected.states[0], expected.states[-1], _ROWS)
    table = np.array([np.interp(states, expected.states, column) for column in doublings.T]).T
    scores, (zero, top) = model.scores.normal(expected.z), chosen.span
    columns = np.linspace(scores[0], scores[-1], _COLUMNS if np.ptp(scores) > 0 else 1)
    table = np.array([np.interp(columns, scores, row) for row in table])
    first, last = (states[[0, -1]] - zero) / (top - zero)
    return Ranks(table, (first, last), (columns[0], columns[-1]))
