"""`decode`. What is expected follows from the readings that each unit was given."""

import binascii
import json
import sys
import tomllib
import zlib

import pytest

import idiotlight
from idiotlight import InputError
from idiotlight.cli import main
from idiotlight.commands.saved_bytes import read_saved
from idiotlight.text.saved import decode_blocks
from problems import EXAMPLES, ROOT, lone

FRIDGE = EXAMPLES / "fridge.toml"
RELEASED = ROOT / "tests/released/0.2.1"
OLD = json.loads((RELEASED / "recorded.json").read_text("utf-8"))["saved"]
PUMP = tomllib.loads("""
name = "pump"
stream = { sample_rate = 1, latch_sensor_fault = true }
signal = [{ name = "drift", baseline = { of = "amps", learn = 10, as = "sigmas" } }]
rule = [
    { name = "hot", watch = ["back", "front"], above = 80, for = 3, latch = true },
    { name = "worn", watch = "drift", above = 9, for = 3 },
]
[[sensor]]
name = "front"
unit = "°C"
bits = 12
range = [-20, 150]
ntc = { r25 = 10000, beta = 3950, series = 10000 }
[[sensor]]
name = "back"
unit = "°C"
bits = 12
scale = 0.05
offset = -40
[[sensor]]
name = "amps"
unit = "A"
bits = 12
scale = -0.01
offset = 30
fault_side = "high"
limit = 25
""")
LEARNING = [[40, 30, 4], [40, 30, 6]] * 5


def words(state):
    return " ".join(decode_blocks(state)[0].split())


def values(event):
    return {name: reading.value for name, reading in event.readings.items()}


@pytest.fixture(scope="module")
def device():
    return idiotlight.load(PUMP)


@pytest.fixture
def pump(device):
    device.reset()
    return device


@pytest.fixture(scope="module")
def returned():
    """Its probe gave the power-up value for a while, and later it was warm for ten hours."""
    fridge = idiotlight.load(FRIDGE)
    fridge.run([85] * 3 + [4] * 20 + [9.5] * 120 + [4] * 5)
    return fridge.save()


def test_the_command_tells_what_the_unit_went_through(returned, tmp_path, monkeypatch, capsys):
    def run(*options):
        monkeypatch.setattr(sys, "argv", ["idiotlight", "decode", str(FRIDGE), str(file), *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    file = tmp_path / "unit.txt"
    file.write_text(returned.hex(" "))
    status, text = run()
    assert status == 0 and text in (ROOT / "docs/commands.md").read_text("utf-8")
    state = json.loads(run("--json")[1])
    assert (state["level"], state["on"], state["latched"]) == ("ALARM", [], ["warm"])
    assert state["trip"]["readings"] == {
        "air": {"code": 9.5 * 16, "value": 9.5, "unit": "°C", "condition": "valid"}
    }
    assert state["sensor_fault"]["readings"]["air"]["value"] == 85
    file.write_bytes(returned[:-2])
    status, text = run("--json")
    assert status == 2 and json.loads(text)["error"].startswith(f"{file}: the bytes are cut short")


@pytest.mark.parametrize(
    "content",
    [
        b"\x01\x1b\x00\xa0",
        b"011b00A0\n",
        b"011\r\nb00a0",
        b"011b 00a0",
        b"01 1B\n00\tA0 ",
        b"1 1B 0 A0",
        b"01:1b:00:a0",
        b"0x01,0x1b,\n0x0, 0XA0,",
        b'"\\x01\\x1b\\x00\\xa0"',
        b"uint8_t saved[4] = { 0x01U, 0x1BU, /* ff */ 0x00U, 0xA0U }; // unit 7",
        "\ufeff01 1b 00 a0".encode("utf-16-le"),
        "\ufeff01 1b 00 a0".encode(),
    ],
)
def test_bytes_are_read_as_people_paste_them(content, tmp_path):
    (tmp_path / "unit").write_bytes(content)
    assert read_saved(tmp_path / "unit") == bytes([1, 27, 0, 160])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("saved: 01 1b", "'saved' is not hex"),
        ("011b00a", "7 hex digits"),
        ("1, 27, 0, 160", "decimal"),
        (":04000000011B00A040\n:00000001FF\n", "Intel HEX"),
        ("00000000: 011b 00a0  ....", "address"),
        ("00000000  01 1b 00 a0  |....|", "address"),
        ("0100: 01 1b 00 a0", "address"),
    ],
)
def test_other_text_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "unit").write_text(text)
    with pytest.raises(InputError, match=f"unit: .*{cause}"):
        read_saved(tmp_path / "unit")


