"""Which signal some healthy logs call for, if any: a first guess, for `init --from`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats
from ...model.derived.residual.causes import causes_of, error_left

_ROWS, _FEWEST_ROWS = 20_000, 300
_LEFT = 0.6
"""A column follows others if they leave less than this share of its changes."""
_DIFFER = 1.0
"""Files differ if their means spread so many times as much as the rows within each."""
_LEARNING, _FEWEST_LEARNED = 10, 5
"""A baseline is offered to learn from that fraction of the shortest file."""


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    values: Floats
    """Without those that are missing."""

    @property
    def switches(self) -> bool:
        """With two values it is no sensor to watch, though it may be a cause."""
        return len(np.unique(self.values[:_ROWS])) <= 2


@dataclass(frozen=True)
class Suggestion:
    name: str
    kind: str
    keys: dict[str, object]
    spread: float
    """The standard deviation that the signal is left with."""
    why: str


def suggested(
    columns: Sequence[Candidate], first: str, files: Sequence[Floats], *, chosen: bool = False
) -> tuple[list[str], Suggestion | None]:
    """The columns to use, the watched one first. Their rows line up.

    `first`, whose values are in `files`, is watched if the user has `chosen` it, or else if no
    column follows another.
    """
    alike = [each for each in columns if len(each.values) >= _FEWEST_ROWS]
    targets = [each for each in alike if (each.name == first if chosen else not each.switches)]
    fits = []
    for target in targets:
        others = [each for each in alike if each is not target]
        found = causes_of(target.values, [each.values for each in others])
        if found.left < _LEFT:
            fits.append((target, [others[i] for i in found.columns], found))
    # Columns that move together at once explain each other, so the one best explained is watched.
    fits.sort(key=lambda fit: 0 if fit[2].late else fit[2].left)
    for target, inputs, found in fits:
        if (spread := error_left(target.values, [each.values for each in inputs])) is None:
            continue
        of, causes = target.name, [each.name for each in inputs]
        why = f"{of} follows {' and '.join(causes)}, so the rule watches what is left of it."
        if not (found.late or chosen):
            why += " If cause and effect are the other way round, swap of and from."
        return [of, *causes], Suggestion(
            f"{of}_excess", "residual", {"of": of, "from": causes}, spread, why
        )
    runs = [run for run in files if len(run) > _FEWEST_LEARNED]
    if len(runs) > 1 and np.std([r.mean() for r in runs], ddof=1) > _DIFFER * (
        within := np.mean([r.std() for r in runs])
    ):
        learn = max(min(map(len, runs)) // _LEARNING, _FEWEST_LEARNED)
        why = f"The level of {first} differs between the files, so each unit learns its own."
        keys: dict[str, object] = {"of": first, "learn": f"{learn} samples"}
        return [first], Suggestion(f"{first}_change", "baseline", keys, float(within), why)
    return [first], None
