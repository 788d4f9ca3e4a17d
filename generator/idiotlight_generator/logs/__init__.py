"""Sensor logs as people save them, read into arrays. docs/logs.md states the rules."""

from .columns import LabelCount
from .files import find_logs
from .read import Log, read_log, read_log_of_windows
from .series import MixedError
from .sound import is_sound, read_sound
from .survey import Offered, survey
from .timing import JITTER, steps_of

__all__ = [
    "JITTER",
    "LabelCount",
    "Log",
    "MixedError",
    "Offered",
    "find_logs",
    "is_sound",
    "read_log",
    "read_log_of_windows",
    "read_sound",
    "steps_of",
    "survey",
]
