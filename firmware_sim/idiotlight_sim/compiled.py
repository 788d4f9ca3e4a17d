"""A design, carried through plan and headers to code that runs on this machine."""

from dataclasses import dataclass
from functools import cached_property

from idiotlight_generator.c.headers import Headers, render
from idiotlight_generator.integer.plan import Plan, plan
from idiotlight_generator.model.design import Design

from .backends.host import HostFirmware
from .measure.noise import NoiseRig
from .measure.rates import Outcomes, outcomes


@dataclass(frozen=True, eq=False)
class Compiled:
    """Each stage is made when it is first asked for."""

    design: Design

    @cached_property
    def plan(self) -> Plan:
        return plan(self.design)

    @cached_property
    def headers(self) -> Headers:
        return render(self.plan)

    @cached_property
    def host(self) -> HostFirmware:
        return HostFirmware(self.headers)

    @cached_property
    def rig(self) -> NoiseRig:
        return NoiseRig(self.design, self.headers)

    @cached_property
    def outcomes(self) -> list[Outcomes]:
        """Of one reading, for the normal population and for the fault."""
        problem = self.design.problem
        return outcomes(self.design, self.host, [problem.normal, problem.fault])
