"""Word sizes. Every type in the C is chosen here."""

from dataclasses import dataclass

from ..model.signals import Signal


class Overflow(ArithmeticError):
    """An intermediate would not fit 64 bits."""


@dataclass(frozen=True)
class Word:
    bits: int
    signed: bool
    fast: bool = False
    """At least so wide, in the core's fastest type, so that a 32-bit core need not narrow it."""

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{'_fast' * self.fast}{self.bits}_t"

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1


U8, U16, U32 = Word(8, False), Word(16, False), Word(32, False)
I16, I32 = Word(16, True), Word(32, True)


def counter(most: int, least_bits: int = 8) -> Word:
    """The narrowest unsigned word that holds this."""
    return Word(
        next(bits for bits in (8, 16, 32, 64) if bits >= least_bits and most < 1 << bits), False
    )


def signed(low: int, high: int) -> Word:
    """The narrowest word for arithmetic that holds the range and its negation."""
    for bits in (16, 32, 64):
        if max(-low, high) < 1 << bits - 1:
            return Word(bits, True, fast=bits == 16)
    raise Overflow


def holding(low: int, high: int) -> Word:
    """For a value in between two steps of arithmetic."""
    return Word(16, False, fast=True) if low >= 0 and high <= U16.high else signed(low, high)


def argument(signal: Signal) -> Word:
    return Word(16 if signal.highest - signal.lowest <= U16.high else 32, signal.lowest < 0)


def narrowest(low: int, high: int, prefer_unsigned: bool = False, least_bits: int = 0) -> Word:
    """Of the same width on every core. A signed word has at least 16 bits, as an int does."""
    is_signed = low < 0 or not prefer_unsigned
    for bits in (16, 32, 64) if is_signed else (8, 16, 32, 64):
        word = Word(bits, is_signed)
        if bits >= least_bits and word.low <= low and high <= word.high:
            return word
    raise Overflow(f"no word holds {low}..{high}")
