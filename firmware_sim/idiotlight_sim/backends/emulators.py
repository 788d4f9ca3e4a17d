"""Runs a table of requests through an image, and times one of its functions."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from cffi import FFI
lazy from unicorn import arm_const as arm
lazy from unicorn import riscv_const as riscv

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.arrays import Codes
from idiotlight_generator.common.errors import GoalError
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec.checks import need

from .calls import unpack
from .images import CORES, Core, Image
from .toolchain import shared_library, workspace

_MEMORY, _STACK, _RETURN, _BUFFERS = 0x200000, 0x1FF000, 0x1000, 0x10000000
_PAINT = b"\xa5" * 1024
_BATCH = 1 << 15


@dataclass(frozen=True, eq=False)
class Trace:
    answers: Answers
    costs: Codes
    """Cycles or instructions for each timed call, its return included."""
    stack: int


def emulate(core: Core, image: Image, requests: Codes, timed: str | None = None) -> Trace:
    if core.name == "avr":
        return _simavr(image, requests, timed)
    return _unicorn(core, image, requests, timed)


@cache
def simavr_library() -> tuple[Any, Any]:
    folder = workspace({"runner.c": templates().get_template("harness/simavr.c.j2").render()})
    remedy = f"; running on avr needs simavr: sudo apt install {CORES['avr'].packages}"
    path = shared_library(["runner.c"], folder, ["-std=gnu99", "-O2", "-lsimavr", "-lelf"], remedy)
    ffi = FFI()
    ffi.cdef("size_t il__simulate(void *, size_t, void *, void *, size_t, size_t, void *, void *);")
    return ffi, ffi.dlopen(str(path))


def _simavr(image: Image, requests: Codes, timed: str | None) -> Trace:
    ffi, library = simavr_library()
    flash = bytearray(max(at + len(data) for at, data in image.segments))
    for at, data in image.segments:
        flash[at : at + len(data)] = data
    names = ("il__batch", "il__request", "il__answer", timed)
    places = np.array([image.symbols[name] & 0xFFFF if name else 0 for name in names], np.uint32)
    answers, costs = bytearray(8 * len(requests)), np.zeros((len(requests), 2), np.int32)
    buffer = ffi.from_buffer
    served = library.il__simulate(
        buffer(flash),
        len(flash),
        buffer(places),
        buffer(requests),
        requests[0].nbytes,
        len(requests),
        buffer(answers),
        buffer(costs),
    )
    if served < len(requests):
        raise GoalError(f"the emulated avr crashed or hung on call {served}")
    return Trace(unpack(bytes(answers[8:])), costs[costs[:, 0] > 0, 0], int(costs[:, 1].max()))


def _unicorn(core: Core, image: Image, requests: Codes, timed: str | None) -> Trace:
    need(
        find_spec("unicorn"),
        f"running on {core.name} needs unicorn, which has no wheel for this machine",
    )
    unicorn: Any = import_module("unicorn")
    if thumb := core.name != "rv32":
        # In UC_MODE_MCLASS, the M0 would accept the M4's instructions.
        cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        m0 = core.name == "cortex-m0"
        cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0 if m0 else arm.UC_CPU_ARM_CORTEX_M4)
        registers = (
            arm.UC_ARM_REG_SP,
            arm.UC_ARM_REG_LR,
            arm.UC_ARM_REG_R0,
            arm.UC_ARM_REG_R1,
            arm.UC_ARM_REG_R2,
        )
    else:
        cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        cpu.reg_write(riscv.UC_RISCV_REG_GP, image.symbols.get("__global_pointer$", 0))
        registers = (
            riscv.UC_RISCV_REG_SP,
            riscv.UC_RISCV_REG_RA,
            riscv.UC_RISCV_REG_A0,
            riscv.UC_RISCV_REG_A1,
            riscv.UC_RISCV_REG_A2,
        )
    cpu.mem_map(0, _MEMORY)
    cpu.mem_map(_BUFFERS, _MEMORY)
    for at, data in image.segments:
        cpu.mem_write(at, data)
    counter = _Counter(image.symbols[timed] & ~1 if timed else 0, registers[:2], thumb)
    if timed:
        # The hook for single instructions misses those that an IT block skips.
        cpu.hook_add(unicorn.UC_HOOK_BLOCK, counter.on_block)
    answers = bytearray()
    for start in range(0, len(requests), _BATCH):
        batch = requests[start : start + _BATCH]
        out = _BUFFERS + batch.nbytes
        cpu.mem_write(_BUFFERS, batch.tobytes())
        for register, value in zip(
            registers, (_STACK, _RETURN + thumb, _BUFFERS, out, len(batch)), strict=True
        ):
            cpu.reg_write(register, value)
        try:
            cpu.emu_start(image.symbols["il__batch"], _RETURN, timeout=60 * unicorn.UC_SECOND_SCALE)
        except unicorn.UcError as error:
            raise GoalError(f"the emulated {core.name} crashed: {error}") from None
        answers += cpu.mem_read(out, 8 * len(batch))
    return Trace(unpack(bytes(answers[8:])), np.array(counter.costs, np.int32), counter.stack)


class _Counter:
    """Counts instructions from a function's entry until its return address comes up."""

    def __init__(self, entry: int, registers: tuple[int, ...], thumb: bool) -> None:
        self._entry, self._registers, self._thumb = entry, registers, thumb
        self._back: int | None = None
        self._lengths: dict[tuple[int, int], int] = {}
        self.costs: list[int] = []
        self.stack = self._paint = 0

    def on_block(self, cpu: Any, address: int, size: int, _: object) -> None:
        if address == self._back:
            self._back = None
            used = len(cpu.mem_read(self._paint, len(_PAINT)).lstrip(_PAINT[:1]))
            self.stack = max(self.stack, -(-used // 4) * 4)
        elif self._back is None and address == self._entry:
            top, link = (cpu.reg_read(register) for register in self._registers)
            self._back, self._paint = link & ~1, top - len(_PAINT)
            cpu.mem_write(self._paint, _PAINT)
            self.costs.append(0)
        if self._back is not None:
            if (address, size) not in self._lengths:
                self._lengths[address, size] = self._instructions(cpu.mem_read(address, size))
            self.costs[-1] += self._lengths[address, size]

    def _instructions(self, code: bytearray) -> int:
        at = count = 0
        while at < len(code):
            long = code[at + 1] >> 3 >= 0b11101 if self._thumb else code[at] & 3 == 3
            at, count = at + (4 if long else 2), count + 1
        return count
