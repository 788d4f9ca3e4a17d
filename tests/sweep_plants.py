"""A solved rule is never blind: its promises, judged on fresh runs of a random plant.

What is expected comes from the plant and the spec. `make bench ONLY=sweep` runs many more.
"""

from itertools import pairwise, product

import numpy as np
import polars as pl

from idiotlight import Level
from idiotlight.commands.device import Device
from plants import PLANTS
from problems import alarm_of
from test_fail_safe import first, spec_of

LOGS, LOGGED, LEAD, AFTER = 3, 6000, 1500, 2500
SIZES, RAMPS = (1, 3, 20), (1, 30, 1000, 10_000)
UNSEEN = 0.03
"""A trial that shows a fault at all of 100 places may still miss it at this share of others."""


class Case:
    def __init__(self, seed, folder):
        self.rng = rng = np.random.default_rng([seed, 21])
        self.plant = plant = PLANTS[seed % len(PLANTS)](rng)
        self.sized = seed // len(PLANTS) % 2 == 0
        self.logs = [plant.rows(rng, np.zeros(LOGGED)) for _ in range(LOGS)]
        for i, rows in enumerate(self.logs):
            pl.DataFrame(rows, ["t", *plant.context]).write_csv(folder / f"{i}.csv")
        self.watch = "excess" if plant.context else "t"
        fault = (
            {"shift": plant.side * plant.size} if self.sized else ["high", "low"][plant.side < 0]
        )
        signals = [{"name": "excess", "residual": {"of": "t", "from": plant.context}}]
        rules = [{"name": "r", "watch": self.watch, "fault": fault}]
        self.spec = spec_of(
            plant.sensors, rules, signals if plant.context else (), false_alarms="1/month", stuck=0
        )
        self.spec["data"] = {"files": str(folder / "*.csv")}
        self.made = alarm_of(self.spec)
        self.device = Device(self.made)

    def run(self, rows):
        self.device.reset()
        return self.device.run(rows)

    def lit(self, rows):
        return self.run(rows).level == Level.ALARM

    def departures(self, lasting):
        """How far the healthy logs went toward the fault, and the other way."""
        values = []
        for rows in self.logs:
            signals = self.run(rows).signals
            name = "excess_lasting" if lasting and "excess_lasting" in signals else "excess"
            values.append(signals[name] if self.plant.context else rows[:, 0])
        values = self.plant.side * np.concatenate(values)
        values = values[~np.isnan(values)]
        usual = min(np.median(values), values.mean())
        return values.max() - usual, usual - values.min()

    def faulty(self, size, ramp=1, outside=False, until=np.inf, seed=None):
        """The readings, with a fault that starts after the lead."""
        since = np.arange(1, LEAD + ramp + AFTER + 1) - LEAD
        off = self.plant.side * size * np.clip(since / ramp, 0, 1) * (since <= until)
        return self.plant.rows(
            self.rng if seed is None else np.random.default_rng(seed), off, outside
        )

    def delay(self, rows):
        """Until the lamp is lit, or flashes for a reading out of range. None for never."""
        lit = first(self.run(rows).level >= Level.ALARM)
        return lit and lit - LEAD


def breaches(case):
    """Each starts with the number of its promise."""
    plant, made = case.plant, case.made
    if made.shortfall or made.defect:
        yield f"4: refused: {made.shortfall or made.defect}"
        return
    toward, back = case.departures(lasting=True)
    # The size by which it must be caught, even where the healthy error lies the other way.
    sure = 1.1 * (max(plant.size * case.sized, 2 * toward) + back)
    yield from healthy_breaches(case)
    yield from size_breaches(case, sure)
    yield from interruption_breaches(case, sure)
    yield from printed_breaches(case)


def healthy_breaches(case):
    for outside in (False, True):
        runs = (case.plant.rows(case.rng, np.zeros(LOGGED), outside) for _ in range(4))
        # The budget allows one in a hundred such trials.
        if sum(case.lit(rows).any() for rows in runs) > 1:
            yield f"5: healthy runs are lit, {'outside' if outside else 'within'} the logs' span"


