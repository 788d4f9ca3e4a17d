"""The headers on an emulated core."""

from collections.abc import Mapping, Sequence

from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.solve.runner import Answers

from .calls import Interface, Op
from .emulators import emulate
from .images import Core, Image, cross_compile


class CoreFirmware:
    def __init__(self, core: Core, interface: Interface) -> None:
        self.interface, self._core, self._image = interface, core, driver(core, interface)
        self.state_bytes = self._image.sizes["il__state_size"] if interface.stateful else 0

    def run(self, ops: Op | Bytes, codes: Codes) -> Answers:
        return emulate(self._core, self._image, self.interface.requests(ops, codes)).answers

    def close(self) -> None:
        """An emulator lives for one run."""


def driver(
    core: Core,
    interface: Interface,
    subject: object = None,
    more: Mapping[str, str] | None = None,
    flags: Sequence[str] = (),
) -> Image:
    """The image that serves requests. With a subject, its op goes to a function in `more`."""
    files = {
        **interface.headers.files,
        **(more or {}),
        "il__core.c": interface.harness("core.c", subject=subject),
    }
    entry = None if core.name == "avr" else "il__batch"
    return cross_compile(core, files, entry, ["-Wl,-u,il__state_size", *flags])
