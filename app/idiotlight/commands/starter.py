"""`init`: a commented spec that builds as written."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from idiotlight_generator.c.text import templates
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import numeric_columns, read_log
from idiotlight_generator.spec.checks import suggestion
from idiotlight_generator.spec.tables import check_name

from . import files

PRESETS = ("temperature", "vibration", "ntc", "triage")
_NOT_SENSORS = (
    r"(?i)^(#|id|index|row|n|t|record|sample|serial number|ms|millis|sec(ond)?s?)$|^(date|"
    r"time)|timestamp"
)
_MOST_IN_USE = 4


def write_starter(
    name: str, preset: str | None, log: Path | None, label: str | None, fault: Sequence[str] | None
) -> tuple[Path, str]:
    try:
        check_name(name)
    except ValueError as error:
        raise InputError(f"the name {error}") from None
    if preset and log:
        raise InputError("start from --preset or from a log, not both")
    if (preset := preset or PRESETS[0]) not in PRESETS:
        raise InputError(f"there is no preset {preset}; {suggestion(preset, PRESETS)}")
    path = Path(f"{name}.toml")
    if path.exists():
        raise InputError(f"{path} exists already; choose another name, or move it")
    context = _from_log(log, label, fault) if log else {}
    template = templates().get_template(f"starter/{'log' if log else preset}.toml.j2")
    files.write({path: template.render(context, name=name).encode()})
    if log and not context["label"]:
        return path, (
            "No column of 0 and 1 was found, so every row is taken as healthy. If the log has "
            "labels, name them with --label COLUMN --fault LABEL."
        )
    return path, ""


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _from_log(log: Path, label: str | None, fault: Sequence[str] | None) -> dict[str, object]:
    columns = {column: read_log(log, [column]).values[0] for column in numeric_columns(log)}
    binary = [column for column, values in columns.items() if set(np.unique(values)[:3]) == {0, 1}]
    label = label or max(
        binary, key=lambda column: (columns[column].sum(), binary.index(column)), default=None
    )
    sensors: list[dict[str, object]] = []
    for column, values in columns.items():
        counts_up = bool((np.diff(values) > 0).all())
        if (
            column in binary
            or column == label
            or counts_up
            or not np.ptp(values)
            or re.search(_NOT_SENSORS, column)
        ):
            continue
        name = "_".join(re.findall(r"[a-z0-9]+", column.lower().split(",")[0]))[:30].strip("_")
        try:
            check_name(name)
        except ValueError:
            name = ""
        if (
            not name
            or name in ("gauge", "reason", "filter")
            or name in [s["name"] for s in sensors]
        ):
            name = f"sensor_{len(sensors) + 1}"
        margin = max(float(np.ptp(values)) / 2, 8 * float(values.std()))
        size = 10.0 ** math.floor(math.log10(margin))
        ends = math.floor((values.min() - margin) / size), math.ceil((values.max() + margin) / size)
        low, high = (f"{end * size:.12g}" for end in ends)
        sensors.append(
            {
                "name": name,
                "column": _quoted(column),
                "low": low,
                "high": high,
                "sigma": values.std(),
            }
        )
    if not sensors:
        raise InputError(f"{log} has no named column of readings; start from a preset instead")
    if label:
        read_log(log, [json.loads(str(sensors[0]["column"]))], label, fault)
    return {
        "sensors": sensors[: _MOST_IN_USE if label else 1],
        "others": sensors[_MOST_IN_USE if label else 1 :],
        "files": _quoted([log.as_posix()]),
        "label": label and _quoted(label),
        "fault": fault and _quoted(list(fault)),
    }
