"""Rows with their true answers, before and after encoding."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from moonlet.data.table import Table
from moonlet.features.encoder import Encoder
from moonlet.features.target import Classes, Target

Selection = np.ndarray | slice
"""Rows by their indices, a mask or a slice."""


class Examples(NamedTuple):
    """Encoded rows, as networks learn from them."""

    X: np.ndarray
    """From `Encoder.transform`."""
    y: np.ndarray
    """From `Target.encode`: class numbers, or standardised values of shape (rows, targets)."""
    weights: np.ndarray | None = None

    @property
    def relative_weights(self) -> np.ndarray:
        """With a mean of 1, so that a sum of them counts rows."""
        return np.ones(len(self.y)) if self.weights is None else self.weights / self.weights.mean()

    def take(self, rows: Selection) -> "Examples":
        return Examples(self.X[rows], self.y[rows], _take(self.weights, rows))


@dataclass(frozen=True)
class Labelled:
    """Rows as the user gave them. Each array has an entry for every row of the table."""

    table: Table
    """The columns that a model may take as inputs."""
    truth: np.ndarray
    """Class numbers, or values of shape (rows, targets)."""
    lines: np.ndarray
    """Each row's line, as `TableFile.at` takes it, or its position from 0 in its frame."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """A number that the rows of one group share."""
    times: np.ndarray | None = None
    keys: np.ndarray | None = None
    """A random number that tells a streamed row from all others, in every pass."""
    parts: np.ndarray | None = None
    """Of training rows, for features that are fitted from the target: see features/parts.py."""
    new_labels: np.ndarray | None = None
    """If some rows are of a class that training never met, each row's label as text."""

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Selection) -> Self:
        arrays: dict[str, Any] = {
            name: _take(array, rows) for name, array in vars(self).items() if name != "table"
        }
        return type(self)(self.table.take(rows), **arrays)

    def weighted(self, class_weights: np.ndarray | None = None) -> Self:
        """With each row's weight multiplied by its class's, and without the rows of weight zero."""
        weights = self.weights
        if class_weights is not None:
            weights = class_weights[self.truth] * (1 if weights is None else weights)
        rows = replace(self, weights=weights)
        return rows if weights is None or weights.all() else rows.take(weights > 0)

    def tame(self, target: Target) -> Self:
        """Without the rows whose target is wild."""
        if isinstance(target, Classes) or (is_tame := target.is_tame(self.truth)).all():
            return self
        return self.take(is_tame)

    def encode(self, encoder: Encoder, target: Target) -> Examples:
        X = encoder.transform(self.table, self.parts)
        return Examples(X, target.encode(self.truth), self.weights)


def _take(values: np.ndarray | None, rows: Selection) -> np.ndarray | None:
    return None if values is None else values[rows]
