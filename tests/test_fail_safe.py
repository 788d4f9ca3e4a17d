"""Ways in which the lamp could stay dark through a fault. Each is a small example of its kind."""

import numpy as np
import pytest
from pytest import approx

import idiotlight
from c_programs import run_c, write_headers
from idiotlight import Level, Reason
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.theory import chain
from problems import EXAMPLES, alarm_of, example, lone, stated

FRIDGE = EXAMPLES / "fridge.toml"


def first(holds):
    """In samples, counting that one; None for never."""
    return int(np.argmax(holds)) + 1 if np.any(holds) else None


def spec_of(sensors, rules, signals=(), **stream):
    stream = {"sample_rate": 1, "lamp_test": 0} | stream
    return {"name": "a", "sensor": sensors, "signal": [*signals], "stream": stream, "rule": rules}


def sensor(name, low, high, **keys):
    return {"name": name, "bits": 12, "range": [low, high], **keys}


@pytest.mark.parametrize(("confirm", "inside"), [(2, 1), (4, 3)])
def test_a_glitch_costs_a_long_timer_only_its_own_length(confirm, inside):
    device = idiotlight.load(stated({"confirm": confirm}, above=500, **{"for": 100}))
    level = device.run(([600] * 40 + [100] * inside) * 9).level
    assert first(level == Level.ALARM) == 100 + 2 * inside
    assert (level[100 + 2 * inside :] == Level.ALARM).all()
    device.reset()
    assert Level.ALARM not in device.run(([600] * 99 + [100] * confirm) * 9).level


def test_a_glitch_does_not_hide_a_fault_from_a_solved_delay():
    device = idiotlight.load(lone(stream={"sample_rate": 1, "on_delay": 60}))
    assert first(device.run(([95] * 40 + [60]) * 9).level == Level.ALARM) == 61


@pytest.mark.parametrize(("rho", "restart"), [(0, 2), (0.6, 3)])
def test_the_chain_for_a_delay_with_breaks_agrees_with_counting(rho, restart):
    rng, z, count, inside, waits = np.random.default_rng(0), 0.0, 0, 0, 0
    for fresh in (rng.normal(size=10**6) * np.sqrt(1 - rho**2)).tolist():
        z = rho * z + fresh
        count, inside = (count + 1, 0) if z > 0 else (count * (inside + 1 < restart), inside + 1)
        if count == 12:
            waits, count, z = waits + 1, 0, rng.normal()
    assert chain.in_a_row([(0, np.inf)], 12, rho, restart).mean == approx(10**6 / waits, rel=0.08)


def test_rare_glitches_do_not_add_up_between_a_bound_and_clear():
    device = idiotlight.load(stated(above=500, clear=400, **{"for": 10}))
    assert Level.ALARM not in device.run(([450] * 50 + [600]) * 100).level
    assert first(device.run([600] * 6 + [450] * 2 + [600] * 9).level == Level.ALARM) == 13


def test_a_defrost_every_8_hours_only_delays_a_10_hour_rule():
    fridge, levels = idiotlight.load(FRIDGE), []
    for _ in range(3):
        levels += [*fridge.run([22] * 92).level]
        fridge.inhibit(4)
        levels += [*fridge.run([22] * 4).level]
    assert first(np.array(levels) == Level.ALARM) == 120 + 2 * 4


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["delay", "average", "cusum"])
def test_a_pause_costs_a_solved_rule_about_its_own_length(kind):
    stream = {"sample_rate": 1, "filter": kind, "false_alarms": "1/1e9 samples"}
    spec = lone((60, 4), (66, 4), stream | {"autocorrelation": 0.5}, decision={})
    device = idiotlight.load(spec)
    plain = first(device.run([66] * 2000).level == Level.ALARM)
    device.reset()
    device.run([66] * (plain - 3))
    device.inhibit(2)
    assert plain > 20
    assert 5 <= first(device.run([66] * 2000).level == Level.ALARM) <= 9


@pytest.mark.parametrize(
    ("kind", "bound", "course", "latest"),
    [
        ("rate", 0.01, lambda time: 10 + 0.03 * time, 700),
        ("rms", 10, lambda time: 50 + 30 * (-1) ** time, 400),
    ],
)
def test_short_pauses_do_not_blind_a_rule_on_a_signal(kind, bound, course, latest):
    signals = [{"name": "s", kind: {"of": "v", "over": 50}}]
    rule = {"name": "r", "watch": "s", "above": bound, "for": 300}
    device, levels = idiotlight.load(spec_of([sensor("v", 0, 100)], [rule], signals)), []
    for time in np.arange(2000).reshape(-1, 100):
        device.inhibit(1)
        levels += [*device.run(course(time)).level]
    assert first(np.array(levels) == Level.ALARM) <= latest


