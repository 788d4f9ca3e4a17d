"""Frequency bands in the compiled C: their levels, their guards, and what is said of them."""

import json

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import lfilter

import equipment
import idiotlight
import waveforms
from c_programs import need, run_c, write_headers
from idiotlight import Level
from idiotlight.commands.device import Device
from idiotlight.text import replay_blocks
from idiotlight.text.plain import plain
from idiotlight_generator.common.errors import InputError
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.images import CORES
from idiotlight_sim.checks.sequences import check_sequences
from problems import EXAMPLES, alarm_of

GEARBOX, RATTLING = EXAMPLES / "gearbox.toml", EXAMPLES / "gearbox-rattling-synthetic.wav"
WINDOW = 256
slow = pytest.mark.slow


def stated(sensor, window):
    return {
        "name": "wave",
        "sensor": [{"name": "x", **sensor}],
        "signal": [{"name": "tone", "bands": {"of": "x", "over": f"{window} samples"}}],
        "stream": {"sample_rate": 1000, "lamp_test": 0},
        "rule": [{"name": "loud", "watch": "tone_band1", "above": "20 dB"}],
    }


def levels(made, codes, ops=Op.STEP):
    """Of the last window."""
    taps = made.compiled.host.tapped(ops, codes[None].astype(np.int32)).taps
    return np.array([values[-1] for values in made.compiled.values(taps).values()])


def recorded(folder, axes, **more):
    """A spec with these axes as its healthy recording."""
    wavfile.write(folder / "fit.wav", 2000, np.rint(axes).astype(np.int16).T)
    names = list("xyz"[: len(axes)])
    return {
        "name": "rig",
        "sensor": [{"name": name, "bits": 13, "signed": True, "scale": 1} for name in names],
        "signal": [{"name": "tone", "bands": {"of": names, "over": f"{WINDOW} samples"}}],
        "data": {"files": [str(folder / "fit.wav")]},
        "stream": {"false_alarms": "1/month", "lamp_test": 0},
        "rule": [{"name": "odd", "watch": "tone", "fault": "any"}],
    } | more


@pytest.fixture(scope="module")
def long_window():
    return alarm_of(stated({"bits": 13, "signed": True, "scale": 0.5}, 4096))


def test_a_sine_in_the_middle_of_a_band_reads_as_its_rms(long_window):
    for band in range(7):
        sine = 3000 * np.sin(2 * np.pi * np.arange(4096) / 2 ** (band + 1.5)) + 500
        found = levels(long_window, np.rint(sine))
        assert found.argmax() == band
        assert found[band] == pytest.approx(20 * np.log10(1500 / np.sqrt(2)), abs=0.4)


def test_levels_change_as_those_of_scipys_filters_do(long_window):
    def expected(wave):
        for _ in range(7):
            yield 20 * np.log10(np.abs(lfilter([-1, 2, -1], 1, wave)[3::2]).mean())
            wave = lfilter([1, 2, 1], 4, wave)[1::2]

    rng = np.random.default_rng(0)
    noises = [lfilter([1], [1, -pole], rng.normal(0, 200, 4096)) for pole in (-0.5, 0, 0.5, 0.95)]
    offsets = [levels(long_window, np.rint(n)) - list(expected(np.rint(n))) for n in noises]
    assert np.ptp(offsets, axis=0).max() < 0.2


def test_a_window_depends_on_neither_the_one_before_nor_the_mean(long_window):
    rng = np.random.default_rng(1)
    wave, before = rng.integers(-300, 300, 4096), rng.integers(-4000, 4000, 4096)
    assert (levels(long_window, np.r_[before, wave + 2000]) == levels(long_window, wave)).all()


def test_failed_reads_do_not_make_a_window_quieter(long_window):
    wave = np.rint(np.random.default_rng(2).normal(0, 300, 4096))
    ops = np.where(np.arange(4096) % 1024 < 300, Op.MISSED, Op.STEP).astype(np.uint8)
    change = levels(long_window, wave, ops) - levels(long_window, wave)
    assert np.abs(change[:3]).max() < 0.6  # Left uncorrected, it would be 3 dB.


def test_the_logarithm_is_within_its_stated_error(long_window, tmp_path):
    need("cc")
    body = "for (uint64_t n = 1; n <= UINT32_MAX; n += n / 999 + 1) { P(n); P(wave_log2(n)); }"
    numbers, found = np.reshape(
        run_c(write_headers(long_window, tmp_path), "wave", body), (-1, 2)
    ).T
    assert np.abs(found - 256 * np.log2(numbers)).max() <= 3.5


@slow
@pytest.mark.parametrize(
    ("sensor", "window"),
    [
        ({"bits": 8, "range": [0, 50]}, 32),
        ({"bits": 16, "range": [300, -100]}, 100),
        ({"bits": 24, "signed": True, "range": [-900, 900]}, 301),
        ({"bits": 10, "table": [[0, -99], [500, 0], [1023, 300]]}, 64),
    ],
)
def test_bands_of_any_sensor_follow_the_float_twin(sensor, window):
    compiled = alarm_of(stated(sensor, window)).compiled
    assert check_sequences(compiled.plan, compiled.host, 4000).failure is None


