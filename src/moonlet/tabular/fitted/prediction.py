"""A model's answers for some rows."""

from dataclasses import dataclass

import numpy as np

from moonlet.errors import MoonletError
from moonlet.features.target import Classes, Quantities, Target
from moonlet.tabular.fitted.intervals import Intervals

BATCH_OUTPUTS = 2_000_000
"""Rows times classes that are predicted at once, since a small file can have very many rows."""


def batch_slices(rows: int, target: Target) -> list[slice]:
    step = max(1, BATCH_OUTPUTS // target.outputs)
    return [slice(start, start + step) for start in range(0, rows, step)]


@dataclass(frozen=True)
class Prediction:
    """What is not asked for is not computed."""

    target: Target
    outputs: np.ndarray
    """Probabilities of shape (rows, classes), or values of shape (rows, targets)."""
    intervals: Intervals | None = None

    @property
    def values(self) -> np.ndarray:
        """Labels or numbers, shaped as the target was."""
        target = self.target
        if isinstance(target, Classes):
            return target.labels[target.decide(self.outputs)]
        return self.outputs[:, 0] if target.is_flat else self.outputs

    def interval(self, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends, each shaped like `values`."""
        target, intervals = self.target, self.intervals
        if not isinstance(target, Quantities) or intervals is None:
            raise MoonletError("Intervals are for regression. A classifier gives probabilities.")
        ends = np.clip(intervals.ends(self.outputs, coverage), target.low, target.high)
        lower, upper = ends[:, :, 0] if target.is_flat else ends
        return lower, upper
