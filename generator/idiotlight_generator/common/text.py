"""Bytes into text, for specs and logs alike."""

import codecs
from typing import Any

import webencodings


def _stray_byte(error: Any) -> tuple[str, int]:
    cut_off = error.end == len(error.object) and error.reason == "unexpected end of data"
    stray = b"" if cut_off else error.object[error.start : error.end]
    return stray.decode("cp1252", "replace"), error.end


codecs.register_error("idiotlight.cp1252", _stray_byte)


def decoded(data: bytes) -> str:
    """UTF-8, or UTF-16 after its BOM. A byte that is no UTF-8 is read as Windows-1252."""
    return webencodings.decode(data, "utf-8", errors="idiotlight.cp1252")[0]
