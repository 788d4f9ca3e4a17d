"""The dose of a check that has a curve.

Between two points the logarithm of the time is a straight line, and so is that of what one sample
adds. The C follows that line, and then takes a power of two.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

from ..integer import words
from ..integer.words import I32, U8, U16, U32, Word
from ..model.alarm import Check
from ..model.answers import GAUGE_ALARM
from ..model.derived import Source
from ..model.stated import CLEARING_DOSE, Curve
from .header import Field, counter
from .parts import CurveCode, Stretch
from .scope import Scope
from .stream import by_width

_FULL = 1 << 30
"""A full dose, with room for one more sample in 32 bits."""
_OCTAVE = 1 << 11
"""A logarithm counts so much for each factor of two, so that 31 of those fit 16 bits."""
_OFFSET_BITS = 12
"""An offset is cut to so many bits, so that its 16-bit fraction of a slope is fine enough."""
_BEND = 11
"""A straight line from 1 to 2, less this times a parabola in 8 bits over 4, is within 0.4% of the
power of two."""


def power_of_two(log: int) -> int:
    """As header/power.j2 works it out."""
    octaves, fraction = divmod(log, _OCTAVE)
    bend = (fraction >> 3) * (255 - (fraction >> 3)) >> 8
    return (_OCTAVE + fraction - (bend * _BEND >> 2)) << octaves >> 11


def _log_for(samples: int) -> int:
    """The least one at which so many samples make a full dose."""
    guess = round(math.log2(_FULL / samples) * _OCTAVE)
    nearby = range(guess - _OCTAVE // 8, guess + _OCTAVE // 8)
    return next(log for log in nearby if power_of_two(log) * samples >= _FULL)


def input_word(source: Source) -> Word:
    if source.signal.linear:
        return words.argument(source.signal)
    return I32


def curve_code(scope: Scope, check: Check, curve: Curve, warns: bool) -> CurveCode:
    (source,), number = check.inputs, scope.constants.number
    cooling = -(-_FULL // curve.cool)
    off_delay = curve.off_delay if curve.off_delay > 1 else 0
    restart = curve.restart if curve.restart > 1 else 0
    gauge = scope.alarm.verdicts.unknown
    doses = {
        "full": (_FULL, "a dose that trips it"),
        "clearing": (int(CLEARING_DOSE * _FULL), "it clears once the dose is down to this"),
        "cool": (cooling, "taken off each sample short of the first point"),
        "pause": (min(cooling, _FULL // curve.samples), "taken off each paused sample"),
    }
    names = {role: number("", f"dose_{role}", n, U32, note) for role, (n, note) in doses.items()}
    names |= {
        "gauge": number("", "gauge", gauge, U8, "of a full dose"),
        "off_delay": scope.time("off_delay", off_delay, "so long at a low dose clears it"),
        "restart": scope.time("restart", restart, "so long short of the first point cools it"),
        "tripped": scope.macro("gauge_warning" if warns else "gauge_alarm"),
    }
    fields = [
        Field(U32, "dose", "the exposure so far", _FULL),
        Field(U8, "verdict", "its gauge", GAUGE_ALARM, scope.macro("verdict_unknown")),
    ]
    if off_delay:
        fields.append(counter("calm", off_delay, "samples in a row that would clear it"))
    if restart:
        fields.append(counter("inside", restart - 1, "samples in a row short of the first point"))
    word = input_word(source)
    stretches = list(_stretches(scope, source, curve, word))[::-1]
    return CurveCode(
        scope.constants.name(""), by_width(fields), f"{word} input", names, stretches, word
    )


def _stretches(scope: Scope, source: Source, curve: Curve, word: Word) -> Iterator[Stretch]:
    number, unsigned = scope.constants.number, words.counter(0, word.bits)
    points = [(whole, _log_for(samples), samples) for whole, samples in curve.points]
    for i, ((whole, log, samples), after) in enumerate(pairwise([*points, points[-1]]), 1):
        point = number("", f"point_{i}", whole, word, source.show_whole(whole))
        note = f"{scope.spoken(samples)}: log2 of what a sample there adds, times {_OCTAVE}"
        start, offset, slope = number("", f"log_{i}", log, U16, note), "", ""
        if after[1] > log:
            shift = max(abs(after[0] - whole).bit_length() - _OFFSET_BITS, 0)
            high, low = ("input", point) if curve.outward > 0 else (point, "input")
            cast = f"({unsigned})" if word.signed else ""
            offset = f"({cast}{high} - {cast}{low})"
            offset = f"({U16})(({unsigned}){offset} >> {shift})" if shift else f"({U16}){offset}"
            rise = (after[1] - log << 16 + shift) // abs(after[0] - whole)
            note = f"the rise of that for each {1 << shift} of the input, times 2^16"
            slope = number("", f"slope_{i}", rise, U32, note)
        yield Stretch(f"input {'>=' if curve.outward > 0 else '<='} {point}", offset, start, slope)
