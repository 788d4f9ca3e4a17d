"""The logs as each sensor and signal gives them, through the compiled C."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...common.arrays import Codes, Mask
from ...model.alarm import Alarm
from ...model.answers import Status
from ...model.derived import Source
from ...model.guards import ALWAYS, Gates
from ...model.regions import inside, named
from ...model.rows import Piece, Rows

Trace = tuple[Codes, Codes]
"""A signal's code and status after each row."""
Tracer = Callable[[Alarm], Callable[[Piece], Mapping[str, Trace]]]
"""Compiles a rule set's signals, and then plays pieces to them."""


@dataclass(frozen=True, eq=False)
class Traces:
    front: Alarm
    """The guards and the signals, without rules."""
    rows: Rows
    tracer: Tracer

    @cached_property
    def signals(self) -> list[Mapping[str, Trace]]:
        return list(map(self.tracer(self.front), self.rows.pieces))

    def _trace(self, i: int, source: Source) -> Trace:
        if source.derived:
            return self.signals[i][source.name]
        piece = self.rows.pieces[i]
        codes = named(self.front.sensors, piece.codes)
        guard = next(guard for guard in self.front.guards if guard.sensor is source.signal)
        invalid = inside(guard.invalid + guard.missing, codes) | _or(piece.lost, False, len(piece))
        return codes[source.name], invalid.astype(np.int32)

    def opened(self, gates: Gates) -> list[Mask]:
        """For each piece, the rows on which these hold. A gate not yet made counts as open."""
        if gates == ALWAYS or not {name for own in gates for name in own} <= {*self.front.sources}:
            return [np.ones(len(piece), bool) for piece in self.rows.pieces]
        return [
            np.any([np.all([own[name][0] for name in group], axis=0) for group in gates], axis=0)
            for own in self.signals
        ]

    def running(self, gates: Gates) -> Rows:
        """The logs, in which only the rows on which these hold enter a fit."""
        pieces = (
            piece
            if opened.all()
            else replace(piece, sound=_or(piece.sound, True, len(piece)) & opened)
            for piece, opened in zip(self.rows.pieces, self.opened(gates), strict=True)
        )
        return replace(self.rows, pieces=tuple(pieces))

    def to_fit(self, sources: Sequence[Source], runs: Gates) -> list[Piece]:
        """For a signal's own fit, while any of its rules runs."""
        return (self if runs == ALWAYS else replace(self, rows=self.running(runs))).pieces(sources)

    def pieces(
        self, sources: Sequence[Source], labels: Rows | None = None, gate: str | None = None
    ) -> list[Piece]:
        """One row for each time that they are judged. `labels` are the same rows, labelled anew."""
        period, found = max(source.period for source in sources), []
        ends = slice(period - 1, None, period)
        for i, whole in enumerate(self.rows.pieces):
            traces = [[each[ends] for each in self._trace(i, source)] for source in sources]
            status = np.bitwise_or.reduce([status for _, status in traces])
            piece = whole if period == 1 else whole[ends]
            fault, known = piece.fault, piece.known
            if labels:
                fault = labels.pieces[i].fault[ends]
                known = piece.normal | fault
            sound = _or(piece.sound, True, len(piece)) & _or(known, True, len(piece))
            codes = np.stack([codes for codes, _ in traces])
            own = replace(
                piece,
                codes=codes,
                fault=fault,
                known=known,
                sound=sound & (status == 0),
                lost=status != 0,
            )
            due = np.arange(len(piece))
            if gate:
                due = due[self.signals[i][gate][0][ends] != 0]
            if len(due := due[status[due] <= Status.INVALID]):
                found.append(own if len(due) == len(own) else own[due])
        return found


def _or(mask: Mask | None, default: bool, size: int) -> Mask:
    return np.full(size, default) if mask is None else mask
