"""The list of the kinds of signal: the keys of each, and what can be known from those alone.

A key of `SignalTable` also names the kind's module in `model/derived/`, and its float twin.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from ..common.errors import InputError
from . import units
from .fields import AnyCase, Duration, Identifier, Names, Pair, Table
from .formulas import Node, Resolve, parse

MAX_SIGNALS = 24
"""Counting each of a group. The bands of one input count as one."""
_BANDS = 2, 7
"""The fewest and the most. With seven, an alarm on one input keeps its state in 128 bytes."""
FEWEST_PAIRS = 8
"""Of samples, that a window must give its lowest band. Fewer would make its level too noisy."""


def _named_inputs(keys: Any) -> tuple[Sequence[str], Sequence[str] | None]:
    return (keys, None) if isinstance(keys, list) else (keys.of, getattr(keys, "context", None))


@dataclass(frozen=True)
class Traits:
    """What the checks of a spec need to know of a kind, before any signal is made."""

    inputs: Callable[[Any], tuple[Sequence[str], Sequence[str] | None]] = _named_inputs
    """From its keys: what it watches, and any that only say what to expect."""
    unit: Callable[[str, Mapping[str, Any]], str] = lambda of, keys: of
    """From its first input's unit, and its keys as they are written, which may be unchecked."""
    combines: bool = False
    """Whether a list of inputs makes one signal. Otherwise it makes a group."""
    takes_pair: bool = False
    window: Callable[[Any], str | float | None] = lambda keys: None
    """If it answers once a window, the length of that. A swing in one may touch either rail."""
    learns: bool = False
    """Whether the device learns something for it, which has to be saved."""
    outputs: Callable[[Any, float], tuple[str, ...]] = lambda keys, sample_rate: ("",)
    """Each is added to its name, and has a code of its own."""
    text: Callable[[Any], str] | None = None
    """From its keys: the formula or condition that names its inputs, instead of `inputs`."""
    condition: bool = False
    """Whether that text is a condition. Its inputs are then context: they may rest anywhere."""


class Over(Table):
    of: Names
    over: Duration


class Residual(Table):
    of: Names
    context: Names = Field(alias="from")
    """The sensors that say what to expect."""


class Baseline(Table):
    of: Names
    learn: Duration
    """For how long the device learns its own level."""
    form: Annotated[Literal["difference", "ratio", "sigmas"], AnyCase] = Field(
        "difference", alias="as"
    )


class Lookup(Table):
    of: Names
    points: Annotated[list[Pair], Field(min_length=2, max_length=32)]
    """[input, output], with rising inputs."""


class Count(Table):
    of: str
    """A condition."""
    over: Duration


class Gate(Table):
    when: str
    settle: Duration
    windows: tuple[Duration, ...] = ()
    """Those of the signals that its rule watches."""
    rule: str
    """The first that has it."""


def _no_unit(of: str, keys: Mapping[str, Any]) -> str:
    return ""


def _baseline_unit(of: str, keys: Mapping[str, Any]) -> str:
    return {"ratio": "", "sigmas": "sigmas"}.get(str(keys.get("as")), of)


