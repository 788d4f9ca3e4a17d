"""Sensor logs as people save them, read into arrays. docs/logs.md states the rules."""

from .columns import LabelCount
from .files import find_logs
from .read import Log, read_log, read_log_of_windows
from .series import MixedError
from .survey import Offered, survey
from .timing import JITTER, steps_of

__all__ = [
    "JITTER",
    "LabelCount",
    "Log",
    "MixedError",
    "Offered",
    "find_logs",
    "read_log",
    "read_log_of_windows",
    "steps_of",
    "survey",
]
