"""Several rules in one alarm, stated or solved."""

import json
import re
import subprocess

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from pytest import approx

import idiotlight
from c_programs import STRICT, need, run_c, sanitised, write_headers
from idiotlight import InputError, Level, Reason
from idiotlight.commands.figures import figures
from idiotlight.text import solve_blocks
from idiotlight.text.plain import plain
from idiotlight_sim.checks.sequences import check_sequences
from problems import EXAMPLES, alarm_of, example, lone, random_rules, seeds, stated
from test_headers import untidiness

FRIDGE, PACK, LEAK = (EXAMPLES / f"{name}.toml" for name in ("fridge", "pack", "leak"))


def first_alarm(readings):
    return 1 + [reading.level for reading in readings].index(Level.ALARM)


def test_the_fridge_alarms_at_exactly_the_120th_warm_sample():
    fridge = idiotlight.load(FRIDGE)
    assert not fridge.run([8.0] * 500).active.any()
    assert first_alarm(fridge.step(8.0625) for _ in range(200)) == 120
    fridge.reset()
    assert first_alarm(fridge.missed() if i % 2 else fridge.step(9) for i in range(200)) == 120
    fridge.reset()
    assert first_alarm(fridge.step(-127 if i % 2 else 9) for i in range(200)) == 120


def test_one_warm_sample_and_then_a_dead_sensor_is_a_sensor_fault():
    for confirm in (1, 2):
        fridge = idiotlight.load(FRIDGE, overrides={"confirm": confirm})
        assert set(fridge.run([9] + [85] * 500).level[2:]) == {Level.SENSOR_FAULT}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "past", "back"),
    [
        ({"above": 300}, "v > 300", "v <= 300"),
        ({"above": 300, "clear": 100}, "v > 300", "v <= 100"),
        (
            {"below": 400, "above": 600, "clear": [450, 590]},
            "v < 400 || v > 600",
            "v >= 450 && v <= 590",
        ),
    ],
)
def test_a_stated_rule_is_the_obvious_counter_on_ten_million_samples(rule, past, back, tmp_path):
    write_headers(alarm_of(stated(**rule, **{"for": 7})), tmp_path)
    body = f"""cell_state_t state; long differ = 0, lit = 0; int count = 0, on = 0;
        uint32_t seed = 1; cell_init(&state);
        for (long i = 0; i < 10000000; i++) {{
            const uint16_t v = (seed = seed * 1664525U + 1013904223U) >> 22;
            if ({past}) count += count < 7; else if ({back}) count = on = 0;
            else count -= count > 0;
            lit += on |= count == 7;
            differ += on != (cell_step(&state, v).level == CELL_ALARM);
        }}
        P(differ); P(lit > 100000 && lit < 9000000);"""
    assert run_c(tmp_path, "cell", body) == [0, 1]


def test_active_seen_and_the_first_to_trip(tmp_path):
    write_headers(alarm_of(PACK), tmp_path)
    body = """pack_state_t s; pack_init(&s);
        #define RUN(v, t) for (int i = 0; i < 99; i++) pack_step(&s, v, t); \
            P(pack_active(&s)); P(pack_seen(&s)); P(s.trip_rule);
        RUN(12000, 3900) RUN(14500, 3900) RUN(12000, 3900)
        pack_acknowledge(&s); P(pack_seen(&s));
        P(PACK_RULE_OVERVOLTAGE); P(PACK_RULE_TEMPERATURE_WINDOW);"""
    assert run_c(tmp_path, "pack", body) == [4, 4, 4, 5, 5, 4, 4, 5, 4, 0, 1, 4]