def flipped(saved, at):
    return saved[:at] + bytes([saved[at] ^ 4]) + saved[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda saved: b"", "no bytes"),
        (lambda saved: b"\xff" * 99, "all 0xFF, as in erased memory"),
        (lambda saved: b"\x02" + saved[1:], "first byte is 0x02"),
        (lambda saved: saved[:4], "cut short, at 4"),
        (lambda saved: saved[:40], "cut short, at 40 of"),
        (lambda saved: flipped(saved, 3)[:20], "cut short, at 20 of the 27"),
        (lambda saved: flipped(saved, 35), "of this build but damaged"),
        (lambda saved: bytes.fromhex(OLD["oil"]["acknowledged"]), "name is not fridge"),
    ],
)
def test_refused_bytes_get_their_cause(spoil, cause, returned):
    with pytest.raises(InputError, match=cause):
        idiotlight.decode(FRIDGE, spoil(returned))


def test_a_spec_that_cannot_read_the_bytes_is_named_as_the_cause(returned):
    with pytest.raises(InputError, match=r"stream\.persist"):
        idiotlight.decode(lone(), returned)
    with pytest.raises(InputError, match="more rules or baselines"):
        unit = bytes.fromhex(OLD["unit"]["learned"])
        idiotlight.decode(FRIDGE, unit, overrides={"name": "unit"})


def test_restore_gives_the_same_fields_or_false(returned):
    fridge = idiotlight.load(FRIDGE)
    assert fridge.restore(returned) == idiotlight.decode(FRIDGE, returned + b"\xff" * 64)
    assert fridge.restore(returned[:30]) is False


@pytest.mark.parametrize(
    ("row", "rule", "sensor"),
    [
        ([95, 30, 5], "hot", "front"),
        ([40, 95, 5], "hot", "back"),
        ([40, 30, 20], "worn", "drift"),
        ([40, 30, 28], "limit", "amps"),
    ],
)
def test_a_trip_names_its_rule_sensor_and_readings(row, rule, sensor, pump):
    pump.run(LEARNING + [row] * 3)
    state = pump.restore(pump.save())
    assert (state.trip.rule, state.trip.sensor) == (rule, sensor) and rule in state.on
    assert list(values(state.trip).values()) == pytest.approx(row, abs=0.1)
    assert not state.trip.zeros_may_be_unread and not state.sensor_fault


def test_a_baseline_shows_its_progress_and_then_its_level(pump):
    pump.run(LEARNING[:4])
    assert "It had 4 of 10 samples" in words(pump.restore(pump.save()))
    pump.run(LEARNING[4:])
    state = pump.restore(pump.save())
    drift = state.baselines["drift"]
    assert (drift.level, drift.sigma) == pytest.approx((5, 1), abs=0.01) and not state.trip
    assert "drift had learned amps at 5 A, with a standard deviation of 1 A" in words(state)


def test_an_open_thermistor_has_no_temperature(pump):
    pump.run([[-273, 30, 5]] * 5 + LEARNING * 2)
    state = pump.restore(pump.save())
    front, back, _ = state.sensor_fault.readings.values()
    assert (front.code, front.value, front.condition) == (4095, None, "invalid")
    assert back.condition == "valid" and state.sensor_fault_latched
    assert "It was flashing" in words(state) and "It was latched" in words(state)


