"""Holds other code to the checked host's answers, bit for bit: another core, or other headers."""

import subprocess
from typing import Any

import numpy as np

from idiotlight_generator.c.header import Field
from idiotlight_generator.common.arrays import Bytes, Codes
from idiotlight_generator.common.errors import InputError
from idiotlight_generator.integer.words import U8
from idiotlight_generator.model.alarm import Alarm
from idiotlight_generator.model.answers import GAUGE_ALARM, Level, Reason
from idiotlight_generator.solve.runner import Answers, Integers

from ..backends.calls import Firmware, Interface, Op
from ..backends.toolchain import host_compiler, run_compiler, workspace
from .inputs import aimed, beyond_bits, is_exhaustive
from .readings import Findings
from .scripts import script

_TRIALS = 100_000
_SECONDS = 20
"""Sound headers take under one."""
_READING = [
    Field(U8, "reading.level", "", Level.SENSOR_FAULT),
    Field(U8, "reading.reason", "", max(Reason)),
    Field(U8, "reading.gauge", ""),
]


def same_as_host(alarm: Alarm, host: Firmware, other: Firmware, count: int) -> Findings:
    """Every function, on boundary, corner and random inputs."""
    codes = aimed(alarm, count, seed=1)
    codes = np.hstack([codes, beyond_bits(alarm, codes)])
    lesser = ([Op.SCREEN] if host.interface.screen else []) + [
        Op.VALUE + i for i in range(len(codes))
    ]
    trials: list[tuple[Bytes, Codes]] = [
        *[(np.full(codes.shape[1], Op.READ, np.uint8), codes)] * alarm.has_read,
        (np.resize(np.array(lesser, np.uint8), codes[:, ::3].shape[1]), codes[:, ::3]),
        *([_with_updates(*script(alarm, count, seed=1))] if alarm.timers else []),
    ]
    found = Findings()
    for ops, given in trials:
        expected, got = host.run(ops, given), other.run(ops, given)
        differs, failure = expected.differ(got), None
        if differs.any():
            i = int(differs.argmax())
            failure = (
                f"{_call(ops[i], given[:, i])} gives {_words(got, i)}, "
                f"but the host gives {_words(expected, i)}"
            )
        found += Findings(len(ops), int(differs.sum()), failure=failure)
    return found


def _with_updates(ops: Bytes, codes: Codes) -> tuple[Bytes, Codes]:
    """This life, with every other restart a firmware update."""
    ops = ops.copy()
    ops[np.flatnonzero(ops == Op.RESTORE)[::2]] = Op.UPDATE
    return ops, codes


def _call(op: int, codes: Codes | Integers) -> str:
    return f"{Op.named(op)} on codes {codes.tolist()}"


def _words(answers: Answers, i: int) -> str:
    return ", ".join(f"{name} {column[i]}" for name, column in vars(answers).items())


def first_difference(alarm: Alarm, own: Interface, files: dict[str, str]) -> str | None:
    """How other headers behave differently from ours, if they do.

    Each call is made on both, from a state that is set field by field, so that a timer of any
    length is seen at its end. They run in a process of their own, since they may crash or hang.
    """
    header = own.headers.header
    fields = [*header.stream.fields, *_READING] if header.stream else []
    constants = [name for group in header.groups for name in group.members]
    context = {
        "fields": fields,
        "constants": constants,
        "unknown": alarm.verdicts.unknown,
        "exhaustive": is_exhaustive(alarm.sensors) and bool(header.entries),
    }
    sources = {"main.c": own.harness("alike.c", **context)}
    for side, texts in (("own", own.headers.files), ("other", files)):
        texts = {**texts, "il__side.c": own.harness("side.c", side=side, **context)}
        sources |= {f"{side}/{name}": text for name, text in texts.items()}
    folder = workspace(sources)
    command = [*host_compiler(), "-std=c99", "-O1", "-Werror=uninitialized", "main.c"]
    command += ["own/il__side.c", "other/il__side.c"]
    try:
        run_compiler([*command, "-o", "alike.exe"], folder)
        trials = _trials(alarm, fields).tobytes()
        done = subprocess.run(
            [folder / "alike.exe"], input=trials, capture_output=True, timeout=_SECONDS
        )
    except InputError as error:
        return f"they are not this spec's headers: {error}"
    except subprocess.TimeoutExpired:
        return "a function never returns"
    if done.returncode or not done.stdout:
        return "a function crashes" if done.returncode else None
    which, got, expected, op, *given = done.stdout.decode().split()
    if int(op) < 0:
        return f"{constants[int(which)]} gives {got}, but should give {expected}"
    outputs = [
        "level",
        "reason",
        "gauge",
        "flags",
        "value",
        *(f"state.{field.name}" for field in fields),
    ]
    call = _call(int(op), np.array(given, np.int64))
    return f"{call} gives {outputs[int(which)]} {got}, but should give {expected}"


def _trials(alarm: Alarm, fields: list[Field]) -> Integers:
    """A row for each call: its op, its codes, and the state before it."""
    rng, codes = np.random.default_rng(0), aimed(alarm, _TRIALS // 2)
    codes = np.hstack([codes, np.tile(beyond_bits(alarm, codes), 20)])
    codes = codes[:, rng.integers(codes.shape[1], size=_TRIALS)].astype(np.int64)
    values = [Op.VALUE + i for i in range(len(codes))]
    ops = rng.choice(
        [*(op for op in Op if op != Op.VALUE), *values, *[Op.STEP] * 12 * bool(fields)], _TRIALS
    )
    plain = np.isin(ops, (Op.INHIBIT, Op.LAMP, Op.FIELD, Op.SAVE, Op.PUT, Op.ENABLE, Op.UPDATE))
    codes[0, plain] = rng.integers(1 << rng.integers(1, 32, plain.sum()))
    columns, unknown = [ops, *codes], alarm.verdicts.unknown
    # Either side of each edge on a verdict's scale.
    verdicts = [*range(unknown - 1, unknown + 3), GAUGE_ALARM - 1, GAUGE_ALARM]
    for field in fields:
        low, high = field.word.low, field.word.high if field.most is None else field.most
        low = max(low, -high - 1)
        near = rng.integers(3, size=_TRIALS)
        choices: list[Any] = [0, 0, near, high - near, rng.integers(low, high + 1, _TRIALS), *codes]
        choices += [rng.choice(verdicts, _TRIALS)] * 2 if field.name.endswith(".verdict") else []
        columns.append(
            np.clip(np.choose(rng.integers(len(choices), size=_TRIALS), choices), low, high)
        )
    return np.column_stack(columns).astype(np.int64)