def test_a_glitch_does_not_cool_a_curve():
    device = idiotlight.load(stated(curve=[[600, 200], [850, 5]], cool=30))
    assert first(device.run(([600] * 4 + [500]) * 99).level == Level.ALARM) == approx(250, abs=2)


@pytest.mark.parametrize("stop", ["enable", "inhibit", "when"])
def test_only_acknowledge_ends_the_latch_of_a_rule_that_does_not_run(stop):
    rule = {"name": "dry", "watch": "amps", "below": 4, "for": 5, "latch": True}
    sensors = [sensor("amps", 0, 40, valid=[0, 40]), {"name": "relay", "bits": 1}]
    pump = idiotlight.load(spec_of(sensors, [rule | {"when": "relay"}]))
    assert pump.run([[2, 1]] * 5).level[-1] == Level.ALARM
    {"enable": lambda: pump.enable(0), "inhibit": lambda: pump.inhibit(999)}.get(stop, int)()
    relay = stop != "when"
    assert (pump.run([[0, relay]] * 500).level == Level.ALARM).all()
    pump.acknowledge()
    assert pump.step(0, relay).level == (Level.UNKNOWN if stop == "inhibit" else Level.OK)
    pump.enable(1), pump.inhibit(0)
    assert first(pump.run([[2, 1]] * 9).level == Level.ALARM) <= 5


def test_an_update_keeps_a_latch_even_if_the_rule_no_longer_latches():
    old, new = (
        idiotlight.load(stated({"persist": True}, above=500, latch=on)) for on in (True, False)
    )
    old.run([600] * 3 + [100])
    assert new.restore(old.save()) and (new.run([100] * 50).level == Level.ALARM).all()
    new.acknowledge()
    assert new.step(100).level == Level.OK


@pytest.mark.parametrize("rate", [0.01, 1, 2000])
@pytest.mark.parametrize("rail", [-40, 125])
@pytest.mark.parametrize("enabled", [0, 1, 3])
def test_a_dead_sensor_shows_within_a_minute_whichever_rules_run(rate, rail, enabled):
    rules = [
        {"name": "hot", "watch": "t", "above": 80, "for": "10 h"},
        {"name": "cold", "watch": "t", "below": 0, "for": "10 h"},
    ]
    device = idiotlight.load(spec_of([sensor("t", -40, 125)], rules, sample_rate=rate))
    device.enable(enabled)
    assert device.run([rail] * max(int(60 * rate), 10)).level[-1] == Level.SENSOR_FAULT


def test_a_glitch_does_not_hide_a_dead_sensor():
    spec = spec_of([sensor("t", 0, 100)], [{"name": "hot", "watch": "t", "above": 70, "for": 9999}])
    assert first(idiotlight.load(spec).run(([100] * 9 + [50]) * 9).level == Level.SENSOR_FAULT) < 60


def test_the_rules_run_on_while_a_sensor_seems_dead():
    spec = spec_of([sensor("t", -40, 125)], [{"name": "hot", "watch": "t", "above": 80, "for": 99}])
    level = idiotlight.load(spec).run([125] * 200).level
    assert level[60] == Level.SENSOR_FAULT and first(level == Level.ALARM) == 99


@pytest.mark.slow
def test_a_dead_context_sensor_shows_but_a_stopped_motor_does_not():
    drive, noise = idiotlight.load(EXAMPLES / "drive.toml"), np.arange(9000) % 2 * 0.1
    stopped = {"winding": 22 + noise, "current": 0 * noise, "ambient": 22 + noise}
    assert Level.SENSOR_FAULT not in drive.run(stopped).level
    # A winding 62 °C over a true ambient would be a fault, and an alarm outranks a sensor fault.
    assert drive.run([[22, 0, -40]] * 12).level[-1] in (Level.ALARM, Level.SENSOR_FAULT)
    drive.reset()
    assert drive.run([[22, 0, -40]] * 12).level[-1] == Level.SENSOR_FAULT


def test_a_false_when_excuses_zero_but_no_other_rail_of_a_sensor_that_another_rule_needs():
    rules = [
        {"name": "dry", "watch": "amps", "below": 4, "when": "relay"},
        {"name": "high", "watch": "amps", "above": 30, "for": "1 h"},
    ]
    pump = idiotlight.load(spec_of([sensor("amps", 0, 40), {"name": "relay", "bits": 1}], rules))
    assert (pump.run([[0, 0]] * 999).level == Level.OK).all()
    assert pump.run([[40, 0]] * 60).level[-1] == Level.SENSOR_FAULT