def size_breaches(case, sure):
    base = case.plant.size if case.sized else sure
    for outside in (False, True):
        sizes = [k * base + outside * case.plant.explained for k in SIZES]
        runs = ([case.faulty(size, 1, outside, seed=i) for i in range(5)] for size in sizes)
        delays = [np.median([case.delay(rows) or np.inf for rows in own]) for own in runs]
        if any(worse > 1.5 * lesser + 2 for lesser, worse in pairwise(delays)):
            yield f"2: worse is slower: {delays}"
        if np.inf in delays:
            yield f"{5 if outside else 3}: a sudden fault is missed: {delays}"
    gross = 1.1 * (2 * case.departures(lasting=False)[0] + case.departures(lasting=False)[1])
    if max(case.delay(case.faulty(gross)) or np.inf for _ in range(5)) > 3:
        yield "2: a gross fault takes over 3 samples"
    step = case.delay(case.faulty(sure)) or 0
    for ramp, k in product(RAMPS[1:], (1, 3)):
        took = case.delay(case.faulty(k * sure, ramp))
        if not took or took > ramp / k + 2 * step + 10:
            yield f"3: a drift to {k * sure:.3g} over {ramp} samples took {took}"


def interruption_breaches(case, sure):
    """A slow fault, with one kind of interruption every 100 samples while it grows."""
    device, rows = case.device, case.faulty(1.5 * sure, 2000)

    def glitch(part):
        part[0] = rows[0]

    interruptions = {
        "a restart": lambda part: device.reset(),
        "a glitch": glitch,
        "inhibit": lambda part: device.inhibit(1),
        "acknowledge": lambda part: device.acknowledge(),
    }
    for name, interrupt in interruptions.items():
        device.reset()
        device.run(rows[:LEAD])
        for part in np.split(rows[LEAD : LEAD + 2000].copy(), 20):
            interrupt(part)
            device.run(part)
        device.acknowledge()
        if Level.ALARM not in device.run(rows[LEAD + 2000 :]).level[1:]:
            yield f"3: {name} absorbs a slow fault"
    if not case.made.alarm.rules[0].latch:
        lit = case.lit(case.faulty(sure, until=300))
        took, out = first(lit[LEAD:]), first(~lit[LEAD + 300 :])
        if took and took < 300 and (out or np.inf) > max(2 * took, 10, 2 * slowest_delay(case)):
            yield f"6: it lit in {took} samples, and went out in {out}"
    more = {"name": "backstop", "watch": case.watch, "for": 10}
    more |= {"above": sure + 200} if case.plant.side > 0 else {"below": -4 * sure}
    rows, other = (
        case.faulty(sure),
        Device(alarm_of(case.spec | {"rule": [*case.spec["rule"], more]})),
    )
    if first(other.run(rows).level == Level.ALARM) != first(case.lit(rows)):
        yield "7: a stated rule changes the solved one's delay"


def slowest_delay(case):
    """Equipment that is on looks faulty to a slow timer, until it next goes off."""
    return max(row.showing.worst for row in case.made.trial.responses if row.kind == "step")


def printed_breaches(case):
    """The table's faults are added to readings that no controller has answered.

    The stated one must take as long on fresh runs. The least of a direction's faults lie at the
    edge of the noise, and hang on which loads the logs held, so those are tried on the logs.
    """
    fresh = [case.plant.rows(case.rng, np.zeros(LOGGED)) for _ in range(8)]
    rows = fresh if case.sized else case.logs
    for response in case.made.trial.responses:
        if response.kind != "step" or response.showing.share < 1:
            continue
        delays, longest = [], int(10 * response.showing.worst) + 100
        for run, start in product(rows, range(50, LOGGED // 2, 4 * len(rows) + 1)):
            faulty = run[: start + longest].copy()
            faulty[start:, 0] += response.amounts[0].value
            delays.append(first(case.lit(faulty)[start:]) or longest)
        if not case.sized and delays.count(longest) <= UNSEEN * len(delays):
            delays = [delay for delay in delays if delay != longest]
        if abs(np.mean(delays) - response.showing.mean) > max(0.2 * np.mean(delays), 0.5):
            yield f"8: {response.amounts[0]} prints {response.showing.mean}, not {np.mean(delays)}"


def judged(seed, folder):
    return list(breaches(Case(seed, folder)))
