"""Signals that the device computes. Each kind is one class."""

from .baseline import Baseline
from .difference import Difference
from .kind import Derived, Source
from .rate import Rate
from .residual import Residual
from .rms import Rms

__all__ = ["Baseline", "Derived", "Difference", "Rate", "Residual", "Rms", "Source"]
