"""Gates, lookups, averages and counts, against their definitions; and their keys."""

import math
import re

import numpy as np
import pytest
from pytest import approx

import idiotlight
from idiotlight import InputError
from idiotlight.commands.device import Device
from idiotlight_generator.spec import load_spec
from idiotlight_generator.spec.rules import Names
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.sequences import check_sequences
from problems import alarm_of, lone
from test_formulas import NTC, codes_out, compiles_clean, rig

SWITCH = {"on": {"bits": 1}}
_CALLS = {"0": (Op.STEP, 0), "1": (Op.STEP, 1), "?": (Op.MISSED, 0), "i": (Op.INHIBIT, 99)}


def played(made, story):
    """One character for each call: a switch's reading, a failed read, or the start of a pause."""
    ops, codes = zip(*(_CALLS[each] for each in story), strict=True)
    found = codes_out(made, {"on": codes}, np.array(ops, np.uint8))
    return "".join("i" if op == Op.INHIBIT else str(n) for op, n in zip(ops, found, strict=True))


@pytest.mark.parametrize(
    ("settle", "story", "expected"),
    [
        (0, "?0110?1?i010", "00110011i010"),
        (3, "11111011?11i10", "00011000001i10"),
        (10, "1" * 11 + "011", "0" * 10 + "1000"),
        (11, "1" * 12 + "0101?001", "0" * 11 + "1" + "01011000"),
        (11, "i111110111111100" + "1" * 12, "i000000000000100" + "0" * 11 + "1"),
    ],
)
def test_a_gate_waits_and_one_false_sample_restarts_only_a_short_wait(settle, story, expected):
    assert played(alarm_of(rig(None, SWITCH, when="on", settle=settle)), story) == expected


def test_a_gate_follows_a_formula_under_inhibit_and_waits_for_a_rate():
    spec = rig(None, when="gap > 5")
    spec["signal"] = [{"name": "gap", "formula": "a - b"}]
    ops = np.array([Op.INHIBIT, Op.STEP, Op.STEP], np.uint8)
    codes = {"a": [99, 2000, 1000], "b": [0, 1000, 1000], "c": [9] * 3}
    assert codes_out(alarm_of(spec), codes, ops).tolist() == [0, 1, 0]
    spec["signal"] = [{"name": "gap", "rate": {"of": "a", "over": 8}}]
    spec["rule"][0]["when"] = "gap < 5"
    assert codes_out(alarm_of(spec), {"a": [900] * 12}).tolist() == [0] * 10 + [1] * 2


def test_rules_share_a_gate_which_takes_no_name_and_no_place_of_the_users():
    spec = rig(None, when="a > 1 and not when_r > 2", settle="2 s")
    spec["signal"] = [{"name": f"s{i}", "formula": f"b + {i}"} for i in range(23)]
    spec["signal"].append({"name": "when_r", "formula": "c * 2"})
    first, every = spec["rule"][0], [signal["name"] for signal in spec["signal"][:-1]]
    spec["rule"] += [
        first | {"name": "same", "when": "(a>1) and when_r <= 2", "settle": 2},
        first | {"name": "later", "settle": "2 samples"},
        {"name": "always", "watch": every, "above": 50},
    ]
    loaded = load_spec(spec)
    gates = [Names(loaded).gate_of(rule) for rule in loaded.rule]
    assert gates == ["when_r_2", "when_r_2", "when_later", None]
    assert loaded.context == {"a", "c"}
    gate = alarm_of(spec).alarm.sources["when_r_2"].derived
    assert gate.hidden and gate.describe() == '"a > 1 and not when_r > 2" has held for 2 s'
    spec["rule"][0]["watch"] = "when_later"
    with pytest.raises(InputError, match="no sensor or earlier signal"):
        load_spec(spec)


def test_a_sensor_that_a_rule_watches_stays_watched_in_a_condition():
    assert load_spec(rig(None, when="own > 0 and a > 0")).context == {"a"}


