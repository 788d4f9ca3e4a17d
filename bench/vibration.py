"""Frequency bands beside an RMS and two FFTs: faults caught, cost, and the time to solve."""

import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import equipment
import fft_peers
import waveforms
from equipment_trials import DATA, SPECS
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.cores import CoreFirmware, driver
from idiotlight_sim.backends.emulators import emulate
from idiotlight_sim.backends.images import CORES, cross_compile
from idiotlight_sim.measure.costs import subjects
from measure import IDIOTLIGHT, compiled_for, ours, process, table

TRIALS = {
    "clogged-fan": ("clogged-fan/fit-*.csv", 256, waveforms.clogged_fan),
    "worn-bearing": ("bearing/fit.csv", 2048, waveforms.worn_bearing),
}
WORN, M0, WINDOW, BLOCK = SPECS / "worn-bearing.toml", CORES["cortex-m0"], 2048, 64
PEER_STEP = """
#include "worn.h"
int decide(worn_state_t *state, int16_t sample) { (void)state; return take(sample); }
"""
LOOP = f"""
#include "worn.h"
static int16_t block[{BLOCK}];
static unsigned count;
int decide(worn_state_t *state, int16_t sample) {{
    block[count++] = sample;
    if (count == {BLOCK}) {{
        for (unsigned i = 0; i < {BLOCK}; i++) (void)worn_step(state, block[i]);
        count = 0;
    }}
    return 0;
}}
"""
"""As firmware that gets its samples by DMA would call it."""
THREE_AXES = """
name = "rig"
sensor = [SENSORS]
signal = [{ name = "tone", bands = { of = ["x", "y", "z"], over = "2048 samples" } }]
data = { files = ["long.wav"] }
stream = { sample_rate = "20 kHz", false_alarms = "1/month" }
rule = [{ name = "odd", watch = "tone", fault = "any" }]
"""


def with_rms(name):
    spec = tomllib.loads((SPECS / f"{name}.toml").read_text())
    spec["signal"] = [{"name": "tone", "rms": spec["signal"][0]["bands"]}]
    return spec | {"data": {"files": [str(DATA / TRIALS[name][0])]}}


def caught(peers):
    methods = {
        "Bands": lambda name, *_: equipment.device_of(SPECS / f"{name}.toml"),
        "An RMS": lambda name, *_: equipment.device_of(with_rms(name)),
    } | {f"{p.name}, with a mixture": lambda _, *fit, p=p: p.fitted(*fit) for p in peers}
    for label, method in methods.items():
        fan, bearing = (
            trial(DATA, method(name, list(map(waveforms.wave, sorted(DATA.glob(fit)))), window))
            for name, (fit, window, trial) in TRIALS.items()
        )
        lit = bearing[0] / waveforms.RECORDING
        yield [
            label,
            f"{fan[1]} of 10",
            f"{fan[0]} of 10",
            f"{bearing[1]:.1f}",
            f"{lit:.0f} of 300",
        ]


def on_the_bearing(compiled, source, flags=(), lead=WINDOW):
    """The cost of each call of `decide`, on two windows of the real bearing; its flash and RAM."""
    api, name = compiled.interface, "decide"
    subject = replace(next(subjects(api)), name=name, result="int")
    codes = waveforms.wave(DATA / "bearing" / "healthy.csv")[: lead + 2 * WINDOW].T.astype(np.int32)
    image = driver(M0, api, subject, {"peer.c": source}, [*flags, "-Wl,--gc-sections"])
    costs = emulate(M0, image, api.requests(Op.STEP, codes), name).costs[lead:]
    alone = cross_compile(M0, {**api.headers.files, "peer.c": source}, name, flags)
    ram = ("plan", "samples", "spectrum", "count", "sines", "cosines", "real", "imaginary")
    return costs, alone.flash, sum(alone.sizes.get(each, 0) for each in ram)


def costs(peers):
    compiled = compiled_for(WORN, M0)
    state, lead = CoreFirmware(M0, compiled.interface).state_bytes, compiled.alarm.timers.lamp_test
    lead += -lead % WINDOW
    step = ours(M0, compiled, "step")
    yield ["`worn_step`, as `verify` times it", f"{step.mean:.0f}", step.worst, step.flash, state]
    each, flash, _ = on_the_bearing(compiled, LOOP, lead=lead)
    # The calls that only fill the buffer stand for the DMA, which costs the core nothing.
    mean = (each.sum() - np.median(each) * len(each)) / len(each)
    yield [f"A plain loop of it over {BLOCK} samples", f"{mean:.0f}", "", flash, state]
    for peer in peers:
        each, *sizes = on_the_bearing(compiled, peer.source + PEER_STEP, peer.flags)
        yield [f"{peer.name} alone", f"{each.mean():.0f}", each.max(), *sizes]


def on_each_core():
    for core in CORES.values():
        step = ours(core, compiled_for(WORN, core), "step")
        yield [f"{core.name}, {core.unit}", f"{step.mean:.0f}", step.worst, step.flash]


def solving():
    rng = np.random.default_rng(0)
    sensors = (f'{{ name = "{n}", bits = 16, signed = true, scale = 1 }}' for n in "xyz")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.toml").write_text(THREE_AXES.replace("SENSORS", ", ".join(sensors)))
        for samples in (1_250_000, 2_500_000, 5_000_000, 10_000_000):
            axes = [
                np.concatenate([waveforms.machine(rng, samples // 2, s) for s in (1, 1.5)])
                for _ in range(3)
            ]
            wavfile.write(Path(folder, "long.wav"), 20_000, np.array(axes, np.int16).T)
            seconds, peak = process([*IDIOTLIGHT, "solve", "long.toml"], 1, folder)
            yield [f"{samples:,}", f"{seconds:.1f}", f"{peak:.0f}"]


def main():
    peers = fft_peers.cmsis(), fft_peers.emlearn_fft()
    columns = ["clogged pieces lit", "clear pieces lit", "hours of warning", "healthy windows lit"]
    table("Faults caught: the fan, then the bearing", ["", *columns], caught(peers))
    columns = ["mean", "worst call", "flash bytes"]
    table("Instructions a sample on a Cortex-M0", ["", *columns, "RAM bytes"], costs(peers))
    table("`worn_step` on each core", ["", *columns], on_each_core())
    table("`solve` on three axes", ["samples on each", "seconds", "MB"], solving())
