"""What the twins share. Values are physical, and slacks in the signal's codes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...model.answers import Status
from ...model.derived import Derived

VALID, INVALID, WAITING = map(int, (Status.VALID, Status.INVALID, Status.WAITING))
"""As plain numbers, which are many times quicker."""
_TWINS: dict[str, type[SignalTwin[Any]]] = {}


def twin_of(signal: Derived, error: float) -> SignalTwin[Any]:
    """`error` is what the plan states for the signal's polynomials."""
    return _TWINS[signal.kind](signal, error)


class SignalTwin[K: Derived]:
    kind: ClassVar[str]
    """The key in a spec, by which `twin_of` finds it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            _TWINS[cls.kind] = cls

    def __init__(self, signal: K, error: float) -> None:
        self.signal, self.slack = signal, error
        self.value, self.status, self.age, self.gap = 0.0, WAITING, 0, 0
        self.unusual: set[bool] = {False}
        """Both, where rounding decides."""
        self.c_value = 0.0
        """The C's own value for this sample, for a twin whose next step hangs on its rounding."""
        self.codes: Mapping[str, int] = {}
        """Each sensor's for this sample, since a bound on a curve is exact at the code."""
        self.start()

    @property
    def values(self) -> Sequence[float]:
        """Of each output. A twin with several overrides this."""
        return (self.value,)

    @property
    def slacks(self) -> Sequence[float]:
        """Of each output."""
        return [self.slack] * len(self.values)

    @property
    def learning(self) -> bool:
        """Whether it has yet to learn something from valid samples."""
        return False

    def start(self) -> None:
        pass

    def feed(self, status: int, values: Sequence[float]) -> None:
        raise NotImplementedError

    def _bridges(self, status: int, patience: int) -> bool:
        """Whether an unusable sample is bridged. If not, the signal starts afresh."""
        bridged = status == INVALID and self.gap < patience
        self.gap, self.age = self.gap + bridged, self.age * bridged
        return bridged