@pytest.mark.parametrize("when", ["500 < a < 520", "min(a, b) > 900 and not on", "a * b < 9 or on"])
def test_synthetic_readings_can_open_and_close_a_gate(when):
    sensors = {name: {"bits": 12, "range": [0, 1000]} for name in "ab"} | SWITCH
    made, wanted = alarm_of(rig(None, sensors, when=when)), np.array([True, False, True])
    alarm = made.alarm
    readings = {
        s.name: np.full(3, at) for s, at in zip(alarm.sensors, alarm.typical.mean, strict=True)
    }
    assert codes_out(made, {s.name: s.code(readings[s.name]) for s in alarm.sensors}).all()
    alarm.signals[0].force(readings, wanted)
    codes = {s.name: s.code(readings[s.name]) for s in alarm.sensors}
    assert (codes_out(made, codes) == wanted).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_lookup_is_straight_between_its_points_and_level_past_them(seed, tmp_path):
    rng = np.random.default_rng(seed)
    sensor = [{"range": [-20, 120]}, {"range": [120, -20], "signed": True}, NTC][seed % 3]
    xs = np.sort(rng.uniform(-30, 130, rng.choice([2, 5, 32])))
    ys = rng.normal(size=len(xs)) * 10 ** rng.uniform(-3, 4)
    lookup = {"lookup": {"of": "a", "points": np.c_[xs, ys]}}
    bits, middle = int(rng.choice([8, 12, 24])), np.interp(50, xs, ys)
    made = alarm_of(rig(lookup, {"a": {"bits": bits, **sensor}}, above=middle))
    (own,), scale = made.alarm.sensors, made.alarm.signals[0].scale
    codes = rng.integers(*own.rated, 2000)
    blur = 0 if own.linear else 0.3 * np.abs(np.diff(ys) / np.diff(xs)).max()
    found = codes_out(made, {"a": codes}) * scale
    assert found == approx(np.interp(own.value(codes), xs, ys), abs=1.5 * scale + blur)
    assert scale < np.abs(ys).max() / 2**13
    assert check_sequences(made.compiled.plan, made.compiled.host, 1000).failure is None
    compiles_clean(made, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("over", [1, 2.5, 60, 513, 40_000, 200_000])
@pytest.mark.parametrize("bits", [10, 24])
def test_an_average_has_its_time_constant_and_no_dead_band(over, bits):
    made = alarm_of(
        rig({"average": {"of": "a", "over": over}}, {"a": {"bits": bits, "range": [0, 9]}})
    )
    count, top = math.ceil(3 * over), 2**bits - 2
    per_code = 9 / (2**bits - 1) / made.alarm.signals[0].scale
    found = codes_out(made, {"a": [top] + [0] * count}) / per_code
    assert found == approx(top * np.exp(-np.arange(count + 1) / over), abs=0.003 * top)
    for step in (1, -1):
        found = codes_out(made, {"a": [500] + [500 + step] * 5 * count})
        assert found[-1] == approx((500 + step) * per_code, abs=0.5)


def test_an_average_stands_still_through_a_pause_and_a_failed_read():
    spec = rig({"average": {"of": "a", "over": 20}})
    device, rows = Device(alarm_of(spec)), np.r_[0.0, [100.0] * 19]
    expected = Device(alarm_of(spec)).run(np.c_[rows, rows, rows]).signals["out"][-1]
    device.run(np.c_[rows, rows, rows][:10])
    device.missed()
    device.inhibit(50)
    device.run([[250, 0, 0]] * 50)
    assert device.run(np.c_[rows, rows, rows][10:]).signals["out"][-1] == expected


def counter(over, above=1):
    return alarm_of(rig({"count": {"of": "on", "over": over}}, SWITCH, above=above))


@pytest.mark.slow
@pytest.mark.parametrize("over", [4, 7, 9, 17, 40, 100, 999])
def test_a_count_is_of_the_last_while_give_or_take_an_eighth(over):
    rng, made = np.random.default_rng(over), counter(over)
    on, missed = rng.random(12 * over) < 0.4, rng.random(12 * over) < 0.2
    rises = np.zeros(len(on))
    rises[~missed] = np.diff(on[~missed].astype(int), prepend=0) > 0
    least, most = (
        np.convolve(rises, np.ones(n))[: len(on)] for n in (-(-7 * over // 8), 9 * over // 8)
    )
    found = codes_out(made, {"on": on}, np.where(missed, Op.MISSED, Op.STEP).astype(np.uint8))
    assert (least <= found).all() and (found <= most).all()
    assert check_sequences(made.compiled.plan, made.compiled.host, 1000).failure is None


def test_a_count_takes_a_first_true_sample_once_and_goes_on_under_inhibit():
    assert played(counter(1000), "11?1??101i0101") == "111111112i2334"
    assert Device(counter(1000)).run([0]).signals["out"] == 0


def test_a_count_saturates_and_comes_back():
    found = codes_out(counter(100_000), {"on": [0, 1] * 60_000 + [0] * 113_000})
    assert found[119_999] == found.max() == 32_767 and found[-1] == 0


@pytest.mark.parametrize(
    ("signal", "bound"),
    [
        ({"formula": "a * b"}, {"above": 900}),
        ({"formula": "a / b"}, {"above": 0.5}),
        ({"formula": "min(a, b, c)"}, {"above": 250}),
        ({"formula": "max(a, b, c) - min(a, b, c)"}, {"above": 20}),
        ({"lookup": {"of": "a", "points": [[0, 50], [200, 0]]}}, {"above": 10}),
        ({"average": {"of": "a", "over": "10 min"}}, {"above": 70}),
        ({"count": {"of": "a > 200 and b > 0", "over": "1 h"}}, {"above": 150}),
    ],
)
def test_the_default_scenarios_reach_a_rule_on_each_kind(signal, bound):
    healthy, fault, *_ = idiotlight.simulate(rig(signal, **bound)).scenarios
    assert (healthy.final_level, healthy.onsets) == ("OK", 0) and fault.samples_to_alarm


def curved(curve, **more):
    return rig(None, watch="a", above=None, curve=curve, **more)


def test_a_curve_takes_units():
    spec = curved([["500 mA", "2 min"], [12, 15]], cool="5 min")
    spec["sensor"][0]["unit"] = "A"
    (rule,) = load_spec(spec).rule
    assert rule.stated and rule.curve == [(0.5, "2 min"), (12, 15)]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (rig(settle=2), "rule.r.settle is how long when must have held"),
        (rig(when="a > 0", settle="100 years"), "rule.r: settle is 3153600000 samples"),
        (rig(cool=2), "rule.r.cool needs a curve"),
        (curved([[1, 9]]), "rule.r.curve should have at least 2 items"),
        (curved([[1, 9], [2]]), "write each point as [reading, time]"),
        (curved([[1, 9], [2, "soon"]]), "write a time such as"),
        (curved([[1, 9], [2, 9]]), "each shorter than the one before"),
        (curved([[1, 9], [2, 0]]), "needs times above 0"),
        (curved([[1, 9], [3, 8], [2, 7]]), "all rise or all fall"),
        (curved([[1, 9], [3, 8]], clear=0), "has both curve and clear"),
        (rig({"gate": {"when": "a > 0"}}), "unknown key signal.out.gate"),
        (rig(None, {"on": {"bits": 1, "scale": 5}}), "sensor.on is a switch, which reads 0 or 1"),
        (rig(None, {"on": {"bits": 4, "scale": 5}}), "8 to 24, or 1 for a switch"),
        (lone() | {"sensor": [{"name": "t", "bits": 1}]}, "is a switch, which needs a [[rule]]"),
        (rig(None, {f"s{i}": {"bits": 1} for i in range(16)}), "at most 16 items, not 17"),
        (
            lone() | {"sensor": [{"name": f"s{i}", "bits": 8, "scale": 1} for i in range(9)]},
            "most 8",
        ),
        (rig({"lookup": {"of": "a", "points": [[5, 0], [5, 9]]}}), "needs rising inputs"),
        (rig({"lookup": {"of": "a", "points": [[500, 0], [900, 9]]}}), "gives 0 wherever a is"),
        (rig({"lookup": {"of": "a", "points": [["5 V", 0], [9, 9]]}}), "lookup.points is '5 V'"),
        (rig({"average": {"of": "a", "over": 0.5}}), "average.over is 0 samples of a"),
        (rig({"count": {"of": "a > 0", "over": 10}}, above=9), "valid readings of out go from 0"),
        (rig({"formula": "abs(a)"}, below=-1), "rule.r.below is -1, but valid readings"),
    ],
)
def test_bad_keys_are_refused(spec, words):
    with pytest.raises(InputError, match=re.escape(words)):
        alarm_of(spec)
