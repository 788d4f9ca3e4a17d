"""A direction or a size of fault on public logs, beside a plain limit and a plain timer."""

import numpy as np

from idiotlight_generator.spec import units
from measure import ROOT, table
from slow_sensors import SIZES, Trial


def cell(outcome):
    caught = f"{len(outcome.caught)} of {len(outcome.delays)}"
    delay = f" in {units.spoken(float(np.median(outcome.caught)))}" if outcome.caught else ""
    return f"{caught}{delay}; {outcome.onsets} false, {outcome.lit:.1%}"


def main():
    rows = []
    for name, size in SIZES.items():
        trial, sized = (Trial(ROOT.parent / "shared", name, fault) for fault in (None, size))
        alarms = trial.ours, sized.ours, *trial.plain_rules()
        rows.append([name, *(cell(trial.judge(each)) for each in alarms)])
    title = "Faults caught and their median delay; false onsets, and healthy time lit"
    table(title, ["", "a direction", "a size", "a limit", "a timer"], rows)
