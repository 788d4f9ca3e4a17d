"""Joins the solver to the simulator, which is its runner."""

from dataclasses import dataclass
from functools import cached_property

from idiotlight_generator.model.folds import Blocks
from idiotlight_generator.model.logged import Logged
from idiotlight_generator.model.rows import Progress, silent
from idiotlight_generator.model.ruleset import RuleSet
from idiotlight_generator.solve import alarm
from idiotlight_generator.solve.rules.assembly import assemble
from idiotlight_generator.solve.rules.counts import overspent
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import Spec, blaming
from idiotlight_sim.backends.toolchain import host_compiler
from idiotlight_sim.compiled import Compiled, CompiledRules

Alarm = alarm.Alarm[Compiled]


@dataclass(frozen=True, eq=False)
class RuleAlarm:
    """An alarm with [[rule]]."""

    compiled: CompiledRules
    solved: dict[str, Alarm]
    """Each solved check, as an alarm by itself."""
    logged: Logged | None

    @property
    def design(self) -> RuleSet:
        return self.compiled.design

    @property
    def spec(self) -> Spec:
        return self.design.spec

    @cached_property
    def played(self) -> list[Answers]:
        """The logs of the fit, through the C."""
        return list(map(self.compiled.play, self.logged.rows.pieces if self.logged else ()))

    @property
    def rho(self) -> float:
        return max((each.rho for each in self.solved.values() if not each.blocks), default=0.0)

    @property
    def notes(self) -> list[str]:
        """One that several rules share is given once."""
        owners: dict[str, dict[str, None]] = {}
        for each in self.solved.values():
            for note in each.notes:
                owners.setdefault(note, {})[str(each.spec.path)] = None
        return [f"{', '.join(rules)}: {note}" for note, rules in owners.items()]

    @property
    def defect(self) -> str | None:
        return next((f"{a.spec.path}: {a.defect}" for a in self.solved.values() if a.defect), None)

    @property
    def shortfall(self) -> str | None:
        for each in self.solved.values():
            if each.shortfall and each.spec.stream and self.spec.stream:
                own, whole = each.spec.stream.false_alarms or "", self.spec.stream.false_alarms
                return f"{each.spec.path}: {each.shortfall.replace(own, f'its share of {whole}')}"
        return overspent(self.design, self.played, self.logged) if self.logged else None


Made = Alarm | RuleAlarm


def make(spec: Spec, progress: Progress = silent) -> Made:
    if not spec.rule:
        return make_one(spec, progress)
    host_compiler()
    assembly = assemble(spec, Compiled, lambda front: CompiledRules(front).traces, progress)
    made = RuleAlarm(CompiledRules(assembly.design), assembly.solved, assembly.logged)
    with blaming(spec.path):
        _ = made.compiled.headers
    return made


def make_one(spec: Spec, progress: Progress = silent, blocks: Blocks | None = None) -> Alarm:
    host_compiler()
    made = alarm.solve_alarm(spec, Compiled, progress, blocks)
    with blaming(spec.path):
        _ = made.compiled.headers  # Planning and rendering can still find fault with the spec.
    return made
