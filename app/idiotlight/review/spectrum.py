"""The healthy spectrum with the present one."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..heard import BandLevel, Spectrum
from .canvas import FAULT, INK, NORMAL, logarithmic

_WIDTH, _ROW, _MARGIN = 10.4, 2.6, 0.55
"""Inches: of a picture, of each rule's row in it, and below a row for its labels."""
_SHADED = 3
"""Standard deviations on either side of the healthy level."""


def spectrum_figure(spectra: Mapping[str, Spectrum], above: Figure | None = None) -> Figure:
    """A row for each rule, and in it a panel for each waveform. They may go below a figure."""
    figure = above or Figure(figsize=(_WIDTH, 0))
    before, added = figure.get_figheight(), _ROW * len(spectra)
    total = before + added
    figure.set_figheight(total)
    for axes in figure.axes:
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, (bottom * before + added) / total, width, height * before / total))
    for row, (rule, spectrum) in enumerate(spectra.items(), 1):
        waves = [list(own) for _, own in groupby(spectrum.bands, key=lambda band: band.of)]
        bottom, height = added - row * _ROW + _MARGIN, _ROW - 2 * _MARGIN
        for column, bands in enumerate(waves):
            share = 0.97 / len(waves)
            place = 0.07 + column * share, bottom / total, share - 0.06, height / total
            _draw(figure.add_axes(place), rule, bands, lit=spectrum.lit)
    return figure


def _draw(axes: Axes, rule: str, bands: list[BandLevel], *, lit: bool) -> None:
    hertz = np.sqrt([band.low_hz * band.high_hz for band in bands])
    healthy, sigma, present = np.array([(b.healthy, b.sigma, b.present) for b in bands]).T
    low, high = healthy - _SHADED * sigma, healthy + _SHADED * sigma
    axes.fill_between(hertz, low, high, color=NORMAL, alpha=0.2, linewidth=0)
    axes.plot(hertz, healthy, ".-", color=NORMAL, label="healthy, and its range")
    label = f"while {rule} was on" if lit else "at the end of the logs"
    axes.plot(hertz, present, ".-", color=FAULT if lit else INK, label=label)
    logarithmic(axes, "x")
    axes.set(xlabel="Hz", ylabel=bands[0].unit, title=f"{rule}: the bands of {bands[0].of}")
    axes.legend()
