"""A design, carried through plan and headers to code that runs on this machine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from idiotlight_generator.c.headers import Headers, render
from idiotlight_generator.common.arrays import Bytes, Codes, Floats
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.common.parallel import cached
from idiotlight_generator.integer.plan import Plan, plan, plan_trials
from idiotlight_generator.integer.rules import RuleSetPlan, plan_rules
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.design import Design, Wiring
from idiotlight_generator.model.filters import Timing
from idiotlight_generator.model.rows import Piece
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_generator.solve.rules.traces import Trace
from idiotlight_generator.solve.runner import Answers, Integers, Outcomes, Ranks
from idiotlight_generator.theory.gaussian import Gaussian

from .backends.calls import Firmware, Interface, Op
from .backends.host import HostFirmware, buffers, load
from .measure.noise import NoiseRig
from .measure.rates import outcomes

D = TypeVar("D", bound=Wiring)


@dataclass(frozen=True, eq=False)
class _Built(ABC, Generic[D]):
    """Each stage is made when it is first asked for."""

    design: D

    @cached
    @abstractmethod
    def headers(self) -> Headers: ...

    @cached
    def interface(self) -> Interface:
        return Interface(self.headers, self.design.sensors)

    @cached
    def host(self) -> HostFirmware:
        return HostFirmware(self.interface)

    @cached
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


class CompiledRules(_Built[RuleSet]):
    @cached
    def plan(self) -> RuleSetPlan:
        return plan_rules(self.design)

    @cached
    def headers(self) -> Headers:
        return render(self.plan)

    def traces(self, piece: Piece) -> dict[str, Trace]:
        taps = self.host.tapped(ops_of(Op.SAMPLE, piece), piece.codes, piece.hold).taps
        names = (signal.name for signal in self.design.signals)
        return {
            name: (taps[f"signal.{name}.code"], taps[f"signal.{name}.status"]) for name in names
        }

    def values(self, taps: Mapping[str, Codes]) -> dict[str, Floats]:
        """Each signal's physical values, which are NaN where it has none."""
        return {
            s.name: np.where(
                taps[f"signal.{s.name}.status"], np.nan, taps[f"signal.{s.name}.code"] * s.scale
            )
            for s in self.design.signals
        }


class Compiled(_Built[Design]):
    """The solver's `Runner`."""

    @cached
    def plan(self) -> Plan:
        return plan(self.design)

    @cached
    def headers(self) -> Headers:
        return render(self.plan)

    @cached
    def outcomes(self) -> list[Outcomes]:
        return outcomes(self.design, self.host, self.design.rule.worst, Op.DECIDE)

    def first_step(self, population: Gaussian) -> Outcomes:
        return outcomes(self.design, self.host, [population], Op.FRESH)[0]

    def split(self, rho: float, ranks: Ranks) -> Iterator[Floats]:
        return self._rig.split(self.design.rule.worst[0], rho, ranks, self.plan.rule)

    def trials(self, timings: Sequence[Timing], runs: Sequence[Sequence[Piece]]) -> Integers:
        """The header is compiled once, with its filter's constants turned into variables."""
        widest, filters = plan_trials(self.design, timings)
        headers = render(widest)
        assert headers.header.stream and widest.rule.filter
        defined = {name for group in headers.header.groups for name in group.members}
        macros = {
            role: f"{headers.header.name}_{role}".upper() for role in widest.rule.filter.numbers
        }
        macros = {role: macro for role, macro in macros.items() if macro in defined}
        library = load(
            Interface(headers, self.design.sensors), "trials.c", ["-O2"], macros=macros.values()
        )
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
