"""The command line, as scripts and people use it."""

import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import idiotlight
from idiotlight.cli import main
from idiotlight.commands.starter import PRESETS
from problems import EXAMPLES, ROOT, lone

OVERHEAT = (EXAMPLES / "overheat.toml").read_text("utf-8")
SCREENING = (EXAMPLES / "screening.toml").read_text("utf-8")
NASTY = '</script>*/ "°C" ??/'


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.toml").write_text(OVERHEAT, "utf-8")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["idiotlight", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return stop.value.code, json.loads(out) if "--json" in arguments else out, err

    return run


def test_json_holds_the_contracts_keys(cli, tmp_path):
    (tmp_path / "log.csv").write_text("temperature,bad\n60,0\n95,1\n")
    status, solved, _ = cli("solve", "a.toml", "--json", "--set", "stream.sample_rate=2")
    assert status == 0 and solved["strategy"] == "threshold"
    assert {"cost", "p_false_alarm", "p_miss"} <= set(solved["shipped"]) & set(solved["optimum"])
    assert solved["optimum"]["thresholds"] == sorted(solved["optimum"]["thresholds"])
    assert {"filter", "samples_to_false_alarm", "samples_to_detect"} <= set(solved["stream"])
    assert cli("compare", "a.toml", "--json")[1][0]["use"] == ["temperature"]
    assert {"log10_lr", "posterior", "level", "gauge"} <= set(
        cli("explain", "a.toml", "temperature=95", "--json")[1]
    )
    assert cli("build", "a.toml", "-o", "out", "--json")[1]["files"] == [
        "out/overheat_constants.h",
        "out/overheat.h",
    ]
    checked = cli("verify", "a.toml", "--headers", "out", "--json")[1]
    assert [
        checked[key] for key in ("passed", "inputs", "exhaustive", "differing", "worst_distance")
    ] == [True, 4096, True, 0, 0]
    replayed = cli("replay", "a.toml", "log.csv", "--set", "data.label=bad", "--json")[1]
    assert [
        replayed[key] for key in ("samples", "true_alarms", "true_quiet", "cost", "events_detected")
    ] == [2, 1, 1, 0, 1]


@pytest.mark.parametrize("command", ["solve", "compare", "verify", "simulate"])
def test_tables_print(cli, command):
    status, out, _ = cli(command, "a.toml", "--set", "sensor.temperature.unit=[bold]x[/bold]")
    assert status == 0 and len(out) > 40
    assert ("[bold]x[/bold] (code 3037)" in out) == (command == "solve")


def test_build_writes_only_what_changed_and_check_writes_nothing(cli, tmp_path):
    assert (
        cli("build", "a.toml", "-o", "out", "--check")[0] == 1 and not (tmp_path / "out").exists()
    )
    cli("build", "a.toml", "-o", "out")
    header = tmp_path / "out" / "overheat.h"
    os.utime(header, (1, 1))
    assert (
        cli("build", "a.toml", "-o", "out")[0]
        == cli("build", "a.toml", "-o", "out", "--check")[0]
        == 0
    )
    assert cli("build", "a.toml", "-o", "out", "--check", "--set", "cost.miss=2000")[0] == 1
    assert header.stat().st_mtime == 1 and len(list(header.parent.iterdir())) == 2


BAD = [
    (OVERHEAT, "sigma = 8", "sigma = 0", "normal.sigma must be above 0"),
    (OVERHEAT, "sigma = 8", "sigma = nan", "normal.sigma is nan"),
    (OVERHEAT, "sigma = 8", "sigam = 8", "unknown key normal.sigam; did you mean sigma?"),
    (OVERHEAT, "sigma = 8", "sigma = 8,5", "not valid TOML"),
    (OVERHEAT, "sigma = 8", 'sigma = "8 psi"', "normal.sigma is '8 psi'; write it in °C"),
    (OVERHEAT, "prior = 1e-3", "prior = 1", "decision.prior is 1, but it should be less than 1"),
    (OVERHEAT, "prior = 1e-3", "", "decision.prior is missing"),
    (OVERHEAT, '"overheat"', '"2 hot"', "no C identifier"),
    (OVERHEAT, '"overheat"', '"int"', "reserved"),
    (OVERHEAT, '"overheat"', '"stdint"', "would hide a system header"),
    (OVERHEAT, "mean = 90", "mean = 3000", "outside its range of -40 to 125"),
    (OVERHEAT, "miss = 200", "miss = 0, true_alarm = 1e5", "never alarming always wins"),
    (OVERHEAT, "bits = 12", "bits = 32", "sensor.temperature.bits is 32"),
    (
        OVERHEAT,
        "bits = 12",
        'bits = 12\nfault_side = "low"',
        "the fault mean lies on the other side",
    ),
    (OVERHEAT, "bits = 12", "bits = 12\nlimit = 20", "not on the fault side"),
    (OVERHEAT, "[[sensor]]", "[sensor]", "double brackets"),
    (OVERHEAT, "[normal]", "[normal]\nprior = 0.1", "prior belongs under [decision]"),
    (
        OVERHEAT,
        "[normal]",
        '[stream]\nsample_rate = 1\non_delay = "soon"\n[normal]',
        'write a time such as "30 s"',
    ),
    (
        SCREENING,
        "sigma = [5.3, 4.1]",
        "sigma = 5.3",
        "fault.sigma has 1 value, but there are 2 sensors (x, y)",
    ),
    (
        SCREENING,
        "sigma = [5.3, 4.1]\ncorrelation = 0.91",
        "covariance = [[1, 2], [2, 1]]",
        "not positive definite",
    ),
    (SCREENING, '"quadratic"', '"threshold"', "name it in decision.use"),
]


