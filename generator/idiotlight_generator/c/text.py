"""C spellings of types, literals and comments, and the one Jinja environment."""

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

from ..model.signals import Channel


def comment(text: str) -> str:
    """Any text, such that it cannot end a comment, open one, join lines or form a trigraph."""
    plain = text.replace("°", "deg").replace("µ", "u").replace("\\", "/")
    plain = "".join(c if c.isprintable() else " " for c in plain)
    return re.sub(r"(?<=[*/])(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain)


def code_type(channel: Channel) -> str:
    return f"{'' if channel.sensor.signed else 'u'}int{16 if channel.sensor.bits <= 16 else 32}_t"


def counter_type(most: int) -> str:
    return f"uint{next(bits for bits in (8, 16, 32) if most < 1 << bits)}_t"


def literal(value: int, ctype: str) -> str:
    macro = ctype.replace("_fast", "").removesuffix("_t").upper()
    if value == -32768 and macro == "INT16":
        return "INT16_MIN"
    return f"(-{macro}_C({-value}))" if value < 0 else f"{macro}_C({value})"


def wrapped(statement: str, indent: int = 4) -> str:
    """Breaks a long statement before its operators."""
    if len(statement) + indent <= 100:
        return statement
    loosest = r" (?=\|\| )" if "||" in statement else r" (?=[-+] |&& )"
    lines = [""]
    for part in re.split(loosest, statement):
        if lines[-1] and len(lines[-1]) + len(part) + indent > 92:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".strip()
    return ("\n" + " " * (indent + 4)).join(lines)


def _paragraph(text: str) -> str:
    return "\n * ".join(textwrap.wrap(comment(" ".join(text.split())), 94, break_long_words=False))


def _unused(body: str, names: list[str]) -> str:
    """A function's body, after a cast to void for each parameter that it does not read."""
    casts = (f"    (void){name};\n" for name in names if not re.search(rf"\b{name}\b", body))
    return "".join(casts) + body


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
    environment.filters.update(
        comment=comment, paragraph=_paragraph, wrapped=wrapped, unused=_unused
    )
    return environment
