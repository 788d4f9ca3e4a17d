"""The types of a spec file. Checks that span several tables are in `checks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, PrivateAttr, Tag

from . import units
from .fields import (
    Amount,
    AnyCase,
    Bits,
    Column,
    CurvePoint,
    Duration,
    Identifier,
    Labels,
    Matrix,
    Names,
    Pair,
    Positive,
    Probability,
    Rate,
    Real,
    Table,
    Time,
    Vector,
    Worded,
    check_name,
)
from .signals import MAX_SIGNALS, SignalTable

Target = Literal["portable", "avr", "cortex-m0", "cortex-m4", "rv32"]
Strategy = Literal["threshold", "linear", "quadratic", "triage", "logistic", "auto"]
Tuning = Literal["model", "empirical"]
FilterKind = Literal["none", "delay", "average", "cusum"]
Shape = Literal["healthy", "step", "ramp", "drift", "spike", "open", "short", "frozen", "reboot"]
Direction = Literal["high", "low", "any"]
_SIDES = {"high": (1,), "low": (-1,), "any": (1, -1)}
MAX_SENSORS, MAX_TOGETHER = 16, 8
"""Those of an alarm with [[rule]]; and the inputs that one solved check weighs together."""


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
    to: Annotated[Literal["ground", "supply"], AnyCase] = "ground"
    """Where the thermistor's other leg goes."""


class Tolerance(Table):
    """How far one unit's readings may lie from another's."""

    offset: Amount = 0.0
    gain: Annotated[float, Worded, Field(ge=0, lt=1)] = 0.0
    """As a share of the physical value, such as "1%"."""


class Volts(Table):
    """A sensor with a voltage output, as its datasheet gives it."""

    reference: Positive
    """The ADC's, in volts."""
    at_zero: Real = 0.0
    """The output at a reading of 0."""
    per_unit: Real
    """Volts for each unit."""


class Sensor(Table):
    name: Identifier
    unit: str = ""
    bits: Bits
    """8 to 24; or 1 for a switch, which reads 0 or 1."""
    signed: bool = False
    range: Pair | None = None
    """Physical values at the lowest and highest code; for an NTC, its rated range in °C."""
    scale: Real | None = None
    """Instead of range: value = offset + scale x code."""
    offset: Real | None = None
    volts: Volts | None = None
    """Instead of range."""
    ntc: Ntc | None = None
    table: Annotated[list[Pair], Field(min_length=2, max_length=1024)] | None = None
    """[code, value] points of a sensor that is not linear."""
    fee: Annotated[float, Field(ge=0, le=1e30)] = 0.0
    """Cost of taking this reading."""
    fault_side: Annotated[Literal["high", "low", "any"] | None, AnyCase] = None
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

    @property
    def is_switch(self) -> bool:
        return self.bits == 1

    @property
    def codes(self) -> tuple[int, int]:
        lowest = -(1 << self.bits - 1) if self.signed else 0
        return lowest, lowest + (1 << self.bits) - 1

    @property
    def ends(self) -> list[float] | None:
        """`range`, in whichever way it was given."""
        scale, offset = 1.0 if self.is_switch else self.scale, self.offset or 0.0
        if volts := self.volts:
            scale = volts.reference / (self.codes[1] + 1) / volts.per_unit
            offset = -volts.at_zero / volts.per_unit
        return self.range if scale is None else [offset + scale * code for code in self.codes]


class Population(Table):
    mean: Vector | None = None
    sigma: Vector | None = None
    correlation: float | list[list[float]] | None = None
    """A number for two sensors, else a matrix."""
    covariance: Matrix | None = None

    def of(self, places: Sequence[int]) -> Self:
        """For some of its sensors, in this order."""

        def picked(values: object) -> object:
            return [picked(values[i]) for i in places] if isinstance(values, list) else values

        changes = {key: picked(value) for key, value in self}
        return self.model_copy(update=changes | ({} if places[1:] else {"correlation": None}))

    def sigma_of(self, i: int) -> float:
        """Of the sensor at this place, in whichever way it was given."""
        return (
            float(abs(self.covariance[i][i]) ** 0.5) if self.covariance else (self.sigma or [])[i]
        )


