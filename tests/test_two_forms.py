"""A one-rule alarm is the same alarm, whether it is written at the top level or as a [[rule]]."""

import numpy as np
import pytest
from hypothesis import given, settings

import idiotlight
from c_programs import need
from idiotlight import Level
from idiotlight.commands.building import function_costs
from problems import alarm_of, seeds

SAMPLES = 20_000


def both_ways(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([1, 1, 2, 3]))
    sigma = rng.uniform(1, 4, count)
    mean, shift = rng.uniform(80, 120, count), sigma * rng.uniform(2, 6, count)
    shift *= rng.choice([-1, 1], count)
    sensors = [
        {"name": f"s{i}", "bits": int(rng.choice([10, 12, 16])), "range": [0, 200]}
        for i in range(count)
    ]
    if rng.random() < 0.4:
        sensors[0]["limit"] = float(mean[0] + 3 * shift[0])
    timers = {"off_delay": 4, "confirm": 3, "startup": 7, "stuck": 50}
    stream = {key: value for key, value in timers.items() if rng.random() < 0.4}
    stream |= {"sample_rate": 1, "latch": True, "persist": True, "autocorrelation": 0}
    stream |= {"false_alarms": f"1/{10 ** rng.integers(3, 8)} samples"}
    stream |= {"filter": str(rng.choice(["auto", "delay", "average", "cusum"]))}
    shared = {"name": "oil", "target": "avr", "sensor": sensors, "stream": stream}
    populations = {
        "normal": {"mean": mean.tolist(), "sigma": sigma.tolist()},
        "fault": {"shift": shift.tolist()},
    }
    rule = {"name": "hot", "watch": [sensor["name"] for sensor in sensors]} | populations
    severity = np.repeat(rng.choice([0, 0, 0.5, 1, 4, 30, -30], SAMPLES // 100), 100)
    noise = rng.standard_normal((SAMPLES, count))
    readings = mean + severity[:, None] * shift + sigma * noise
    return shared | populations, shared | {"rule": [rule]}, readings, mean, shift


def by_sensor(readings):
    return {f"s{i}": column for i, column in enumerate(readings.T)}


@pytest.mark.slow
@given(seeds)
@settings(max_examples=8)
def test_both_forms_give_the_same_levels_and_keep_each_others_latch(seed):
    *specs, readings, mean, shift = both_ways(seed)
    top, listed = devices = [idiotlight.load(spec) for spec in specs]
    levels = [np.zeros(0), np.zeros(0)]
    for part in np.split(readings, 50):
        for i, device in enumerate(devices):
            levels[i] = np.r_[levels[i], device.run(by_sensor(part)).level]
            device.acknowledge()
    assert (levels[0] == levels[1]).all()
    assert {Level.OK, Level.ALARM} <= set(levels[0])

    healthy = by_sensor(mean + np.random.default_rng(0).normal(0, 0.5, (2000, len(mean))))
    for writer, reader in ((top, listed), (listed, top)):
        writer.reset()
        writer.run(by_sensor(mean + 1.5 * shift + np.sin(np.arange(2000))[:, None]))
        assert writer.run(healthy).level[-1] == Level.ALARM
        reader.reset()
        assert reader.restore(writer.save())
        assert (reader.run(healthy).level == Level.ALARM).all()
        reader.acknowledge()
        assert reader.run(healthy).level[-1] != Level.ALARM


@pytest.mark.slow
@given(seeds)
@settings(max_examples=4)
def test_both_forms_cost_the_same(seed):
    need("avr-gcc")
    top, listed = (
        function_costs(made, "avr", made.compiled.interface, ("step",))[0]
        for made in map(alarm_of, both_ways(seed)[:2])
    )
    assert (top.worst, top.flash) == (listed.worst, listed.flash)
