"""Which frequency bands moved, in plain words."""

from idiotlight_generator.model.derived.bands import hertz_span

from ..heard import BandLevel, Spectrum

_LISTED = 7


def _change(band: BandLevel) -> str:
    way = "rose" if band.change > 0 else "fell"
    where = f"{band.of} at {hertz_span(band.low_hz, band.high_hz)}"
    return f"{where} {way} {abs(band.change):.1f} {band.unit}"


def bands_sentence(rule: str, spectrum: Spectrum) -> str:
    """Those that are the most unusual come first."""
    bands = sorted(spectrum.bands, key=lambda band: -abs(band.change) / band.sigma)
    if not spectrum.lit:
        return f"{rule} never came on. The most unusual band at the end: {_change(bands[0])}."
    if not (moved := [band for band in bands if band.moved]):
        return (
            f"While {rule} was on, no band was far from healthy by itself, but what it watches no "
            f"longer moved in step. The most unusual band: {_change(bands[0])}."
        )
    more = f"; and {len(moved) - _LISTED} more moved" if moved[_LISTED:] else ""
    return f"While {rule} was on, {'; '.join(map(_change, moved[:_LISTED]))}{more}."
