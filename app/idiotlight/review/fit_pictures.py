"""For each residual: the reading against each input, with the fit and where a rule trips."""

from collections.abc import Iterator

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.derived.residual import ResidualSignal
from idiotlight_generator.model.derived.residual.terms import Influence
from idiotlight_generator.model.rows import values_of

from ..commands.making import Made
from .canvas import FAULT, INK, NORMAL, Picture, axis_label, canvas, legend
from .trip_pictures import edges

_MOST_PICTURES, _DOTS, _STOPS = 4, 1500, 60


def fit_pictures(made: Made) -> Iterator[Picture]:
    residuals = (each for each in made.alarm.signals if isinstance(each, ResidualSignal))
    pairs = [(signal, each) for signal in residuals for each in signal.influences]
    for signal, influence in pairs[:_MOST_PICTURES]:
        yield _picture(made, signal, influence)


def _picture(made: Made, signal: ResidualSignal, shown: Influence) -> Picture:
    left = signal.lasting or signal.outputs[0]
    sources = [left, *(each.source for each in signal.influences)]
    codes = np.hstack([piece.healthy.codes for piece in made.tester.traces.pieces(sources)])
    codes = codes[:, :: -(-codes.shape[1] // _DOTS)]
    errors, *columns = values_of([source.signal for source in sources], codes).T
    inputs = dict(zip(signal.influences, columns, strict=True))

    def expected(values: Floats) -> Floats:
        """At rest, with the other inputs at their means."""
        given = {each: np.full(len(values), own.mean()) for each, own in inputs.items()}
        added = (term.added(given | {shown: values}) for term in signal.terms)
        return np.asarray(signal.constant + sum(added))

    figure, axes = canvas(left=0.14)
    logged = inputs[shown]
    axes.plot(logged, expected(logged) + errors, ".", color=NORMAL, ms=3, label="healthy logs")
    stops = np.linspace(logged.min(), logged.max(), _STOPS)
    axes.plot(stops, expected(stops), color=INK, linewidth=0.8, label="expected")
    for i, edge in enumerate(edges(made, left)):
        label = None if i else "a rule trips"
        axes.plot(stops, expected(stops) + edge.levels[-1], "--", color=FAULT, label=label)
    axes.set(xlabel=axis_label(shown.source.signal), ylabel=axis_label(signal.of.signal))
    legend(axes)
    moved = ["once it has come to rest"] if shown.lagged else []
    moved += ["with the other inputs at their means"] if len(inputs) > 1 else []
    how = f" Each row is drawn as it would be {', '.join(moved)}." if moved else ""
    return Picture(f"What {signal.of.name} should read for each {shown.source.name}.{how}", figure)