def logged(tmp_path, **columns):
    table = np.column_stack(list(columns.values()))
    np.savetxt(tmp_path / "log.csv", table, "%.4f", ",", header=",".join(columns), comments="")
    return {"data": {"files": [str(tmp_path / "log.csv")]}}


def test_with_logs_a_frozen_sensor_shows_and_can_still_alarm(tmp_path):
    healthy = np.random.default_rng(0).normal(50, 3, 2000)
    healthy[500:530] = 50
    rule = {"name": "hot", "watch": "t", "above": 80, "for": 400}
    spec = spec_of([sensor("t", -40, 125)], [rule]) | logged(tmp_path, t=healthy)
    got = idiotlight.load(spec).run([90] * 500)
    assert first(got.level == Level.SENSOR_FAULT) == approx(300, abs=2)
    assert first(got.level == Level.ALARM) == 400 and got.reason[-1] == Reason.STUCK
    spec["stream"]["stuck"] = 0
    assert Level.SENSOR_FAULT not in idiotlight.load(spec).run([60] * 5000).level


@pytest.mark.parametrize("valid", [{}, {"valid": [-25, 25]}])
@pytest.mark.parametrize(("pulse", "period"), [(4, 20), (10, 200)])
def test_a_waveform_that_often_clips_is_not_quiet(pulse, period, valid):
    signals = [{"name": "amps", "rms": {"of": "i", "over": "200 ms"}}]
    rules = [{"name": "overload", "watch": "amps", "above": 13, "for": "1 s"}]
    device = idiotlight.load(
        spec_of([sensor("i", -25, 25, **valid)], rules, signals, sample_rate=1e3)
    )
    time = np.arange(30_000)
    touches = np.where(time % 150 == 0, 25, 10 * np.sin(time))
    assert (device.run(touches).level[400:] == Level.OK).all()
    assert (device.run(89.0 * (time % period < pulse)).level[15_000:] == Level.SENSOR_FAULT).all()
    assert (device.run(touches).level[1000:] == Level.OK).all()


@pytest.mark.parametrize("length", [2, 5, 1000])
def test_one_dropout_is_short_and_repeated_ones_hold(length):
    fridge = idiotlight.load(FRIDGE)
    assert fridge.run([85] * length).level[-1] == Level.SENSOR_FAULT
    assert first(fridge.run([5] * 99).level == Level.OK) <= 10
    level = fridge.run(([85] * length + [5] * 20) * 20).level
    assert (level[len(level) // 2 :] == Level.SENSOR_FAULT).all()


def test_a_sensor_fault_can_latch_through_an_update():
    spec = example("fridge")
    spec["stream"]["latch_sensor_fault"] = True
    old, new = idiotlight.load(spec), idiotlight.load(spec, overrides={"rule.warm.above": 9})
    assert (old.run([85] * 2 + [5] * 500).level[1:] == Level.SENSOR_FAULT).all()
    assert new.restore(old.save()) and (new.run([5] * 500).level == Level.SENSOR_FAULT).all()
    new.acknowledge()
    assert new.step(5).level == Level.OK


def test_a_state_of_zeros_and_a_flipped_bit_do_not_read_ok(tmp_path):
    write_headers(alarm_of(FRIDGE), tmp_path)
    zeros, *missed = run_c(
        tmp_path,
        "fridge",
        """static fridge_state_t s;
        for (int i = 0; i < 999; i++) fridge_step(&s, 5 * 16);
        P(fridge_latest(&s).level);
        for (int held = 0; held < 2; held++) for (unsigned bit = 0; bit < 8; bit++) {
            for (unsigned at = 0; at < sizeof s; at++) {
                unsigned char *const byte = (unsigned char *)&s + at;
                const int is_flag = byte == (unsigned char *)&s.failed
                    || byte == (unsigned char *)&s.acknowledged;
                const int is_setting = byte == &s.disabled || (held
                    && byte > (unsigned char *)&s.inhibit
                    && byte < (unsigned char *)(&s.inhibit + 1));
                if ((is_flag && bit) || is_setting) continue;
                fridge_init(&s);
                fridge_inhibit(&s, held);
                *byte ^= 1 << bit;
                for (int i = 0; i < 400; i++) fridge_step(&s, 22 * 16);
                if (fridge_latest(&s).level < FRIDGE_ALARM) P(at);
            }
        }""",
    )
    assert zeros == Level.SENSOR_FAULT and not missed


def wear(low=-4, high=4, rate=100, name="x", bits=12, form="ratio"):
    signals = [
        {"name": "v", "rms": {"of": name, "over": "1 s"}},
        {"name": "wear", "baseline": {"of": "v", "learn": "10 s", "as": form}},
    ]
    axis = sensor(name, low, high, unit="g", signed=True) | {"bits": bits}
    rule = {"name": "worn", "watch": "wear", "above": 2}
    return idiotlight.load(spec_of([axis], [rule], signals, sample_rate=rate))


def shaking(size, samples):
    return size * np.sin(np.arange(samples))


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", [{"low": -16, "high": 16}, {"low": 2, "high": -2}, {"rate": 104}, {"bits": 16}]
)
def test_an_update_converts_a_baseline(change):
    old, new = wear(), wear(**change)
    assert old.run(shaking(0.5, 1200)).signals["wear"][-1] == approx(1, abs=0.02)
    assert new.restore(old.save())
    got = new.run(shaking(1.5, 3000))
    assert got.signals["wear"][-1] == approx(3, rel=0.03) and got.level[-1] == Level.ALARM


@pytest.mark.slow
def test_an_update_converts_a_level_with_an_offset_and_a_spread():
    def device(low, high):
        signals = [{"name": "off", "baseline": {"of": "t", "learn": 200, "as": "sigmas"}}]
        rules = [{"name": "far", "watch": "off", "above": 9}]
        return idiotlight.load(spec_of([sensor("t", low, high)], rules, signals))

    old = device(-40, 125)
    old.run([48, 52] * 100)
    for new in (device(0, 100), device(300, -300)):
        assert new.restore(old.save())
        assert new.run([60]).signals["off"][0] == approx(5, rel=0.03)
    beyond = device(60, 100)
    assert beyond.restore(old.save()) and (beyond.run([70] * 999).level == Level.UNKNOWN).all()


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"name": "y"}, {"form": "sigmas"}])
def test_a_baseline_that_cannot_be_kept_waits_for_relearn(change):
    old, new, newer = wear(), wear(**change), wear(**change, rate=104)
    old.run(shaking(0.5, 1200))
    assert new.restore(old.save()) and (new.run(shaking(1.5, 5000)).level == Level.UNKNOWN).all()
    assert newer.restore(new.save())
    assert (newer.run(shaking(1.5, 5000)).level == Level.UNKNOWN).all()
    new.relearn()
    assert new.run(shaking(0.5, 1300)).level[-1] != Level.UNKNOWN


