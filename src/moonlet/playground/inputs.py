"""What a network may be fed: a point's two coordinates, and five values derived from them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


class Input(NamedTuple):
    label: str
    source: str
    """`compute`, as the copied script spells it."""
    compute: Callable[[np.ndarray, np.ndarray], np.ndarray]


INPUTS = {
    "x1": Input("x₁", "x1", lambda x1, x2: x1),
    "x2": Input("x₂", "x2", lambda x1, x2: x2),
    "square1": Input("x₁²", "x1**2", lambda x1, x2: x1**2),
    "square2": Input("x₂²", "x2**2", lambda x1, x2: x2**2),
    "product": Input("x₁x₂", "x1 * x2", lambda x1, x2: x1 * x2),
    "sine1": Input("sin πx₁", "np.sin(np.pi * x1)", lambda x1, x2: np.sin(np.pi * x1)),
    "sine2": Input("sin πx₂", "np.sin(np.pi * x2)", lambda x1, x2: np.sin(np.pi * x2)),
}


def derive(names: Iterable[str], points: np.ndarray) -> np.ndarray:
    """A column for each named input."""
    return np.column_stack([INPUTS[name].compute(*points.T) for name in names])
