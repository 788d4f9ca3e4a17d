"""Records what release 0.2.1 gave its users: examples/, manual.txt and recorded.json.

Run `python record.py CHECKOUT`, where CHECKOUT holds commit 2e29ee3. It uses that folder's code.
Run it only to add a case: what is already recorded must not change.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGES = ("app", "firmware_sim", "generator", "templates")
COPIED = ("*.toml", "*.py", "*.csv", "main.c", "microbit.h", "*.ino")
PAGES = ("README", "docs/tutorial", "docs/commands", "docs/rules", "docs/recipes", "docs/embedding")
PUMP, PUMP_LOG = "embed/pump/pump.toml", "embed/pump/logs/bench-synthetic.csv"
COMMANDS = (
    "solve triage.toml",
    "solve bearing.toml",
    "solve motor.toml",
    f"solve {PUMP}",
    "solve pack.toml",
    "solve drive.toml",
    "solve absent.toml",
    f"replay {PUMP} {PUMP_LOG}",
    "replay motor.toml motor-healthy-synthetic.csv",
    "replay drive.toml drive-healthy-synthetic.csv",
    "verify overheat.toml",
    "verify fridge.toml",
    "verify fridge.toml --on avr",
    "build overheat.toml -o ../build",
    "explain screening.toml x=45 y=52",
    "explain bearing.toml vibration=5",
    "explain fridge.toml air=9",
    "simulate bearing.toml --long '1 h'",
    "simulate fridge.toml",
    "compare screening.toml",
    f"compare {PUMP}",
    "compare bearing.toml bearing.toml --set false_alarms=1/day",
)


def copy_examples(checkout):
    """The large logs stay in the repository's examples/."""
    source = checkout / "examples"
    for file in (file for pattern in COPIED for file in source.rglob(pattern)):
        if not file.name.endswith("-healthy-synthetic.csv"):
            copy = HERE / "examples" / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)


def copy_manual(checkout):
    text = ""
    for page in PAGES:
        whole = (checkout / f"{page}.md").read_text("utf-8")
        blocks = re.findall(r"^```(?:toml|c|python|console)\n.*?^```\n", whole, re.M | re.S)
        text += f"== {Path(page).name}\n" + "".join(blocks)
    (HERE / "manual.txt").write_text(text, "utf-8")


def key_paths(value, path=""):
    """Such as `scenarios/[]/name`, where `[]` is any item of a list."""
    if isinstance(value, dict) and value:
        return {found for key in value for found in key_paths(value[key], f"{path}/{key}")}
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return {found for item in value for found in key_paths(item, f"{path}/[]")}
    return {path.removeprefix("/")}


def json_keys(checkout, command):
    done = subprocess.run(
        [sys.executable, "-m", "idiotlight", *shlex.split(command), "--json"],
        cwd=checkout / "examples",
        capture_output=True,
    )
    assert done.returncode == (2 if "absent" in command else 0), (command, done.stdout)
    return "|".join(sorted(key_paths(json.loads(done.stdout))))


def saved_bytes():
    import idiotlight

    oil, tank, unit = (
        idiotlight.load(HERE / "programs" / f"{name}.toml") for name in ("oil", "tank", "unit")
    )

    def after(device, rows, enabled=None, acknowledge=False):
        device.reset()
        if enabled:
            device.enable(enabled)
        device.run(rows)
        if acknowledge:
            device.acknowledge()
            device.run(rows[-1:])
        return device.save().hex()

    tripped, calm = [1500] * 5 + [1000] * 20, [[1000, 1000]] * 20
    low_then_high_then_surge = [[1000, 400]] * 5 + [[2500, 1000]] * 5 + [[1000, 2500]] * 5 + calm

    # Each input is one deviation below its level for 100 s, and then as far above it.
    rows, ramp = [], 500
    for second in range(440):
        side = 1 if second // 100 % 2 else -1
        ramp += 4 + 2 * side
        axis = 300 + (100 + 50 * side) * (-1) ** second
        rows.append(
            [1000 + 100 * side, 40 + 5 * side, axis, ramp, -500 + 20 * side, 3000 + 200 * side]
        )

    return {
        "oil": {
            "latched_by_rule": after(oil, tripped),
            "latched_by_limit": after(oil, [3500] * 2 + [1000] * 20),
            "acknowledged": after(oil, tripped, acknowledge=True),
            "one_sample_short": after(oil, [1500] * 4),
        },
        "tank": {
            "latched_by_rules": after(tank, low_then_high_then_surge),
            "latched_by_limit": after(tank, [[3500, 1000]] * 2 + calm),
            "acknowledged": after(tank, low_then_high_then_surge, acknowledge=True),
            "spare_disabled": after(tank, calm, enabled=["high", "low", "surge", "rising"]),
            "one_sample_short": after(tank, [[1000, 400]] * 4),
        },
        "unit": {"learned": after(unit, rows), "learning": after(unit, rows[:100])},
    }


def main(checkout):
    folders = [str(checkout / package) for package in PACKAGES]
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    copy_examples(checkout)
    copy_manual(checkout)
    recorded = {
        "saved": saved_bytes(),
        "json_keys": {command: json_keys(checkout, command) for command in COMMANDS},
    }
    (HERE / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
