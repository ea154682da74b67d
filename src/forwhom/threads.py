"""Work on several cores."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")
THREADS = min(os.cpu_count() or 1, 4)
LONG_ARRAY = 30_000


def side_by_side(work: Callable[[Any], Value], items: Iterable[Any], rows: float = LONG_ARRAY) -> list[Value]:
    """As `map`. NumPy lets go of the interpreter only for long arrays, so threads would slow fewer `rows` down."""
    items = list(items)
    if rows < LONG_ARRAY or len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, items))


class cached_property(functools.cached_property[Value]):
    """In Python 3.11 all instances of a class share one lock, which would leave every core but one idle."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
