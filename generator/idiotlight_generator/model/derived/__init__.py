"""Signals that the device computes. Each kind is a module, named as its key in a spec."""

from .kind import Derived, kind_named
from .source import Source

__all__ = ["Derived", "Source", "kind_named"]
