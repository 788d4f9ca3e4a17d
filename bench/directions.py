"""Rules that state only a direction, on public logs, beside a plain limit and a plain timer."""

import numpy as np

from idiotlight_generator.spec import units
from measure import ROOT, table
from slow_sensors import Trial

SETS = ("machine", "office", "mote", "compressor", "water")


def cell(outcome):
    caught = f"{len(outcome.caught)} of {len(outcome.delays)}"
    delay = f" in {units.spoken(float(np.median(outcome.caught)))}" if outcome.caught else ""
    return f"{caught}{delay}; {outcome.onsets} false, {outcome.lit:.1%}"


def main():
    rows = []
    for name in SETS:
        trial = Trial(ROOT.parent / "shared", name)
        rows.append(
            [name, *(cell(trial.judge(each)) for each in (trial.ours, *trial.plain_rules()))]
        )
    title = "Faults caught and their median delay; false onsets, and healthy time lit"
    table(title, ["", "idiotlight", "a limit", "a timer"], rows)
