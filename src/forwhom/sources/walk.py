"""The files in a folder of this machine. Links are followed, which pathlib's `**` does not do."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from forwhom.config.source import readable
from forwhom.errors import AuditError


def is_bookkeeping(name: str) -> bool:
    """What Spark, Excel and the like keep beside the data."""
    return name.endswith("_$folder$") or (name.startswith((".", "_", "~$")) and "=" not in name)


def files_below(folder: Path, pattern: Sequence[str]) -> list[Path]:
    """Those that match the steps of a glob, or lie in a folder that does. Each once, in order of name."""
    real_folder = folder.resolve()
    routes: dict[Path, Path] = {}
    for route in sorted(_matches(folder, pattern, (real_folder,))):
        place = route.parent.resolve() / route.name
        if place not in routes or place == real_folder / route.relative_to(folder):
            routes[place] = route  # the way without links has the partitions' names
    # Links to one file elsewhere all count: that is how a store such as DVC's keeps equal parts.
    return sorted(
        route for place, route in routes.items() if not (place.is_symlink() and place.resolve() in routes)
    )


def _matches(folder: Path, pattern: Sequence[str], entered: tuple[Path, ...]) -> Iterator[Path]:
    step, *rest = pattern or ["**"]
    if step == "**" and rest:
        yield from _matches(folder, rest, entered)
    for entry in folder.iterdir():
        if is_bookkeeping(entry.name) or not fnmatch(entry.name, step):
            continue
        if entry.is_dir():
            target = entry.resolve()
            if not any(above.is_relative_to(target) for above in entered):  # or it leads back up
                yield from _matches(entry, pattern if step == "**" else rest, (*entered, target))
        elif entry.is_file():
            if not rest:
                yield entry
        elif entry.is_symlink() and not entry.exists():
            raise AuditError(f"{readable(entry)} is a link to nothing. Restore its target, or remove it.")
