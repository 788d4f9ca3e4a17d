"""What a header starts with: all that its reviewer needs in order to sign it."""

from dataclasses import replace
from importlib.metadata import version

from idiotlight_generator.c.text import WIDTH, comment
from idiotlight_generator.spec import Spec

from ..results import AlarmFigures
from .layout import sheet_lines
from .verdict import plain_words, signed_tables

_LEFT_OUT = ("Levels", "Read")
"""The constants' header has the first, and the second says nothing of what the C does."""


def banner(spec: Spec, result: AlarmFigures) -> list[str]:
    """The rest of its first line, and then its lines."""
    opening, tables = signed_tables(result)
    # A comment spells some signs out, which must not shift the columns afterwards.
    tables = [replace(own, rows=[list(map(comment, row)) for row in own.rows]) for own in tables]
    parts = [(key, comment(text)) for key, text in plain_words(result) if key not in _LEFT_OUT]
    lines = sheet_lines(comment(opening), tables, parts, WIDTH - len(" * "))
    return [f", from {spec.path.name} by idiotlight {version('idiotlight')}.", *lines]
