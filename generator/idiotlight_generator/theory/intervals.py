"""Confidence intervals for counts."""

lazy from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from ..common.arrays import Floats


def share_interval(wrong: Floats, rows: Floats, rho: float, risk: float) -> tuple[float, float]:
    """For the share of rows that are wrong, given block by block. `risk` is 0.05 for 95%.

    It is Korn and Graubard's: the exact binomial interval on as many rows as are independent, and
    on fewer where so few blocks can hardly show how much they differ.
    """
    count = float(rows.sum())
    share, blocks = float(wrong.sum()) / count, count**2 / float(rows @ rows)
    freedom = max(blocks - 1, 1)
    variance = float(((wrong - share * rows) ** 2).sum()) / count**2 * blocks / freedom
    independent = count * (1 - rho) / (1 + rho)
    if variance:
        independent = min(independent, share * (1 - share) / variance)
    independent *= (ndtri(risk / 2) / stdtrit(freedom, risk / 2)) ** 2
    # Each block is at least one trial. But a few blocks may all be easy ones by luck, which their
    # spread cannot show; each further block halves that chance.
    independent = max(min(independent, 2 ** min(blocks + 1, 60)), blocks)
    hits, others = share * independent, (1 - share) * independent
    low = float(betaincinv(hits, others + 1, risk / 2)) if hits else 0.0
    return low, float(betaincinv(hits + 1, others, 1 - risk / 2)) if others else 1.0


def poisson_interval(seen: int, one_sided: bool = False) -> tuple[float, float]:
    """The means that are compatible with a count, at 95%."""
    tail = 0.05 if one_sided else 0.025
    return float(gammaincinv(seen, tail)) if seen else 0.0, float(gammaincinv(seen + 1, 1 - tail))


def samples_to_prove(between: float) -> float:
    """So many samples without an event show that events are at least this far apart (95%)."""
    return poisson_interval(0, one_sided=True)[1] * between
