"""The types of a spec file. Checks that span several tables are in `checks`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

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


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


_AnyCase = BeforeValidator(_lower)
Identifier = Annotated[str, AfterValidator(_identifier)]
_Worded = BeforeValidator(units.number, json_schema_input_type=float | str)
Real = Annotated[float, _Worded, Field(ge=-1e30, le=1e30)]
Amount = Annotated[float, _Worded, Field(ge=0, le=1e30)]
Positive = Annotated[float, _Worded, Field(gt=0, le=1e30)]
Probability = Annotated[float, _Worded, Field(gt=0, lt=1)]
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
Duration = Annotated[str | float, AfterValidator(_duration)]
Target = Literal["portable", "avr", "cortex-m0", "cortex-m4", "rv32"]
Strategy = Literal["threshold", "linear", "quadratic", "triage", "logistic", "auto"]
Tuning = Literal["model", "empirical"]
FilterKind = Literal["none", "delay", "average", "cusum"]
Shape = Literal["healthy", "step", "ramp", "drift", "spike", "open", "short", "frozen", "reboot"]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Ntc(Table):
    """A thermistor in a divider that is fed from the ADC's reference."""

    series: Positive
    """The fixed resistor, in ohms."""
    r25: Positive | None = None
    """Resistance at 25 °C, in ohms; goes with beta."""
    beta: Positive | None = None
    """In kelvin."""
    steinhart_hart: Annotated[list[float], Field(min_length=3, max_length=3)] | None = None
    """A, B and C, instead of r25 and beta."""
    to: Annotated[Literal["ground", "supply"], _AnyCase] = "ground"
    """Where the thermistor's other leg goes."""


class Tolerance(Table):
    """How far one unit's readings may lie from another's."""

    offset: Amount = 0.0
    gain: Annotated[float, _Worded, Field(ge=0, lt=1)] = 0.0
    """As a share of the physical value, such as "1%"."""


class Sensor(Table):
    name: Identifier
    unit: str = ""
    bits: Annotated[int, Field(ge=8, le=24)]
    signed: bool = False
    range: Pair | None = None
    """Physical values at the lowest and highest code; for an NTC, its rated range in °C."""
    ntc: Ntc | None = None
    table: Annotated[list[Pair], Field(min_length=2, max_length=1024)] | None = None
    """[code, value] points of a sensor that is not linear."""
    fee: Annotated[float, Field(ge=0, le=1e30)] = 0.0
    """Cost of taking this reading."""
    fault_side: Annotated[Literal["high", "low", "any"] | None, _AnyCase] = None
    valid: Pair | None = None
    """[low, high]; a reading outside is a sensor fault."""
    limit: Real | None = None
    """A reading at or past it alarms whatever the statistics say."""
    missing: Annotated[Vector, Field(max_length=8)] = Field(default_factory=list)
    """Values that mean "no reading", such as [85, -127]."""
    tolerance: Tolerance | None = None
    column: Column | None = None
    """Its column in logs, by name or position from 1 (default: its name)."""
    raw: bool = False
    """Whether logs hold ADC codes rather than physical values."""


class Population(Table):
    mean: Vector | None = None
    sigma: Vector | None = None
    correlation: float | list[list[float]] | None = None
    """A number for two sensors, else a matrix."""
    covariance: Matrix | None = None


class Fault(Population):
    shift: Vector | None = None
    """Instead of a mean: how far the fault moves each sensor from normal."""
    over: Duration | None = None
    """The time in which it develops (default: at once)."""


class Data(Table):
    files: Annotated[Names, Field(min_length=1)] | None = None
    """Paths or globs to fit, relative to the spec. Without them, the labels serve replay alone."""
    label: Column | None = None
    """The label column. Without it, every row is healthy."""
    fault: Annotated[Labels, Field(min_length=1)] | None = None
    """The labels that mean fault (default: 1 or true)."""
    time: Literal[False] | Column | None = None
    """The time column (default: found by its content), or false to ignore times."""
    where: dict[str, Annotated[Labels, Field(min_length=1)]] = Field(default_factory=dict)
    """Only the rows that have these values in these columns."""


class Cost(Table):
    false_alarm: Real
    miss: Real
    true_alarm: Real = 0.0
    true_quiet: Real = 0.0


class Decision(Table):
    strategy: Annotated[Strategy, _AnyCase] = "auto"
    use: Annotated[Names, Field(min_length=1)] | None = None
    """The sensors that the rule reads (default: all)."""
    prior: Probability | None = None
    """Base rate of the fault (default: its share of the logs)."""
    cost: Cost | None = None
    max_false_alarm: Annotated[float, _Worded, Field(ge=1e-30, lt=1)] | None = None
    """A probability per reading, instead of costs."""
    tuning: Annotated[Tuning | None, _AnyCase] = None
    warning: Annotated[float, Field(ge=1)] = 10.0
    """Warn when the evidence is this many times short of alarming."""
    threshold: Real | None = None
    """Ship this threshold on a lone sensor, and show it beside the optimum."""


