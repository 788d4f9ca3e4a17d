"""What the benchmarks share: clocks, emulated cores, and Markdown tables."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from idiotlight.commands.pipeline import make
from idiotlight_generator.spec import load_spec
from idiotlight_sim.backends.calls import requests
from idiotlight_sim.backends.cores import profile, subjects, time_function
from idiotlight_sim.checks.inputs import aimed

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
IDIOTLIGHT = [sys.executable, "-m", "idiotlight"]


def table(title, columns, rows):
    print(f"\n{title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def process(command, repeats=3, cwd=None):
    """Median seconds and peak megabytes of a whole process, with BLAS threads at their default."""
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_NUM_THREADS"}
    times, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        times.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss / 1024)
        if status:
            sys.exit(f"{command} failed")
    return statistics.median(times), peak


def compiled_for(spec, core, **overrides):
    return make(load_spec(spec, {"target": core.name, **overrides})).compiled


def ours(core, compiled, function):
    return profile(core, compiled.design, compiled.headers, [function])[0]


def theirs(core, compiled, source, flags=()):
    """Times `int decide(codes...)` on the same inputs. Also: how often it agrees with our rule."""
    api, codes = compiled.headers.interface, aimed(compiled.design, 1000)
    subject = replace(subjects(api)[0], name="decide")
    given = requests(api, subject.op, codes)
    found, trace = time_function(core, compiled.headers, subject, given, {"peer.c": source}, flags)
    agreement = ((trace.answers.value != 0) == compiled.host.run(subject.op, codes).alarm).mean()
    if agreement < 0.6:
        sys.exit(f"a peer on {core.name} computes another rule: it agrees on {agreement:.0%}")
    return found
