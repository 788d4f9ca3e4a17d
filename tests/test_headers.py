"""The headers as files: their text, their arguments, and compiling them."""

import binascii
import re
import subprocess
import sys
import zlib
from collections import Counter
from importlib.metadata import version

import numpy as np
import pytest
from hypothesis import given, settings

import idiotlight
from c_programs import STRICT, need, run_c, sanitised, write_headers
from idiotlight import Level
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.backends.host import HostFirmware
from idiotlight_sim.checks.inputs import aimed, beyond_bits
from idiotlight_sim.checks.scripts import script, without_init
from idiotlight_sim.checks.sequences import check_sequences
from problems import (
    EXAMPLES,
    ROOT,
    SCREENING,
    alarm_of,
    lone,
    random_spec,
    random_stream,
    seeds,
)

GOLDEN = ROOT / "tests" / "golden"
SPECS = [
    *(
        EXAMPLES / f"{name}.toml"
        for name in ("screening", "overheat", "bearing", "triage", "tyre", "fridge")
    ),
    *sorted(GOLDEN.glob("*.toml")),
]
every_spec = pytest.mark.parametrize(
    "spec", sorted({*SPECS, *EXAMPLES.glob("*.toml")}), ids=lambda path: path.stem
)


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_golden_headers(spec):
    """`make golden` refreshes them; review the difference as a user would read it."""
    assert idiotlight.build(spec, GOLDEN, check=True).changed == []


def untidiness(files):
    """Long lines, double casts, constants with no meaning, and names that nothing uses."""
    text = "".join(files.values())
    name = min(files, key=len).removesuffix(".h")
    yield from (line for line in text.splitlines() if len(line) > 100)
    yield from re.findall(r"\(u?int\w+_t\)\(?\(u?int\w+_t\)\w+\)?[;,]", text)
    yield from re.findall(r"(?<!\*/)\n#define \w+  .*[^/\n]\n", text)
    code = re.sub(r"(?s)/\*.*?\*/|#if defined.*?#endif", "", text)
    public = (
        r"read|screen|score|\w+_value|init|step\w*|missed|latest|lamp|acknowledge|inhibit|"
        r"constants|reason_\w+|unknown|ok|warning|alarm|sensor_fault|need_second|"
        r"active|seen|enable|relearn|seldom|save|restore|rule_\w+|status_\w+|"
        r"gauge_(warning|alarm)|alarm_score|\w+_scale|sample_period_us"
    )
    counts = Counter(re.findall(rf"(?i)\b{name}_(\w+)", code))
    yield from (
        word for word, n in counts.items() if n < 2 and not re.fullmatch(public, word.lower())
    )
    state = re.search(r"struct {([^}]*?)\w+_reading_t reading;", code)
    for field in re.findall(r"(\w+);", state[1]) if state else ():
        if not re.match("trip|fault", field) and not re.search(rf"state->{field}\b(?! = )", code):
            yield field


def of_another_build(api, life):
    """Calls that restore states of this life, as if their fingerprint were another."""
    host, size, ops, codes = HostFirmware(api), api.headers.header.saving.size, [], []
    state, places = host.new_state(), np.tile(np.arange(size), (len(api.sensors), 1))
    for part in np.array_split(life, 300):
        host.resume(state, part[:, 0], part[:, 1:].T)
        saved = bytearray(host.resume(state, Op.SAVE, places).value.astype(np.uint8))
        saved[3] ^= 1
        for record in api.headers.header.saving.records:
            if record.lesson:  # As if its scale, or its tag, were another too.
                saved[record.at + 18] += len(ops) // (size + 1) % 3 - 1
                saved[record.at] ^= len(ops) // (size + 1) % 5 == 0
        seed, end = zlib.crc32(api.name.encode()) & 0xFFFF, saved[1]
        saved[end : end + 2] = binascii.crc_hqx(saved[:end], seed).to_bytes(2, "little")
        ops += [*[Op.PUT] * size, Op.RESTORE]
        codes += [*(at << 8 | byte for at, byte in enumerate(saved)), 0]
    return np.array(ops), np.tile(codes, (len(api.sensors), 1))


