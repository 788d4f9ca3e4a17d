"""The command line. Everything heavy is imported lazily, so that `--help` does not wait for it."""

import atexit
import ctypes
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
lazy import json
lazy from importlib.metadata import version

import typer

from idiotlight_generator.common.errors import GoalError, InputError
lazy from idiotlight_generator.spec import Spec, parse_override

lazy from . import api, text
lazy from .commands import starter
lazy from .text import terminal
lazy from .text.saved import decode_blocks
lazy from .text.terminal import progress_bar

app = typer.Typer(
    help="Solve a sensor alarm, and emit it as checked, integer-only C.",
    epilog="Exit status: 0 done, 1 a check failed or the goal cannot be met, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The alarm's TOML file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Sets = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a spec value, as in cost.miss=1e8."),
]
Where = Annotated[
    str,
    typer.Option(
        "--on", metavar="WHERE", help="host, avr, cortex-m0, cortex-m4, rv32 or serial:PORT."
    ),
]
Csv = Annotated[Path | None, typer.Option(help="Write every sample to this CSV file.")]
Plot = Annotated[
    Path | None, typer.Option(help="Draw signal, gauge and light: .png, .svg or .pdf.")
]


@contextmanager
def _common(sets: list[str] | None) -> Iterator[dict[str, Any]]:
    """The arguments that every function of the API takes."""
    with progress_bar() as progress:
        yield {"overrides": dict(map(parse_override, sets or [])), "progress": progress}