@pytest.mark.parametrize("stop", ["enable", "when"])
def test_a_baseline_does_not_learn_a_stopped_machine(stop):
    signals = [{"name": "wear", "baseline": {"of": "v", "learn": 30, "as": "ratio"}}]
    rule = {"name": "worn", "watch": "wear", "above": 2, "when": "on"}
    sensors = [sensor("v", 0, 20, valid=[0, 20]), {"name": "on", "bits": 1}]
    fan = idiotlight.load(spec_of(sensors, [rule], signals))
    fan.enable(stop != "enable")
    fan.run([[0.1, stop != "when"]] * 60)
    fan.enable(1)
    got = fan.run(([[4, 1]] * 5 + [[0.1, 0]] * 5) * 10 + [[4, 1]])
    assert Level.ALARM not in got.level and got.signals["wear"][-1] == approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("signal", "impossible", "possible"),
    [
        ({"rate": {"of": "t", "over": 10}}, {"above": 2, "for": 600}, {"above": 2, "for": 30}),
        ({"rate": {"of": "t", "over": 10}}, {"below": -1, "for": 200}, {"below": 1, "for": 200}),
        ({"rms": {"of": "t", "over": 10}}, {"below": -1}, {"below": 1}),
    ],
)
def test_a_rule_that_cannot_trip_is_refused(signal, impossible, possible):
    def spec(keys):
        rule = {"name": "r", "watch": "s", **keys}
        return spec_of([sensor("t", -40, 125)], [rule], [{"name": "s", **signal}])

    alarm_of(spec(possible))
    with pytest.raises(InputError, match=r"rule\.r can never trip|valid readings of s go from 0"):
        alarm_of(spec(impossible))


def test_frequent_pauses_do_not_blind_a_rate_and_a_jump_within_one_is_no_rise():
    signals = [{"name": "rise", "rate": {"of": "t", "over": 64}}]
    rule = {"name": "fast", "watch": "rise", "above": 0.05, "for": 30}
    device = idiotlight.load(spec_of([sensor("t", 0, 200)], [rule], signals))

    def paused_often(readings):
        device.reset()
        levels = []
        for part in np.split(readings, 20):
            device.inhibit(8)
            levels += list(device.run(part).level)
        return levels

    assert Level.ALARM in paused_often(20 + 0.1 * np.arange(800))
    stairs = paused_often(20 + 5.0 * ((np.arange(800) + 37) // 40))
    assert Level.ALARM not in stairs and stairs[-1] == Level.OK
