"""Waveforms as people save them: WAV files and bursts; and `init --from` on those."""

import tomllib
import wave
from contextlib import chdir

import numpy as np
import polars as pl
import pytest
from scipy.io import wavfile

import idiotlight
from idiotlight.commands.starter import write_starter
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import read_sound
from idiotlight_generator.model.logged import load_logs
from idiotlight_generator.spec import load_spec
from test_bands import WINDOW, recorded
from waveforms import machine


@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_wav_file_gives_the_numbers_that_were_saved(size, tmp_path):
    left, right = [1, -2, 300, 2 ** (8 * size - 1) - 1], [5, 6, 7, -(2 ** (8 * size - 1))]
    with wave.open(str(path := tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, size, 44100, 0, "NONE", ""))
        numbers = (n for pair in zip(left, right, strict=True) for n in pair)
        file.writeframes(
            b"".join(n.to_bytes(size, signed=True, byteorder="little") for n in numbers)
        )
    assert [each.tolist() for each in read_sound(path, ["a", "b"]).values] == [left, right]
    assert read_sound(path, [2]).values[0].tolist() == right
    assert read_sound(path).rate == 44100
    with pytest.raises(InputError, match="has no channel 3, only 2"):
        read_sound(path, ["a", "b", "c"])


def test_a_damaged_wav_file_is_read_or_refused_in_words(tmp_path):
    wavfile.write(path := tmp_path / "a.wav", 8000, np.arange(50, dtype=np.int16))
    whole, refused = path.read_bytes(), 0
    changed = (whole[:at] + byte + whole[at + 1 :] for at in range(44) for byte in (b"\0", b"\xff"))
    for data in (*(whole[:end] for end in range(48)), *changed):
        path.write_bytes(data)
        try:
            assert len(read_sound(path).values[0]) <= 100
        except InputError as error:
            refused += "a.wav" in str(error)
    assert refused > 60


def test_the_rate_comes_from_the_file_and_must_suit_the_device(tmp_path):
    spec = recorded(tmp_path, [machine(np.random.default_rng(0), 3000)])
    wavfile.write(tmp_path / "fit.wav", 44100, wavfile.read(tmp_path / "fit.wav")[1])
    assert load_logs(load_spec(spec)).spec.stream.sample_rate == 44100
    assert len(load_logs(load_spec(spec, {"stream.sample_rate": 22050})).rows) == 1500
    with pytest.raises(InputError, match="44100 rows a second, but bands need the device's 48000"):
        load_logs(load_spec(spec, {"stream.sample_rate": 48000}))


def bursts(path, rng, count, length, rattle=0):
    """One each ten minutes, each with a phase and an offset of its own."""
    times = 600 * np.arange(count)[:, None] + np.arange(length) / 2000
    waves = [machine(rng, length, rattle=rattle) + rng.normal(0, 500) for _ in range(count)]
    pl.DataFrame({"time_s": times.ravel(), "x": np.rint(np.ravel(waves))}).write_csv(path)
    return str(path)


@pytest.mark.slow
def test_bursts_are_judged_as_a_device_that_sleeps_between_them_would(tmp_path):
    rng = np.random.default_rng(1)
    spec = recorded(tmp_path, [[0]], data={"files": [bursts(tmp_path / "fit.csv", rng, 100, 300)]})
    healthy = idiotlight.replay(spec, bursts(tmp_path / "healthy.csv", rng, 100, 300))
    assert (healthy.samples, healthy.skipped, healthy.onsets) == (100 * WINDOW, 100 * 44, 0)
    faulty = idiotlight.replay(spec, bursts(tmp_path / "faulty.csv", rng, 5, WINDOW, rattle=200))
    assert faulty.alarms == 3 * WINDOW + 1
    with pytest.raises(InputError, match=r"bursts in short\.csv have at most 100 samples"):
        idiotlight.replay(spec, bursts(tmp_path / "short.csv", rng, 9, 100))


def guessed(folder, log):
    with chdir(folder):
        path, _ = write_starter("guess", None, [log], None, None)
        return folder / path, tomllib.loads(path.read_text())


@pytest.mark.slow
def test_init_offers_bands_or_an_rms_for_a_recording_and_both_solve(tmp_path):
    rng = np.random.default_rng(2)
    recorded(tmp_path, [machine(rng, 30_000) * size for size in (1, 2, 5)])
    path, spec = guessed(tmp_path, "fit.wav")
    assert spec["signal"][0]["bands"]["of"] == ["channel_1", "channel_2", "channel_3"]
    assert spec["stream"]["sample_rate"] == 2000
    assert idiotlight.solve(path).logs.onsets == 0
    path.write_text(path.read_text().replace("bands =", "# bands =").replace("# rms =", "rms ="))
    assert "RMS" in idiotlight.solve(path).signals["tone"]


def test_init_takes_a_burst_for_a_window(tmp_path):
    bursts(tmp_path / "log.csv", np.random.default_rng(3), 40, 300)
    assert guessed(tmp_path, "log.csv")[1]["signal"][0]["bands"]["over"] == "300 samples"


@pytest.mark.parametrize(("wave", "expected"), [(1, True), (0, False)])
def test_init_tells_a_waveform_from_a_noisy_level_without_times(wave, expected, tmp_path):
    rng = np.random.default_rng(4)
    values = 2048 + wave * machine(rng, 4000) + rng.normal(0, 5, 4000)
    pl.DataFrame({"x": values}).write_csv(tmp_path / "log.csv")
    assert ("signal" in guessed(tmp_path, "log.csv")[1]) == expected
