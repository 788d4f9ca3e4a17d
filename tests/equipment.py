"""The trials on real equipment, judged through the compiled C, and the synthetic plants."""

import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

import idiotlight
from idiotlight import Level

SKAB = Path(__file__).parents[1] / "bench" / "trials" / "skab.toml"
SKAB_COLUMNS = ["Accelerometer1RMS", "Accelerometer2RMS", "Volume Flow RateRMS"]
HOT_END = Path(__file__).parents[1] / "examples" / "hotend.toml"
KLIPPER_WARM_UP = 21
"""Seconds in which Klipper stops a heater that is dead from cold: it waits 20 for a rise."""


def lit(device, rows):
    """From a fresh state."""
    device.reset()
    return device.run(rows).level == Level.ALARM


def first(alarms):
    return int(alarms.argmax()) if alarms.any() else None


def table(path, *columns, separator=","):
    return pl.read_csv(path, separator=separator).select(columns).to_numpy().astype(float)


def heater(data, alarms):
    """How many healthy logs alarm; and the seconds to catch each heater that is stuck on."""
    logs = [table(path, "T1", "Q1") for path in sorted(data.glob("heater/*_run_3.csv"))]
    healthy = [*logs, table(data / "heater" / "sin_5_50.csv", "T1", "Q1")]
    delays = []
    for rows in logs:
        for start in (200, 350, 500):
            stuck = rows * np.c_[np.ones(len(rows)), np.arange(len(rows)) < start]
            at = first(alarms(stuck))
            delays.append(None if at is None or at < start else at - start + 1)
    return sum(alarms(rows).any() for rows in healthy), delays


def engine(data, alarms):
    """The flights left at each engine's first alarm."""
    left = []
    for path in sorted(data.glob("engine/test-*.csv")):
        rows = table(path, "T50", "P30", "Ps30", "phi", "BPR", "flights_left")
        at = first(alarms(rows[:, :-1]))
        left.append(0 if at is None else rows[at, -1])
    return np.array(left)


def fan(data, alarms):
    """How many balanced fans at unseen speeds alarm, and how many unbalanced ones."""
    return [
        sum(alarms(table(path, "x", "y", "z", "speed_pct")).any() for path in data.glob(pattern))
        for pattern in ("fan/balanced-??5.csv", "fan/unbalanced-*.csv")
    ]


def skab(data, alarms, columns):
    """F1, and the share of healthy rows that are lit."""
    said, truth = [], []
    for path in sorted(data.glob("pump/[0-9]*.csv")):
        rows = table(path, *columns, "anomaly", separator=";")
        said.append(alarms(rows[:, :-1])[400:])
        truth.append(rows[400:, -1] > 0)
    said, truth = np.concatenate(said), np.concatenate(truth)
    return 2 * np.sum(said & truth) / (said.sum() + truth.sum()), said[~truth].mean()


@contextmanager
def pump_logs(rows):
    """Gives the overrides that fit SKAB's spec to the first 400 of these rows."""
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(rows[:400], SKAB_COLUMNS).write_csv(log := Path(folder, "start.csv"))
        yield {"data.files": [str(log)]}


def pump_from_its_start(rows):
    with pump_logs(rows) as overrides:
        return device_of(SKAB, **overrides)(rows)


def motor_rows(rng, current, blocked_from=None, heat=None):
    """Winding, current and ambient at 1 Hz. A blocked fan doubles the gain and the lag."""
    count = len(current)
    ambient = 22 + 6 * np.sin(2 * np.pi * (np.arange(count) / 86400 + rng.random()))
    heat, rise = 0.55 * current[0] ** 2 if heat is None else heat, np.empty(count)
    for t, amperes in enumerate(current.tolist()):
        factor = 1 + (blocked_from is not None and t >= blocked_from)
        heat = rise[t] = heat + (factor * 0.55 * amperes**2 - heat) / (300 * factor)
    noise = rng.standard_normal((count, 3)) * [0.2, 0.02, 0.05]
    return np.c_[ambient + rise, current, ambient] + noise


def motor_duty(rng, seconds):
    steps = seconds // 300 + 1
    return np.repeat(rng.uniform(2, 10, steps), rng.integers(300, 2400, steps))[:seconds]


