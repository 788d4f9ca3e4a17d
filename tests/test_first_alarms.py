"""From public logs to an alarm by `init --from`, judged on logs that it did not see."""

import re
import tomllib

import numpy as np
import pytest

from idiotlight.commands.starter import write_starter
from slow_sensors import Trial

pytestmark = pytest.mark.slow

HOUR = 3600


@pytest.mark.parametrize(
    ("name", "caught", "within", "onsets", "share"),
    [
        ("machine", 4, 12 * HOUR, 5, 0.015),
        ("office", 2, np.inf, 8, 0.02),
        ("mote", 2, 30, 0, 0),
        ("compressor", 2, 4 * HOUR, 1, 0.005),
        ("water", 2, 2 * HOUR, 5, 0.005),
    ],
)
def test_only_the_range_and_the_direction_need_an_edit(
    name, caught, within, onsets, share, shared_data, tmp_path, monkeypatch
):
    written = tomllib.loads((shared_data.parent / f"specs/{name}.toml").read_text("utf-8"))
    (sensor,), (rule,) = written["sensor"], written["rule"]
    (tmp_path / "data").symlink_to(shared_data)
    (tmp_path / "specs").mkdir()
    monkeypatch.chdir(tmp_path / "specs")
    path, _ = write_starter(name, None, [f"../data/{name}/fit*.csv"], None, None, sensor["name"])
    text = re.sub(r"(?m)^range = .*", f"range = {sensor['range']}", path.read_text("utf-8"))
    path.write_text(text.replace('fault = "any"', f'fault = "{rule["fault"]}"'), "utf-8")

    trial = Trial(tmp_path, name)
    got = trial.judge(trial.ours)
    worst = np.median if name in ("machine", "mote") else np.max
    assert len(got.caught) == caught and worst(got.caught) <= within
    assert got.onsets <= onsets and got.lit <= share
