"""`init`: a commented spec that builds as written."""

from collections.abc import Sequence
from pathlib import Path

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.spec.checks import suggestion
from idiotlight_generator.spec.fields import check_name

from ..text.layout import laid_out
from . import files
from .guessing import first_guess

PRESETS = ("tmp36", "ds18b20", "temperature", "vibration", "ntc", "triage")


def write_starter(
    name: str,
    preset: str | None,
    logs: Sequence[str],
    label: str | None,
    fault: Sequence[str] | None,
    watch: str | None = None,
) -> tuple[Path, str]:
    try:
        check_name(name)
    except ValueError as error:
        raise InputError(f"the name {error}") from None
    if preset and logs:
        raise InputError("start from --preset or from a log, not both")
    if watch and not logs:
        raise InputError("--watch names a column of a log; name the log with --from")
    if (preset := preset or PRESETS[0]) not in PRESETS:
        raise InputError(f"there is no preset {preset}; {suggestion(preset, PRESETS)}")
    path = Path(f"{name}.toml")
    if path.exists():
        raise InputError(f"{path} exists already; choose another name, or move it")
    context, advice = first_guess(logs, label, fault, watch) if logs else ({}, [])
    template = templates().get_template(f"starter/{'log' if logs else preset}.toml.j2")
    files.write({path: template.render(context, name=name).encode()})
    return path, laid_out(advice) if advice else ""
