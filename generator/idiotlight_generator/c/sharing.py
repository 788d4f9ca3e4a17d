"""Gives signals or checks that would have the same C, and the same constants, one copy of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from .constants import Constants
from .parts import SharedCode
from .scope import Scope


def shared_code[K: SharedCode](
    top: Scope, noun: str, scopes: Mapping[str, Scope], make: Callable[[str, Scope], K]
) -> dict[str, K]:
    """By each part's name. One that is like no other is made in the part's own scope."""
    sketches = {name: len(scopes) > 1 and _sketch(top, name, make) for name in scopes}
    made: dict[str, K] = {}
    for name, scope in scopes.items():
        if name in made:
            continue
        alike = [other for other in scopes if sketches[other] == sketches[name]]
        users = f"the {noun}{'s' * (len(alike) > 1)} {', '.join(alike)}"
        if len(alike) > 1:
            title = f"Shared by {users}. The comments are for the first."
            scope = top.within(f"{noun}s_like_{name}", title, scope.period)
        made |= dict.fromkeys(alike, replace(make(name, scope), users=users))
    return made


def _sketch(top: Scope, name: str, make: Callable[[str, Scope], SharedCode]) -> object:
    """All that a part's code adds to a header, but for its name and its constants' comments."""
    blank = Scope(top.alarm, Constants(top.constants.prefix), top.arguments).within("any", "")
    code, (group,) = make(name, blank), blank.constants.groups.values()
    numbers = {constant.name: constant.text for constant in group.members.values()}
    return code, numbers, blank.computed, blank.gauges
