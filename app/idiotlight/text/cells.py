"""Tables, and how numbers are written in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from idiotlight_generator.spec import units
from idiotlight_generator.theory.chain import UNMEASURABLE

_MOST_ALIKE = 3
BASES = {
    "exact": "exact on the model",
    "estimate": "estimated on the model",
    "extrapolated": "extrapolated from the fit",
    "held_out": "measured, held out",
    "replayed": "measured on the logs",
    "withheld": "withheld",
}


@dataclass(frozen=True)
class TextTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = TextTable | str


def number(value: float | None, digits: int = 6) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 10 ** min(digits, 6) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def counted(count: int, thing: str) -> str:
    if (count, thing) == (1, "time"):
        return "once"
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"


def listed(names: Sequence[str], last: str) -> str:
    """`last` joins the last two."""
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if names[1:] else names[0]


def named(names: Sequence[str], last: str) -> str:
    """Of a long row of numbered ones, only the ends."""
    parts = list[str]()
    for _, group in groupby(names, key=lambda name: name.rstrip("0123456789")):
        alike = list(group)
        parts += alike if len(alike) <= _MOST_ALIKE else [f"{alike[0]} to {alike[-1]}"]
    return listed(parts, last)


def percent(value: float | None, digits: int = 4) -> str:
    """Never rounded up to a certainty."""
    if value is None:
        return "-"
    nines = math.ceil(-math.log10(1 - value)) if 0 < value < 1 else 0
    return f"{100 * value:.{min(max(digits, nines + 1), 15)}g}%"


def seconds(samples: float | None, rate: float | None) -> str:
    if samples is None:
        return "-"
    if samples >= UNMEASURABLE:
        return "practically never"
    return units.spoken(samples / rate) if rate else f"{number(samples, 4)} samples"


def interval(pair: tuple[float, float] | None) -> str:
    return f"{number(pair[0], 3)} to {number(pair[1], 3)}" if pair else "-"