class Stream(Table):
    sample_rate: Annotated[float, _Worded, Field(ge=1e-9, le=1e9)] = 0.0
    """In Hz (default: that of the logs)."""
    sample_period: Duration | None = None
    """Instead of sample_rate."""
    false_alarms: Annotated[str | None, BeforeValidator(_rate)] = None
    """The budget, such as "1/year"."""
    detect_within: Duration | None = None
    """The time in which 99% of faults must be caught."""
    filter: Annotated[Literal["auto"] | FilterKind, _AnyCase] = "auto"
    on_delay: Duration | None = None
    off_delay: Duration | None = None
    hysteresis: Annotated[float, Field(ge=0)] | None = None
    """In the unit of a lone sensor; with several, a factor of evidence as for warning."""
    latch: bool = False
    autocorrelation: Annotated[float, Field(ge=-0.9, le=0.999)] | None = None
    """Lag-1 correlation of the noise (default: from the logs, else anything from 0 to 0.9)."""
    confirm: int | Annotated[str, AfterValidator(_duration)] = 2
    """Samples in a row, or a time, that a limit or a sensor fault needs."""
    startup: Duration = 0.0
    """How long after init the statistics are inhibited."""
    stuck: Duration | None = None
    """A code that does not change for this long is a sensor fault."""
    second_within: Duration = "10 samples"
    """Triage: how long the second reading may be late before that is a sensor fault."""
    lamp_test: Duration = 2.0
    """How long the lamp is lit after init."""

    @property
    def confirming(self) -> int:
        """`confirm`, in samples."""
        return self.confirm if isinstance(self.confirm, int) else max(self.samples(self.confirm), 1)

    def samples(self, duration: str | float | None) -> int:
        """A time, rounded up to whole samples; 0 if it is not given."""
        return units.whole_samples(duration or 0, self.sample_rate)


class Scenario(Table):
    name: str
    shape: Annotated[Shape, _AnyCase]
    at: Duration | None = None
    """When the event starts."""
    over: Duration | None = None
    """How long a ramp or drift takes, or a spike lasts."""
    duration: Duration | None = None
    to: Vector | None = None
    """The physical values that the event reaches, one for each sensor in use."""
    sensor: str | None = None
    """The sensor that a spike, open, short or frozen hits (default: the first)."""
    noise: Annotated[Literal["gaussian", "heavy", "none"], _AnyCase] = "gaussian"
    autocorrelation: Annotated[float, Field(gt=-1, lt=1)] | None = None
    expect: Annotated[str | None, _AnyCase] = None
    """"never alarms", "alarm", "alarm within 30 s" or "sensor fault within 1 s"."""


class Spec(Table):
    """An idiotlight alarm."""

    name: Annotated[str, AfterValidator(check_name)]
    """Prefix of C names and files."""
    target: Annotated[Target, _AnyCase] = "portable"
    sensor: Annotated[list[Sensor], Field(min_length=1, max_length=8)]
    normal: Population | None = None
    fault: Fault | None = None
    data: Data | None = None
    decision: Decision = Field(default_factory=Decision)
    stream: Stream | None = None
    scenario: list[Scenario] = Field(default_factory=list)
    _path: Path = PrivateAttr(default=Path("spec.toml"))

    @property
    def path(self) -> Path:
        return self._path

    @property
    def logs(self) -> Data | None:
        """The [data] table, if it has files to fit."""
        return self.data if self.data and self.data.files else None

    @property
    def learns_fault(self) -> bool:
        """If not, any labels only keep fault rows out of the fit, and serve the replay."""
        return bool(self.logs and self.logs.label is not None and not self.fault)

    @property
    def used(self) -> list[int]:
        """Positions in `sensor` of those in use: in file order, but triage's first leads."""
        names = [sensor.name for sensor in self.sensor]
        use = self.decision.use or names
        first = use[0] if self.decision.strategy == "triage" else None
        return sorted((names.index(name) for name in use), key=lambda i: (names[i] != first, i))

    @property
    def argument_order(self) -> tuple[int, ...]:
        """Positions in `used` of the C arguments, which are always in file order."""
        return tuple(self.used.index(i) for i in sorted(self.used))

    def at_rate(self, rate: float) -> "Spec":
        assert self.stream
        stream = self.stream.model_copy(update={"sample_rate": rate, "sample_period": None})
        return self.model_copy(update={"stream": stream})

    def with_decision(self, **changes: object) -> "Spec":
        return self.model_copy(update={"decision": self.decision.model_copy(update=changes)})
