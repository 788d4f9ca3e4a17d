"""The bytes of `save` and `restore`, which users' devices hold. docs/c-api.md has the format."""

import zlib

from ..integer.words import U8, U16, U32
from ..model.ruleset import RuleSet
from .header import Stream
from .parts import Record, Rules, Saving
from .scope import Scope

VERSION = 1
_FIRST_RECORD = 7
"""After the version (1 byte), the length of the lasting part (2) and the fingerprint (4)."""
_RECORD_HEAD, _RULE_SIZE, _BASELINE_SIZE = 5, 1, 9
"""A record is a tag (4 bytes), a size (1), and then so many bytes."""
_CRC_SIZE, _READING_SIZE = 2, 3
_FLAGS = {
    "latched": "of a rule's record: it waits to be acknowledged",
    "seen": "it is among those seen",
    "disabled": "enable() has turned it off",
    "first": "it began the last alarm, whose reason is in the upper four bits",
}


def saving(scope: Scope, stream: Stream, rules: Rules | None) -> Saving | None:
    design, constants = scope.design, scope.constants
    if not design.spec.persists:
        return None
    constants.start("saved", "The saved bytes.")
    records, at = [], _FIRST_RECORD

    def add(suffix: str, identity: str, size: int, **what: object) -> None:
        nonlocal at
        tag = constants.number(
            "saved", f"tag_{suffix}", zlib.crc32(identity.encode()), U32, "finds its record"
        )
        records.append(Record(tag, at, **what))  # type: ignore[arg-type]
        at += _RECORD_HEAD + size

    if rules and isinstance(design, RuleSet):
        for rule, part in zip(design.rules, rules.rules, strict=True):
            add(f"rule_{rule.name}", f"rule {rule.name.lower()}", _RULE_SIZE, bit=part.bit)
        for signal, own in zip(design.signals, rules.signals, strict=True):
            if own in rules.baselines:
                add(
                    f"signal_{signal.name}",
                    f"{signal.name} = {signal.identity}",
                    _BASELINE_SIZE,
                    baseline=own,
                )
    elif stream.judge and stream.judge.latch:
        add("rule", "rule", _RULE_SIZE)
    lasting, fields = at, []
    at += _CRC_SIZE
    for field in stream.fields:
        fields.append((at, field))
        at += field.word.bits // 8
    seed = zlib.crc32(design.spec.name.encode()) & U16.high
    for suffix, value, word, note in (
        ("size", size := at + _READING_SIZE + _CRC_SIZE, U16, "bytes"),
        ("version", VERSION, U8, "of their format"),
        ("lasting", lasting, U16, "bytes that outlive a retuning; their CRC follows"),
        ("seed", seed, U16, "starts each CRC, so that another alarm's bytes are refused"),
    ):
        constants.number("saved", f"saved_{suffix}", value, word, note)
    for i, (flag, note) in enumerate(_FLAGS.items()):
        latches = rules.sets["latching"] if rules else records
        if latches if flag == "latched" else rules:
            constants.number("saved", f"saved_{flag}", 1 << i, U8, note)
    return Saving(records, fields, at, size)
