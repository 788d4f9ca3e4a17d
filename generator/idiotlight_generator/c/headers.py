"""Renders NAME_constants.h and NAME.h."""

import hashlib
from dataclasses import dataclass
from functools import partial

from ..integer.graph import Lookup
from ..integer.plan import Plan, StagePlan
from ..integer.ramp import Ramp
from ..model.answers import GAUGE_ALARM, Level, Reason
from ..model.design import Distance
from ..model.signals import Channel
from ..spec import Spec
from .arithmetic import Arithmetic
from .constants import Conditions, Constants
from .text import code_type, comment, counter_type, literal, templates

_FINGERPRINT = "@FINGERPRINT@"
_SCORE = "The score and its levels."
_SIDE = {1: "high is the fault side", -1: "low is the fault side", 0: "either side can be a fault"}


@dataclass(frozen=True)
class Interface:
    """What a caller of the headers needs to know."""

    name: str
    sensors: tuple[str, ...]
    types: tuple[str, ...]
    triage: bool
    filter: str | None
    order: tuple[int, ...]
    """The sensors as C arguments. Only triage, whose first sensor leads in here, reorders them."""

    def passed(self, count: int | None = None) -> list[int]:
        """The arguments of a function that takes the first `count` sensors."""
        return [i for i in self.order if count is None or i < count]

    @property
    def arguments(self) -> list[str]:
        return [f"{sensor}_code" for sensor in self.sensors]


@dataclass(frozen=True)
class Headers:
    interface: Interface
    files: dict[str, str]
    fingerprint: int


def header_names(spec: Spec) -> list[str]:
    return [f"{spec.name}_constants.h", f"{spec.name}.h"]


def render(plan: Plan) -> Headers:
    design, spec = plan.design, plan.design.problem.spec
    channels, timing = design.channels, design.timing
    interface = Interface(
        spec.name,
        tuple(channel.name for channel in channels),
        tuple(map(code_type, channels)),
        bool(plan.screen),
        timing.filter.kind if timing else None,
        spec.argument_order,
    )
    constants = Constants(spec.name)
    for level in Level:
        constants.number("Levels.", level.name, level, "uint8_t")
    for reason in Reason:
        title = "Reasons: which check set the level. From BAD_CODE on, they are sensor faults."
        constants.number(title, f"reason_{reason.name}", reason, "uint8_t")
    for suffix, value in (("warning", design.gauge_warning), ("alarm", GAUGE_ALARM)):
        title = "The gauge: 0 at a typical normal reading, 255 at full scale."
        constants.number(title, f"gauge_{suffix}", value, "uint8_t")
    titles = tuple(map(_title, channels, design.solution.sides))
    constants.groups |= {title: {} for title in (*titles, _SCORE)}
    conditions = Conditions(constants, channels, titles)
    score_type = "int_fast16_t" if plan.score_bits == 16 else "int32_t"
    context = {
        "api": interface,
        "n": spec.name,
        "N": spec.name.upper(),
        "plan": plan,
        "timing": timing,
        "fingerprint": _FINGERPRINT,
        "score_type": score_type,
        "counter_type": counter_type,
        "when": conditions,
        "define": constants.number,
        "score_group": _SCORE,
        "values": [_value(plan, i, constants, title) for i, title in enumerate(titles)],
        "steps": partial(_score_steps, constants),
        "alarm_score": _alarm_score(plan, conditions),
        "meaning": partial(_meaning, plan),
        "ramp_through": Ramp.through,
    }
    logic = templates().get_template("header/alarm.h.j2").render(context)
    table = (
        templates().get_template("header/constants.h.j2").render(context, groups=constants.groups)
    )
    fingerprint = int.from_bytes(hashlib.sha256((table + logic).encode()).digest()[:4])
    texts = (text.replace(_FINGERPRINT, f"0x{fingerprint:08X}") for text in (table, logic))
    return Headers(interface, dict(zip(header_names(spec), texts, strict=True)), fingerprint)


def _title(channel: Channel, side: int) -> str:
    ends = (f"{code} = {channel.show(float(channel.value(code)))}" for code in channel.rated)
    curve = "" if channel.linear else " on a curve"
    return comment(
        f"{channel.name}: {channel.sensor.bits}-bit code{curve}, {', '.join(ends)}; {_SIDE[side]}."
    )


def _score_steps(constants: Constants, stage: StagePlan, stem: str) -> object:
    return Arithmetic(constants, _SCORE, stem).steps(stage.score.node)


def _meaning(plan: Plan, stage: StagePlan, value: int) -> str:
    """What an integer score stands for."""
    score = stage.stage.score
    if not isinstance(score, Distance):
        return f"log-likelihood ratio {value / stage.score.gain + stage.score.base:.5g}"
    channel = plan.design.channels[score.sensor]
    if (
        score.twice_pivot is not None
        or not channel.rated[0] <= score.sign * value <= channel.rated[1]
    ):
        return ""
    return channel.show(float(channel.value(score.sign * value)))


def _alarm_score(plan: Plan, conditions: Conditions) -> str:
    """A one-sided sensor's alarm score is its alarm code, so the threshold is stated once."""
    stage = plan.main
    score, text = stage.stage.score, literal(stage.alarm, "int32_t")
    if isinstance(score, Distance) and score.twice_pivot is None and len(score.alarm) == 1:
        words = conditions(score.alarm).split()
        if len(words) == 3:
            text = f"({'-' if score.sign < 0 else ''}(int32_t){words[-1]})"
    return conditions.constants.define(
        _SCORE, "alarm_score", text, _meaning(plan, stage, stage.alarm)
    )


def _value(plan: Plan, i: int, constants: Constants, title: str) -> dict[str, object]:
    channel, value = plan.design.channels[i], plan.values[i]
    whole = 0 <= value.decimals <= 18
    ctype = "int32_t" if value.decimals <= 9 else "int64_t"
    text = literal(10**value.decimals, ctype) if whole else f"1e{value.decimals}"
    note = f"{plan.design.problem.spec.name}_{channel.name}_value() is good to {value.error:.2g}"
    constants.define(
        title, f"{channel.name}_value_scale", text, f"{note} {channel.sensor.unit}".strip()
    )
    table = value.node if isinstance(value.node, Lookup) else None
    return {
        "channel": channel,
        "type": code_type(channel),
        "title": title,
        "table": table,
        "halvings": table
        and [1 << k for k in reversed(range((len(table.knots) - 1).bit_length()))],
        "steps": table or Arithmetic(constants, title, f"{channel.name}_").steps(value.node),
    }
