"""What users of 0.2.1 have still works: their specs, C, Python, JSON readers and saved bytes.

`released/0.2.1/` holds them, and its `record.py` says how they were made. These tests use only
what that release's manual documents. If one fails, mend the product and leave the record alone.
Only an upgrade step in the changelog may change it.
"""

import functools
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import idiotlight
from c_programs import STRICT, UBSAN, need
from manual import follow

RELEASED = Path(__file__).parent / "released" / "0.2.1"
EXAMPLES, PROGRAMS = RELEASED / "examples", RELEASED / "programs"
RECORDED = json.loads((RELEASED / "recorded.json").read_text("utf-8"))
PAGES = dict(
    page.split("\n", 1)
    for page in re.split(r"^== ", (RELEASED / "manual.txt").read_text("utf-8"), flags=re.M)[1:]
)
MANUAL_SPECS = {
    text.split()[1]: text
    for text in re.findall(r"^```toml\n(.*?)^```", "".join(PAGES.values()), re.M | re.S)
}

RETUNINGS = {
    "oil": {"decision.threshold": 1300},
    "tank": {"rule.high.above": 2100},
    "unit": {"rule.by_sigmas.above": 12},
}
"""Each changes the fingerprint, so that `restore` takes the bytes for those of another build."""
both_builds = pytest.mark.parametrize("retuned", [False, True], ids=["same spec", "retuned"])

ROOM = 1024
"""Bytes that the device keeps for its state. `SAVED_SIZE` may change, so the rest is erased."""

ARDUINO_H = """
#include <stdint.h>
enum { LOW, HIGH, OUTPUT, LED_BUILTIN, A0 };
void pinMode(uint8_t pin, uint8_t mode);
void digitalWrite(uint8_t pin, uint8_t level);
uint16_t analogRead(uint8_t pin);
uint32_t millis();
extern struct Port { void begin(long baud); int read(); void write(uint8_t value); } Serial;
"""

PLATFORMIO = """
class env:
    subst = lambda text: text.replace("$PROJECT_DIR", ".").replace("$BUILD_DIR", "out")
    Append = lambda CPPPATH: None
Import = lambda name: None
"""


def run(*command, **how):
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(spec, folder, **how):
    assert idiotlight.build(spec, folder, **how).verified.passed
    return folder


def run_c(source, headers, *flags, text=None):
    """Warnings are sought without UBSan, whose own checks make gcc warn of sound conversions."""
    program = headers / source.stem
    compiler = ("cc", "-std=c99", f"-I{headers}", *flags, source, "-o", program)
    run(*compiler, *STRICT, "-c")
    run(*compiler, *UBSAN)
    return run(program, input=text)


def stored(saved):
    return bytes.fromhex(saved).ljust(ROOM, b"\xff")


