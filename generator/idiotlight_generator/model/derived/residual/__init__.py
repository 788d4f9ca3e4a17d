"""A reading, less what other sensors lead one to expect of it; and its fit to the logs."""

from .signal import ResidualSignal

__all__ = ["ResidualSignal"]
