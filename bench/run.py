"""Runs the benchmarks that are named, or all: make bench ONLY="cores commands"."""

import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
PARTS = ["cores", "shapes", "commands", "logs"]

for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"there is no benchmark {part}; choose from {', '.join(PARTS)}")
    # Each in a process of its own, since importing emlearn changes how numpy treats errors.
    command = [sys.executable, "-c", f"import {part}; {part}.main()"]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
