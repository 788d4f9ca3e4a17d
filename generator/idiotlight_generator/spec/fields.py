"""The kinds of value that a spec's keys take."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from . import units

_RESERVED = """alignas alignof and asm auto bool break case catch char class const constexpr
continue default delete do double else enum explicit export extern false float for friend goto if
inline int long namespace new not nullptr operator or private protected public register restrict
return short signed sizeof static struct switch template this throw true try typedef typename union
unsigned using virtual void volatile while xor"""
_STANDARD_HEADERS = """arduino assert complex ctype errno features limits locale math signal stdarg
stdbool stddef stdint stdio stdlib string time"""


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) or len(name) > 40:
        raise ValueError(
            f"is {name!r}, which is no C identifier of ours; use up to 40 letters, digits and "
            "single inner underscores, starting with a letter"
        )
    if name in _RESERVED.split():
        raise ValueError(f"is {name!r}, which is reserved in C or C++; choose another name")
    return name


def check_name(name: str) -> str:
    """An alarm's name is also that of its header."""
    _identifier(name)
    if name.lower() in _STANDARD_HEADERS.split():
        raise ValueError(f"is {name!r}, and {name}.h would hide a system header; choose another")
    return name


def _duration(value: str | float) -> str | float:
    units.samples(value, 1.0)
    return value


def _rate(value: object) -> object:
    if value is not None:
        units.samples_between(str(value), 1.0)
    return value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _nested(value: object) -> object:
    return value if isinstance(value, list) else [[value]]


def _bits(bits: int) -> int:
    if not (bits == 1 or 8 <= bits <= 24):
        raise ValueError(f"is {bits}, but it should be 8 to 24, or 1 for a switch")
    return bits


def _curve_point(value: object) -> object:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError(
            f'has {value!r}; write each point as [reading, time], such as [8, "2 min"]'
        )
    return tuple(value)


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
Identifier = Annotated[str, AfterValidator(_identifier)]
Worded = BeforeValidator(units.number, json_schema_input_type=float | str)
Real = Annotated[float, Worded, Field(ge=-1e30, le=1e30)]
Amount = Annotated[float, Worded, Field(ge=0, le=1e30)]
Positive = Annotated[float, Worded, Field(gt=0, le=1e30)]
Probability = Annotated[float, Worded, Field(gt=0, lt=1)]
Pair = Annotated[list[Real], Field(min_length=2, max_length=2)]
Vector = Annotated[list[Real], BeforeValidator(_listed, json_schema_input_type=Real | list[Real])]
Matrix = Annotated[
    list[list[float]], BeforeValidator(_nested, json_schema_input_type=float | list[list[float]])
]
Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
_Label = str | bool | int | float
Labels = Annotated[
    list[_Label], BeforeValidator(_listed, json_schema_input_type=_Label | list[_Label])
]
Column = str | Annotated[int, Field(ge=1)]
Rate = Annotated[str | None, BeforeValidator(_rate)]
Time = Annotated[str, AfterValidator(_duration)]
Duration = Annotated[str | float, AfterValidator(_duration)]
Bits = Annotated[int, Field(ge=1, le=24), AfterValidator(_bits)]
CurvePoint = Annotated[tuple[Real, Duration], BeforeValidator(_curve_point)]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )
