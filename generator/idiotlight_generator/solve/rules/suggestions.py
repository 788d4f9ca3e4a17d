"""Which signal some healthy logs call for, if any: a first guess, for `init --from`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats
from ...theory.series import lagged

_ROWS, _FEWEST_ROWS = 20_000, 300
_LEFT, _CHANGES = 0.6, 100
"""A column follows others if they leave less than this share of its changes, each taken over that
fraction of the log."""
_WORTH_AN_INPUT, _WORTH_A_SLOW_INPUT = 0.7, 0.55
"""A further one must cut the changes that are left to this share; or else what is left itself to
this, which is stricter because any two drifts look a little alike."""
_LAGS, _LAGS_IN_LOG, _MOST_INPUTS = 10, 8, 3
_NEARBY = 2 ** np.linspace(-1, 1, 21)
"""The best lag is then refined by these factors, or its error would hide a weaker cause."""
_ACTS_LATE = 0.8
"""A lag must cut what is left to this share to show which of two columns is the cause."""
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
    fits = [_explained(each, [o for o in alike if o is not each]) for each in targets]
    # Columns that move together at once explain each other, so the one best explained is watched.
    good = sorted((fit for fit in fits if fit[1] < _LEFT), key=lambda fit: 0 if fit[2] else fit[1])
    if good:
        used, _, late, spread = good[0]
        of, *causes = (each.name for each in used)
        why = f"{of} follows {' and '.join(causes)}, so the rule watches what is left of it."
        if not (late or chosen):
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


def _explained(
    of: Candidate, others: Sequence[Candidate]
) -> tuple[list[Candidate], float, bool, float]:
    """It and its causes; the share of its changes that they leave; whether they act late; and the
    standard deviation that they leave. Two columns that only drift are alike, but their changes
    are not."""
    stride = -(-len(of.values) // _ROWS)
    target, columns = of.values[::stride], list[Floats]()
    shares = 1 / np.geomspace(1, max(len(target) / _LAGS_IN_LOG, 1), _LAGS)
    used, left, late, span = [of], 1.0, False, len(target) // _CHANGES

    def terms(other: Candidate, share: float) -> list[Floats]:
        values = other.values[::stride]
        scaled = (values - values.mean()) / (values.std() or 1)
        start = np.power(1 - share, np.arange(len(values)), dtype=float)
        return [lagged(scaled, share), lagged(scaled**2, share), start]

    def errors(more: list[Floats]) -> Floats:
        table = np.column_stack([target, *columns, *more])
        changes = table[span:] - table[:-span]
        products = changes.T @ changes
        gains = np.linalg.lstsq(products[1:, 1:], products[1:, 0], rcond=1e-10)[0]
        return np.asarray(target - table[:, 1:] @ gains)

    def change(values: Floats) -> float:
        return float(np.std(values[span:] - values[:-span]))

    while len(used) <= _MOST_INPUTS and (rest := [each for each in others if each not in used]):
        tried = np.array([[change(errors(terms(o, share))) for share in shares] for o in rest])
        i, lag = np.unravel_index(tried.argmin(), tried.shape)
        if tried[i, lag] >= _WORTH_AN_INPUT * left * change(target):
            # An ambient changes too slowly to show there, so it must explain the level instead.
            levels = np.array([[np.std(errors(terms(o, share))) for share in shares] for o in rest])
            i, lag = np.unravel_index(levels.argmin(), levels.shape)
            if not columns or levels[i, lag] >= _WORTH_A_SLOW_INPUT * np.std(errors([])):
                break
        late |= len(used) == 1 and bool(tried[i, lag] < _ACTS_LATE * tried[i, 0])
        nearby = (terms(rest[i], min(shares[lag] * factor, 1.0)) for factor in _NEARBY)
        columns += min(nearby, key=lambda more: change(errors(more)))
        used, left = [*used, rest[i]], change(errors([])) / change(target)
    return used, left, late, float(errors([]).std()) if columns else 0.0
