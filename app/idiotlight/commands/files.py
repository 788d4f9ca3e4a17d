"""Writing for the user: whole or not at all, and only what has changed."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from idiotlight_generator.common.errors import InputError


def _same(old: bytes, new: bytes) -> bool:
    """A checkout on Windows may have changed the line ends."""
    return new in (old, old.replace(b"\r\n", b"\n"))


def stale(contents: Mapping[Path, bytes]) -> list[Path]:
    try:
        return [
            path
            for path, data in contents.items()
            if not (path.is_file() and _same(path.read_bytes(), data))
        ]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def refuse_to_overwrite(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is one of the inputs or another output; name a new file")
        taken.add(path.resolve())


def write(contents: Mapping[Path, bytes]) -> list[Path]:
    """Every file is written in full beside its place before any takes that place."""
    changed = stale(contents)
    drafts = {
        path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in changed if path.name
    }
    path = Path()
    try:
        for path in changed:
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(contents[path])
        for path in changed:
            drafts[path].replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
    return changed
