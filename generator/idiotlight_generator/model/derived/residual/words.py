"""A fitted residual, in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress, product
from typing import TYPE_CHECKING

import numpy as np

from .terms import Influence

if TYPE_CHECKING:
    from .signal import ResidualSignal

_NEGLIGIBLE = 0.01
"""A term is left out of the words if it moves the expectation by less than this share of the
largest one."""


def in_words(signal: ResidualSignal) -> str:
    """To follow its name and "is"."""
    of = signal.of
    sentences = [f"{of.name} less what is expected of it", _formula(signal), *_timing(signal)]
    error = f"{float(f'{signal.error:.2g}'):g} {of.signal.unit}".rstrip()
    sentences.append(f"That fits the logs to {error}")
    limits = [
        f"{each.source.name} is outside {low:.4g} to {each.source.signal.show(high)}"
        for each in signal.influences
        for low, high in [np.clip(each.trusted, *each.source.signal.bounds)]
        if each.ends != each.source.ends
    ]
    if limits:
        sentences.append(
            f"If {' or '.join(limits)}, the level is WARNING, and the rules allow for what that "
            "could explain"
        )
    return ". ".join(sentences)


def _formula(signal: ResidualSignal) -> str:
    """About 0, and not about the middle of each input."""
    terms = list[tuple[tuple[Influence, ...], float]]()
    terms += [((each,), each.linear) for each in signal.influences]
    terms += [((each, each), each.square) for each in signal.influences]
    terms += [(each.factors, each.gain) for each in signal.products]
    gains = defaultdict[tuple[Influence, ...], float](float, {(): signal.constant})
    for factors, gain in terms:
        for keeps in product((True, False), repeat=len(factors)):
            dropped = (-each.middle for each, keep in zip(factors, keeps, strict=True) if not keep)
            kept = sorted(compress(factors, keeps), key=signal.influences.index)
            gains[tuple(kept)] += gain * math.prod(dropped)
    constant = gains.pop(())
    sizes = {
        factors: abs(gain) * math.prod(max(map(abs, each.trusted)) for each in factors)
        for factors, gain in gains.items()
    }
    sums = "".join(
        f" {'-' if gain < 0 else '+'} {abs(gain):.3g} {_names(factors)}"
        for factors, gain in gains.items()
        if sizes[factors] >= _NEGLIGIBLE * max(sizes.values())
    )
    state = "At rest, that" if signal.lags else "That"
    return f"{state} is about {constant:.4g}{sums} {signal.of.signal.unit}".rstrip()


def _names(factors: tuple[Influence, ...]) -> str:
    powers = Counter(each.source.name for each in factors)
    return " x ".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())


def _timing(signal: ResidualSignal) -> Iterator[str]:
    if not (lags := signal.shipped):
        return
    late = " and ".join(each.source.name for each in signal.influences if each.lagged)
    start = f", and {signal.spoken(1 / lags.fast)} to start" if lags.fast < 1 else ""
    yield f"It takes {signal.spoken(1 / lags.slow)} to follow {late}{start}"
    if lags.follow:
        yield (
            f"An error fades from {signal.name} in about {signal.spoken(lags.memory)}, but stays "
            f"in {signal.name}_lasting"
        )
