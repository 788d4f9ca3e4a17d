"""The float twin of each kind of signal. A twin enters by being defined."""

from . import formulas, residual, spectra, stateful
from .twin import INVALID, VALID, WAITING, SignalTwin, twin_of

__all__ = [
    "INVALID",
    "VALID",
    "WAITING",
    "SignalTwin",
    "formulas",
    "residual",
    "spectra",
    "stateful",
    "twin_of",
]
