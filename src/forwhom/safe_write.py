"""Writes a set of files whole or not at all, and never over an input."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from forwhom.errors import AuditError

MOST_LINKS = 40


def check_targets(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    seen: set[Path] = set()
    inputs = [path for path in inputs if path.exists()]
    for target in targets:
        if target.is_dir():
            raise AuditError(f"Cannot write {target}: it is a folder. Give a file name.")
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise AuditError(f"Will not write over {target}: the audit reads it. Choose another name.")
        if target.resolve() in seen:
            raise AuditError(f"Two outputs would both be written to {target}. Give each a name of its own.")
        seen.add(target.resolve())


def descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether it is added to, and never replaced: a pipe, a device, or a file that the shell has opened."""
    return descriptor(path) is not None or (path.exists() and not path.is_file())


def write_all(files: Mapping[Path, bytes]) -> None:
    """Each file is finished beside its target before any target is touched."""
    drafts: dict[Path, Path] = {}
    streams = set(filter(is_stream, files))
    try:
        for target in files.keys() - streams:
            final = target.resolve()
            final.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = final.with_name(f".forwhom-{secrets.token_hex(6)}.tmp")
            with drafts[target].open("xb") as file:
                file.write(files[target])
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, drafts[target])
        for target in files:
            if target in streams:
                _send(target, files[target])
            else:
                drafts[target].replace(target.resolve())
    except OSError as error:
        raise AuditError(f"Cannot write {target}: {error.strerror}. Choose another place.") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()


def _send(stream: Path, content: bytes) -> None:
    number = descriptor(stream)
    if number is None:
        stream.write_bytes(content)
        return
    sys.stdout.flush()  # what was printed before comes first
    # Opening the name again would lose the shell's place in the file.
    with os.fdopen(number, "wb", closefd=False) as file:
        file.write(content)
