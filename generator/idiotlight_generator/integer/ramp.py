"""The gauge's scale in integers."""

from dataclasses import dataclass

from ..model.answers import GAUGE_ALARM, GAUGE_FULL


@dataclass(frozen=True)
class Ramp:
    """gauge = (((value - zero) >> shift) * gain) >> places, between zero and full."""

    zero: int
    full: int
    shift: int
    gain: int
    places: int

    @classmethod
    def through(cls, zero: int, lit: int) -> "Ramp":
        """Shifts are whole bytes and the product is 16 x 16 bits, which suits every core."""
        span = max(lit - zero, 1)
        full = -(-span * GAUGE_FULL // GAUGE_ALARM)
        shift = next(s for s in (0, 8, 16) if full >> s < 1 << 16)
        places = 16 if span / 2**shift > GAUGE_ALARM + 1 else 8
        return cls(
            zero, zero + full, shift, round(GAUGE_ALARM * 2 ** (places + shift) / span), places
        )
