"""What a rule's score looks like on each population, as its filter gets it."""

import math

import numpy as np
lazy from scipy.special import ndtri

from ..common.arrays import Floats
from ..model.design import Design
from ..model.filters import Scores
from ..model.filters.spread import Spread, Z
from ..model.regions import named
from ..model.rows import codes_of
from ..model.stages import Distance, evidence
from ..theory.gaussian import Gaussian, even_reading
from ..theory.sampling import mixture, moved, tilted

_FORCED = 1e200
"""Above any threshold."""
_SAMPLES = 70_000
_BOTH_TAILS, _UPPER_TAIL = (-7, -4, 4, 7), (1.5, 3, 5, 8, 16, 40)
"""Where extra samples are drawn: in standard deviations of the signal, and of a curved score."""
_ROUNDING_NOISE = math.sqrt(1 / 12)
"""In codes."""
_LEAST_NOISE = 1e-4
"""Of the way from a typical score to the alarm."""


def scores_of(design: Design) -> Scores:
    problem, solution, stage = design.problem, design.solution, design.main
    healthy, faulty = design.worst
    score, normal, even = stage.score, _spread(design, healthy), -math.inf
    whole = isinstance(score, Distance)
    reading = even_reading(solution.normal, solution.fault)
    # Costs, or a stated threshold, are the user's own word on where the light belongs.
    if problem.samples_between_false_alarms and reading is not None:
        if isinstance(score, Distance):
            even = float(score.at(score.signal.position(reading))[0])
        else:
            even = float(solution.boundary.form(reading))
    # Where the costs would have a typical reading alarm, the gauge's zero lies below it.
    at_mean = named(problem.signals, codes_of(problem.signals, healthy.mean[None]))
    typical = max(stage.zero, float(evidence(design.stages, at_mean, stage.zero)[0]))
    least = _ROUNDING_NOISE if whole else (stage.lit - stage.zero) * _LEAST_NOISE
    return Scores(
        normal,
        _spread(design, faulty),
        zero=typical,
        rest=typical if whole and score.straight else normal.mean,
        even=even,
        noise=max(normal.sigma, least),
        whole=whole,
        confirm=design.problem.schedule.confirm if design.problem.schedule else 1,
    )


def _spread(design: Design, population: Gaussian) -> Spread:
    score, signals = design.main.score, design.problem.signals
    if isinstance(score, Distance):
        signal, i = score.signal, signals.index(score.signal)
        mean, sigma = population.mean[i], population.sigma[i]
        if score.straight:
            at = signal.position(mean + score.sign * signal.direction * sigma * Z)
            low, high = (box[0].code for box in design.guards[i].invalid)
            scores = score.at(np.clip(at, low, high))
            return Spread(scores, scores)
        proposals = [moved(population, i, mean + z * sigma) for z in _BOTH_TAILS]
    else:
        mean, sigma = score.form.moments(population)
        proposals = [tilted(population, score.form, mean + z * sigma) for z in _UPPER_TAIL]
    readings, weights = mixture(population, [*proposals, *design.at_corner(population)], _SAMPLES)
    codes = named(signals, codes_of(signals, readings))

    def quantiles(strong: float) -> Floats:
        scores = evidence(design.stages, codes, strong)
        order = np.argsort(-scores)
        above = np.cumsum(weights[order]) / weights.sum()
        z = -ndtri(np.clip(above, 1e-300, 1 - 1e-15))
        return np.asarray(np.interp(Z, z[::-1], scores[order][::-1]))

    return Spread(quantiles(design.main.full), quantiles(_FORCED))
