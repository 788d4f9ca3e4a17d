"""The bytes of `save` and `restore`, which users' devices hold. docs/c-api.md has the format."""

import zlib

from ..integer.words import U8, U16, U32
from .header import StepCode
from .parts import Record, RuleParts, Saving
from .scope import Scope

VERSION = 1
_FIRST_RECORD = 7
"""After the version (1 byte), the length of the lasting part (2) and the fingerprint (4)."""
_RECORD_HEAD, _RULE_SIZE = 5, 1
"""A record is a tag (4 bytes), a size (1), and then so many bytes."""
_CRC_SIZE, _READING_SIZE = 2, 3
_UNNAMED = "rule"
"""What the tag of a rule is made from, if its spec did not name it."""
_FLAGS = {
    "latched": "of a rule's record: it waits to be acknowledged",
    "seen": "it is among those seen",
    "disabled": "enable() has turned it off",
    "first": "it began the last alarm, whose reason is in the upper four bits",
}


def saving(scope: Scope, stream: StepCode, rules: RuleParts) -> Saving | None:
    alarm, constants = scope.alarm, scope.constants
    if not alarm.persists:
        return None
    constants.start("saved", "The saved bytes.")
    records, at = [], _FIRST_RECORD

    def tag(suffix: str, identity: str) -> str:
        number = zlib.crc32(identity.encode())
        return constants.number("saved", f"tag_{suffix}", number, U32, "finds its record")

    for rule, part in zip(alarm.rules, rules.rules, strict=True):
        identity = _UNNAMED if alarm.has_read and rule.optional else f"rule {rule.name.lower()}"
        records.append(Record(tag(f"rule_{rule.name}", identity), at, bit=part.bit))
        at += _RECORD_HEAD + _RULE_SIZE
    for signal, own in zip(alarm.signals, rules.signals, strict=True):
        if own.lesson:
            identity = f"{signal.name} = {signal.identity}"
            records.append(Record(tag(f"signal_{signal.name}", identity), at, baseline=own))
            at += _RECORD_HEAD + own.lesson.size
    # A spec may be rewritten from either form into the other, and its latch must not be lost.
    latching = (
        r for r, own in zip(records, alarm.rules, strict=False) if own.latch and not own.warns
    )
    heir, unnamed = next(latching, None), ""
    if heir and not alarm.has_read:
        unnamed = tag("unnamed", _UNNAMED)
    lasting, fields = at, []
    at += _CRC_SIZE
    for field in stream.fields:
        fields.append((at, field))
        at += field.word.bits // 8
    seed = zlib.crc32(alarm.name.encode()) & U16.high
    for suffix, value, word, note in (
        ("size", size := at + _READING_SIZE + _CRC_SIZE, U16, "bytes"),
        ("version", VERSION, U8, "of their format"),
        ("lasting", lasting, U16, "bytes that outlive a retuning; their CRC follows"),
        ("seed", seed, U16, "starts each CRC, so that another alarm's bytes are refused"),
    ):
        constants.number("saved", f"saved_{suffix}", value, word, note)
    for i, (flag, note) in enumerate(_FLAGS.items()):
        if flag != "latched" or rules.sets["latching"]:
            constants.number("saved", f"saved_{flag}", 1 << i, U8, note)
    return Saving(records, unnamed, heir.bit if heir else "", fields, at, size)
