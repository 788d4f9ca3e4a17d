"""Opens the back end that `--on` names, and holds it to the host's answers."""

from typing import get_args

import numpy as np

from idiotlight_generator.c.headers import Headers
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.model.design import Design
from idiotlight_generator.spec.tables import Target

from ..checks.inputs import aimed, beyond_bits
from ..checks.readings import Findings
from ..checks.sequences import script
from .calls import Answers, Firmware, Op

CORE_NAMES = get_args(Target)[1:]


def check_place(where: str) -> None:
    if where != "host" and where not in CORE_NAMES and not where.startswith("serial:"):
        raise InputError(f"--on {where}: use host, {', '.join(CORE_NAMES)} or serial:PORT")


def open_firmware(where: str, headers: Headers, host: Firmware) -> Firmware:
    check_place(where)
    if where == "host":
        return host
    if where in CORE_NAMES:
        from .cores import CoreFirmware
        from .images import CORES

        return CoreFirmware(CORES[where], headers)
    from .board import BoardFirmware

    return BoardFirmware(where.removeprefix("serial:"), headers)


def same_as_host(design: Design, host: Firmware, other: Firmware, count: int) -> Findings:
    """Every function, bit for bit, on boundary, corner and random inputs."""
    codes = aimed(design, count, seed=1)
    codes = np.hstack([codes, beyond_bits(design, codes)])
    lesser = [Op.SCREEN] * bool(design.screen) + [Op.VALUE + i for i in range(len(codes))]
    trials: list[tuple[Bytes, Codes]] = [
        (np.full(codes.shape[1], Op.READ, np.uint8), codes),
        (np.resize(np.array(lesser, np.uint8), codes[:, ::3].shape[1]), codes[:, ::3]),
    ]
    if design.timing:
        lives = script(design, count, seed=1)
        trials.append((lives.ops, lives.codes))
    found = Findings()
    for ops, given in trials:
        expected, got = host.run(ops, given), other.run(ops, given)
        differs, failure = expected.differ(got), None
        if differs.any():
            i = int(differs.argmax())
            call = Op(min(ops[i], Op.VALUE)).name.lower()
            failure = (
                f"{call} on codes {given[:, i].tolist()} gives {_words(got, i)}, "
                f"but the host gives {_words(expected, i)}"
            )
        found += Findings(len(ops), int(differs.sum()), failure=failure)
    return found


def _words(answers: Answers, i: int) -> str:
    return ", ".join(f"{name} {column[i]}" for name, column in vars(answers).items())