class Fault(Population):
    shift: Vector | None = None
    """Instead of a mean: how far the fault moves each sensor from normal."""
    over: Duration | None = None
    """The time in which it develops (default: at once)."""


class RuleFault(Fault):
    change: Vector | None = None
    """Instead of a shift: any one of the watched moves this far, either way."""


_SizeOrDirection = Annotated[
    Annotated[RuleFault, Tag("<table>")] | Annotated[Direction, AnyCase, Tag("<word>")],
    Discriminator(lambda given: "<word>" if isinstance(given, str) else "<table>"),
]


class Rule(Table):
    """One condition: stated by its bounds, or else solved."""

    name: Identifier
    watch: Names
    """Sensors or signals."""
    above: Real | None = None
    below: Real | None = None
    lasting: Duration | None = Field(None, alias="for")
    """How long it must be past a bound (default: 2 samples)."""
    clear: Vector | None = None
    """Where the timer restarts (default: the bound); [low, high] if there are two bounds."""
    curve: Annotated[list[CurvePoint], Field(min_length=2, max_length=16)] | None = None
    """Instead of above, below and for: [reading, time] points, with falling times."""
    cool: Duration | None = None
    """The time in which a curve's full dose runs back (default: the first point's)."""
    when: str | None = None
    """A condition, such as "rpm > 500 and not cranking". The rule runs only while it holds."""
    settle: Duration = 0.0
    """How long `when` must have held first."""
    normal: Population | None = None
    """(Default: the healthy logs.)"""
    fault: _SizeOrDirection | None = None
    """What is to be caught; or with healthy logs, only "high", "low" or "any"."""
    labels: Labels | None = None
    """The labels that are its fault (default: all fault labels)."""
    level: Annotated[Literal["alarm", "warning"], AnyCase] = "alarm"
    latch: bool | None = None
    off_delay: Duration | None = None
    detect_within: Duration | None = None
    """These three default to [stream]'s."""

    @property
    def stated(self) -> bool:
        return self.above is not None or self.below is not None or self.curve is not None

    @property
    def sized_fault(self) -> RuleFault | None:
        return None if isinstance(self.fault, str) else self.fault

    @property
    def sides(self) -> tuple[int, ...]:
        """If it states only a direction: 1 for high readings, and -1 for low."""
        return _SIDES[self.fault] if isinstance(self.fault, str) else ()


class Data(Table):
    files: Annotated[Names, Field(min_length=1)] | None = None
    """Paths or globs to fit, relative to the spec. Without them, the labels serve replay alone."""
    label: Column | None = None
    """The label column. Without it, every row is healthy."""
    fault: Annotated[Labels, Field(min_length=1)] | None = None
    """The labels that mean fault (default: 1 or true)."""
    time: Literal[False] | Column | None = None
    """The time column (default: found by its content), or false to ignore times."""
    time_unit: Annotated[Literal["s", "ms", "us", "ns", "min", "h", "days"], AnyCase] | None = None
    """For times that are plain numbers (default: from the column's name)."""
    rows: Annotated[Literal["samples", "windows"], AnyCase] = "samples"
    """With "windows", each row is a run of samples, with the sensors interleaved."""
    where: dict[str, Annotated[Labels, Field(min_length=1)]] = Field(default_factory=dict)
    """Only the rows that have these values in these columns."""


class Cost(Table):
    false_alarm: Real
    miss: Real
    true_alarm: Real = 0.0
    true_quiet: Real = 0.0


class Decision(Table):
    strategy: Annotated[Strategy, AnyCase] = "auto"
    use: Annotated[Names, Field(min_length=1)] | None = None
    """The sensors that the rule reads (default: all)."""
    prior: Probability | None = None
    """Base rate of the fault (default: its share of the logs)."""
    cost: Cost | None = None
    max_false_alarm: Annotated[float, Worded, Field(ge=1e-30, lt=1)] | None = None
    """A probability per reading, instead of costs."""
    tuning: Annotated[Tuning | None, AnyCase] = None
    warning: Annotated[float, Field(ge=1)] = 10.0
    """Warn when the evidence is this many times short of alarming."""
    threshold: Real | None = None
    """Ship this threshold on a lone sensor, and show it beside the optimum."""


