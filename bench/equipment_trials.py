"""The trials on real equipment, beside a static rule and a peer; and what their routines cost."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture

import equipment
import idiotlight
from idiotlight_sim.backends.images import CORES
from measure import EXAMPLES, ROOT, compiled_for, table, theirs

SHARED = ROOT.parent / "shared"
DATA, SPECS = SHARED / "data", SHARED / "specs"
IN_A_ROW, SPANS, LEARNED = 2, (10, 20, 40, 100, 300, 600), 20
ENGINE = ("T50", "P30", "Ps30", "phi", "BPR")


def confirmed(past):
    return np.r_[
        [False] * (IN_A_ROW - 1), np.convolve(past, np.ones(IN_A_ROW), "valid") == IN_A_ROW
    ]


def static(healthy, watched):
    """The best that fixed limits can do without alarming on the logs of the fit."""
    low, high = healthy[:, watched].min(axis=0), healthy[:, watched].max(axis=0)
    return lambda rows: confirmed(
        ((rows[:, watched] < low) | (rows[:, watched] > high)).any(axis=1)
    )


def mixture(healthy, _):
    """The anomaly model that emlearn turns into C, lit below the least likely healthy row."""
    model = GaussianMixture(min(4, len(healthy) // 200 or 1), random_state=0, reg_covar=1e-9).fit(
        healthy
    )
    least = model.score_samples(healthy).min()
    return lambda rows: confirmed(model.score_samples(rows) < least)


def dynamics(rows, over):
    """What a user would give the mixture: the reading, its rate, and each input's recent mean."""
    means = pl.DataFrame(rows).select(pl.all().ewm_mean(span=over, adjust=False)).to_numpy()
    return np.c_[rows[:, 0], rows[:, 0] - means[:, 0], means[:, 1:]]


def tuned_mixture(runs, trial):
    """The outcome of the span that does best on the judging runs, which flatters the peer."""

    def outcome(over):
        alarms = mixture(np.vstack([dynamics(rows, over) for rows in runs]), None)
        return trial(lambda rows: alarms(dynamics(rows, over)))

    def demerit(found):
        onsets, delays = found
        found = [delay for delay in delays if delay and delay > 0]
        return onsets + len(delays) - len(found), np.mean(found or [np.inf])

    return min(map(outcome, SPANS), key=demerit)


def since_new(rows):
    """Each engine against its own first flights, as our spec has it."""
    return rows - rows[:LEARNED].mean(axis=0)


