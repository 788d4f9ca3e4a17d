"""Opens the back end that `--on` names."""

from typing import get_args

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.spec.tables import Target

from .calls import Firmware
lazy from .board import BoardFirmware
lazy from .cores import CoreFirmware
lazy from .images import CORES

CORE_NAMES = get_args(Target)[1:]


def check_place(where: str) -> None:
    if where != "host" and where not in CORE_NAMES and not where.startswith("serial:"):
        raise InputError(f"--on {where}: use host, {', '.join(CORE_NAMES)} or serial:PORT")


def open_firmware(where: str, host: Firmware) -> Firmware:
    """The same headers as the host's."""
    check_place(where)
    if where == "host":
        return host
    if where in CORE_NAMES:
        return CoreFirmware(CORES[where], host.interface)
    return BoardFirmware(where.removeprefix("serial:"), host.interface)
