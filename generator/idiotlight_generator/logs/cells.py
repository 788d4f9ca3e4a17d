"""What the text of one cell means. The patterns suit both `re` and polars."""

import re
from collections.abc import Sequence

from .dates import is_clock, is_date

NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null"})
NO_READING = NO_LABEL | {"none", "missing", "n.a.", "-", "--", "---", "\u2013", "\u2014", "?"}
SWITCH_WORDS = {"true": "1", "on": "1", "yes": "1", "high": "1"}
SWITCH_WORDS |= {"false": "0", "off": "0", "no": "0", "low": "0"}

DIGITS = r"[-+\u2212]?(?:[0-9]+(?:[.,][0-9]+|\.)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
UNIT = r" ?(?:%|°?[^\W\d_]{1,4}[²³]?(?:/[^\W\d_]{1,4}[²³]?)?|°)"
NUMBER = f"^{DIGITS}(?:{UNIT})?$"
MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
GROUPED = r"^[-+\u2212]?[0-9]{1,3}(?:[.,'\u2019\s][0-9]{2,3})+(?:[.,][0-9]+)?$"

_FEWEST_FOR_FORMAT = 5
"""Fewer numbers than this may have as many decimals by chance."""

Label = str | int | float | bool


def is_number(cell: str) -> bool:
    """Perhaps with its unit."""
    return bool(re.match(NUMBER, cell))


def is_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number, even one that will be refused."""
    return is_number(cell) or bool(re.match(GROUPED, cell))


def is_value(cell: str) -> bool:
    """Whether the whole cell is one number, date or time."""
    return is_numeric(cell) or is_date(cell) or is_clock(cell)


def is_data(cell: str) -> bool:
    """Numbers, dates and times set a data row apart from names and units."""
    return is_value(cell) or bool(re.match(r"\d+(?::\d\d|[-/.]\w+[-/.]\d)", cell))


def is_word(cell: str) -> bool:
    return cell.casefold() not in NO_READING and not is_data(cell)


def _key(label: Label) -> str | float:
    text = str(label).strip().casefold()
    if re.fullmatch(DIGITS, text):
        return float(text.replace(",", ".").replace("\u2212", "-"))
    return {"false": 0.0, "true": 1.0}.get(text, text)


def sort_labels(
    labels: Sequence[Label], fault_labels: Sequence[Label] | None
) -> tuple[list[Label], list[Label], list[Label]]:
    """The labels that mean fault, those that mean normal, and those that are unclear."""
    faults = {_key(label) for label in ([1] if fault_labels is None else fault_labels)}
    fault: list[Label] = []
    normal: list[Label] = []
    unclear: list[Label] = []
    for label in labels:
        key = _key(label)
        if key in faults:
            fault.append(label)
        elif fault_labels is not None:
            if key not in NO_LABEL:
                normal.append(label)
        elif key not in NO_READING:
            (normal if key == 0 else unclear).append(label)
    return fault, normal, unclear


def looks_cut(cell: str, above: Sequence[str]) -> bool:
    """Whether the file's last cell, with no line end after it, falls short of those above it."""
    if cell in above:
        return False
    numbers = [other for other in above if is_number(other)]
    if not is_number(cell):
        return is_number(cell + "0") or any(other.startswith(cell) for other in above)
    if len(numbers) < _FEWEST_FOR_FORMAT:
        return False
    # Firmware prints a fixed number of decimals, so `41.2` below `40.75` has lost a digit.
    tails = {len(re.sub(r"^[-+]?\d*", "", number)) for number in numbers}
    if tails == {0}:
        return len(cell) < min(map(len, numbers))
    return len(tails) == 1 and len(re.sub(r"^[-+]?\d*", "", cell)) < min(tails)
