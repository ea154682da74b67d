"""Arrays as JSON: as lists of numbers, or as short text."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

WHOLE = np.dtype("<i2")


def numbers(values: NDArray[np.float64]) -> list[Any]:
    """None stands for what is not finite."""
    values = np.ravel(values)
    finite = np.isfinite(values)
    return (values if finite.all() else np.where(finite, values, None)).tolist()  # type: ignore[call-overload]


def packed(values: NDArray[np.generic]) -> str:
    return base64.b64encode(values.tobytes()).decode()


def unpacked(text: str, kind: np.dtype[np.generic]) -> NDArray[np.generic]:
    return np.frombuffer(base64.b64decode(text, validate=True), kind)
