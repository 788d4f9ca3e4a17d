"""How often each rule came on in some logs, and whether a stated one breaks the budget there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.alarm import Alarm
from ...model.logged import Logged
from ...model.rows import Piece
from ...spec import units
from ...theory.intervals import poisson_interval
from ..counts import starts
from ..runner import Answers


@dataclass(frozen=True)
class RuleCounts:
    onsets: int
    rows: int
    """On which it was active."""
    false_onsets: int | None
    """Those on healthy rows, if it is known which those are."""


def count_rule(
    bit: int, answers: Sequence[Answers], pieces: Sequence[Piece], known: bool = True
) -> RuleCounts:
    total = np.zeros(3, int)
    for got, piece in zip(answers, pieces, strict=True):
        active = got.value & bit != 0
        began = starts(active)
        total += [np.count_nonzero(each) for each in (began, active, began & piece.normal)]
    onsets, rows, false_onsets = total.tolist()
    return RuleCounts(onsets, rows, false_onsets if known else None)


def overspent(alarm: Alarm, answers: Sequence[Answers], logged: Logged) -> str | None:
    """Why the whole light cannot keep its budget, if a stated rule plainly spends it alone."""
    stream = logged.spec.stream
    if not (stream and stream.false_alarms):
        return None
    samples = logged.rows.normals * logged.account.hold
    allowed = samples / units.samples_between(stream.false_alarms, stream.sample_rate)
    for rule in alarm.rules:
        onsets = count_rule(rule.bit, answers, logged.rows.pieces).false_onsets or 0
        stated = not rule.checks[0].design and not rule.warns
        if stated and poisson_interval(onsets)[0] > allowed:
            return (
                f"rule.{rule.name} comes on in the healthy logs ({onsets} in "
                f"{units.spoken(samples / stream.sample_rate)}), which breaks stream.false_alarms "
                f"({stream.false_alarms}) by itself; move its bound out, lengthen its time, "
                "make it a warning, or allow more"
            )
    return None