def motor(alarms):
    """How many healthy runs alarm; and the seconds to catch a blocked fan at 4 A."""
    rng = np.random.default_rng(100)
    healthy = [motor_rows(rng, np.full(30_000, float(a)), heat=0) for a in (2, 4, 7, 10)]
    healthy += [motor_rows(rng, np.full(5000, float(a)), heat=55) for a in (2, 6, 10)]
    healthy.append(motor_rows(rng, motor_duty(rng, 200_000)))
    delays = [first(alarms(motor_rows(rng, np.full(9000, 4.0), 3000))) for _ in range(5)]
    return sum(alarms(rows).any() for rows in healthy), [at and at - 2999 for at in delays]


class HotEnd:
    """A 40 W block under PI control, with a part fan that doubles its losses."""

    def __init__(self, rng, cartridge=1):
        """`cartridge` is the seconds that heat takes to reach the block."""
        self.rng, self.block, self.bead, self.integral = rng, 25.0, 25.0, 0.0
        self.cartridge, self.watts = cartridge, 0.0
        self.fan, self.fallen, self.dead, self.target = 0.0, False, False, 210.0

    def second(self, powered=True):
        """The reading, the duty in percent that it leads to, and the fan's."""
        reading = self.bead + self.rng.normal(0, 0.15)
        error = self.target - reading
        self.integral = np.clip(self.integral + 0.002 * error * (abs(error) < 15), 0, 1)
        duty = float(np.clip(0.06 * error + self.integral, 0, 1)) * powered
        self.watts += (40 * duty * (not self.dead) - self.watts) / self.cartridge
        self.block += (self.watts - 0.07 * (1 + self.fan) * (self.block - 25)) / 14
        self.bead += (25 - self.bead) / 30 if self.fallen else (self.block - self.bead) / 3
        return reading, 100 * duty, 100 * self.fan


def hot_end_log(rng, seconds):
    plant, rows = HotEnd(rng), []
    for t in range(seconds):
        if t % 600 == 0:
            plant.target = rng.choice([0, 190, 210, 230, 250]) if t else 210
        if t % 170 == 0:
            plant.fan = rng.choice([0, 0.5, 1]) if t else 0
        rows.append(plant.second())
    return np.array(rows)


def print_job(rng, seconds=2400, dead=False):
    """As a printer logs it: one warm-up from the first row on, a long hold while the part fan comes
    and goes, and one cool-down. The fan is not logged."""
    plant, rows = HotEnd(rng, cartridge=3), []
    plant.dead, hot = dead, rng.choice([200, 215, 240])
    for t in range(seconds):
        plant.target = hot * (t < seconds - 200 or dead)
        if t > 300 and rng.random() < 1 / 120:
            plant.fan = rng.choice([0, 0.5, 1])
        rows.append(plant.second()[:2])
    return np.array(rows)


def printer(folder, jobs):
    """The spec of an alarm that is fitted to these print jobs."""
    for i, rows in enumerate(jobs):
        pl.DataFrame(rows, ["nozzle_C", "pwm_percent"]).write_csv(Path(folder, f"job{i}.csv"))
    return without_fan(f"{folder}/job*.csv")


def without_fan(files):
    """The hot end's spec, for logs that lack the part fan."""
    spec = tomllib.loads(HOT_END.read_text("utf-8"))
    excess = {"name": "excess", "residual": {"of": "nozzle", "from": ["pwm"]}}
    return spec | {"sensor": spec["sensor"][:2], "signal": [excess], "data": {"files": files}}


def shut_off(device, mishap, seed):
    """In a closed loop: the seconds that the alarm takes, and those of Klipper's rule."""
    plant, ours, theirs, summed = HotEnd(np.random.default_rng(seed)), None, None, 0.0
    device.reset()
    for t in range(-600, 300):
        setattr(plant, mishap, t >= 0)
        readings = plant.second(powered=ours is None)
        if device.step(*readings).level == Level.ALARM and ours is None:
            ours = t + 1
    plant = HotEnd(np.random.default_rng(seed))
    for t in range(-600, 300):
        setattr(plant, mishap, t >= 0)
        below = plant.target - 5 - plant.second()[0]
        summed = summed + below if below > 0 and t >= 0 else 0.0
        theirs = theirs or (t + 1 if summed >= 120 else None)
    return ours, theirs


def device_of(spec, **overrides):
    device = idiotlight.load(spec, overrides=overrides)
    return lambda rows: lit(device, rows)