@pytest.mark.parametrize(("text", "old", "new", "message"), BAD, ids=[case[3] for case in BAD])
def test_bad_input_gets_one_message_and_leaves_the_headers(cli, tmp_path, text, old, new, message):
    assert old in text
    (tmp_path / "a.toml").write_text(text.replace(old, new), "utf-8")
    (tmp_path / "overheat.h").write_text("before")
    status, out, err = cli("build", "a.toml", "-o", ".")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("a.toml: ") and message in err
    assert (tmp_path / "overheat.h").read_text() == "before"


def test_missing_things_are_named(cli, tmp_path, monkeypatch):
    (tmp_path / "log.csv").write_text("temprature\n60\n")
    for arguments, message in [
        (["solve", "b.toml"], "b.toml: cannot read it"),
        (["replay", "a.toml", "log.csv"], "temprature"),
        (["verify", "a.toml", "--headers", "."], "overheat_constants.h"),
        (["verify", "a.toml", "--on", "z80"], "use host, avr"),
        (["explain", "a.toml", "temp=4"], "did you mean temperature"),
        (["solve", "a.toml", "--set", "sensor.x.bits=8"], "there is no x"),
    ]:
        status, _, err = cli(*arguments)
        assert status == 2 and message in err
    monkeypatch.setenv("CC", "no-such-cc")
    status, _, err = cli("build", "a.toml", "-o", "out")
    assert status == 2 and "no C compiler: CC names no-such-cc" in err


def test_nothing_of_the_users_is_overwritten(cli, tmp_path):
    (tmp_path / "overheat.h").write_text("int mine;")
    (tmp_path / "log.csv").write_text("temperature\n60\n")
    assert cli("build", "a.toml", "-o", ".")[0] == cli("report", "a.toml", "-o", "a.toml")[0] == 2
    assert cli("replay", "a.toml", "log.csv", "--csv", "./log.csv")[0] == cli("init", "a")[0] == 2
    assert [
        (tmp_path / name).read_text("utf-8") for name in ("overheat.h", "log.csv", "a.toml")
    ] == ["int mine;", "temperature\n60\n", OVERHEAT]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (["prior=1e-30"], "can never fire"),
        (["fault={shift=0}"], "can never fire"),
        (["cost=none", "max_false_alarm=1e-9", "fault.sigma=1"], "can never fire"),
        (["prior=0.9", "fault.sigma=30"], "must always fire"),
        (["fault.sigma=8", "prior=1e-24"], "can never fire"),
    ],
)
def test_a_rule_that_never_or_always_fires_solves_but_does_not_build(cli, tmp_path, changes, words):
    sets = [part for change in changes for part in ("--set", change)]
    status, out, _ = cli("solve", "a.toml", *sets)
    assert status == 0 and words in out
    status, _, err = cli("build", "a.toml", "-o", "out", *sets)
    assert status == 1 and words in err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_a_spec_as_windows_saves_it(cli, tmp_path, encoding, newline):
    (tmp_path / "b.toml").write_text(
        OVERHEAT.replace('"threshold"', '"Threshold"'), encoding, newline=newline
    )
    assert cli("solve", "b.toml", "--json") == cli("solve", "a.toml", "--json")


@pytest.mark.slow
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_builds_as_written(cli, preset):
    assert (
        cli("init", "demo", "--preset", preset)[0] == cli("build", "demo.toml", "-o", "out")[0] == 0
    )


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [True, False])
def test_init_from_a_log_builds_as_written(cli, tmp_path, labelled):
    rng = np.random.default_rng(0)
    rows = [
        [
            i,
            f"{rng.normal(20 + 9 * (i % 50 > 39) * labelled, 1):.2f}",
            *[int(i % 50 > 39)] * labelled,
        ]
        for i in range(600)
    ]
    with (tmp_path / "log.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([["tick", f"Oil {NASTY}", *["fault"] * labelled], *rows])
    assert (
        cli("init", "demo", "--from", "log.csv")[0]
        == cli("build", "demo.toml", "-o", "out")[0]
        == 0
    )
    assert ('label = "fault"' in (tmp_path / "demo.toml").read_text("utf-8")) == labelled


def test_the_schema_describes_the_spec(cli):
    schema = json.loads(cli("schema")[1])
    assert schema["$defs"]["Sensor"]["properties"]["bits"]["maximum"] == 24
    assert schema["additionalProperties"] is False and schema["required"] == ["name", "sensor"]


def test_users_text_stays_text_in_headers_and_csv(tmp_path):
    spec = lone(unit=NASTY + "\\\n#error /*") | {
        "scenario": [{"name": '=HYPERLINK("x")', "shape": "step"}]
    }
    idiotlight.build(spec, tmp_path)
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-xc", "oil.h"],
        cwd=tmp_path,
        check=True,
    )
    idiotlight.simulate(spec, csv=tmp_path / "out.csv", plot=tmp_path / "out.png", long=0)
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        header, first, *_ = csv.reader(file)
    assert (
        header[2].startswith(f"t [{NASTY}")
        and first[0] == '\'=HYPERLINK("x")'
        and len(first) == len(header)
    )
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_scenarios_exit_1_when_an_expectation_fails(cli):
    tyre = EXAMPLES / "tyre.toml"
    status, result, _ = cli(
        "simulate",
        tyre,
        "--json",
        "--long",
        "0",
        "--set",
        "scenario.puncture.expect=alarm within 10 s",
    )
    assert status == 1 and [s["passed"] for s in result["scenarios"]] == [True, False, True, True]


