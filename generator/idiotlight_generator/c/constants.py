"""The table of named constants. A constant enters it by being used, so none is idle."""

from dataclasses import dataclass, field

from ..common.errors import InputError
from ..model.regions import Bound, Region
from ..model.signals import Channel
from .text import code_type, comment, literal


@dataclass(frozen=True)
class Constant:
    name: str
    text: str
    note: str


@dataclass
class Constants:
    prefix: str
    groups: dict[str, dict[str, Constant]] = field(default_factory=dict)

    def define(self, group: str, suffix: str, text: str, note: str = "") -> str:
        constant = Constant(f"{self.prefix}_{suffix}".upper(), text, comment(note))
        for title, members in self.groups.items():
            known = members.get(constant.name)
            if known and (title, known.text) != (group, text):
                raise InputError(f"a sensor's name makes {constant.name} ambiguous; rename it")
        members = self.groups.setdefault(group, {})
        if constant.note or constant.name not in members:
            members[constant.name] = constant
        return constant.name

    def number(self, group: str, suffix: str, value: int, ctype: str, note: str = "") -> str:
        return self.define(group, suffix, literal(value, ctype), note)


@dataclass(frozen=True)
class Conditions:
    """Prints regions as C conditions, without the comparisons that no code can fail or pass."""

    constants: Constants
    channels: tuple[Channel, ...]
    titles: tuple[str, ...]

    def __call__(self, region: Region, *, any_argument: bool = False) -> str:
        """Empty if the region holds nowhere."""
        boxes = []
        for box in region:
            truths = [self._truth(bound, any_argument) for bound in box]
            if False not in truths:
                boxes.append([b for b, truth in zip(box, truths, strict=True) if truth is None])
        if [] in boxes:
            return "true"
        return _joined("||", [_joined("&&", [self._text(b) for b in box]) for box in boxes])

    def _truth(self, bound: Bound, any_argument: bool) -> bool | None:
        channel = self.channels[bound.sensor]
        low, high = channel.lowest, channel.highest
        if any_argument and channel.sensor.bits != 16:
            low, high = 2 * low, 2 * high + 1
        first = bound.code + (bound.operator in (">", "<="))
        if low < first <= high:
            return None
        return (first <= low) == (bound.operator in (">", ">="))

    def _text(self, bound: Bound) -> str:
        channel = self.channels[bound.sensor]
        rated = channel.rated[0] <= bound.code <= channel.rated[1]
        name = self.constants.number(
            self.titles[bound.sensor],
            f"{channel.name}_{bound.role}",
            bound.code,
            code_type(channel),
            channel.show(float(channel.value(bound.code))) if rated else "",
        )
        return f"{channel.name}_code {bound.operator} {name}"


def _joined(operator: str, parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f" {operator} ".join(f"({part})" for part in parts)
