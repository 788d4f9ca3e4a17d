"""Runs the benchmarks that are named, or all: make bench ONLY="cores commands"."""

import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The tests' own generators of specs and mutants serve here too.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "tests")
PARTS = [
    "cores",
    "routines",
    "shapes",
    "commands",
    "logs",
    "noise",
    "equipment_trials",
    "directions",
    "vibration",
]
CHECKS = ["sweep", "mutation"]
"""These take long, and run only by name."""

for part in sys.argv[1:] or PARTS:
    if part not in PARTS + CHECKS:
        sys.exit(f"there is no benchmark {part}; choose from {', '.join(PARTS + CHECKS)}")
    # Each in a process of its own, since importing emlearn changes how numpy treats errors.
    command = [sys.executable, "-c", f"import {part}; {part}.main()"]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
