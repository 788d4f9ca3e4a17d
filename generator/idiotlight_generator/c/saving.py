"""The bytes of `save` and `restore`, which users' devices hold. docs/c-api.md has the format."""

import math
import zlib

from ..integer.words import I32, U8, U16, U32
from ..model.derived import Derived, Source
from ..model.derived.baseline import BaselineSignal
from .header import StepCode
from .parts import LessonRecord, Record, RuleParts, Saving
from .scope import Scope

VERSION = 1
FIRST_RECORD = 7
"""After the version (1 byte), the length of the lasting part (2) and the fingerprint (4)."""
_RECORD_HEAD, _RULE_SIZE = 5, 1
"""A record is a tag (4 bytes), a size (1), and then so many bytes."""
_LESSON_SIZE = 18
_MANTISSA_BITS, _EXPONENT_BIAS = 30, 128
"""With 30 bits, a mantissa times a level fits 64."""
CRC_SIZE, _READING_SIZE = 2, 3
_UNNAMED = "rule"
"""What the tag of a rule is made from, if its spec did not name it."""
_FLAGS = {
    "latched": "of a rule's record: it waits to be acknowledged",
    "seen": "it is among those seen",
    "disabled": "enable() has turned it off",
    "first": "it began the last alarm, whose reason is in the upper four bits",
}


def crc_seed(name: str) -> int:
    return zlib.crc32(name.encode()) & U16.high


def saving(scope: Scope, stream: StepCode, rules: RuleParts) -> Saving | None:
    alarm, constants = scope.alarm, scope.constants
    if not alarm.persists:
        return None
    constants.start("saved", "The saved bytes.")
    records, at = [], FIRST_RECORD

    def tag(suffix: str, identity: str) -> str:
        number = zlib.crc32(identity.encode())
        return constants.number("saved", f"tag_{suffix}", number, U32, "finds its record")

    for rule, part in zip(alarm.rules, rules.rules, strict=True):
        identity = _UNNAMED if alarm.has_read and rule.optional else f"rule {rule.name.lower()}"
        records.append(Record(tag(f"rule_{rule.name}", identity), at, bit=part.bit))
        at += _RECORD_HEAD + _RULE_SIZE
    rule_records = list(zip(records, alarm.rules, strict=True))
    for signal, own in zip(alarm.signals, rules.signals, strict=True):
        if saved := signal.routine.lesson:
            meaning, names = _scale(scope, signal)
            names["bare_tag"] = tag(f"bare_{signal.name}", f"{signal.name} = {signal.identity}")
            lesson = LessonRecord(
                own, names, [(f.low, f.high) for f in saved.saved if f is not None]
            )
            records.append(Record(tag(f"signal_{signal.name}", meaning), at, lesson=lesson))
            at += _RECORD_HEAD + _LESSON_SIZE
    fault = None
    if stream.latches_fault:
        fault = Record(tag("sensor_fault", "sensor fault"), at)
        at += _RECORD_HEAD + _RULE_SIZE
    # A spec may be rewritten from either form into the other, and its latch must not be lost.
    heirs = [(record, rule) for record, rule in rule_records if not rule.warns]
    heir, unnamed = min(heirs, key=lambda pair: not pair[1].latch)[0] if heirs else None, ""
    if heir and not alarm.has_read:
        unnamed = tag("unnamed", _UNNAMED)
    lasting, fields = at, []
    at += CRC_SIZE
    for field in stream.fields:
        fields.append((at, field))
        at += field.word.bits // 8
    seed = crc_seed(alarm.name)
    for suffix, value, word, note in (
        ("size", size := at + _READING_SIZE + CRC_SIZE, U16, "bytes"),
        ("version", VERSION, U8, "of their format"),
        ("lasting", lasting, U16, "bytes that outlive a retuning; their CRC follows"),
        ("seed", seed, U16, "starts each CRC, so that another alarm's bytes are refused"),
    ):
        constants.number("saved", f"saved_{suffix}", value, word, note)
    for i, (flag, note) in enumerate(_FLAGS.items()):
        constants.number("saved", f"saved_{flag}", 1 << i, U8, note)
    return Saving(records, unnamed, heir.bit if heir else "", fault, fields, at, size)


def _meaning(source: Source) -> str:
    """What it measures, whatever its codes and its times. A tag holds the hash of this, so its form
    is part of the saved format."""
    if not (signal := source.derived):
        return f"{source.name} in {source.signal.unit}"
    settings = signal.member.table.settings
    how = getattr(settings, "form", "") or getattr(settings, "points", "")
    how = "".join(signal.member.tree.text.split()) if signal.member.tree else how
    return f"{signal.kind} {how} {source.part} ({', '.join(map(_meaning, signal.inputs))})"


def _scale(scope: Scope, signal: Derived) -> tuple[str, dict[str, str]]:
    """What its record's tag is made from, and the constants that give its level a physical size:
    (level + zero) * mantissa * 2^exponent. Another build converts the level with those."""
    assert isinstance(signal, BaselineSignal)
    unit, meaning = signal.of.gain / signal.one, f"{signal.name} is {_meaning(signal.outputs[0])}"
    fraction, exponent = math.frexp(unit)
    if abs(zero := round(signal.of.offset / unit)) >> _MANTISSA_BITS:
        # Too large to convert, so only a build with the same scale finds the record.
        meaning, zero = f"{meaning} {unit!r} {zero}", 0
    numbers = {
        "mantissa": (round(fraction * 2**_MANTISSA_BITS), I32, "of the size of 1 in its level"),
        "exponent": (exponent + _EXPONENT_BIAS, U8, f"of that size, plus {_EXPONENT_BIAS}"),
        "zero": (zero, I32, "added to its level, this makes 0 a reading of 0"),
    }
    return meaning, {
        role: scope.constants.number("saved", f"saved_{signal.name}_{role}", *number)
        for role, number in numbers.items()
    }
