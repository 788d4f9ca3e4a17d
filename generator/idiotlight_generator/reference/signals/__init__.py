"""The float twin of each kind of signal. A twin enters by being defined."""

from . import formulas, stateful
from .twin import INVALID, OUTSIDE, VALID, WAITING, SignalTwin, twin_of

__all__ = [
    "INVALID",
    "OUTSIDE",
    "VALID",
    "WAITING",
    "SignalTwin",
    "formulas",
    "stateful",
    "twin_of",
]
