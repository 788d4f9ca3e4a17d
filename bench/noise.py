"""Budgets on noise that is not Gaussian: fitted on a short log, judged through the compiled C."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from measure import table
from noises import BUDGET, KINDS, OTHERS, designed, onsets

FRESH, UNITS, SEEDS = 20_000_000, 2000, 3
HORIZON = 5000


def rising(steps):
    """A sum that never falls below zero, along the last axis."""
    total = np.cumsum(steps, axis=-1)
    return total - np.minimum(np.minimum.accumulate(total, axis=-1), 0)


def best_in_hindsight(units, shift):
    """The median delay of the best plain CUSUM that keeps the budget on these very samples."""
    delays = []
    for reference in shift * np.arange(0.2, 0.95, 0.1):
        sums = rising(units.ravel() - reference)
        starts = np.flatnonzero((sums[1:] > 0) & (sums[:-1] <= 0))
        allowed = round(FRESH * BUDGET)
        peaks = np.sort(np.r_[np.zeros(allowed + 1), np.maximum.reduceat(sums, np.r_[0, starts])])
        lit = rising(units[:, :HORIZON] + shift - reference) > peaks[-allowed - 1]
        delays.append(np.median(np.where(lit.any(axis=1), lit.argmax(axis=1) + 1, HORIZON)))
    return max(min(delays), 2)


def judged(kind):
    noise, rng, fleet = (KINDS | OTHERS)[kind], np.random.default_rng(1000), kind == "a fleet"
    runs = [noise(rng, FRESH // UNITS) for _ in range(UNITS)] if fleet else [noise(rng, FRESH)]
    units, rows = np.reshape(runs, (UNITS, -1)), []
    for shift in (6,) if fleet else (5, 10):
        best = best_in_hindsight(units, shift)
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as folder:
                alarm = designed(kind, shift, seed, Path(folder))
            codes = alarm.alarm.sensors[0].code(units[:, :HORIZON].reshape(1, -1) + shift)
            waits = alarm.compiled.first_alarms(codes, HORIZON)
            delay = np.median(np.where(waits > 0, waits, HORIZON))
            said = "timers" if alarm.curves else "unproven" if alarm.sole.unproven else "kept"
            said = "refused" if alarm.shortfall else said
            rows.append((kind, shift, onsets(alarm, runs) / FRESH / BUDGET, delay / best, said))
    return rows


def main():
    for title, kinds in (("Real noise", KINDS), ("Further kinds", OTHERS)):
        with ProcessPoolExecutor(2) as pool:
            fits = [fit for rows in pool.map(judged, kinds) for fit in rows]
        rows = []
        for first in range(0, len(fits), SEEDS):
            (kind, *_), (shift, *_), *figures, said = zip(*fits[first : first + SEEDS], strict=True)
            texts = (", ".join(f"{each:.2f}" for each in figure) for figure in figures)
            rows.append([kind, shift, *texts, ", ".join(dict.fromkeys(said))])
        spent, slower = np.array([fit[2:4] for fit in fits]).T
        summary = f"mean {spent.mean():.2f}, worst {spent.max():.2f}"
        rows.append(["all", "", summary, f"median {np.median(slower):.2f}", ""])
        table(title, ["", "shift", "onsets / budget", "delay / best", "`solve` said"], rows)
