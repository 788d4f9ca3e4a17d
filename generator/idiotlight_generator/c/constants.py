"""The table of named constants. A constant enters it by being used, so none is idle."""

from dataclasses import dataclass, field, replace

from ..common.errors import InputError
from ..integer import words
from ..integer.words import Word
from ..model.regions import Bound, Box, Region
from .text import comment, literal

_ROLES = {
    "code": "no code lies past it",
    "valid": "past it, a sensor fault",
    "missing": "means that there is no reading",
    "plausible": "healthy equipment stays within it",
    "limit": "alarms whatever the statistics say",
    "rail": "past it is the rail, where a dead sensor reads",
    "typical": "a typical normal reading",
    "safe": "the safe side starts here",
    "calm": "an edge of the readings that are no evidence",
    "corner": "the corner",
    "fault": "the fault's mean",
    "alarm": "read() alarms from here",
    "warning": "read() warns from here",
    "above": "past it, the timer runs",
    "below": "past it, the timer runs",
    "clear": "from here, the timer restarts and the rule clears",
    "opposite": "past it, a warning that the model no longer holds",
    "resting": "it may stay here for ever, as when its machine is stopped",
    "second": "an edge of the band that needs more sensors",
}


@dataclass(frozen=True)
class Constant:
    name: str
    text: str
    note: str


@dataclass(frozen=True)
class Group:
    title: str
    members: dict[str, Constant] = field(default_factory=dict)

    @property
    def widths(self) -> tuple[int, int]:
        """Of the names and of the values, to set them in columns."""
        members = self.members.values()
        return max(len(c.name) for c in members), max(len(c.text) for c in members)


@dataclass(frozen=True)
class Constants:
    prefix: str
    groups: dict[str, Group] = field(default_factory=dict)
    scope: str = ""
    """A rule's or a signal's own part of every name. Its constants are then one group."""

    def within(self, scope: str, title: str) -> Constants:
        self.start(scope, title)
        return replace(self, scope=scope)

    def name(self, suffix: str) -> str:
        return "_".join(filter(None, (self.prefix, self.scope, suffix)))

    def start(self, group: str, title: str) -> None:
        if not self.scope:
            self.groups[group] = Group(comment(title))

    def define(self, group: str, suffix: str, text: str, note: str) -> str:
        constant, group = (
            Constant(self.name(suffix).upper(), text, comment(note)),
            self.scope or group,
        )
        for key, other in self.groups.items():
            known = other.members.get(constant.name)
            if known and (key, known.text) != (group, text):
                raise InputError(f"a name in the spec makes {constant.name} ambiguous; change it")
        return self.groups[group].members.setdefault(constant.name, constant).name

    def number(self, group: str, suffix: str, value: int, word: Word, note: str) -> str:
        return self.define(group, suffix, literal(value, word), note)

    def bound(self, bound: Bound) -> str:
        """Its name never ends as a level's does, so that alarms `oil` and `oil_temp` can meet."""
        signal, (role, _, which) = bound.signal, bound.role.partition("_")
        suffix = bound.role if which in ("min", "max") else f"{bound.role}_code"
        rated = signal.rated[0] <= bound.code <= signal.rated[1]
        note = f"{signal.show_code(bound.code)}: {_ROLES[role]}" if rated else _ROLES[role]
        return self.number(
            f"sensor {signal.name}",
            f"{signal.name}_{suffix}",
            bound.code,
            words.argument(signal),
            note,
        )

    def condition(self, region: Region) -> str:
        """Empty if the region holds nowhere."""
        return any_of(*(all_of(*self._tests(box)) or "true" for box in region))

    def _tests(self, box: Box) -> list[str]:
        """Two bounds that leave one code are one test."""
        operators: dict[tuple[str, str], list[str]] = {}
        for bound in box:
            operators.setdefault((bound.signal.name, self.bound(bound)), []).append(bound.operator)
        return [
            f"{name}_code {operator} {constant}"
            for (name, constant), found in operators.items()
            for operator in (["=="] if {"<=", ">="} == set(found) else dict.fromkeys(found))
        ]


def any_of(*conditions: str) -> str:
    return _joined("||", conditions)


def all_of(*conditions: str) -> str:
    return _joined("&&", conditions)


def _joined(operator: str, conditions: tuple[str, ...]) -> str:
    parts = [part for part in conditions if part]
    return parts[0] if len(parts) == 1 else f" {operator} ".join(f"({part})" for part in parts)
