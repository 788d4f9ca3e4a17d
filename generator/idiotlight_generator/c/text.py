"""C spellings of literals, comments and long lines, and the one Jinja environment."""

import re
import textwrap
from functools import cache

from jinja2 import (
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    StrictUndefined,
    select_autoescape,
)

from ..integer.words import Word

WIDTH = 100
_BREAKS = re.compile(r"(?<=,) | (?=(?:\|\|?|&&|\?|:|[-+*]|[<>]=?|[=!]=|<<|>>) )|(?<= =) ")
_LOOSEST_FIRST = (
    "?",
    ":",
    "||",
    "&&",
    "|",
    "==",
    "!=",
    ">=",
    "<=",
    ">",
    "<",
    "<<",
    ">>",
    "+",
    "-",
    "*",
)


def comment(text: str) -> str:
    """Any text, such that it cannot end a comment, open one, join lines or form a trigraph."""
    plain = text.replace("°", "deg").replace("µ", "u").replace("\\", "/")
    plain = "".join(c if c.isprintable() else " " for c in plain)
    return re.sub(r"(?<=[*/])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


def literal(value: int, word: Word) -> str:
    macro = f"{'' if word.signed else 'U'}INT{word.bits}"
    if word.signed and value == word.low:
        return f"{macro}_MIN"
    return f"(-{macro}_C({-value}))" if value < 0 else f"{macro}_C({value})"


def folded(text: str) -> str:
    """Names are the user's, so only here is it known which lines are too long."""
    return "".join(f"{part}\n" for line in text.splitlines() for part in _fold(line))


def _fold(line: str, hanging: str = "") -> list[str]:
    indent = " " * (len(line) - len(line.lstrip()))
    if len(line) <= WIDTH:
        return [line]
    if line.lstrip().startswith(("/*", "* ")) and not hanging:
        lead = indent + ("* " if line.lstrip()[0] == "*" else " * ")
        words = line.replace(" */", "\0*/")
        lines = textwrap.wrap(
            words, WIDTH, subsequent_indent=lead, break_on_hyphens=False, break_long_words=False
        )
        return [part.replace("\0", " ") for part in lines]
    code, _, note = line.partition(" /* ")
    if note:
        return _fold(f"{indent}/* {note}") + _fold(code.rstrip())
    if line.startswith("#"):
        return " \\\n    ".join(textwrap.wrap(line, WIDTH - 6, break_long_words=False)).splitlines()

    def looseness(at: int) -> tuple[int, int, int]:
        operator = line[at:].split()[0]
        rank = _LOOSEST_FIRST.index(operator) if operator in _LOOSEST_FIRST else -1
        return line.count("(", 0, at) - line.count(")", 0, at), rank, -at

    fitting = [m.start() for m in _BREAKS.finditer(line, len(indent) + 1) if m.start() <= WIDTH]
    at = min(fitting, key=looseness, default=line.find("(") + 1)
    if at <= len(indent):
        return [line]
    hanging = hanging or indent + " " * (8 if line.endswith("{") else 4)
    return [line[:at], *_fold(hanging + line[at:].lstrip(), hanging)]


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("idiotlight_templates", "."),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=FileSystemBytecodeCache(pattern="idiotlight_%s.cache"),
    )
    environment.filters["comment"] = comment
    return environment