class Stream(Table):
    sample_rate: Annotated[float, Worded, Field(ge=1e-9, le=1e9)] = 0.0
    """In Hz (default: that of the logs)."""
    sample_period: Duration | None = None
    """Instead of sample_rate."""
    false_alarms: Rate = None
    """The budget, such as "1/year"."""
    detect_within: Duration | None = None
    """The time in which 99% of faults must be caught."""
    filter: Annotated[Literal["auto"] | FilterKind, AnyCase] = "auto"
    on_delay: Duration | None = None
    off_delay: Duration | None = None
    hysteresis: Annotated[float, Field(ge=0)] | None = None
    """In the unit of a lone sensor; with several, a factor of evidence as for warning."""
    latch: bool = False
    latch_sensor_fault: bool = False
    """Holds a sensor fault until acknowledge()."""
    autocorrelation: Annotated[float, Field(ge=-0.9, le=0.999)] | None = None
    """Lag-1 correlation of the noise (default: from the logs, else anything from 0 to 0.9)."""
    confirm: int | Time = 2
    """Samples in a row, or a time, that a limit or a sensor fault needs."""
    startup: Duration = 0.0
    """How long after init the statistics are inhibited."""
    stuck: Duration | None = None
    """A code that does not change for this long is a sensor fault."""
    second_within: Duration = "10 samples"
    """Triage: how long the second reading may be late before that is a sensor fault."""
    lamp_test: Duration = 2.0
    """How long the lamp is lit after init."""
    persist: bool = False
    """Adds save() and restore(). A baseline implies it."""

    @property
    def confirming(self) -> int:
        """`confirm`, in samples."""
        return self.confirm if isinstance(self.confirm, int) else max(self.samples(self.confirm), 1)

    def samples(self, duration: str | float | None) -> int:
        """A time, rounded up to whole samples; 0 if it is not given."""
        return units.whole_samples(duration or 0, self.sample_rate)


class Scenario(Table):
    name: str
    shape: Annotated[Shape, AnyCase]
    at: Duration | None = None
    """When the event starts."""
    over: Duration | None = None
    """How long a ramp or drift takes, or a spike lasts."""
    duration: Duration | None = None
    to: Vector | None = None
    """The physical values that the event reaches, one for each sensor in use."""
    sensor: str | None = None
    """The sensor that a spike, open, short or frozen hits (default: the first). With [[rule]], also
    the one sensor or signal that `to` moves."""
    rule: str | None = None
    """The rule that must be the one to meet the expectation."""
    noise: Annotated[Literal["gaussian", "heavy", "none"], AnyCase] = "gaussian"
    autocorrelation: Annotated[float, Field(gt=-1, lt=1)] | None = None
    expect: Annotated[str | None, AnyCase] = None
    """"never alarms", "alarm", "alarm within 30 s" or "sensor fault within 1 s"."""


class Spec(Table):
    """An idiotlight alarm."""

    name: Annotated[str, AfterValidator(check_name)]
    """Prefix of C names and files."""
    target: Annotated[Target, AnyCase] = "portable"
    sensor: Annotated[list[Sensor], Field(min_length=1, max_length=MAX_SENSORS)]
    signal: Annotated[list[SignalTable], Field(max_length=MAX_SIGNALS)] = Field(
        default_factory=list
    )
    rule: list[Rule] = Field(default_factory=list)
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
        learners = [rule for rule in self.rule if not (rule.stated or rule.fault)]
        wanted = learners if self.rule else not self.fault
        return bool(self.logs and self.logs.label is not None and wanted)

    @property
    def persists(self) -> bool:
        return bool(self.stream and self.stream.persist) or any(
            s.traits.learns for s in self.signal
        )

    @property
    def context(self) -> set[str]:
        """The sensors that say what to expect of others, or when to judge them."""
        from .rules import Names  # It needs this module's types.

        return Names(self).context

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

    def at_rate(self, rate: float) -> Spec:
        assert self.stream
        stream = self.stream.model_copy(update={"sample_rate": rate, "sample_period": None})
        return self.model_copy(update={"stream": stream})

    def with_decision(self, **changes: object) -> Spec:
        return self.model_copy(update={"decision": self.decision.model_copy(update=changes)})