def test_a_latch_waits_for_both_the_cause_and_the_acknowledgement():
    fridge = idiotlight.load(FRIDGE)
    assert fridge.run([9] * 3).level[-1] == Level.WARNING and "door" in fridge.active()
    fridge.run([9] * 120 + [4] * 50)
    assert fridge.active() == fridge.rules.warm and fridge.latest().level == Level.ALARM
    fridge.acknowledge()
    assert fridge.step(4).level == Level.OK and not fridge.seen()
    fridge.run([9] * 120)
    fridge.acknowledge()
    assert fridge.run([9, 4, 4]).level.tolist() == [Level.ALARM, Level.ALARM, Level.OK]


def test_a_sensor_fault_suspends_only_the_rules_that_need_that_sensor():
    pack = idiotlight.load(PACK)
    assert pack.run([[3.7, 400]] * 50).level[-1] == Level.SENSOR_FAULT
    assert first_alarm(pack.step(4.3, 400) for _ in range(50)) == 10
    assert pack.active() == pack.rules.overvoltage and pack.latest().reason == Reason.INVALID


def test_a_dead_sensor_on_the_side_that_no_rule_watches_is_a_sensor_fault():
    spec = stated(above=500)
    del spec["sensor"][0]["valid"]
    assert idiotlight.load(spec).run([0] * 3).level[-1] == Level.SENSOR_FAULT
    assert idiotlight.load(spec).run([1023] * 3).level[-1] == Level.ALARM


def test_a_limit_acts_while_the_rules_are_held_off_or_disabled():
    cell = idiotlight.load(stated({"startup": 100}, {"limit": 900}, above=500))
    assert set(cell.run([800] * 50).level) == {Level.UNKNOWN}
    cell.enable([])
    assert (
        first_alarm(cell.step(950) for _ in range(9)) == 2 and cell.latest().reason == Reason.LIMIT
    )


@pytest.mark.slow
def test_enable_gives_three_sensitivities_each_with_its_own_figures():
    leak, rules = idiotlight.load(LEAK), idiotlight.solve(LEAK).rules
    assert [rule.name for rule in rules] == ["low", "medium", "high"]
    assert all(
        rule.samples_to_false_alarm and rule.checks[rule.name].stream.samples_to_detect
        for rule in rules
    )
    for name, lit in (("low", [0, 0, 1]), ("medium", [0, 1, 1]), ("high", [1, 1, 1])):
        leak.reset()
        leak.enable(name)
        assert [leak.run([at] * 100).level[-1] == Level.ALARM for at in (450, 550, 800)] == lit
    leak.enable(0)
    assert leak.step(800).level == Level.OK
    leak.enable(leak.rules.high)
    assert leak.step(450).level == Level.OK


@pytest.mark.slow
def test_three_solved_rules_keep_the_budget_of_the_whole_light():
    spec = {
        "name": "rig",
        "sensor": [{"name": name, "bits": 12, "range": [0, 100]} for name in "abc"],
        "stream": {"sample_rate": 1, "false_alarms": "1/5000 samples", "autocorrelation": 0},
        "rule": [
            {"name": name, "watch": name, "normal": {"mean": 50, "sigma": 2}, "fault": fault}
            for name, fault in zip(
                "abc", ({"shift": 2}, {"mean": 47, "sigma": 2}, {"change": 3}), strict=True
            )
        ],
    }
    lit = (
        idiotlight.load(spec).run(np.random.default_rng(0).normal(50, 2, (5_000_000, 3))).level
        == Level.ALARM
    )
    onsets, said = (
        np.count_nonzero(lit[1:] & ~lit[:-1]),
        idiotlight.solve(spec).samples_to_false_alarm,
    )
    assert onsets <= 1000 and 5e6 / said == approx(onsets, rel=0.15)
    assert idiotlight.simulate(spec, long=5e6).long_run.false_alarms == approx(onsets, rel=0.15)


@pytest.mark.slow
def test_rules_learn_their_own_labels(tmp_path):
    rng, kinds = np.random.default_rng(1), np.repeat(["ok", "hot", "ok", "dry"] * 5, 300)
    t, p = (
        rng.normal(50, 1, 6000) + 8 * (kinds == "hot"),
        rng.normal(50, 1, 6000) - 8 * (kinds == "dry"),
    )
    pl.DataFrame({"t": t, "p": p, "state": kinds}).write_csv(tmp_path / "log.csv")
    pump = idiotlight.load(
        {
            "name": "pump",
            "sensor": [{"name": name, "bits": 12, "range": [0, 100]} for name in "tp"],
            "data": {"files": [tmp_path / "log.csv"], "label": "state", "fault": ["hot", "dry"]},
            "stream": {"sample_rate": 1, "false_alarms": "1/day"},
            "rule": [
                {"name": name, "watch": ["t", "p"], "labels": name} for name in ("hot", "dry")
            ],
        }
    )
    assert [pump.run([at] * 30).active[-1] for at in ([50, 50], [58, 50], [50, 42])] == [0, 1, 2]


def test_sensors_as_datasheets_give_them(tmp_path):
    tmp36 = {"scale": None, "valid": None, "unit": "°C"}
    spec = stated(above="60 °C")
    spec["sensor"][0] = {k: v for k, v in (spec["sensor"][0] | tmp36).items() if v} | {
        "volts": {"reference": "5 V", "at_zero": "500 mV", "per_unit": "10 mV/°C"}
    }
    write_headers(alarm_of(spec), tmp_path)
    # 60 °C is 1.1 V, which is 225.3 of 1024 codes.
    body = """cell_state_t s; cell_init(&s);
        for (int c = 225; c < 227; c++) { cell_step(&s, c); P(cell_step(&s, c).level); }"""
    assert run_c(tmp_path, "cell", body) == [Level.OK, Level.ALARM]
    shifted = idiotlight.load(
        stated(sensor={"scale": -0.5, "offset": 100, "valid": [-400, 100]}, below=-10)
    )
    assert [shifted.run([at] * 2).level[-1] for at in (-10, -10.5)] == [Level.OK, Level.ALARM]


SOLVED = {"normal": {"mean": 100, "sigma": 5}, "fault": {"shift": 50}}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (stated(above=100, below=200), "rule.high has below .* swap"),
        (stated(above=100, clear=120), "rule.high.clear is on the wrong side"),
        (stated(above=100, below=50, clear=90), r"rule.high.clear needs .*\[low, high\]"),
        (stated(above=2000), "rule.high.above is 2000, but valid readings .* move it"),
        (stated(sensor={"valid": [0, 500]}, above=600), "rule.high.above is 600, .* valid"),
        (stated(above="5 K", sensor={"unit": "V"}), "rule.high.above is '5 K'; write it in V"),
        (stated(above=1, watch="w"), "rule.high.watch names 'w'"),
        (stated(above=1, fro=3), "unknown key rule.high.fro; did you mean for"),
        (stated(), "rule.high says nothing of what is wrong"),
        (stated(above=1, **SOLVED), "rule.high is stated by its bounds, so normal"),
        (stated(**SOLVED), "rule.high is solved, so stream.false_alarms"),
        (
            stated(
                {"false_alarms": "1/1e15 samples"}, normal=SOLVED["normal"], fault={"change": 9}
            ),
            "rule.high: its share",
        ),
        (
            stated(above=1) | {"rule": [{"name": "a", "watch": "v", "above": 1}] * 2},
            "rule.a: .* rename",
        ),
        (
            stated(above=1)
            | {"rule": [{"name": f"r{i}", "watch": "v", "above": 1} for i in range(16)]},
            "rule.r15 makes 16 rules, and the limit is 15",
        ),
        (stated(above=1) | {"normal": SOLVED["normal"]}, r"\[normal\] does not go with"),
        (stated(sensor={"range": [0, 1]}, above=1), "both range and scale"),
    ],
)
def test_bad_rules_get_one_message_with_the_remedy(spec, words):
    with pytest.raises(InputError, match=words):
        idiotlight.solve(spec)


