"""The one interface to compiled headers, wherever they run."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Protocol

import numpy as np

from idiotlight_generator.c.header import Function
from idiotlight_generator.c.headers import Headers
from idiotlight_generator.c.text import templates
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.integer import words
from idiotlight_generator.model.sensors import Sensor
from idiotlight_generator.solve.runner import Answers, Flag


class Op(IntEnum):
    READ = 0
    """`read`, with the score as the value and the bare rule as a flag."""
    SCREEN = 1
    DECIDE = 2
    """As firmware would: `screen` if there is one, and `read` if that asks for it."""
    INIT = 3
    STEP = 4
    STEP_SCREEN = 5
    SAMPLE = 6
    """As firmware would: `step_screen` if there is one, and `step` if that asks for it."""
    FRESH = 7
    """One step from a fresh state; the flag says whether it counted toward an alarm."""
    ACKNOWLEDGE = 8
    INHIBIT = 9
    """For as many samples as the first code says."""
    LAMP = 10
    """At the time that the first code gives; also `latest`."""
    MISSED = 11
    FIELD = 12
    """The one of `Interface.fields` that the first code picks."""
    SAVE = 13
    """Into a buffer. Its value is the byte that the first code picks."""
    PUT = 14
    """Sets a byte of that buffer: the first code is 256 times its place, plus its value."""
    RESTORE = 15
    """From that buffer, after the state has been wiped."""
    ENABLE = 16
    RELEARN = 17
    RULES = 18
    """Its value is `active`, plus 65536 times `seen`. So is that of every step."""
    WIPE = 19
    """Zeroes the state, as if `init` had never seen it."""
    UPDATE = 20
    """Saves, and restores the bytes as another build's. The first code may alter one: it is 256
    times the byte's place after the first three, plus the bits to flip. A code of 1 takes the
    first rule's name away instead."""
    VALUE = 32
    """Plus the sensor's position. It comes last, so that any number of sensors has room."""

    @classmethod
    def named(cls, op: int) -> str:
        return cls(min(op, cls.VALUE)).name.lower()


@dataclass(frozen=True, eq=False)
class Interface:
    """Headers, and how a row of codes becomes their functions' arguments."""

    headers: Headers
    sensors: tuple[Sensor, ...]

    @property
    def name(self) -> str:
        return self.headers.header.name

    @property
    def stateful(self) -> bool:
        return self.headers.header.stream is not None

    @property
    def screen(self) -> Function | None:
        return next((e.function for e in self.headers.header.entries if not e.final), None)

    @property
    def read(self) -> Function:
        return self.headers.header.entries[-1].function

    @property
    def takes(self) -> Function:
        """A function that takes every sensor."""
        stream = self.headers.header.stream
        return stream.advance if stream else self.read

    @cached_property
    def taps(self) -> dict[str, str]:
        """What the host can record after each call, with the C that reads it from `state`."""
        if not (rules := self.headers.header.rules):
            return {}
        fields = (
            f"{part.member}.{field.name}"
            for part in (*rules.signals, *rules.checks)
            for field in part.shared.fields
            if field.name in ("code", "status", "verdict") or field.name.endswith("_code")
        )
        return {field: f"state->{field}" for field in fields} | {
            f"{signal.member}.unusual": f"{self.name}_signal_{signal.name}_unusual(state)"
            for signal in rules.signals
            if signal.unusual
        }

    @property
    def sample(self) -> Op:
        """What firmware calls for each sample."""
        return Op.SAMPLE if self.stateful else Op.DECIDE

    @property
    def fields(self) -> list[str]:
        """Those of the state that the manual documents, beside its reading."""
        parts = ["reason", *(f"{sensor.name}_code" for sensor in self.sensors)]
        events = (f"{event}_{part}" for event in ("trip", "fault") for part in parts)
        return [*events, "trip_rule", "trip_sensor"]

    @property
    def saved_fields(self) -> list[str]:
        """The paths of all that `save` keeps of the state."""
        saving = self.headers.header.saving
        assert saving
        answer = (f"reading.{part}" for part in ("level", "reason", "gauge"))
        return [*(field.name for _, field in saving.fields), *answer]

    @property
    def evidence(self) -> str:
        """The field in which the check behind `read` gathers its evidence; empty if none does."""
        header = self.headers.header
        if not (header.entries and header.rules and header.rules.filters[0].filter.keeps_evidence):
            return ""
        return f"{header.rules.checks[0].member}.evidence"

    def given(self, function: Function) -> str:
        """Its arguments, taken from an array called `codes`."""
        rows = {sensor.name: i for i, sensor in enumerate(self.sensors)}
        return ", ".join(f"({words.argument(s)})codes[{rows[s.name]}]" for s in function.signals)

    def harness(self, template: str, **context: object) -> str:
        names = {"n": self.name, "N": self.name.upper(), "h": self.headers.header}
        return (
            templates()
            .get_template(f"harness/{template}.j2")
            .render(context, api=self, Op=Op, Flag=Flag, **names)
        )

    def requests(self, ops: Op | Bytes, codes: Codes) -> Codes:
        """A row for each call, for back ends with a state of their own: its op, then its codes."""
        table = np.zeros((codes.shape[1] + 1, len(self.sensors) + 1), "<i4")
        table[0, 0], table[1:, 0], table[1:, 1:] = Op.INIT, ops, codes.T
        return table


def unpack(records: bytes) -> Answers:
    """From 8 bytes a call: level, reason, gauge, flags, and the value in little-endian."""
    level, reason, gauge, flags = np.frombuffer(records, np.uint8).reshape(-1, 8)[:, :4].T
    return Answers(level, reason, gauge, flags, np.frombuffer(records, "<i4")[1::2])


@dataclass(frozen=True)
class FunctionCost:
    """One function on one core. Flash and stack are in bytes."""

    function: str
    unit: str
    mean: float
    worst: int
    flash: int
    stack: int


class Firmware(Protocol):
    @property
    def interface(self) -> Interface: ...

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        """One call for each column of `codes`, in order, starting from a fresh state."""

    def close(self) -> None: ...