def paused_near_each_alarm(made, ops, codes):
    """This life, cut short by a pause, failed reads or `enable` where a check nearly trips."""
    taps, scale = made.compiled.host.tapped(ops, codes).taps, made.alarm.verdicts
    for rule in made.alarm.rules:
        for check in rule.checks:
            verdict, pause = taps[f"rule.{check.name}.verdict"], check.period
            off = (verdict < (scale.warning if rule.warns else 192)) & (verdict != scale.unknown)
            end = np.argmax(verdict * off) + 1
            after = codes[:, : 3 * pause] | 1
            for lead in {0, max(pause - 2, 0)}:
                paused = np.c_[codes[:, :end], after[:, :lead], np.full(len(codes), pause), after]
                steps = [Op.STEP] * lead, Op.INHIBIT, [Op.STEP] * 3 * pause
                yield np.r_[ops[:end], *steps], paused
            yield np.r_[ops[:end], [Op.MISSED] * 3 * pause], np.c_[codes[:, :end], after]
            yield np.r_[ops[:end], Op.ENABLE], np.c_[codes[:, :end], np.zeros(len(codes), int)]


@pytest.mark.slow
@every_spec
def test_a_header_is_tidy_and_every_line_can_be_reached(spec, tmp_path):
    need("gcc", "gcov")
    alarm = alarm_of(spec)
    design, api = alarm.alarm, alarm.compiled.interface
    assert list(untidiness(api.headers.files)) == []
    codes = aimed(design, 20_000)
    codes = np.hstack([codes, beyond_bits(design, codes)])
    ops = [Op.READ, *(Op.VALUE + i for i in range(len(codes)))]
    calls = [api.requests(np.full(codes.shape[1], op), codes) for op in ops]
    calls += [api.requests(*without_init(design))] if api.stateful else []
    if api.stateful:
        life = script(design, 100_000)
        calls += [api.requests(*each) for each in (*paused_near_each_alarm(alarm, *life), life)]
    calls += [api.requests(*of_another_build(api, calls[-1]))] if design.persists else []
    loop = f"""#include <stdio.h>
        int main(void) {{
            static {api.name}_state_t state;
            int32_t row[{len(codes) + 1}];
            while (fread(row, sizeof row, 1, stdin)) {api.name}_probe(&state, row[0], row + 1);
        }}"""
    (write_headers(alarm, tmp_path) / "main.c").write_text(api.harness("probe.h") + loop)
    subprocess.run(
        ["gcc", "--coverage", "-fkeep-inline-functions", "main.c", "-o", "main"],
        cwd=tmp_path,
        check=True,
    )
    subprocess.run([tmp_path / "main"], input=np.vstack(calls).tobytes(), check=True)
    subprocess.run(["gcov", "main.c"], cwd=tmp_path, check=True, capture_output=True)
    lines = (tmp_path / f"{api.name}.h.gcov").read_text().splitlines()
    assert len(lines) > 50 and [line for line in lines if "#####" in line] == []


def test_the_banner_says_what_a_reviewer_needs():
    banner = " ".join(
        (GOLDEN / "bearing.h").read_text().partition("*/")[0].replace("*", " ").split()
    )
    assert banner.startswith(
        f"/ bearing.h, from bearing.toml by idiotlight {version('idiotlight')}."
    )
    for words in (
        "vibration is 1 mm/s higher lit, 0.9",
        "0.513 mm/s short of where it trips",
        "may stay dark",
        "a year",
        "vibration 4 mm/s with a standard deviation of 0.5",
        "10 Hz",
    ):
        assert words in banner


