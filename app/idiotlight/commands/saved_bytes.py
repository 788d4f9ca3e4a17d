"""Saved bytes as people hand them over, and why `restore` would not take some."""

import binascii
import codecs
import re
from pathlib import Path

from idiotlight_generator.c.headers import Headers
from idiotlight_generator.c.saving import CRC_SIZE, FIRST_RECORD, VERSION, crc_seed
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.common.text import decoded

_LENGTH, _FINGERPRINT = slice(1, 3), slice(3, FIRST_RECORD)
_NEVER_IN_TEXT = rb"[\x00-\x08\xff]"
"""Saved bytes start with one of these, and so does erased memory."""
_COMMENT = r"(?s:/\*.*?\*/)|(?://|#).*"
_BETWEEN_BYTES = r"""(?i)[\s,;:{}\[\]"'-]+|\\x"""
_HEX = r"(?i)(?:0x)?([0-9a-f]+)[uh]?"
_INTEL_HEX = r"(?i)(?:\s*:[0-9a-f]{10,})+\s*"
_ADDRESSED = r"(?i)\s*(?:0x)?(?:[0-9a-f]{3,8}:\s|0[0-9a-f]{3,7} +[0-9a-f]{2} |0{7,8} )"
"""A line of xxd or hexdump."""
_QUOTED = 20
"""Characters of a wrong word that a message shows."""


def read_saved(path: Path) -> bytes:
    """A file of the bytes themselves, or of their hex."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_utf16 and re.search(_NEVER_IN_TEXT, data):
        return data
    try:
        return _from_hex(re.sub(_COMMENT, " ", decoded(data)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_hex(text: str) -> bytes:
    if re.fullmatch(_INTEL_HEX, text):
        raise InputError("is Intel HEX; convert it with objcopy -I ihex -O binary")
    # Of a C array, only what is inside the braces.
    text = braced[1] if (braced := re.search(r"\{([^{}]*)\}", text)) else text
    words = [word for word in re.split(_BETWEEN_BYTES, text) if word]
    if re.match(_ADDRESSED, text):
        raise InputError("its lines seem to start with an address; keep only the bytes")
    digits = []
    for word in words:
        if not (match := re.fullmatch(_HEX, word)):
            raise InputError(
                f"{word[:_QUOTED]!r} is not hex; keep only the bytes, as in 01 19 00 or 0x01, 0x19"
            )
        digits.append(match[1])
    longest = max(map(len, digits), default=0)
    if longest <= len("ff"):  # Arduino's print(byte, HEX) leaves a leading 0 out.
        return bytes(int(each, 16) for each in digits)
    if longest == len("255") and all(map(str.isdecimal, words)):
        raise InputError("its numbers seem to be decimal; print the bytes in hex")
    if len(joined := "".join(digits)) % 2:
        raise InputError(
            f"has {len(joined)} hex digits, so one is lost or stray; print two for each byte"
        )
    return bytes.fromhex(joined)


def of_this_build(saved: bytes, headers: Headers) -> bool:
    return int.from_bytes(saved[_FINGERPRINT], "little") == headers.fingerprint


def why_refused(saved: bytes, headers: Headers) -> str:
    """The C's `restore` says only that it refuses them. This looks at their frame for the cause."""
    name, saving = headers.header.name, headers.header.saving
    assert saving
    if not saved:
        return "there are no bytes"
    if set(saved[: saving.size]) in ({0x00}, {0xFF}):
        return (
            f"the bytes are all 0x{saved[0]:02X}, as in erased memory; the unit never saved, or "
            "they were read from another address"
        )
    if saved[0] != VERSION:
        return (
            f"the first byte is 0x{saved[0]:02X}, but saved bytes start with their format, "
            f"0x{VERSION:02X}; they were read from another address, are damaged, or are of a "
            "later idiotlight"
        )
    if len(saved) < FIRST_RECORD:
        return f"the bytes are cut short, at {len(saved)}; this build saves {saving.size}"
    if of_this_build(saved, headers):
        if len(saved) < saving.size:
            return f"the bytes are cut short, at {len(saved)} of {saving.size}; read them all"
        return (
            "the bytes are of this build but damaged, since their CRC is wrong; read them again, "
            "or use the unit's other copy if it keeps two"
        )
    lasting = int.from_bytes(saved[_LENGTH], "little")
    if len(saved) < (needed := lasting + CRC_SIZE):
        return (
            f"the bytes are cut short, at {len(saved)} of the {needed} or more that they state; "
            "read them all. If these are all, they are damaged"
        )
    crc = int.from_bytes(saved[lasting:needed], "little")
    if needed > saving.size and crc == binascii.crc_hqx(saved[:lasting], crc_seed(name)):
        return (
            f"the bytes are sound, but of a build with more rules or baselines: its records take "
            f"{needed} bytes, and this build reads {saving.size}; use that build's spec"
        )
    return (
        f"their CRC is wrong, so the bytes are damaged, or are of an alarm whose name is not {name}"
    )
