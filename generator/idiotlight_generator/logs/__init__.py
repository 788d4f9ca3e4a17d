"""Sensor logs as people save them, read into arrays. docs/logs.md states the rules."""

from .files import find_logs
from .read import LabelCount, Log, MixedError, columns_of, read_log

__all__ = ["LabelCount", "Log", "MixedError", "columns_of", "find_logs", "read_log"]
