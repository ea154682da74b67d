"""Lets a Dask worker reuse the memory of its arrays during an audit.

Dask's nanny tells glibc to give back all freed memory at once. Every temporary array then costs page faults, and the
audit takes over twice as long.
"""

import ctypes
import os
import platform
from typing import Any

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
"""As `mallopt` numbers them."""
_FIRST_MMAP_THRESHOLD, _LAST_MMAP_THRESHOLD = 2**17, 2**25
"""Left alone, glibc raises it from the one to the other, and keeps the threshold for trimming at twice that."""


def reuse_memory(wanted: bool, dask_worker: Any) -> None:
    """Runs on the worker. If not `wanted`, it puts back the settings that the worker started with."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if dask_worker.nanny and trim.isdecimal() and platform.libc_ver()[0] == "glibc":
        mmap = os.environ.get("MALLOC_MMAP_THRESHOLD_", _FIRST_MMAP_THRESHOLD)
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _LAST_MMAP_THRESHOLD if wanted else int(mmap))
        mallopt(_TRIM_THRESHOLD, 2 * _LAST_MMAP_THRESHOLD if wanted else int(trim))
