"""Encoded rows, as members learn from them."""

from typing import NamedTuple

import numpy as np


class Examples(NamedTuple):
    X: np.ndarray
    """From `Encoder.transform`."""
    y: np.ndarray
    """From `Target.encode`: class numbers, or standardised values of shape (rows, targets)."""
    weights: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.X[rows], self.y[rows], take(self.weights, rows))


def take(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if values is None else values[rows]
