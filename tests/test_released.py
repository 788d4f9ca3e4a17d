"""What the manual of 0.1.0 showed still works. `released/` holds its pages and examples."""

import shutil
import subprocess
import sys

import pytest

import idiotlight
from manual import follow
from problems import EXAMPLES, ROOT

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests" / "released"


@pytest.fixture
def examples(tmp_path):
    folder = shutil.copytree(RELEASED / "examples", tmp_path / "examples")
    shutil.copy(EXAMPLES / "motor-healthy-synthetic.csv", folder)
    return folder


@pytest.mark.parametrize("page", ["README", "tutorial", "commands"])
def test_a_released_page_still_runs(page, examples, tmp_path):
    assert follow((RELEASED / f"{page}.txt").read_text("utf-8"), tmp_path, check_output=False)


@pytest.mark.parametrize("spec", sorted(path.name for path in RELEASED.glob("examples/*.toml")))
def test_a_released_example_still_builds(spec, examples, tmp_path):
    assert idiotlight.build(examples / spec, tmp_path).verified.passed


def test_the_released_plant_model_still_cuts_the_power(examples):
    done = subprocess.run(
        [sys.executable, examples / "plant_model.py"], check=True, capture_output=True, text=True
    )
    assert "cut at 3" in done.stdout
