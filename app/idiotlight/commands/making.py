"""Joins the solver to the simulator, which is its runner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.logged import Logged
from idiotlight_generator.model.rows import Progress, silent
from idiotlight_generator.solve.check import SolvedCheck
from idiotlight_generator.solve.rules.assembly import assemble
from idiotlight_generator.solve.rules.counts import overspent
from idiotlight_generator.solve.rules.trip_curves import TripCurves
from idiotlight_generator.solve.runner import Answers
from idiotlight_generator.spec import Spec, blaming
from idiotlight_generator.spec.alarm import key_of
from idiotlight_sim.backends.toolchain import host_compiler
from idiotlight_sim.compiled import Compiled
from idiotlight_sim.trial.results import Trial
from idiotlight_sim.trial.whole import Tester

CompiledCheck = SolvedCheck[Compiled]


@dataclass(frozen=True, eq=False)
class Made:
    """An alarm, with what it was made from and what the solver found."""

    spec: Spec
    compiled: Compiled
    solved: dict[str, CompiledCheck]
    """By the name of the check."""
    logged: Logged | None
    curves: dict[str, TripCurves]
    """By the name of the rule."""

    @property
    def alarm(self) -> Alarm:
        return self.compiled.alarm

    @property
    def sole(self) -> CompiledCheck | None:
        """The check that stands alone, if one does."""
        return next(iter(self.solved.values())) if self.alarm.sole else None

    @cached_property
    def played(self) -> list[Answers]:
        """The logs of the fit, through the C."""
        return list(map(self.compiled.play, self.logged.rows.pieces if self.logged else ()))

    @property
    def rho(self) -> float:
        """The correlation of synthetic noise. A signal's logs say nothing of a sensor's."""
        own = (each for each in self.solved.values() if each.problem.alone or not each.blocks)
        return max((each.rho for each in own), default=0.0)

    @cached_property
    def tester(self) -> Tester:
        logs = self.logged.rows if self.logged else None
        return Tester(self.compiled, self.solved, self.curves, logs, self.rho)

    @property
    def trial(self) -> Trial | None:
        """None for an alarm that judges each reading by itself."""
        return self.tester.trial if self.alarm.timers else None

    @property
    def _blamed(self) -> list[tuple[str, CompiledCheck]]:
        """Each solved check, with the key of its rule."""
        return [
            (key_of(self.spec, rule.name), self.solved[check.name])
            for rule in self.alarm.rules
            for check in rule.checks
            if check.design
        ]

    @property
    def notes(self) -> list[str]:
        """One that several rules share is given once."""
        owners: dict[str, dict[str, None]] = {}
        for key, each in self._blamed:
            for note in each.notes:
                owners.setdefault(note, {})[key] = None
        return [_about(", ".join(keys), note) for note, keys in owners.items()]

    @property
    def defect(self) -> str | None:
        learners = {check.name for check in self.alarm.checks if check.baselines}
        for key, each in self._blamed:
            if why := each.defect:
                learns = any(self.solved[name] is each for name in learners & self.solved.keys())
                hint = "; some units learn a baseline wrongly, so let it learn for longer"
                return _about(key, why + hint if learns else why)
        return None

    @property
    def shortfall(self) -> str | None:
        for key, each in self._blamed:
            if each.shortfall:
                return _about(key, each.shortfall)
        # A check that stands alone was solved with the limits, and has answered for them.
        if (
            self.logged
            and not self.sole
            and (why := overspent(self.alarm, self.played, self.logged))
        ):
            return why
        if not self.defect and self.trial and self.trial.breach:
            return (
                f"in its trial of faults, {self.trial.breach}; state a larger fault or only its "
                "direction, or give the rule a bound"
            )
        return None


def _about(key: str, text: str) -> str:
    return f"{key}: {text}" if key else text


def make(spec: Spec, progress: Progress = silent, logged: Logged | None = None) -> Made:
    """`logged` spares reading the spec's logs again."""
    host_compiler()
    found = assemble(spec, Compiled, lambda front: Compiled(front).traces, progress, logged)
    # The solver may have compiled this very alarm already.
    known = (each.compiled for each in found.solved.values() if each.compiled.alarm is found.alarm)
    compiled = next(known, Compiled(found.alarm))
    with blaming(spec.path):
        _ = compiled.headers  # Planning and rendering can still find fault with the spec.
    made = Made(found.spec, compiled, found.solved, found.logged, found.curves)
    return (
        replace(made, solved=found.solved | dict(_with_raw_delays(made))) if made.logged else made
    )


def _with_raw_delays(made: Made) -> Iterator[tuple[str, CompiledCheck]]:
    """Each check on a signal that answers late, with the delay of the whole alarm."""
    for way in made.tester.ways if made.alarm.signals else ():
        check = way.checks[0]
        own = made.solved.get(check.name)
        if not (own and own.blocks and own.choice and any(s.answers_late for s in check.signals)):
            continue
        if own.choice.figures.delay.caught == 1 and (found := made.tester.delay(way)):
            yield check.name, own.with_delay(found)
