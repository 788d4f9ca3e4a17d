"""The kinds of filter. Each is one class, with a template fragment and a float twin of its name."""

from .average import Average
from .cusum import Cusum
from .delay import Delay, NoFilter
from .kind import Filter, Scores, Timing

KINDS: dict[str, type[Filter]] = {kind.kind: kind for kind in (NoFilter, Delay, Average, Cusum)}
"""Simplest first."""

__all__ = ["KINDS", "Delay", "Filter", "NoFilter", "Scores", "Timing"]