def shake(rows):
    """The peers get the RMS worked out for them."""
    windows = rows[: len(rows) // 100 * 100].reshape(-1, 100, 4)
    return np.c_[np.sqrt(windows[..., :3].var(axis=1).sum(axis=1)), windows[:, -1, 3]]


def logs(pattern, *columns):
    return [equipment.table(path, *columns) for path in sorted(DATA.glob(pattern))]


def caught(onsets, delays):
    found = [delay for delay in delays if delay and delay > 0]
    mean = f", mean {np.mean(found):.0f} s" if found else ""
    return f"{onsets} healthy runs lit; {len(found)} of {len(delays)} caught{mean}"


def flights(left):
    middle, low = np.quantile(left, [0.5, 0.05])
    return f"median {middle:.0f} left, 5th percentile {low:.0f}, {np.sum(left > 125)} over 125"


def trials():
    rng = np.random.default_rng(5)
    motor = equipment.motor_rows(rng, equipment.motor_duty(rng, 86_400))
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(motor, ["winding_C", "current_A", "ambient_C"]).write_csv(
            log := Path(folder, "log.csv")
        )
        drive = equipment.device_of(
            EXAMPLES / "drive.toml", **{"data.files": [log], "stream.sample_period": 1}
        )
    heater, engine, fan = (
        equipment.device_of(SPECS / f"{n}.toml") for n in ("heater", "engine", "fan")
    )
    columns = equipment.SKAB_COLUMNS
    heats = logs("heater/*_run_[12].csv", "T1", "Q1")
    engines = logs("engine/fit-*.csv", *ENGINE, "flights_left")
    young = np.vstack([since_new(rows[:, :-1])[rows[:, -1] > 125] for rows in engines])
    shakes = np.vstack(list(map(shake, logs("fan/balanced-??0.csv", "x", "y", "z", "speed_pct"))))
    peers, every = (static, mixture), slice(None)
    for name, ours, runs, trial in (
        ("heater", heater, heats, partial(equipment.heater, DATA)),
        ("motor (synthetic)", drive, [motor], equipment.motor),
    ):
        outcomes = trial(ours), trial(static(np.vstack(runs), [0])), tuned_mixture(runs, trial)
        yield [name, *(caught(*each) for each in outcomes)]
    flown = [lambda rows, own=p(young, every): own(since_new(rows)) for p in peers]  # noqa: B008
    yield ["engine", *(flights(equipment.engine(DATA, each)) for each in (engine, *flown))]
    fans = [fan, *(lambda rows, own=p(shakes, [0]): own(shake(rows)) for p in peers)]  # noqa: B008
    yield [
        "fan",
        *("{} of 8 balanced lit; {} of 17 caught".format(*equipment.fan(DATA, a)) for a in fans),
    ]
    pumps = [
        equipment.pump_from_its_start,
        *(lambda rows, p=p: p(rows[:400], every)(rows) for p in peers),
    ]
    yield [
        "SKAB, 8 files",
        *(
            "F1 {:.2f}, lit for {:.0%} of healthy rows".format(*equipment.skab(DATA, a, columns))
            for a in pumps
        ),
    ]


def costs():
    pump = equipment.table(DATA / "pump" / "0.csv", *equipment.SKAB_COLUMNS, separator=";")
    for spec in [
        *(SPECS / f"{n}.toml" for n in ("pack", "heater", "fan", "engine")),
        equipment.SKAB,
    ]:
        with equipment.pump_logs(pump) as start:
            overrides = start if spec == equipment.SKAB else {}
            checks = [idiotlight.verify(spec, on=core, overrides=overrides) for core in CORES]
        if failure := next((check.failure for check in checks if not check.passed), None):
            sys.exit(f"{spec}: {failure}")
        steps = (check.functions[0] for check in checks)
        yield [
            f"`{spec.stem}_step`",
            *(f"{s.mean:.0f} / {s.worst} / {s.flash}" for s in steps),
            checks[0].state_bytes,
        ]
    compiled = compiled_for(SPECS / "heater.toml", CORES["avr"])
    twin, _ = theirs(
        CORES["avr"], compiled, (ROOT / "bench/twins/heater_float.c").read_text(), function="step"
    )
    yield ["the heater in floats", f"{twin.mean:.0f} / {twin.worst} / {twin.flash}", *[""] * 4]


def dead_from_cold():
    """The mean seconds over ten printers, each fitted to two jobs; and the other jobs lit."""
    seconds, wrongly, refused = [], 0, 0
    for rng in map(np.random.default_rng, range(20, 30)):
        with tempfile.TemporaryDirectory() as folder:
            jobs = [equipment.print_job(rng) for _ in range(2)]
            if idiotlight.solve(spec := equipment.printer(folder, jobs)).shortfall:
                refused += 1
                continue
            alarms = equipment.device_of(spec)
        seconds.append(equipment.first(alarms(equipment.print_job(rng, 120, dead=True))) + 1)
        wrongly += sum(alarms(equipment.print_job(rng)).any() for _ in range(10))
    return f"{np.mean(seconds):.1f}; {wrongly} of {10 * len(seconds)} jobs lit; {refused} refused"


def main():
    table("Real equipment", ["", "idiotlight", "static limits", "Gaussian mixture"], trials())
    device = idiotlight.load(EXAMPLES / "hotend.toml")
    rows = [
        [m, *np.mean([equipment.shut_off(device, m, s) for s in range(10)], axis=0)]
        for m in ("fallen", "dead")
    ]
    rows.append(["dead from cold, on print jobs", dead_from_cold(), equipment.KLIPPER_WARM_UP])
    table(
        "A synthetic hot end in a closed loop: seconds to shut off",
        ["", "idiotlight", "Klipper's rule"],
        rows,
    )
    table(
        "Rule sets: mean / worst / flash bytes",
        ["", *(f"{c.name} {c.unit}" for c in CORES.values()), "state bytes"],
        costs(),
    )
