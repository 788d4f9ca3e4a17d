"""Root finding. Importing scipy.optimize would cost more time than solving most specs does."""

from collections.abc import Callable


def crossing(
    f: Callable[[float], float], start: float, step: float, tolerance: float, turns: int = 80
) -> float:
    """Where a rising function reaches zero, to within `tolerance` of its value, from above."""
    low = high = start
    f_low = f_high = f(start)
    for _ in range(turns):
        if 0 <= f_high <= tolerance:
            break
        if f_low < 0 <= f_high:
            return between(f, low, high, tolerance, (f_low, f_high), turns)
        if f_high < 0:
            low, f_low, high = high, f_high, high + step
            f_high = f(high)
        else:
            high, f_high, low = low, f_low, low - step
            f_low = f(low)
        step *= 2
    return float(high)


def between(
    f: Callable[[float], float],
    low: float,
    high: float,
    tolerance: float = 0.0,
    known: tuple[float, float] | None = None,
    turns: int = 200,
) -> float:
    """The Illinois method, given f(low) < 0 <= f(high). The answer has f >= 0."""
    f_low, f_high = known or (f(low), f(high))
    residual, side, least = f_high, 0, 1e-14 * abs(high - low)
    for turn in range(turns):
        if residual <= tolerance or abs(high - low) <= least:
            break
        # Aimed at the middle of what will do, so that a near miss either way ends the search.
        aim = min(tolerance, f_high) / 2
        share = (f_low - aim) / (f_low - f_high) if abs(side) < 4 and turn % 8 < 7 else 0.5
        middle = low + (high - low) * (min(max(share, 1e-4), 1 - 1e-4) if share >= 0 else 0.5)
        if middle in (low, high):
            break
        if (value := f(middle)) < 0:
            low, f_low, side = middle, value, min(side, 0) - 1
            f_high /= 2 if side < -1 else 1
        else:
            high, f_high, residual, side = middle, value, value, max(side, 0) + 1
            f_low /= 2 if side > 1 else 1
    return float(high)