@pytest.fixture
def examples(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    for name in ("drive", "hotend", "motor"):
        shutil.copy(Path(__file__).parents[1] / f"examples/{name}-healthy-synthetic.csv", folder)
    return folder


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    @functools.cache
    def of(name, retuned):
        folder, overrides = tmp_path_factory.mktemp(name), RETUNINGS[name] if retuned else None
        return build(PROGRAMS / f"{name}.toml", folder, self_test=True, overrides=overrides)

    return of


@pytest.mark.slow
@pytest.mark.parametrize("name", ["single", "staged", "oil", "tank", "learner"])
def test_the_documented_c_names_still_give_the_specs_answers(name, headers):
    run_c(PROGRAMS / f"{name}.c", headers(name, False))


@pytest.mark.slow
@both_builds
@pytest.mark.parametrize("name", ["oil", "tank"])
def test_saved_latches_and_rules_still_restore(name, retuned, headers):
    folder = headers(name, retuned)
    (folder / "saved.h").write_text(
        "#include <stdint.h>\n"
        + "".join(
            f"static const uint8_t {case}[] = {{{', '.join(map(str, stored(saved)))}}};\n"
            for case, saved in RECORDED["saved"][name].items()
        )
    )
    run_c(PROGRAMS / f"{name}_restore.c", folder, f"-DRETUNED={int(retuned)}")


@pytest.mark.slow
@both_builds
def test_saved_baselines_still_restore(retuned):
    unit = idiotlight.load(PROGRAMS / "unit.toml", overrides=RETUNINGS["unit"] if retuned else None)
    fresh = unit.save()
    learned, learning = (
        stored(RECORDED["saved"]["unit"][case])[: len(fresh)] for case in ("learned", "learning")
    )
    assert not retuned or fresh[3:7] != learned[3:7]

    # The level and the deviation that record.py taught it, and the value that it meets now.
    inputs = {
        "plain": (1000, 100, 1250),
        "ntc": (40, 5, 55),
        "rms": (100, 50, 300),
        "rate": (4, 2, 10),
        "left": (-500, 20, -600),
        "right": (3000, 200, 2200),
    }
    # Far too few samples to learn from, so each level must come from the bytes.
    rows = [
        [1250, 55, 300 * (-1) ** second, 2300 + 10 * second, -600, 2200] for second in range(40)
    ]
    assert unit.restore(learned)
    unit.run(rows)
    signals = unit.signals()
    for name, (level, deviation, now) in inputs.items():
        got = [signals[f"{form}_{name}"] for form in ("difference", "ratio", "sigmas")]
        expected = [now - level, now / level, (now - level) / deviation]
        # A rate may be 3 codes (0.1 /s) out, which is 5% of its deviation.
        assert got == pytest.approx(expected, rel=0.05 if name == "rate" else 0.01), name

    assert unit.restore(learning)
    unit.run(rows)
    assert all(math.isnan(unit.signals()[f"difference_{name}"]) for name in inputs)


@pytest.mark.slow
@pytest.mark.parametrize("spec", sorted(path.name for path in EXAMPLES.glob("*.toml")))
def test_an_example_still_builds(spec, examples, tmp_path):
    build(examples / spec, tmp_path / "include")


@pytest.mark.slow
@pytest.mark.parametrize("spec", MANUAL_SPECS)
def test_a_spec_in_the_manual_still_builds(spec, examples, tmp_path):
    (tmp_path / spec).write_text(MANUAL_SPECS[spec], "utf-8")
    build(tmp_path / spec, tmp_path / "include")


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README", "tutorial", "commands", "rules", "recipes"])
def test_the_commands_c_and_python_of_a_page_still_work(page, examples, tmp_path):
    assert follow(PAGES[page], tmp_path, check_output=False)


@pytest.mark.slow
def test_the_platformio_script_still_writes_headers(examples):
    (script,) = re.findall(r"^```python\n(.*?)^```", PAGES["embedding"], re.M | re.S)
    pump, path = examples / "embed/pump", [str(Path(sys.executable).parent), os.environ["PATH"]]
    env = os.environ | {"PATH": os.pathsep.join(path)}
    run(sys.executable, "-c", PLATFORMIO + script, cwd=pump, env=env)
    assert (pump / "out/alarm/pump.h").exists()


@pytest.mark.slow
def test_the_plant_model_still_cuts_the_power(examples):
    """Its fan blocks at 300 s, and the winding is then 15 degrees too hot within a minute or so."""
    cut_at = re.search(r"cut at (\d+) s", run(sys.executable, examples / "plant_model.py"))
    assert cut_at and 300 < int(cut_at[1]) < 400


@pytest.mark.slow
def test_the_pump_firmware_still_lights_its_lamp(tmp_path):
    """Its log has worn pumps near 240 kPa and healthy ones near 400."""
    pump = EXAMPLES / "embed/pump"
    lamps = run_c(pump / "main.c", build(pump / "pump.toml", tmp_path), text="240 400")
    assert lamps.split() == ["lit", "dark"]


@pytest.mark.slow
def test_the_bare_metal_firmware_still_compiles(tmp_path):
    port = EXAMPLES / "embed/cortex-m"
    build(port / "overheat.toml", tmp_path, self_test=True, agent=True)
    compiler = ("cc", "-std=c99", *STRICT, f"-I{tmp_path}", f"-I{port}", "-c")
    agent = ("-Dagent_t=overheat_agent_t", "-Dagent_poll=overheat_agent_poll")
    run(*compiler, port / "main.c", cwd=tmp_path)
    run(*compiler, "-include", "overheat_agent.h", *agent, port / "../board/main.c", cwd=tmp_path)


@pytest.mark.slow
def test_the_arduino_sketches_still_compile(tmp_path):
    sketches = EXAMPLES / "embed/arduino"
    build(sketches / "overheat.toml", tmp_path, agent=True)
    (tmp_path / "Arduino.h").write_text(ARDUINO_H)
    compiler = ("c++", "-std=c++11", *STRICT, "-I.", "-include", "Arduino.h", "-c", "-xc++")
    for name in ("lamp", "agent"):
        run(*compiler, sketches / name / f"{name}.ino", cwd=tmp_path)


def has(value, path):
    """`path` is a list of keys, in which `[]` is any item of a list."""
    if not path:
        return True
    if path[0] == "[]":
        return isinstance(value, list) and any(has(item, path[1:]) for item in value)
    return isinstance(value, dict) and path[0] in value and has(value[path[0]], path[1:])


@pytest.mark.slow
@pytest.mark.parametrize("command", RECORDED["json_keys"])
def test_every_json_key_is_still_there(command, examples):
    if "--on avr" in command:
        need("avr-gcc")
    arguments = [sys.executable, "-m", "idiotlight", *shlex.split(command), "--json"]
    done = subprocess.run(arguments, cwd=examples, capture_output=True, text=True)
    assert done.returncode == (2 if "absent" in command else 0), done.stdout + done.stderr
    printed, paths = json.loads(done.stdout), RECORDED["json_keys"][command].split("|")
    assert [path for path in paths if not has(printed, path.split("/"))] == []
