"""An alarm, carried through plan and headers to code that runs on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from idiotlight_generator.c.headers import Headers, render
from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.integer.checks import plan_trials
from idiotlight_generator.integer.plan import Plan, plan_alarm
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design
from idiotlight_generator.model.filters import Timing
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.solve.rules.traces import Trace
from idiotlight_generator.solve.runner import Answers, Integers, Outcomes, Ranks
from idiotlight_generator.theory.gaussian import Gaussian

from .backends.calls import Firmware, Interface, Op
from .backends.host import HostFirmware, buffers, load
from .measure.noise import NoiseRig
from .measure.rates import outcomes


@dataclass(frozen=True, eq=False)
class Compiled:
    """The solver's `Runner`. Each stage is made when it is first asked for."""

    alarm: Alarm

    @property
    def design(self) -> Design:
        assert self.alarm.reading
        return self.alarm.reading

    @cached_property
    def plan(self) -> Plan:
        return plan_alarm(self.alarm)

    @cached_property
    def headers(self) -> Headers:
        return render(self.plan)

    @cached_property
    def interface(self) -> Interface:
        return Interface(self.headers, self.alarm.sensors)

    @cached_property
    def host(self) -> HostFirmware:
        return HostFirmware(self.interface)

    @cached_property
    def _rig(self) -> NoiseRig:
        return NoiseRig(self.interface)

    def waits(
        self, population: Gaussian, rho: float, until: Level, samples: int, seed: int
    ) -> Iterator[tuple[int, Integers]]:
        return self._rig.waits(population, rho, until, samples, seed)

    def play(self, piece: Piece, *, alone: bool = False) -> Answers:
        return play(self.host, piece, alone=alone)

    def first_alarms(self, codes: Codes, length: int) -> Integers:
        return self.host.first_alarms(codes, length)

    def hold(self, codes: Codes, most: int) -> Integers:
        return self.host.hold(codes, most)[0]

    def traces(self, piece: Piece) -> dict[str, Trace]:
        taps = self.host.tapped(ops_of(Op.SAMPLE, piece), piece.codes, piece.hold).taps
        return {s.name: (taps[s.code_path], taps[s.status_path]) for s in self.alarm.outputs}

    def values(self, taps: Mapping[str, Codes]) -> dict[str, Floats]:
        """Each signal's physical values, which are NaN where it has none."""
        return {
            s.name: np.where(taps[s.status_path], np.nan, taps[s.code_path] * s.derived.scale)
            for s in self.alarm.outputs
            if s.derived and not s.derived.hidden
        }

    @cached_property
    def outcomes(self) -> list[Outcomes]:
        return outcomes(self.design, self.host, self.design.worst, Op.DECIDE)

    def first_step(self, population: Gaussian) -> Outcomes:
        return outcomes(self.design, self.host, [population], Op.FRESH)[0]

    def split(self, rho: float, ranks: Ranks) -> Iterator[Floats]:
        assert self.plan.reading
        return self._rig.split(self.design.worst[0], rho, ranks, self.plan.reading)

    def trials(self, timings: Sequence[Timing], runs: Sequence[Sequence[Piece]]) -> Integers:
        """The header is compiled once, with its filter's constants turned into variables."""
        widest, filters = plan_trials(self.design, self.alarm.target, timings)
        (name,) = self.plan.solved
        headers = render(replace(self.plan, solved={name: widest}))
        assert widest.filter
        defined = {constant for group in headers.header.groups for constant in group.members}
        stems = self.alarm.name, f"{self.alarm.name}_rule_{name}"
        macros = {
            role: macro
            for role in widest.filter.numbers
            for stem in stems
            if (macro := f"{stem}_{role}".upper()) in defined
        }
        interface = Interface(headers, self.alarm.sensors)
        library = load(interface, "trials.c", ["-O2"], macros=macros.values())
        numbers = np.array(
            [[each.numbers[role].value for role in macros] for each in filters], np.int64
        )
        blocks = [block for run in runs for block in run]
        codes = np.ascontiguousarray(np.hstack([block.codes for block in blocks]).T)
        kinds = np.concatenate([_kinds(block) for block in blocks])
        sizes = np.array(
            [(len(b), i == 0, round(b.hold)) for run in runs for i, b in enumerate(run)], np.int64
        )
        counts = np.zeros((len(timings), len(blocks), 3), np.int64)
        library.il__trials(
            *buffers(numbers),
            len(numbers),
            *buffers(codes, kinds, sizes),
            len(sizes),
            *buffers(counts),
        )
        return counts


def _kinds(piece: Piece) -> Bytes:
    """For each row: 1 if it is normal, 2 if it is a fault, and 4 more if it is a failed read."""
    lost = False if piece.lost is None else piece.lost
    return np.asarray(piece.normal + 2 * piece.fault + 4 * lost, np.uint8)


def ops_of(op: Op, piece: Piece) -> Op | Bytes:
    return op if piece.lost is None else np.where(piece.lost, Op.MISSED, op).astype(np.uint8)


def play(firmware: Firmware, piece: Piece, *, alone: bool = False) -> Answers:
    op = Op.DECIDE if alone else firmware.interface.sample
    ops = op if alone else ops_of(op, piece)
    if piece.hold == 1 or op == Op.DECIDE:
        return firmware.run(ops, piece.codes)
    if not isinstance(firmware, HostFirmware):
        raise InputError(
            f"{piece.name} is slower than the device, and only the host is quick enough to hold "
            "each row; leave out --on, or set data.time = false"
        )
    return firmware.resume(firmware.new_state(), ops, piece.codes, piece.hold)
