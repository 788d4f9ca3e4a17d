"""Runs the benchmarks that are named, or all: make bench ONLY="cores commands"."""

import importlib
import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
PARTS = ["cores", "shapes", "commands", "logs"]

for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"there is no benchmark {part}; choose from {', '.join(PARTS)}")
    importlib.import_module(part).main()