@pytest.mark.slow
def test_alarms_oil_and_oil_temp_both_work_and_a_true_clash_stops_the_compiler(tmp_path):
    for name in ("oil", "oil_temp", "oil_gauge"):
        write_headers(
            alarm_of(lone(stream={"sample_rate": 1}), name=name, **{"sensor.t.name": "temp"}),
            tmp_path,
        )
    for names in (("oil", "oil_temp"), ("oil_temp", "oil")):
        (tmp_path / "both.h").write_text("".join(f'#include "{name}.h"\n' for name in names))
        body = (
            "P(oil_read(3500).level == OIL_ALARM); P(oil_temp_read(3500).level == OIL_TEMP_ALARM);"
        )
        assert run_c(tmp_path, "both", body) == [1, 1]
    clash = '#include "oil.h"\n#include "oil_gauge.h"\n'
    done = subprocess.run(
        ["cc", "-fsyntax-only", "-xc", "-"],
        input=clash,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode and "is taken" in done.stderr


def test_triage_on_the_second_sensor_keeps_the_order_of_the_arguments(tmp_path):
    write_headers(
        alarm_of(EXAMPLES / "triage.toml", use=["y", "x"], **{"sensor.x.fee": 3}), tmp_path
    )
    body = (
        "P(triage_screen(1474).level); P(triage_read(2252, 2334).level); P(triage_read(2334, "
        "1474).level);"
    )
    assert run_c(tmp_path, "triage", body) == [Level.OK, Level.ALARM, Level.OK]


def test_auto_keeps_the_arguments_that_it_ignores(tmp_path):
    alarm = alarm_of(
        SCREENING,
        strategy="auto",
        **{"fault.mean": [40, 57], "normal.correlation": 0.0, "fault.correlation": 0.0},
    )
    assert alarm.sole.recipe.active == (1,)
    assert run_c(
        write_headers(alarm, tmp_path), "screening", "P(screening_read(1638, 2400).level);"
    ) == [Level.ALARM]


@pytest.mark.slow
@given(seeds)
@settings(max_examples=7)
def test_random_headers_compile_clean_two_to_a_file(tmp_path_factory, seed):
    need("gcc", "g++", "clang")
    folder = tmp_path_factory.mktemp("strict")
    write_headers(alarm_of(random_spec(seed), name="other"), folder)
    stream = alarm_of(random_stream(seed))
    assert check_sequences(stream.compiled.plan, sanitised(stream), 4000).failure is None
    assert list(untidiness(stream.compiled.headers.files)) == []
    write_headers(stream, folder)
    (folder / "both.c").write_text('#include "fuzz.h"\n#include "other.h"\n#include "fuzz.h"\n')
    for compiler in ("gcc", "clang"):
        for language in (["-std=c99"], ["-xc++", "-std=c++11"]):
            subprocess.run(
                [compiler, *language, *STRICT, "-O1", "-c", "both.c"], cwd=folder, check=True
            )


def test_headers_of_different_builds_do_not_compile_together(tmp_path):
    write_headers(alarm_of(lone()), tmp_path)
    (tmp_path / "oil.h").write_text(alarm_of(lone(fault=(91, 3))).compiled.headers.files["oil.h"])
    done = subprocess.run(
        ["cc", "-fsyntax-only", "-xc", "oil.h"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode and "different builds" in done.stderr


@pytest.mark.slow
def test_builds_in_two_folders_are_identical(tmp_path):
    for name in ("a", "deeper/b"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "spec.toml").write_bytes((EXAMPLES / "overheat.toml").read_bytes())
        subprocess.run(
            [sys.executable, "-m", "idiotlight", "build", "spec.toml", "-o", "."],
            cwd=tmp_path / name,
            check=True,
        )
    for header in ("overheat.h", "overheat_constants.h"):
        assert (tmp_path / "a" / header).read_bytes() == (
            tmp_path / "deeper/b" / header
        ).read_bytes()
