"""Joins the solver to the simulator, which is its runner."""

from idiotlight_generator.model.folds import Blocks
from idiotlight_generator.model.rows import Progress, silent
from idiotlight_generator.solve import alarm
from idiotlight_generator.spec import Spec, blaming
from idiotlight_sim.backends.toolchain import host_compiler
from idiotlight_sim.compiled import Compiled

Alarm = alarm.Alarm[Compiled]


def make(spec: Spec, progress: Progress = silent, blocks: Blocks | None = None) -> Alarm:
    host_compiler()
    made = alarm.solve_alarm(spec, Compiled, progress, blocks)
    with blaming(spec.path):
        _ = made.compiled.headers  # Planning and rendering can still find fault with the spec.
    return made
