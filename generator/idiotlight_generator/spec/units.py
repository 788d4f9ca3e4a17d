"""Durations and rates as people write them: "30 s", "5 samples", "1/year"."""

import math
import re

DAY = 86400.0
YEAR = 365 * DAY
_SECONDS = {
    name: seconds
    for names, seconds in {
        "us µs microsecond": 1e-6,
        "ms millisecond": 1e-3,
        "s sec second": 1.0,
        "min minute": 60.0,
        "h hr hour": 3600.0,
        "d day": 86400.0,
        "week": 7 * 86400.0,
        "month": YEAR / 12,
        "y yr year": YEAR,
    }.items()
    for name in names.split()
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"


def number(value: object) -> object:
    """A number that is written as text, a percentage or a fraction. Anything else is left."""
    pattern = rf"([-+]?{_NUMBER})\s*(?:(%)|(?:/|in)\s*({_NUMBER}))?"
    if not (isinstance(value, str) and (match := re.fullmatch(pattern, value.strip().lower()))):
        return value
    return float(match[1]) / (100 if match[2] else float(match[3] or 1) or math.nan)


def samples(duration: str | float, sample_rate: float) -> float:
    """A duration in samples. A bare number is seconds."""
    text = str(duration).strip().lower()
    match = re.fullmatch(rf"({_NUMBER})?\s*([a-zµ]*)", text)
    if match and text and math.isfinite(count := float(match[1] or 1)):
        unit = match[2] or "s"
        if unit in ("sample", "samples"):
            return count
        for name in (unit, unit.removesuffix("s")):
            if name in _SECONDS:
                return count * _SECONDS[name] * sample_rate
    raise ValueError(f'is {duration!r}; write a time such as "30 s", "2 min" or "5 samples"')


def whole_samples(duration: str | float, sample_rate: float) -> int:
    """The fewest samples that last at least this long."""
    return math.ceil(round(samples(duration, sample_rate), 6))


def samples_between(rate: str, sample_rate: float) -> float:
    """Mean samples between events, from "1/year", "2 per day" or "1/1e5 samples"."""
    match = re.fullmatch(rf"({_NUMBER})\s*(?:/|per )(.+)", rate.strip().lower())
    try:
        if match and 0 < (between := samples(match[2], sample_rate) / float(match[1])) < math.inf:
            return between
    except ValueError, ZeroDivisionError:
        pass
    raise ValueError(f'is {rate!r}; write a rate above zero such as "1/year" or "2/10 days"')


def spoken(seconds: float, digits: int = 3) -> str:
    """A duration in the largest unit that suits it."""
    if math.isinf(seconds):
        return "never"
    name, size = fitting(seconds)
    return f"{_rounded(seconds / size, digits)} {name}"


def fitting(seconds: float) -> tuple[str, float]:
    """The name and the seconds of that unit."""
    larger = (("years", YEAR), ("days", DAY), ("h", 3600), ("min", 60))
    return next(((name, size) for name, size in larger if seconds >= 2 * size), ("s", 1))


def _rounded(count: float, digits: int) -> str:
    """Two digits must not turn 110 into a power of ten."""
    return f"{float(f'{count:.{digits}g}'):.3g}"