def _version(asked: bool) -> None:
    if asked:
        print(f"idiotlight {version('idiotlight')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print it and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def solve(
    spec: SpecPath,
    details: Annotated[bool, typer.Option("--details", help="Add the theory's tables.")] = False,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """When the light comes on, how often wrongly, and how soon rightly."""
    with _common(sets) as common:
        result = api.alarm_figures(spec, **common)
    terminal.show(result.unnamed or result, text.solve_blocks(result, details), as_json)
    if result.shortfall:
        _stop(f"{spec}: {result.shortfall}", 1)


@app.command()
def compare(
    spec: SpecPath,
    other: Annotated[Path | None, typer.Argument(metavar="[NEW]", help="A second spec.")] = None,
    logs: Annotated[
        list[str] | None, typer.Argument(metavar="[LOG]...", help="To judge both on.")
    ] = None,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """Two specs side by side; or every strategy for one, cheapest first."""
    with _common(sets) as common:
        results = api.compare(spec, other, logs or (), **common)
    blocks = (
        text.compare_blocks(results) if isinstance(results, list) else text.versus_blocks(results)
    )
    terminal.show(results, blocks, as_json)


@app.command()
def explain(
    spec: SpecPath,
    readings: Annotated[
        list[str], typer.Argument(metavar="SENSOR=VALUE...", help="Physical values.")
    ],
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """One reading, from the densities to the light."""
    values = {}
    for reading in readings:
        name, _, value = reading.partition("=")
        try:
            values[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"{reading}: write SENSOR=VALUE, such as x=45.5") from None
    with _common(sets) as common:
        result = api.explain(spec, values, **common)
    terminal.show(result, text.explain_blocks(result), as_json)


@app.command()
def build(
    spec: SpecPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where the headers go.")],
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if stale.")] = False,
    agent: Annotated[
        bool, typer.Option("--agent", help="Add NAME_agent.h, for --on serial.")
    ] = False,
    self_test: Annotated[bool, typer.Option("--self-test", help="Add NAME_self_test.h.")] = False,
    depfile: Annotated[
        Path | None, typer.Option(help="Write Make rules for spec and logs.")
    ] = None,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """Cross-check the C, then write its headers."""
    with _common(sets) as common:
        result = api.build(
            spec, out, check=check, agent=agent, self_test=self_test, depfile=depfile, **common
        )
    verb = "stale" if check else "written"
    lines = [f"{path}: {verb if path in result.changed else 'up to date'}" for path in result.files]
    checked = [text.verify_sentence(result.verified)] if result.verified else []
    terminal.show(result, ["\n".join(checked + lines), *result.notes], as_json)
    raise typer.Exit(int(check and bool(result.changed)))


@app.command()
def verify(
    spec: SpecPath,
    headers: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check the headers here.")
    ] = None,
    on: Where = "host",
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """The compiled C against the float reference."""
    with _common(sets) as common:
        result = api.verify(spec, headers=headers, on=on, **common)
    terminal.show(result, text.verify_blocks(result), as_json)
    raise typer.Exit(int(not result.passed))


@app.command()
def replay(
    spec: SpecPath,
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="Files or globs.")],
    on: Where = "host",
    csv: Csv = None,
    plot: Plot = None,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """Logs through the compiled C."""
    with _common(sets) as common:
        result = api.replay(spec, logs, on=on, csv=csv, plot=plot, **common)
    terminal.show(result, text.replay_blocks(result), as_json)


@app.command()
def simulate(
    spec: SpecPath,
    on: Where = "host",
    long: Annotated[
        str | None, typer.Option(metavar="TIME", help='Healthy noise to run, as in "1 year".')
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the synthetic noise.")] = 0,
    csv: Csv = None,
    plot: Plot = None,
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """Synthetic signals and faults through the compiled C."""
    with _common(sets) as common:
        result = api.simulate(spec, on=on, long=long, seed=seed, csv=csv, plot=plot, **common)
    terminal.show(result, text.simulate_blocks(result), as_json)
    raise typer.Exit(int(not result.passed))


@app.command()
def report(
    spec: SpecPath,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The HTML file.")],
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """One HTML file for a design review."""
    with _common(sets) as common:
        check = api.report(spec, out, **common)
    terminal.show(
        {"files": [out], "verified": check},
        [f"{text.verify_sentence(check)}\n{out}: written"],
        as_json,
    )
    raise typer.Exit(int(not check.passed))


@app.command()
def decode(
    spec: SpecPath,
    saved: Annotated[Path, typer.Argument(metavar="FILE", help="The bytes, in binary or hex.")],
    sets: Sets = None,
    as_json: Json = False,
) -> None:
    """A unit's saved bytes in words: what is on, and what last tripped."""
    with _common(sets) as common:
        result = api.decode(spec, saved, **common)
    terminal.show(result, decode_blocks(result), as_json)


@app.command()
def init(
    name: Annotated[str, typer.Argument(help="Of the alarm; NAME.toml is written.")],
    # The shell turns `--from *.csv` into one value for the option, and then these.
    more_logs: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    preset: Annotated[
        str | None,
        typer.Option(help="tmp36 (default), ds18b20, temperature, vibration, ntc or triage."),
    ] = None,
    logs: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="LOG", help="Start from logs: a file or glob."),
    ] = None,
    watch: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column to protect, by name or position."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="The logs' label column.")] = None,
    fault: Annotated[list[str] | None, typer.Option(help="A label that means fault.")] = None,
    as_json: Json = False,
) -> None:
    """A commented starter spec."""
    if more_logs and not logs:
        raise typer.BadParameter(f"{more_logs[0]} is one too many; name logs with --from")
    every = [*(logs or ()), *(more_logs or ())]
    path, advice = starter.write_starter(name, preset, every, label, fault, watch)
    terminal.show(
        {"files": [path]}, [advice, f"{path}: written. Next: idiotlight solve {path}"], as_json
    )


@app.command()
def schema() -> None:
    """The spec's JSON Schema, for editors."""
    print(json.dumps(Spec.model_json_schema(), indent=2))


@app.command("cmake-dir")
def cmake_dir() -> None:
    """The folder of idiotlight-config.cmake."""
    print(Path(__file__).parent / "cmake")


def _stop(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)


_M_TOP_PAD, _SPARE_BYTES = -2, 64 << 20
"""glibc's option for the freed memory that it keeps, and enough for the solver's temporaries."""


def main() -> None:
    # The matrices here are small; a pool of BLAS threads costs more to start and wake than it
    # saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for plug-ins would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Importing makes many objects and no garbage; at exit, none is worth collecting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Handing each large array back to the system, and asking again, costs a tenth of a solve.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        libc.mallopt(_M_TOP_PAD, _SPARE_BYTES)
    # A terminal that lacks a character of a unit gets its escape instead.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="idiotlight")
        finally:
            sys.stdout.flush()
    except OSError as error:
        # Python flushes stdout again as it exits, and would fail again.
        sys.stdout = io.StringIO()
        _stop(f"cannot write {error.filename or 'the output'}: {error.strerror}", 2)
    except (InputError, GoalError) as error:
        if "--json" in sys.argv:
            print(json.dumps({"error": str(error)}))
        _stop(str(error), 2 if isinstance(error, InputError) else 1)