def test_the_zeros_of_a_missed_read_are_not_passed_off_as_readings(pump):
    for _ in range(5):
        pump.missed()
    assert "A code of 0 may be no reading" in words(pump.restore(pump.save()))


def test_an_acknowledge_that_no_step_has_seen_is_told(pump):
    pump.run([[95, 30, 5]] * 3)
    pump.acknowledge()
    state = pump.restore(pump.save())
    assert state.acknowledged and state.latched == ["hot"] and state.seen == []


def test_an_update_keeps_the_latch_and_invents_no_readings(pump):
    pump.run(LEARNING + [[95, 30, 5]] * 3)
    new = idiotlight.load(PUMP, overrides={"sensor.amps.unit": "mA"})
    state = new.restore(pump.save())
    assert not state.same_build and state.on is None and state.latched == ["hot"]
    assert (state.trip.rule, state.trip.sensor, state.trip.readings) == ("hot", None, None)
    assert state.baselines["drift"].status == "waits_for_relearn"
    assert "Another build of pump" in words(state)
    again = new.restore(new.save())
    assert again.same_build and again.trip.zeros_may_be_unread and again.trip.sensor is None


def test_a_state_that_was_overwritten_before_it_was_saved_still_decodes(returned):
    """The last bytes are the level, the reason, the gauge and the CRC."""
    saved = returned[:-5] + b"\x63\x63\x63"
    crc = binascii.crc_hqx(saved, zlib.crc32(b"fridge") & 0xFFFF)
    assert "overwritten" in words(idiotlight.decode(FRIDGE, saved + crc.to_bytes(2, "little")))


def test_latches_of_the_last_release():
    """released/0.2.1/record.py shows what these units had been through."""
    tank = idiotlight.load(RELEASED / "programs/tank.toml")
    states = {case: tank.restore(bytes.fromhex(saved)) for case, saved in OLD["tank"].items()}
    state = states["latched_by_rules"]
    assert (state.same_build, state.latched, state.trip.rule) == (False, ["high", "low"], "low")
    assert state.seen == ["high", "low", "surge", "rising"]
    assert states["latched_by_limit"].trip.reason == "LIMIT"
    assert states["spare_disabled"].disabled == ["spare"]
    assert "Lamp Not known" in words(states["acknowledged"])


@pytest.mark.slow
def test_baselines_of_the_last_release():
    saved = bytes.fromhex(OLD["unit"]["learned"])
    learned = idiotlight.decode(RELEASED / "programs/unit.toml", saved).baselines
    taught = {"plain": (1000, 100), "ntc": (40, 5), "rms": (100, 50), "rate": (4, 2)}
    for name, expected in (taught | {"left": (-500, 20), "right": (3000, 200)}).items():
        got = learned[f"sigmas_{name}"]
        assert (got.level, got.sigma) == pytest.approx(expected, rel=0.05), name


@pytest.mark.slow
def test_an_alarm_of_one_solved_rule():
    oil = idiotlight.load(RELEASED / "programs/oil.toml")
    assert oil.restore(bytes.fromhex(OLD["oil"]["latched_by_rule"])).latched == ["main"]
    oil.reset()
    oil.run([1500] * 5)
    trip = oil.restore(oil.save()).trip
    assert (trip.rule, trip.sensor, values(trip)) == ("main", "x", {"x": 1500})


@pytest.mark.slow
def test_triage_blames_no_single_sensor():
    stream = {"sample_rate": 1, "persist": True, "on_delay": 3}
    device = idiotlight.load(EXAMPLES / "triage.toml", overrides={"stream": stream})
    device.run([[55, 57]] * 9)
    trip = device.restore(device.save()).trip
    assert trip.sensor is None and trip.readings["x"].value == pytest.approx(55, abs=0.1)
