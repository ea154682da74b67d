"""Sums by bucket as short text."""

import base64

import numpy as np
from numpy.typing import NDArray

WHOLE = np.dtype("<i2")


def packed(values: NDArray[np.generic]) -> str:
    return base64.b64encode(values.tobytes()).decode()


def unpacked(text: str, kind: np.dtype[np.generic]) -> NDArray[np.generic]:
    return np.frombuffer(base64.b64decode(text, validate=True), kind)
