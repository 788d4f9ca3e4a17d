"""Solves a sensor alarm offline and emits it as checked, integer-only C."""

from importlib import import_module
from typing import TYPE_CHECKING

from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.model.answers import Level, Reason

if TYPE_CHECKING:
    from .api import build, compare, explain, load, replay, report, simulate, solve, verify

__all__ = [
    "GoalError",
    "InputError",
    "Level",
    "Reason",
    "build",
    "compare",
    "explain",
    "load",
    "replay",
    "report",
    "simulate",
    "solve",
    "verify",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The functions load on first use, so that `idiotlight --help` does not wait for numpy."""
        if name in __all__:
            return getattr(import_module(".api", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
