"""From a plan to the header as a value, and from that to NAME_constants.h and NAME.h."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..integer import words
from ..integer.graph import Lookup
from ..integer.plan import Plan
from ..integer.values import Value
from ..integer.words import I32, U8
from ..model.alarm import Alarm
from ..model.answers import GAUGE_ALARM, Level, Reason
from ..model.sensors import Sensor
from .arithmetic import Arithmetic
from .constants import Constants
from .header import Computed, LookupTable
from .helpers import Helpers
from .parts import Header
from .readings import entries
from .rules import with_rules
from .saving import saving
from .scope import Scope
from .stream import stream
from .text import comment, folded, literal, templates

_SIDES = {1: "high is the fault side", -1: "low is the fault side", 0: "either side can be a fault"}
_LEVELS = {
    Level.UNKNOWN: "no verdict yet",
    Level.OK: "healthy",
    Level.WARNING: "near the alarm",
    Level.ALARM: "the light is on",
    Level.SENSOR_FAULT: "the readings cannot be believed",
    Level.NEED_SECOND: "triage asks for the other sensors",
}
_REASONS = {
    Reason.NONE: "nothing is amiss",
    Reason.RULE: "the evidence",
    Reason.LIMIT: "a sensor is at its limit",
    Reason.CORNER: "worse than the fault on every sensor",
    Reason.IMPLAUSIBLE: "healthy equipment gives no such reading",
    Reason.INHIBITED: "the statistics are ignored for now",
    Reason.BAD_CODE: "a code is beyond its sensor's bits",
    Reason.INVALID: "only a broken sensor reads so, or a read failed",
    Reason.STUCK: "a code has not changed for too long",
    Reason.NO_SECOND: "triage's second reading is overdue",
    Reason.NO_INIT: "init() never saw this state",
}
_TABLE_ROW = 8


@dataclass(frozen=True, eq=False)
class Headers:
    header: Header
    files: dict[str, str]
    fingerprint: int


def render(plan: Plan) -> Headers:
    """The fingerprint is that of the code alone, so that the banner's words never change it."""
    header = header_of(plan)
    digest = hashlib.sha256("".join(_texts(header, 0).values()).encode()).digest()
    return Headers(header, _texts(header, fingerprint := int.from_bytes(digest[:4])), fingerprint)


def with_banner(headers: Headers, paragraphs: Sequence[str]) -> Headers:
    header = replace(headers.header, banner=list(map(comment, paragraphs)))
    return replace(headers, header=header, files=_texts(header, headers.fingerprint))


def _texts(header: Header, fingerprint: int) -> dict[str, str]:
    name = header.name
    context = {"h": header, "n": name, "N": name.upper(), "fingerprint": f"0x{fingerprint:08X}"}
    return {
        file: folded(templates().get_template(f"header/{template}.h.j2").render(context))
        for file, template in ((f"{name}_constants.h", "constants"), (f"{name}.h", "alarm"))
    }


def header_of(plan: Plan) -> Header:
    alarm, constants = plan.alarm, Constants(plan.alarm.name)
    scope, readings, asks = Scope(alarm, constants, alarm.arguments), [], ""
    _answers(alarm, constants)
    _sensors(alarm, constants)
    if reading := plan.reading:
        constants.start("score", "The score, and the marks on it.")
        helpers = Helpers.of(scope, reading)
        readings = entries(helpers)
        if alarm.screen and alarm.timers:
            asks = helpers.asks(reading.stages[0]).text or "false"
    over_time = rules = saved = None
    if alarm.timers:
        screen = readings[0].function if alarm.screen else None
        over_time, rules = with_rules(scope, plan, stream(scope, screen, asks))
        saved = saving(scope, over_time, rules)
    values = [_value(scope, plan.values[sensor.name], sensor) for sensor in alarm.sensors]
    return Header(
        alarm.name,
        [group for group in constants.groups.values() if group.members],
        scope.clamps,
        values,
        list(scope.computed.values()),
        list(scope.predicates.values()),
        list(scope.chains.values()),
        list(scope.gauges.values()),
        over_time,
        saved,
        rules,
        reading.word if reading else None,
        readings,
    )


def _answers(alarm: Alarm, constants: Constants) -> None:
    constants.start("levels", "Levels.")
    for level, note in _LEVELS.items():
        constants.number("levels", level.name, level, U8, note)
    constants.start(
        "reasons", "Reasons: which check set the level. From BAD_CODE on, they are sensor faults."
    )
    for reason, note in _REASONS.items():
        constants.number("reasons", f"reason_{reason.name}", reason, U8, note)
    constants.start(
        "gauge", "The gauge, in counts: 0 at a typical normal reading, 255 at full scale."
    )
    constants.number("gauge", "gauge_warning", alarm.verdicts.warning, U8, "a warning from here")
    constants.number("gauge", "gauge_alarm", GAUGE_ALARM, U8, "the light is on from here")


def _sensors(alarm: Alarm, constants: Constants) -> None:
    for i, sensor in enumerate(alarm.sensors):
        remark = f"; {_SIDES[alarm.sole.solution.sides[i]]}" if alarm.sole else ""
        ends = ", ".join(f"{code} = {sensor.show_code(code)}" for code in sensor.rated)
        kind = f"{sensor.bits}-bit code{'' if sensor.linear else ' on a curve'}"
        constants.start(f"sensor {sensor.name}", f"{sensor.name}: {kind}, {ends}{remark}.")


def _value(scope: Scope, value: Value, sensor: Sensor) -> Computed | LookupTable:
    constants, group = scope.constants, f"sensor {sensor.name}"
    function, word = scope.function(f"{sensor.name}_value", [sensor]), words.argument(sensor)
    text = f"1e{value.decimals}"
    if 0 <= value.decimals <= 18:
        text = literal(10**value.decimals, words.signed(I32.low + 1, 10**value.decimals))
    scale = constants.define(
        group, f"{sensor.name}_value_scale", text, f"values in 1 {sensor.unit or 'unit'}"
    )
    error = comment(f"{value.error:.2g} {sensor.unit}".strip())
    accuracy = f"good to {error}" if value.error else "exactly"
    note = f"The physical value times {scale}, {accuracy}. Safe for any argument."
    if not isinstance(table := value.node, Lookup):
        return Computed(
            function, note, Arithmetic(constants, group, f"{sensor.name}_").steps(table)
        )
    columns = []
    for name, kind, numbers in (
        ("knots", word, table.knots),
        ("values", I32, table.values),
        ("slopes", I32, table.slopes),
    ):
        texts = [f"{number}{'' if kind.signed else 'U'}" for number in numbers]
        columns.append(
            (name, kind, [texts[i : i + _TABLE_ROW] for i in range(0, len(texts), _TABLE_ROW)])
        )
    end = f"{sensor.show_code(table.last)}: the last code of the curve"
    last = constants.number(group, f"{sensor.name}_curve_max", table.last, word, end)
    return LookupTable(
        function, note, table, word, last, columns, (1 << (len(table.knots) - 1).bit_length()) // 2
    )
