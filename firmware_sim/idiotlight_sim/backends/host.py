"""The headers compiled for this machine, and called through cffi."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from cffi import FFI

from idiotlight_generator.c.headers import Headers
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import InputError

from .calls import Answers, Op, harness
from .toolchain import host_compiler, run_compiler, workspace

NOISE_TYPES = """\
typedef struct {
    double keep, renew, mean[8], root[64], top[8];
    int32_t lowest[8];
    const int32_t *table[8];
} il__source;
typedef struct {
    int rows, columns;
    double row_gain, row_offset, column_gain, column_offset;
    const uint8_t *table;
} il__ranks;"""
_FUNCTIONS = """
size_t il__state_size(void);
void il__run(void *, const void *, size_t, const void *, size_t, void *, void *);
size_t il__tree_size(void);
size_t il__alarms(void *, const il__source *, const void *, size_t, void *);
void il__split(void *, const il__source *, const il__ranks *, const void *, size_t, void *);
"""


@cache
def ffi() -> Any:
    interface = FFI()
    interface.cdef(NOISE_TYPES + _FUNCTIONS)
    return interface


def load(files: dict[str, str], source: str, flags: Sequence[str] = ()) -> Any:
    folder = workspace({**files, "il__harness.c": source})
    options = ["-std=c99", "-O1", "-pipe", "-shared", "-fPIC", *flags]
    run_compiler([*host_compiler(), *options, "il__harness.c", "-o", "harness.so"], folder)
    try:
        return ffi().dlopen(str(folder / "harness.so"))
    except OSError:
        raise InputError(
            f"this machine cannot load what {host_compiler()[0]} builds; CC must name a compiler "
            f"for this machine, not a cross-compiler, and {folder.parent} must allow programs "
            "to run"
        ) from None


class HostFirmware:
    def __init__(self, headers: Headers) -> None:
        self.interface = headers.interface
        self._library = load(headers.files, harness("harness/host.c.j2", self.interface))

    def new_state(self) -> Any:
        state = ffi().new("uint64_t[]", self._library.il__state_size() // 8 + 1)
        self.resume(state, Op.INIT, np.zeros((len(self.interface.sensors), 1), np.int32))
        return state

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        return self.resume(self.new_state(), ops, codes)

    def resume(self, state: Any, ops: Op | Bytes, codes: Codes) -> Answers:
        """As `run`, but from where `state` was left."""
        codes, count = np.ascontiguousarray(codes, np.int32), codes.shape[1]
        each = np.ascontiguousarray(ops, np.uint8)
        if len(codes) != len(self.interface.sensors) or each.size not in (1, count):
            raise ValueError("codes need a row for each sensor, and a column for each op")
        planes, values = np.empty((4, count), np.uint8), np.empty(count, np.int32)
        buffer = ffi().from_buffer
        self._library.il__run(
            state,
            buffer(each),
            each.size > 1,
            buffer(codes),
            count,
            buffer(planes),
            buffer(values),
        )
        level, reason, gauge, flags = planes
        return Answers(level, reason, gauge, flags, values)

    def close(self) -> None:
        """The library goes when this object does."""
