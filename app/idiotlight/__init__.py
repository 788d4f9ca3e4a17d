"""Solves a sensor alarm offline and emits it as checked, integer-only C."""

from idiotlight_generator.common.errors import GoalError, InputError
from idiotlight_generator.model.answers import Level, Reason

lazy from .api import build, compare, decode, explain, load, replay, report, simulate, solve, verify

__all__ = [
    "GoalError",
    "InputError",
    "Level",
    "Reason",
    "build",
    "compare",
    "decode",
    "explain",
    "load",
    "replay",
    "report",
    "simulate",
    "solve",
    "verify",
]
