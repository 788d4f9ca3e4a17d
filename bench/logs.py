"""Long synthetic logs as whole processes, beside pandas with scikit-learn."""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import IDIOTLIGHT, process, table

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
pl.DataFrame({"a": a, "b": b, "fault": fault * 1}).write_csv("log.csv", float_precision=2)
"""
PEER = """
import pandas
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
log = pandas.read_csv("log.csv")
x, y = log[["a", "b"]].to_numpy(), log["fault"].to_numpy()
print((QuadraticDiscriminantAnalysis().fit(x, y).predict(x) == y).mean())
"""


def main():
    commands = {
        "`solve`, quadratic": [*IDIOTLIGHT, "solve", "long.toml", "--set", "strategy=quadratic"],
        "pandas and QDA, fit and predict": [sys.executable, "-c", PEER],
        "`solve`, auto": [*IDIOTLIGHT, "solve", "long.toml"],
    }
    rows = {name: [name] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.toml").write_text(SPEC)
        for count in (10**6, 10**7):
            subprocess.run([sys.executable, "-c", WRITE, str(count)], cwd=folder, check=True)
            for name, command in commands.items():
                rows[name].append("{:.2f} s, {:.0f} MB".format(*process(command, 5, folder)))
    table("Two sensors and a label", ["", "1 million rows", "10 million rows"], rows.values())