def _band_names(keys: Over, sample_rate: float) -> tuple[str, ...]:
    """The highest octave is the first, so that a name keeps its meaning if the window changes.
    Until the logs have given the sample rate, there may be any of them."""
    window = units.whole_samples(keys.over, sample_rate)
    fitting = (window // FEWEST_PAIRS).bit_length() - 1 if window else _BANDS[1]
    return tuple(f"band{n + 1}" for n in range(min(max(fitting, _BANDS[0]), _BANDS[1])))


class SignalTable(Table):
    """A stream that the device computes. It has one of the keys after its name and unit."""

    name: Identifier
    unit: str = ""
    """For a signal whose inputs do not give it one."""
    difference: Annotated[
        Annotated[list[str], Field(min_length=2, max_length=2)] | None,
        Traits(combines=True, takes_pair=True),
    ] = None
    rate: Annotated[Over | None, Traits(unit=lambda of, keys: f"{of}/s")] = None
    """Change per second, over about that time."""
    rms: Annotated[Over | None, Traits(combines=True, window=lambda keys: keys.over)] = None
    """About each window's own mean."""
    residual: Annotated[Residual | None, Traits()] = None
    """The reading, less what other sensors lead one to expect."""
    baseline: Annotated[Baseline | None, Traits(unit=_baseline_unit, learns=True)] = None
    """The departure from this unit's own level."""
    formula: Annotated[str | None, Traits(unit=_no_unit, combines=True, text=str)] = None
    """Sensors, earlier signals and numbers, with + - * /, abs, min, max and brackets."""
    lookup: Annotated[Lookup | None, Traits(unit=_no_unit)] = None
    """Straight lines between points, level past the ends."""
    average: Annotated[Over | None, Traits()] = None
    """One lag with that time constant, starting from the first reading."""
    count: Annotated[
        Count | None,
        Traits(unit=_no_unit, combines=True, text=lambda keys: keys.of, condition=True),
    ] = None
    """How often a condition became true in about that time."""
    bands: Annotated[
        Over | None,
        Traits(unit=lambda of, keys: "dB", window=lambda keys: keys.over, outputs=_band_names),
    ] = None
    """The level in each octave, once a window."""

    @classmethod
    def kinds(cls) -> dict[str, Traits]:
        marked = ((key, mark) for key, field in cls.model_fields.items() for mark in field.metadata)
        return {key: mark for key, mark in marked if isinstance(mark, Traits)}

    @classmethod
    def key_tables(cls) -> dict[str, type[Table]]:
        """For the kinds whose keys are a table."""
        types = {kind: get_args(cls.model_fields[kind].annotation)[0] for kind in cls.kinds()}
        return {kind: own for kind, own in types.items() if hasattr(own, "model_fields")}

    @property
    def kind(self) -> str:
        given = [kind for kind in self.kinds() if getattr(self, kind) is not None]
        if len(given) != 1:
            raise InputError(f"signal.{self.name} needs exactly one of {', '.join(self.kinds())}")
        return given[0]

    @property
    def traits(self) -> Traits:
        return self.kinds()[self.kind]

    @property
    def settings(self) -> Any:
        """The value of its kind's key."""
        return getattr(self, self.kind)

    @property
    def window(self) -> str | float | None:
        return self.traits.window(self.settings)

    def unit_from(self, of: str) -> str:
        """`of` is its first input's."""
        own = self.settings
        keys = own.model_dump(by_alias=True) if isinstance(own, Table) else {}
        return self.traits.unit(of, keys) or self.unit

    @property
    def key(self) -> str:
        return f"signal.{self.name}"

    @property
    def inputs_key(self) -> str:
        return f"{self.key}.{self.kind}" + ".of" * isinstance(self.settings, Table)


class GateTable(SignalTable):
    """A rule's `when` and `settle`. No spec can hold one, since [[signal]] lacks this key."""

    gate: Annotated[
        Gate, Traits(unit=_no_unit, combines=True, text=lambda keys: keys.when, condition=True)
    ]

    @property
    def key(self) -> str:
        return f"rule.{self.gate.rule}"

    @property
    def inputs_key(self) -> str:
        return f"{self.key}.when"


class DistanceTable(SignalTable):
    """What a rule with fault = "any" makes of several inputs. No spec can hold one either."""

    distance: Annotated[list[str], Traits(unit=lambda of, keys: "sigmas", combines=True)]


@dataclass(frozen=True)
class Member:
    """One signal, alone or of a group, with its inputs by their own names."""

    name: str
    table: SignalTable
    of: tuple[str, ...]
    context: tuple[str, ...]
    parts: tuple[str, ...]
    """What each output adds to its name."""
    tree: Node | None = None
    """Its formula or condition."""

    @property
    def key(self) -> str:
        return self.table.key

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_{part}" if part else self.name for part in self.parts)


def members_of(table: SignalTable, resolve: Resolve, sample_rate: float) -> Iterator[Member]:
    key, traits, settings = f"{table.key}.{table.kind}", table.traits, table.settings
    parts = traits.outputs(settings, sample_rate)
    if traits.text:
        tree = parse(traits.text(settings), table.inputs_key, resolve, condition=traits.condition)
        of, context = ((), tree.names) if traits.condition else (tree.names, ())
        yield Member(table.name, table, of, context, parts, tree)
        return
    named, expecting = traits.inputs(settings)
    of = resolve(named, table.inputs_key)
    context = () if expecting is None else resolve(expecting, f"{key}.from")
    if set(of) & set(context):
        raise InputError(f"{key} has the same name in of and from; remove one")
    if traits.takes_pair and len(of) != 2:
        raise InputError(f"{key} takes two signals, not a group")
    if traits.combines or len(of) == 1:
        yield Member(table.name, table, of, context, parts)
    else:
        yield from (Member(f"{table.name}_{one}", table, (one,), context, parts) for one in of)