@pytest.mark.slow
def test_a_long_run_measures_what_was_predicted():
    spec = lone(
        (60, 8),
        (76, 8),
        decision={},
        stream={"sample_rate": 1, "false_alarms": "1/h", "autocorrelation": 0.5},
    )
    result = idiotlight.simulate(spec, long="40 days")
    low, high = result.long_run.interval
    assert 0.93 * low < result.long_run.predicted < 1.07 * high and high < 1.2 * low
    outcomes = {s.shape: s.final_level for s in result.scenarios}
    assert [outcomes[shape] for shape in ("step", "reboot", "open", "short")] == [
        "ALARM",
        "ALARM",
        "ALARM",
        "SENSOR_FAULT",
    ]


@pytest.mark.slow
def test_the_plant_model_example_cuts_the_power_in_time():
    out = subprocess.run(
        [sys.executable, EXAMPLES / "plant_model.py"], check=True, capture_output=True, text=True
    ).stdout
    blocked, cut, peak = (int(word) for word in out.split() if word.isdigit())
    assert blocked < cut < blocked + 120 and peak < 100


def test_help_imports_nothing_heavy():
    code = (
        "import sys, idiotlight.cli; print(*sorted({'numpy', 'pydantic', 'jinja2', 'rich'} & "
        "set(sys.modules)))"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", code], check=True, capture_output=True, text=True
        ).stdout
        == "\n"
    )


@pytest.mark.slow
def test_make_redoes_only_what_changed(tmp_path):
    if not (ROOT / ".venv" / ".installed").exists():
        pytest.skip("the checkout has no .venv made by make")
    spec = tmp_path / "a.toml"
    spec.write_text(OVERHEAT, "utf-8")

    def ran():
        command = ["make", "firmware-constants", f"SPEC={spec}", f"OUT={tmp_path / 'out'}"]
        return (
            "Passed"
            in subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
        )

    runs = [ran(), ran()]
    (tmp_path / "out" / "overheat.h").unlink()
    runs.append(ran())
    spec.write_text(OVERHEAT.replace("mean = 90", "mean = 91"), "utf-8")
    assert [*runs, ran(), ran()] == [True, False, True, True, False]


def test_init_takes_what_a_shell_made_of_a_glob_and_refuses_a_label_that_is_not_there(
    cli, tmp_path
):
    rng = np.random.default_rng(0)
    for name in "uv":
        rows = (f"{rng.normal(5 + i // 90):.2f},{'bad' if i >= 90 else 'ok'}" for i in range(120))
        (tmp_path / f"{name}.csv").write_text("\n".join(["Drop (kPa),state", *rows]))
    start = ("init", "b", "--from", "u.csv", "v.csv", "--label", "state", "--fault")
    status, _, err = cli(*start, "bda")
    assert status == 2 and "'ok', 'bad'" in err and not (tmp_path / "b.toml").exists()
    assert cli(*start, "bad")[0] == 0
    written = (tmp_path / "b.toml").read_text("utf-8")
    assert '["u.csv", "v.csv"]' in written and 'unit = "kPa"' in written


@pytest.mark.slow
def test_the_table_fits_one_screen_even_with_eight_sensors_that_have_limits(cli, tmp_path):
    sensor = '{{ name = "winding_{}", unit = "°C", bits = 12, range = [0, 100], limit = 95 }}'
    (tmp_path / "b.toml").write_text(
        f"""name = "b"
        sensor = [{", ".join(map(sensor.format, range(8)))}]
        normal = {{ mean = {[50] * 8}, sigma = {[2] * 8} }}
        fault = {{ shift = {[2.5] * 8} }}
        stream = {{ sample_rate = 2, false_alarms = "1/year", autocorrelation = 0 }}""",
        "utf-8",
    )
    status, out, _ = cli("solve", "b.toml")
    assert status == 0 and "any of winding_0 to winding_7 is above 9" in out
    assert (
        len(out[: out.index("Levels")].splitlines()) <= 24
        and max(map(len, out.splitlines())) <= 100
    )
