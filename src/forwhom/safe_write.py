"""Writes a set of files whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from forwhom.errors import AuditError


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


def write_all(files: Mapping[Path, bytes]) -> None:
    """Each file is finished beside its target before any target is touched."""
    drafts: dict[Path, Path] = {}
    streams = {target for target in files if target.exists() and not target.is_file()}  # such as /dev/stdout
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
                target.write_bytes(files[target])
            else:
                drafts[target].replace(target.resolve())
    except OSError as error:
        raise AuditError(f"Cannot write {target}: {error.strerror}. Choose another place.") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