@pytest.mark.slow
def test_fifteen_rules_and_a_limit_fill_sixteen_bits():
    rules = [{"name": f"r{i}", "watch": "v", "above": 100 + i} for i in range(15)]
    spec = stated({"persist": True}, {"limit": 900}) | {"rule": rules}
    cell = idiotlight.load(spec)
    assert (
        cell.run([950] * 2).active[-1] == cell.seen() == 0xFFFF and idiotlight.verify(spec).passed
    )


def test_scenarios_replay_and_json_name_the_rules(tmp_path):
    warm = {"shape": "step", "to": 12, "duration": "30 h", "at": "1 h"}
    scenarios = [
        {"name": "a", **warm, "rule": "warm", "expect": "alarm within 10 h"},
        {"name": "b", **warm, "rule": "warm", "expect": "alarm within 9 h"},
        {"name": "c", **warm, "rule": "frozen", "expect": "alarm"},
        {"name": "d", **warm, "rule": "frozen", "expect": "never alarms"},
    ]
    played = idiotlight.simulate(example("fridge") | {"scenario": scenarios}).scenarios
    assert [s.passed for s in played] == [True, False, False, True] and played[0].rules == [
        "door",
        "warm",
    ]
    result = idiotlight.replay(FRIDGE, [4] * 9 + [9] * 5 + [4] * 9, csv=tmp_path / "out.csv")
    assert (result.rules["door"].onsets, result.rules["door"].rows, result.rules["warm"].rows) == (
        1,
        3,
        0,
    )
    assert pl.read_csv(tmp_path / "out.csv")["rule_door"].sum() == 3
    figures = json.loads(json.dumps(plain(idiotlight.solve(FRIDGE))))
    assert figures["false_alarms_per_year"] is None and figures["rules"][2]["level"] == "warning"
    assert idiotlight.explain(FRIDGE, {"air": -3}).samples_to_alarm == 12


@pytest.mark.slow
def test_compare_shows_what_a_guessed_threshold_gives_up(tmp_path):
    new = lone(
        (60, 2), (64, 2), {"sample_rate": 1, "false_alarms": "1/year", "autocorrelation": 0}, {}
    )
    old = {key: new[key] for key in ("name", "sensor")} | {
        "stream": {"sample_rate": 1},
        "rule": [{"name": "hot", "watch": "t", "above": 62, "for": 5}],
    }
    before, after = idiotlight.compare(old, new).sides
    # Five in a row, each past one sigma, starting after one that is not.
    assert before.false_alarms_per_year == approx(0.158**5 * 0.842 * 365 * 86400, rel=0.25)
    assert after.false_alarms_per_year < 1 and before.margin["t"] == approx(2, abs=0.1)
    assert before.seconds_to_detect == approx((1 - 0.841**5) / (0.159 * 0.841**5), rel=0.15)
    rng, fault = np.random.default_rng(0), np.arange(90_000) >= 89_000
    pl.DataFrame({"t": rng.normal(60, 2, 90_000) + 4 * fault, "bad": fault}).write_csv(
        tmp_path / "log.csv"
    )
    before, after = idiotlight.compare(
        old, new | {"data": {"label": "bad"}}, tmp_path / "log.csv"
    ).sides
    assert before.healthy_share_lit > after.healthy_share_lit == 0 and after.share_caught == 1


@pytest.mark.slow
@given(seeds)
@settings(max_examples=10)
def test_random_rule_sets_follow_the_reference_and_compile_clean(tmp_path_factory, seed):
    need("gcc", "clang")
    try:
        alarm = alarm_of(random_rules(seed))
    except InputError as error:
        assert re.search(
            "valid readings of|it must be .* to|line up|never trip|same code", str(error)
        )
        return
    assert check_sequences(alarm.compiled.plan, sanitised(alarm), 3000).failure is None
    assert list(untidiness(alarm.compiled.headers.files)) == []
    folder = write_headers(alarm, tmp_path_factory.mktemp("strict"))
    (folder / "unit.c").write_text('#include "fuzz.h"\n')
    for compiler in (["gcc", "-std=c99"], ["clang", "-xc++", "-std=c++11"]):
        subprocess.run([*compiler, *STRICT, "-c", "unit.c"], cwd=folder, check=True)


