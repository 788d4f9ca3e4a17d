"""Recursions over time, without a Python loop over the samples."""

from ..common.arrays import Floats


def leaky_sum(terms: Floats, keep: float) -> Floats:
    """y[t] = keep * y[t - 1] + terms[t], in place, in a logarithmic number of passes."""
    lag = 1
    while abs(keep) > 1e-12 and lag < len(terms):
        terms[lag:] += keep * terms[:-lag]
        keep, lag = keep * keep, lag * 2
    return terms


def lagged(values: Floats, share: float) -> Floats:
    """Through a lag that moves this share of the way in each sample, and starts at rest."""
    terms = share * values
    terms[0] = values[0]
    return leaky_sum(terms, 1 - share)
