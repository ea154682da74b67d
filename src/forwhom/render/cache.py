"""Where work that is the same on every run is kept. Whatever is missing or damaged is made again."""

import zlib
from contextlib import suppress
from pathlib import Path

from jinja2.bccache import Bucket, BytecodeCache
from platformdirs import user_cache_path

from forwhom.errors import AuditError
from forwhom.safe_write import write_all


def recall(name: str) -> bytes | None:
    with suppress(OSError, zlib.error):
        return zlib.decompress(_path(name).read_bytes())
    return None


def keep(name: str, content: bytes) -> None:
    """Does nothing where the folder cannot be written, as in many containers."""
    with suppress(OSError, AuditError):
        _path(name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_all({_path(name): zlib.compress(content, level=0)})  # for the checksum alone


def _path(name: str) -> Path:
    return user_cache_path("forwhom", appauthor=False) / f"{name}.zlib"


class TemplateCache(BytecodeCache):
    def __init__(self, prefix: str) -> None:
        """Environments that compile a template differently need a prefix each."""
        self.prefix = prefix

    def load_bytecode(self, bucket: Bucket) -> None:
        if bytecode := recall(f"{self.prefix}-{bucket.key}"):
            bucket.bytecode_from_string(bytecode)

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(f"{self.prefix}-{bucket.key}", bucket.bytecode_to_string())
