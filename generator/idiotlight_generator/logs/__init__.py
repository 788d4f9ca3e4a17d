"""Sensor logs as people save them, read into arrays. docs/logs.md states the rules."""

from .files import find_logs
from .read import Log, numeric_columns, read_log

__all__ = ["Log", "find_logs", "numeric_columns", "read_log"]
