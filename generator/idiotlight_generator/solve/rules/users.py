"""Which rules depend on each sensor and signal, and so when any of them runs."""

from collections.abc import Sequence

from ...model.alarm import User
from ...model.guards import ALWAYS, Gates
from ...spec.rules import Names
from ...spec.signals import GateTable
from ...spec.tables import Spec


def users_of(spec: Spec, names: Names) -> dict[str, tuple[User, ...]]:
    """By sensor and signal. What a `when` reads is needed whether or not that holds."""
    found: dict[str, list[User]] = {}
    for i, rule in enumerate(spec.rule):
        gate = names.gate_of(rule) or ""
        for name in names.resolve(rule.watch, ""):
            found.setdefault(name, []).append(User(1 << i, gate))
        if gate:
            found.setdefault(gate, []).append(User(1 << i, ""))
    for member in reversed(names.members):
        found[member.name] = [user for name in member.outputs for user in found.get(name, ())]
        for name in (*member.of, *member.context):
            found.setdefault(name, []).extend(found[member.name])
    return {name: tuple(dict.fromkeys(users)) for name, users in found.items()}


def stopping(names: Names) -> set[str]:
    """The sensors that tell how the machine runs, and so read zero while it does not."""
    gates = (member for member in names.members if isinstance(member.table, GateTable))
    return names.context.union(*(gate.context for gate in gates))


def any_runs(users: Sequence[User]) -> Gates:
    gates = dict.fromkeys(user.gate for user in users)
    return ALWAYS if "" in gates or not gates else tuple((gate,) for gate in gates)


def all_run(users: Sequence[User]) -> Gates:
    return (tuple(dict.fromkeys(user.gate for user in users if user.gate)),)
