"""Long synthetic logs as whole processes, beside pandas with scikit-learn."""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import IDIOTLIGHT, ROOT, table, timed

SPEC = """name = "big"
sensor = [{ name = "a", bits = 12, range = [0, 100] }, { name = "b", bits = 12, range = [0, 100] }]
data = { files = "log.csv", label = "fault" }
decision = { cost = { false_alarm = 1, miss = 10 } }
"""
# In a process of its own: a child's peak memory counts from its parent's at the fork.
WRITE = """
import sys, numpy as np, polars as pl
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
fault = np.arange(rows) % 10_000 >= 9_000
a = rng.normal(40, 5, rows) + 9 * fault
b = 0.6 * a + rng.normal(12, 4, rows) + fault * rng.normal(8, 3, rows)
log = pl.DataFrame({"a": a.round(2), "b": b.round(2), "fault": fault * 1})
log.write_csv("log.csv", float_precision=2)
log.write_ndjson("log.jsonl")
line = pl.format("I ({}) probe: a={} b={} fault={}", pl.int_range(pl.len()) * 100, *log.columns)
log.select(line).write_csv("capture.txt", include_header=False)
"""
PEER = """
import pandas
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
log = pandas.read_csv("log.csv")
x, y = log[["a", "b"]].to_numpy(), log["fault"].to_numpy()
print((QuadraticDiscriminantAnalysis().fit(x, y).predict(x) == y).mean())
"""


def solve(*settings):
    return [*IDIOTLIGHT, "solve", "long.toml", *(f"--set={each}" for each in settings)]


def side_by_side(commands, rounds, folder):
    """They take turns, so that other work on the machine slows them all alike."""
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(timed(command, folder))
    for name, own in runs.items():
        walls, cpus, peaks = zip(*own, strict=True)
        yield name, f"{median(walls):.2f} s, {median(cpus):.2f} s of CPU, {max(peaks):.0f} MB"


def main():
    # The peer has its bytecode from being installed. A checkout may never get to write any.
    for package in ("app", "firmware_sim", "generator", "templates"):
        compileall.compile_dir(ROOT / package, quiet=1)
    quadratic = "strategy=quadratic"
    tables = {
        "`solve`, quadratic": solve(quadratic),
        "pandas and QDA, fit and predict": [sys.executable, "-c", PEER],
        "`solve`, auto": solve(),
    }
    lines = {
        "`solve`, quadratic, from JSON Lines": solve(quadratic, "data.files=log.jsonl"),
        "`solve`, quadratic, from a capture": solve(quadratic, "data.files=capture.txt"),
    }
    rows = {name: [name] for name in tables | lines}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.toml").write_text(SPEC)
        for count in (10**6, 10**7):
            subprocess.run([sys.executable, "-c", WRITE, str(count)], cwd=folder, check=True)
            for commands, rounds in (tables, 5), (lines, 3):
                for name, cell in side_by_side(commands, rounds, folder):
                    rows[name].append(cell)
    table("Two sensors and a label", ["", "1 million rows", "10 million rows"], rows.values())