def test_a_stated_rule_that_breaks_the_budget_on_healthy_logs_is_named(tmp_path):
    pl.DataFrame({"v": np.random.default_rng(0).normal(100, 5, 20_000)}).write_csv(
        tmp_path / "log.csv"
    )
    spec = stated({"false_alarms": "1/month"}, above=108) | {
        "data": {"files": [tmp_path / "log.csv"]}
    }
    with pytest.raises(
        idiotlight.GoalError, match=r"rule.high comes on in the healthy logs .* move its bound"
    ):
        idiotlight.build(spec, tmp_path)
    assert idiotlight.solve(spec, overrides={"rule.high.above": 125}).shortfall is None


@pytest.mark.slow
def test_a_rule_sets_self_test_passes_and_altered_headers_are_found(tmp_path):
    idiotlight.build(PACK, tmp_path, self_test=True)
    constants = tmp_path / "pack_constants.h"
    assert run_c(tmp_path, "pack_self_test", "P(pack_self_test());") == [1]
    strict = ["cc", "-O2", *STRICT, "-fsyntax-only", "-xc", "pack_self_test.h"]
    subprocess.run([*strict, "-Wno-unused-function"], cwd=tmp_path, check=True)
    assert idiotlight.verify(PACK, headers=tmp_path).passed
    constants.write_text(re.sub(r"(RUNAWAY_FOR +UINT8_C\()10", r"\g<1>11", constants.read_text()))
    assert "RUNAWAY_FOR gives 11" in idiotlight.verify(PACK, headers=tmp_path).failure
    constants.write_text(
        re.sub(r"(OVERVOLTAGE_FOR +UINT8_C\()10", r"\g<1>11", constants.read_text())
    )
    assert run_c(tmp_path, "pack_self_test", "P(pack_self_test());") == [0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fridge", "engine", "fan", "occupancy", "pump", "bearing"])
def test_solve_answers_in_one_screen(name, shared_data):
    (text,) = solve_blocks(figures(alarm_of(shared_data.parent / "specs" / f"{name}.toml")), False)
    signed = re.split("^(?:Levels|Assumes)", text, flags=re.M)[0]
    assert 3 < len(signed.splitlines()) <= 24 and len(text.splitlines()) <= 36
    assert max(map(len, text.splitlines())) <= 100


def test_solve_says_when_the_rules_cannot_light_it():
    spec = stated({"startup": "8 s"}, above=100)
    spec["sensor"] = [
        {
            "name": "v",
            "bits": 10,
            "range": [-30, 150],
            "ntc": {"r25": 1e4, "beta": 3950, "series": 1e3},
        }
    ]
    first, second = idiotlight.solve(spec).exceptions
    assert first == "For 8 s after init, nothing can light it." and "end of its range, v" in second
    assert idiotlight.explain(spec, {"v": 160}).steady_level == "SENSOR_FAULT"


def test_solve_names_a_sensor_whose_loose_wire_would_pass_for_a_short_excursion():
    spec = {
        "name": "boiler",
        "sensor": [{"name": "p", "bits": 10, "range": [-0.5, 4.5]}],
        "stream": {"sample_rate": 10},
        "rule": [{"name": "low", "watch": "p", "below": 0.8, "for": "3 s"}],
    }
    assert idiotlight.solve(spec).unguarded == ["p"]
    spec["sensor"][0]["valid"] = [-0.2, 4.2]
    assert not idiotlight.solve(spec).unguarded
    loose = np.tile([-0.5] * 18 + [1.5] * 2, 20)
    assert (idiotlight.load(spec).run(loose).level[20:] == Level.SENSOR_FAULT).all()
