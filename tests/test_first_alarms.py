"""From public logs to an alarm by `init --from`, judged on logs that it did not see."""

import re
import tomllib

import pytest

from idiotlight.commands.starter import write_starter
from slow_sensors import REQUIRED, Trial

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", REQUIRED)
def test_only_the_range_and_the_direction_need_an_edit(name, shared_data, tmp_path, monkeypatch):
    written = tomllib.loads((shared_data.parent / f"specs/{name}.toml").read_text("utf-8"))
    (sensor,), (rule,) = written["sensor"], written["rule"]
    (tmp_path / "data").symlink_to(shared_data)
    (tmp_path / "specs").mkdir()
    monkeypatch.chdir(tmp_path / "specs")
    path, _ = write_starter(name, None, [f"../data/{name}/fit*.csv"], None, None, sensor["name"])
    text = re.sub(r"(?m)^range = .*", f"range = {sensor['range']}", path.read_text("utf-8"))
    path.write_text(text.replace('fault = "any"', f'fault = "{rule["fault"]}"'), "utf-8")

    trial = Trial(tmp_path, name)
    trial.assert_as_required()
