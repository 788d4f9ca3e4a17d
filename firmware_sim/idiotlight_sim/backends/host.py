"""The headers compiled for this machine, and called through cffi."""

import atexit
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from cffi import FFI

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.solve.runner import Answers, Integers
from idiotlight_generator.spec.tables import MAX_SENSORS

from .calls import Interface, Op
from .toolchain import WINDOWS, host_compiler, shared_library, workspace

_REMEMBERED = 512
"""Libraries that are not compiled again, as a script that solves many like specs would ask for."""
NOISE_TYPES = f"""\
typedef struct {{
    double keep, renew, mean[{MAX_SENSORS}], root[{MAX_SENSORS**2}], top[{MAX_SENSORS}];
    int32_t lowest[{MAX_SENSORS}];
    const int32_t *table[{MAX_SENSORS}];
}} il__source;
typedef struct {{
    int rows, columns;
    double row_gain, row_offset, column_gain, column_offset;
    const uint8_t *table;
}} il__ranks;"""
_FUNCTIONS = """
size_t il__state_size(void);
void il__run(void *, const void *, size_t, const void *, size_t, double, void *, void *, void *);
uint32_t il__one(void *, const int32_t *);
void il__saved_fields(const void *, void *);
void il__first_alarms(const void *, size_t, size_t, void *);
void il__hold(const void *, size_t, int64_t, int, void *, void *, void *);
void il__trials(const void *, size_t, const void *, const void *, const void *, size_t, void *);
size_t il__tree_size(void);
size_t il__waits(void *, const il__source *, int, const void *, size_t, void *);
void il__split(void *, const il__source *, const il__ranks *, const void *, size_t, void *);
"""


@cache
def ffi() -> Any:
    interface = FFI()
    interface.cdef(NOISE_TYPES + _FUNCTIONS)
    return interface


def buffers(*arrays: Any) -> list[Any]:
    return [ffi().from_buffer(array) for array in arrays]


@lru_cache(_REMEMBERED)
def _built(
    files: tuple[tuple[str, str], ...], flags: tuple[str, ...], _compiler: tuple[str, ...]
) -> Path:
    return shared_library(["il__harness.c"], workspace(dict(files)), flags)


def load(interface: Interface, template: str, flags: Sequence[str] = (), **context: object) -> Any:
    """The library made of the headers and a harness."""
    source = interface.harness(template, **context)
    files = (*interface.headers.files.items(), ("il__harness.c", source))
    # Each loads a copy of its own, so that no two share a harness's static buffers.
    folder = workspace({})
    path = shutil.copy(_built(files, tuple(flags), tuple(host_compiler())), folder)
    try:
        library = ffi().dlopen(str(path))
        if WINDOWS:
            # A library that is loaded cannot be deleted there. This runs before its folder goes.
            atexit.register(ffi().dlclose, library)
        return library
    except OSError:
        raise InputError(
            f"this machine cannot load what {host_compiler()[0]} builds; CC must name a compiler "
            f"for this machine, not a cross-compiler, and {folder.parent} must allow programs "
            "to run"
        ) from None


@dataclass(frozen=True, eq=False)
class Tapped:
    answers: Answers
    taps: dict[str, Codes]
    """Each of `Interface.taps`, after each call."""


class HostFirmware:
    def __init__(self, interface: Interface, flags: Sequence[str] = ()) -> None:
        self.interface, self._library = interface, load(interface, "host.c", flags)

    def new_state(self) -> Any:
        state = ffi().new("uint64_t[]", self._library.il__state_size() // 8 + 1)
        self.resume(state, Op.INIT, np.zeros((len(self.interface.sensors), 1), np.int32))
        return state

    def frozen(self, state: Any) -> bytes:
        return bytes(ffi().buffer(state))

    def thawed(self, frozen: bytes) -> Any:
        """A state of its own, as it was then."""
        state = ffi().new("uint64_t[]", len(frozen) // 8)
        ffi().memmove(state, frozen, len(frozen))
        return state

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        return self.resume(self.new_state(), ops, codes)

    def tapped(self, ops: Op | Bytes, codes: Codes, hold: float = 1, state: Any = None) -> Tapped:
        names = self.interface.taps
        taps = np.empty((len(names), codes.shape[1]), np.int32)
        answers = self.resume(state or self.new_state(), ops, codes, hold, taps)
        return Tapped(answers, dict(zip(names, taps, strict=True)))

    def resume(
        self, state: Any, ops: Op | Bytes, codes: Codes, hold: float = 1, taps: Codes | None = None
    ) -> Answers:
        """As `run`, but from where `state` was left; each call is made `hold` times."""
        codes, count = np.ascontiguousarray(codes, np.int32), codes.shape[1]
        each = np.ascontiguousarray(ops, np.uint8)
        if len(codes) != len(self.interface.sensors) or each.size not in (1, count):
            raise ValueError("codes need a row for each sensor, and a column for each op")
        planes, values = np.empty((4, count), np.uint8), np.empty(count, np.int32)
        given, taken = buffers(each, codes), buffers(planes, values)
        taken += [ffi().NULL] if taps is None else buffers(taps)
        self._library.il__run(state, given[0], each.size > 1, given[1], count, hold, *taken)
        level, reason, gauge, flags = planes
        return Answers(level, reason, gauge, flags, values)

    def saved_fields(self, state: Any) -> dict[str, int]:
        names = self.interface.saved_fields
        values = np.empty(len(names), np.int64)
        self._library.il__saved_fields(state, *buffers(values))
        return dict(zip(names, values.tolist(), strict=True))

    def stepper(self, state: Any) -> tuple[Any, Callable[[], int]]:
        """An array for one sample's codes, and a call that takes them with the least overhead."""
        codes = ffi().new("int32_t[]", len(self.interface.sensors))
        return codes, partial(self._library.il__one, state, codes)

    def hold(self, codes: Codes, most: int, *, to_end: bool = False) -> tuple[Integers, Answers]:
        """For each reading that stays: the samples until it alarms or 0, and the last answer. With
        `to_end`, it is held past an alarm, and the samples are those until its last level."""
        codes, samples = np.ascontiguousarray(codes, np.int32), np.zeros(codes.shape[1], np.int64)
        planes, values = np.zeros((4, len(samples)), np.uint8), np.empty(len(samples), np.int32)
        self._library.il__hold(
            *buffers(codes), len(samples), most, to_end, *buffers(samples, planes, values)
        )
        level, reason, gauge, flags = planes
        return samples, Answers(level, reason, gauge, flags, values)

    def first_alarms(self, codes: Codes, length: int) -> Integers:
        rows, samples = np.ascontiguousarray(codes.T), np.zeros(codes.shape[1] // length, np.int64)
        self._library.il__first_alarms(*buffers(rows), len(samples), length, *buffers(samples))
        return samples

    def close(self) -> None:
        """The library goes when this object does."""
