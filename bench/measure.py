"""What the benchmarks share: clocks, emulated cores, and Markdown tables."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from idiotlight.commands.making import make
from idiotlight_generator.spec import load_spec
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.measure.costs import profile, requests_for, subjects, time_function

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
IDIOTLIGHT = [sys.executable, "-m", "idiotlight"]


def table(title, columns, rows):
    print(f"\n{title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def timed(command, cwd=None):
    """Wall seconds, CPU seconds and peak megabytes, with BLAS threads at their default."""
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_NUM_THREADS"}
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def process(command, repeats=3, cwd=None):
    """Median wall seconds and peak megabytes of a whole process."""
    walls, _, peaks = zip(*(timed(command, cwd) for _ in range(repeats)), strict=True)
    return statistics.median(walls), max(peaks)


def compiled_for(spec, core, **overrides):
    return make(load_spec(spec, {"target": core.name, **overrides})).compiled


def ours(core, compiled, function):
    return profile(core, compiled.alarm, compiled.interface, [function])[0]


def theirs(core, compiled, source, flags=(), function="score"):
    """Times `int decide(...)` on the inputs that one of our functions gets. Also its answers."""
    api = compiled.interface
    subject = next(s for s in subjects(api) if s.label.split()[0] == function)
    given = requests_for(compiled.alarm, api, subject)
    subject = replace(subject, name="decide", result="int")
    found, trace = time_function(core, api, subject, given, {"peer.c": source}, flags)
    # Any routine agrees on the healthy readings that follow the last start, so those are left out.
    calls = given[1 : np.flatnonzero(given[:, 0] == Op.INIT)[-1]]
    answers = trace.answers.value[: len(calls)][calls[:, 0] == subject.op]
    if function == "score":
        agreement = ((answers != 0) == compiled.host.run(subject.op, calls[:, 1:].T).alarm).mean()
        if agreement < 0.6:
            sys.exit(f"a peer on {core.name} computes another rule: it agrees on {agreement:.0%}")
    return found, answers