def test_what_bands_cannot_do_is_refused():
    sensor = {"bits": 12, "range": [0, 100]}
    with pytest.raises(InputError, match=r"bands\.over is 31 samples of x; it must be 32 to"):
        idiotlight.solve(stated(sensor, 31))
    spec = stated(sensor, 64)
    spec["signal"].append({"name": "own", "baseline": {"of": "tone", "learn": 1, "as": "ratio"}})
    spec["rule"][0] |= {"watch": "own", "above": 2}
    with pytest.raises(InputError, match="bands are in dB"):
        idiotlight.solve(spec)


BREAKAGES = {
    "frozen": lambda wave, rng: np.full(len(wave), wave[0]),
    "dead at zero": lambda wave, rng: 0 * wave,
    "dead at a rail": lambda wave, rng: np.full(len(wave), 32767),
    "come off, with only its own noise left": lambda wave, rng: rng.integers(-2, 3, len(wave)),
    "clipping": lambda wave, rng: np.clip(wave * 12, -32768, 32767),
    "clipping in its amplifier": lambda wave, rng: np.clip(wave, -1500, 1500),
}


@slow
@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_sensor_shows_and_goes_on_showing(breakage):
    device, rng = Device(alarm_of(GEARBOX)), np.random.default_rng(3)
    wave = 8 * waveforms.machine(rng, 60 * WINDOW)
    at = 20 * WINDOW + 77  # The lamp test is over, so this is on the shortest way through step.
    wave[at:] = BREAKAGES[breakage](wave[at:], rng)
    shows = np.isin(device.run(wave[:, None]).level, (Level.ALARM, Level.SENSOR_FAULT))
    assert not shows[:at].any()
    assert shows[at + 4 * WINDOW :].all()


@slow
@pytest.mark.parametrize("gap", [1, 40])
def test_failed_reads_in_every_window_neither_hide_a_fault_nor_make_one(gap):
    host, rng = alarm_of(GEARBOX).compiled.host, np.random.default_rng(4)
    ops = np.where(np.arange(30 * WINDOW) % WINDOW < gap, Op.MISSED, Op.STEP).astype(np.uint8)
    healthy, faulty = (8 * waveforms.machine(rng, len(ops), rattle=r) for r in (0, 200))
    assert not host.run(ops, healthy[None].astype(np.int32)).alarm.any()
    assert host.run(ops, faulty[None].astype(np.int32)).alarm[3 * WINDOW :].all()


@slow
def test_replay_and_the_report_name_the_band_that_moved(tmp_path):
    result = idiotlight.replay(GEARBOX, RATTLING, plot=tmp_path / "plot.svg")
    (moved,) = (band for band in result.spectra["odd"].bands if band.moved)
    assert moved.low_hz < 0.37 * 2000 < moved.high_hz
    assert any("shake at 500 to 1000 Hz rose" in str(block) for block in replay_blocks(result))
    assert "while odd was on" in (tmp_path / "plot.svg").read_text()
    assert json.dumps(plain(result))
    idiotlight.report(GEARBOX, tmp_path / "page.html", overrides={"stream.lamp_test": 0})
    assert "odd: the bands of shake" in (tmp_path / "page.html").read_text()


@slow
def test_a_baseline_lets_a_sensor_on_three_axes_be_mounted_differently(tmp_path):
    rng = np.random.default_rng(5)

    def unit(windows, mounting=(1,), rattle=0):
        waves = [
            waveforms.machine(rng, windows * WINDOW, rattle=rattle * (n == 2)) for n in range(3)
        ]
        return lfilter(mounting, 1, waves)

    spec = recorded(tmp_path, unit(200))
    soft = [0.3, 0.2]
    life = np.hstack([unit(100, soft), unit(10, soft, rattle=200)]).T
    assert equipment.device_of(spec)(life)[: 100 * WINDOW].any()
    spec["signal"].append({"name": "own", "baseline": {"of": "tone", "learn": "30 samples"}})
    spec["rule"][0]["watch"] = "own"
    made = alarm_of(spec)
    device = Device(made)
    healthy = device.run(life[: 100 * WINDOW]).level
    assert set(healthy[30 * WINDOW :]) == {Level.OK}
    saved = device.save()
    device.reset()
    assert device.restore(saved)
    assert device.run(life[100 * WINDOW :]).level[3 * WINDOW] == Level.ALARM
    assert check_sequences(made.compiled.plan, made.compiled.host, 2000).failure is None


@slow
def test_the_real_fan_and_bearing_are_heard(shared_data):
    specs = shared_data.parent / "specs"
    fan, bearing = (
        equipment.device_of(specs / f"{n}.toml") for n in ("clogged-fan", "worn-bearing")
    )
    assert waveforms.clogged_fan(shared_data, fan) == [0, 10]
    lit, hours = waveforms.worn_bearing(shared_data, bearing)
    assert lit == 0
    assert hours >= 70


@slow
def test_the_bearing_is_within_its_instructions_flash_and_state(shared_data):
    need(CORES["cortex-m0"].compiler)
    spec = shared_data.parent / "specs" / "worn-bearing.toml"
    found = idiotlight.verify(spec, on="cortex-m0", overrides={"stream.lamp_test": "0.05 s"})
    assert found.passed
    assert found.functions[0].mean <= 69
    assert found.functions[0].flash <= 3000
    assert found.state_bytes <= 128
