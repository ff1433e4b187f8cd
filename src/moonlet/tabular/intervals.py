"""Prediction intervals from the errors on held-out rows (a normalised conformal method)."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from moonlet.errors import MoonletError

_ROWS_PER_KNOT, _MOST_KNOTS = 100, 8
_MOST_ERRORS = 1999
_LEAST_ERRORS = 19  # With fewer, intervals cover far less than they say.


@dataclass(frozen=True)
class Intervals:
    """Errors often grow with the prediction, so they are measured against their usual size there.

    Each array has a column for each target.
    """

    knots: np.ndarray
    """Predictions, in rising order."""
    sizes: np.ndarray
    """The mean absolute error near each."""
    errors: np.ndarray
    """Absolute errors over their usual size, in rising order, at evenly spaced ranks."""

    @classmethod
    def fit(cls, predicted: np.ndarray, truth: np.ndarray) -> Self:
        order = predicted.argsort(axis=0, kind="stable")
        errors = np.take_along_axis(np.abs(predicted - truth), order, axis=0)
        predicted = np.take_along_axis(predicted, order, axis=0)
        bins = min(_MOST_KNOTS, max(1, len(errors) // _ROWS_PER_KNOT))
        knots = np.array([np.median(part, axis=0) for part in np.array_split(predicted, bins)])
        sizes = np.array([part.mean(axis=0) for part in np.array_split(errors, bins)])
        sizes += 0.01 * sizes.mean(axis=0) + np.finfo(float).tiny
        errors = np.sort(errors / _usual_size(predicted, knots, sizes), axis=0)
        count = min(len(errors), _MOST_ERRORS)
        ranks = np.arange(1, count + 1) * (len(errors) + 1) // (count + 1) - 1
        return cls(knots, sizes, errors[ranks])

    def margin(self, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """How far the interval reaches to either side."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise MoonletError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        rank = int(np.ceil(coverage * (len(self.errors) + 1) - 1e-9))
        if len(self.errors) < max(rank, _LEAST_ERRORS):
            needed = max(_LEAST_ERRORS, int(np.ceil(coverage / (1 - coverage) - 1e-9)))
            raise MoonletError(
                f"An interval with a coverage of {coverage:g} needs the errors of {needed:,} "
                f"held-out rows, and this model has {len(self.errors):,}."
            )
        return self.errors[rank - 1] * _usual_size(predicted, self.knots, self.sizes)

    @classmethod
    def rebuild(cls, arrays: Mapping[str, np.ndarray], targets: int) -> Self:
        """From `vars` of one, checking everything."""
        self = cls(**arrays)
        if self.knots.shape != self.sizes.shape or not all(
            a.shape[1:] == (targets,) and len(a) and np.isfinite(a).all() for a in arrays.values()
        ):
            raise MoonletError("its intervals are malformed")
        return self


def _usual_size(predicted: np.ndarray, knots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.column_stack(list(map(np.interp, predicted.T, knots.T, sizes.T)))
