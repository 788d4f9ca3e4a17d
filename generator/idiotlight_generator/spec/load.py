"""Reads a spec file, applies overrides, and words what is wrong with it."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..common.errors import GoalError, InputError
from ..common.text import decoded
from . import tables
from .checks import check, rate_of_period, suggestion
from .fields import Table
from .quantities import without_units
from .rules import check_rules
from .signals import SignalTable
from .tables import Spec

MAX_BYTES = 1 << 20
_TABLES: dict[str, type[Table]] = {
    "": Spec,
    "decision": tables.Decision,
    "cost": tables.Cost,
    "stream": tables.Stream,
    "normal": tables.Population,
    "fault": tables.RuleFault,
    "data": tables.Data,
    "sensor": tables.Sensor,
    "ntc": tables.Ntc,
    "tolerance": tables.Tolerance,
    "scenario": tables.Scenario,
    "volts": tables.Volts,
    "rule": tables.Rule,
    "signal": SignalTable,
    **SignalTable.key_tables(),
}


def _keys(table: str) -> list[str]:
    return [field.alias or key for key, field in _TABLES[table].model_fields.items()]


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Puts the spec's path, or a key, in front of any error. An empty key adds nothing."""
    try:
        yield
    except (InputError, GoalError) as error:
        raise type(error)(f"{path}: {error}" if path else str(error)) from None


def load_spec(
    source: Path | Mapping[str, object], overrides: Mapping[str, object] | None = None
) -> Spec:
    """From a file, or from its tables; their logs are then relative to the working folder."""
    path = source if isinstance(source, Path) else Path("spec")
    with blaming(path):
        document = _read(source) if isinstance(source, Path) else _copied(source)
        for key, value in (overrides or {}).items():
            _override(document, key, _copied(value))
        return _parse(document, path)


def _copied(value: Any) -> Any:
    """As TOML would hold it: arrays and tuples as lists, paths as text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copied(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _parse(document: dict[str, Any], path: Path) -> Spec:
    without_units(document)
    try:
        spec = Spec.model_validate(document)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise InputError(_describe(first, document)) from None
    spec._path = path
    if (stream := spec.stream) and stream.sample_period is not None:
        spec = spec.at_rate(rate_of_period(stream))
    if spec.logs and spec.logs.label is None:
        vague = {"fault": "any"}
        rules = [
            r if r.stated or r.fault or r.normal or r.labels else r.model_copy(update=vague)
            for r in spec.rule
        ]
        spec = spec.model_copy(update={"rule": rules}) if rules else spec
    check(spec)
    if spec.rule:
        check_rules(spec)
    return spec


def parse_override(text: str) -> tuple[str, object]:
    """KEY=VALUE, where VALUE is TOML or bare text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text}: write KEY=VALUE, such as decision.cost.miss=1e8")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise InputError("is over 1 MB, the limit for a spec")
    if "\0" in (text := decoded(raw)):
        raise InputError("is not text; save it as UTF-8")
    lines = re.split(r"\r\n?|\n", text)
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        quoted = f": {lines[int(at[1]) - 1].strip()[:80]}" if at else ""
        raise InputError(f"is not valid TOML: {error}{quoted}") from None


def _override(document: dict[str, Any], key: str, value: object) -> None:
    """Sets a dotted key; "none" removes it. Keys of [decision] and [stream] need no prefix."""
    parts = key.split(".")
    for table, prefix in (("", ""), ("decision",) * 2, ("cost", "decision.cost"), ("stream",) * 2):
        if parts[0] in _TABLES[table].model_fields:
            parts = prefix.split(".") + parts if prefix else parts
            break
    node: Any = document
    for part in parts[:-1]:
        node = (
            node[_position(node, part, key)]
            if isinstance(node, list)
            else (node.setdefault(part, {}))
        )
        if not isinstance(node, dict | list):
            raise InputError(f"cannot set {key}: {part} is a value, not a table")
    if isinstance(node, list):
        node[_position(node, parts[-1], key)] = value
    elif value is None or (value == "none" and parts[-1] in node and _removable(parts[-1])):
        node.pop(parts[-1], None)
    else:
        node[parts[-1]] = value


def _removable(key: str) -> bool:
    """False for the keys that take "none" as a value of their own."""
    return key not in ("filter", "noise", "name", "unit")


def _position(items: list[Any], part: str, key: str) -> int:
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    if part in names:
        return names.index(part)
    if part.isdecimal() and int(part) < len(items):
        return int(part)
    known = [str(name or i) for i, name in enumerate(names)]
    raise InputError(f"cannot set {key}: there is no {part}; {suggestion(part, known)}")


def _describe(error: ErrorDetails, document: Mapping[str, object]) -> str:
    parts: list[str] = []
    table = ""
    node: Any = document
    for step in (each for each in error["loc"] if each not in ("<table>", "<word>")):
        if isinstance(node, list) and isinstance(step, int):
            node = node[step]
            if isinstance(node, dict):
                parts.append(str(node.get("name", step)))
        elif isinstance(node, dict):
            parts.append(str(step))
            node = node.get(step)
            if step in _TABLES and step != error["loc"][-1]:
                table = str(step)
    key = ".".join(parts)
    if error["type"] == "extra_forbidden":
        if parts == ["fault", "change"]:
            return "fault.change belongs to the fault of a [[rule]]; here, use shift"
        homes = [name for name in _TABLES if parts[-1] in _keys(name)]
        if homes:
            home = f"under [{homes[0]}]" if homes[0] else "above the first table"
            return f"unknown key {key}; {parts[-1]} belongs {home}"
        return f"unknown key {key}; {suggestion(parts[-1], _keys(table))}"
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "value_error":
        return f"{key} {error['ctx']['error']}"
    if error["type"] == "list_type" and key in ("sensor", "signal", "rule", "scenario"):
        return f"write [[{key}]], with double brackets, above each {key}"
    if error["type"] == "model_type":
        return f"{key} must be a table of keys"
    reason = re.sub(r"^(Input|List) ", "", error["msg"]).replace(" after validation", "")
    reason = re.sub(r"\b(\d{12,}|0\.0{12,}\d+)", lambda long: f"{float(long[0]):g}", reason)
    if error["type"] in ("too_short", "too_long"):
        return f"{key} {reason}"
    return f"{key} is {error['input']!r}, but it {reason}"
