"""Prediction intervals from the errors on held-out rows (a normalised conformal method)."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from moonlet.errors import MoonletError
from moonlet.tabular.variance import positive, variance_power

_ROWS_PER_KNOT, _MOST_KNOTS = 100, 8
_MOST_ERRORS = 1999
_LEAST_ERRORS = 19  # With fewer, intervals cover far less than they say.
_MOST_ERROR = 100  # Times a large one. No wild value should set the usual size near its row.
_MANY_ZEROS = 0.05  # Of the rows.


@dataclass(frozen=True)
class Intervals:
    """Errors often grow with the prediction, so they are measured against their usual size there.

    Each array has a column for each target.
    """

    knots: np.ndarray
    """Predictions, in rising order."""
    sizes: np.ndarray
    """The mean absolute error near each."""
    below: np.ndarray
    above: np.ndarray
    """How far an interval reaches to each side, in usual sizes, at evenly spaced coverages."""

    @classmethod
    def fit(
        cls,
        predicted: np.ndarray,
        truth: np.ndarray,
        is_positive: Any = False,
        drift: np.ndarray | None = None,
    ) -> Self:
        """The errors of a target that `is_positive` may go on growing beyond the outer knots.

        Forecasts have a `drift` from 0 to 1. Their errors show just one way in which the level can
        stray, so both sides get the longer one's reach, widened by that share.
        """
        order = predicted.argsort(axis=0, kind="stable")
        predicted, truth = (np.take_along_axis(a, order, axis=0) for a in (predicted, truth))
        knots, sizes = _knots_and_sizes(predicted, truth, is_positive)
        errors = np.sort((truth - predicted) / _usual_size(predicted, knots, sizes), axis=0)
        rows, count = len(errors), min(len(errors), _MOST_ERRORS)
        # The errors cut the line into rows + 1 parts, which a new error is equally likely to fall
        # in. An interval leaves out as many of them on each side, or else the wider end's one.
        outside = rows + 1 - np.arange(1, count + 1) * (rows + 1) // (count + 1)
        few, many = outside // 2, outside - outside // 2
        is_upper_longer = errors[-1] >= -errors[0]
        lower = np.where(is_upper_longer, few[:, None], many[:, None])
        upper = np.where(is_upper_longer, many[:, None], few[:, None])
        widest = abs(errors).max(axis=0, keepdims=True)
        errors = np.concatenate([-widest, errors, widest])
        below = -np.take_along_axis(errors, lower, axis=0)
        above = np.take_along_axis(errors, rows + 1 - upper, axis=0)
        if drift is not None:
            below = above = np.maximum(below, above)
            sizes = sizes * (1 + drift)
        two_sided = cls(knots, sizes, below.clip(0), above.clip(0))
        is_often_zero = is_positive & ((truth == 0).mean(axis=0) > _MANY_ZEROS)
        if not is_often_zero.any() or count < _LEAST_ERRORS:
            return two_sided
        # Intervals that all start at zero leave out only large values, and may be the shorter.
        to_zero = np.broadcast_to(2 * abs(knots / sizes).max(axis=0), below.shape)
        from_zero = cls(knots, sizes, to_zero, errors[rows + 1 - outside].clip(0))
        widths = [np.ptp(i.ends(predicted, 0.9).clip(0), 0).mean(0) for i in (from_zero, two_sided)]
        is_shorter = is_often_zero & np.less(*widths)
        below = np.where(is_shorter, from_zero.below, two_sided.below)
        return cls(knots, sizes, below, np.where(is_shorter, from_zero.above, two_sided.above))

    def ends(self, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """The lower ends and the upper ends. The prediction always lies between them."""
        reach = self.reach(coverage)
        return predicted + reach[:, None] * _usual_size(predicted, self.knots, self.sizes)

    def reach(self, coverage: float) -> np.ndarray:
        """From the prediction to the lower and to the upper end, in usual sizes."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise MoonletError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}")
        count = len(self.above)
        rank = max(1, int(np.ceil(coverage * (count + 1) - 1e-9)))
        if count < max(rank, _LEAST_ERRORS):
            needed = max(_LEAST_ERRORS, int(np.ceil(coverage / (1 - coverage) - 1e-9)))
            raise MoonletError(
                f"An interval with a coverage of {coverage:g} needs the errors of {needed:,} "
                f"held-out rows, and this model has {count:,}."
            )
        return np.array([-self.below[rank - 1], self.above[rank - 1]])

    @classmethod
    def rebuild(cls, arrays: Mapping[str, np.ndarray], targets: int) -> Self:
        """From `vars` of one, checking everything."""
        self = cls(**arrays)
        if (self.knots.shape, self.below.shape) != (self.sizes.shape, self.above.shape) or not all(
            a.shape[1:] == (targets,) and len(a) and np.isfinite(a).all() for a in arrays.values()
        ):
            raise MoonletError("its intervals are malformed")
        return self


def _knots_and_sizes(
    predicted: np.ndarray, truth: np.ndarray, is_positive: Any
) -> tuple[np.ndarray, np.ndarray]:
    """From rows in order of prediction: a knot for each bin of them, and one at either end."""
    # In this unit no square overflows.
    unit = abs(np.concatenate([predicted, truth])).max(axis=0, initial=np.finfo(float).tiny)
    predicted, truth = predicted / unit, truth / unit
    power = is_positive * variance_power(predicted, truth, np.ones(len(truth)))
    trend = positive(predicted) ** (power / 2)
    bins = min(_MOST_KNOTS, max(1, len(truth) // _ROWS_PER_KNOT))
    parts = np.array_split(np.arange(len(truth)), bins)
    errors = abs(predicted - truth) / trend
    errors = np.minimum(errors, _MOST_ERROR * np.quantile(errors, 0.95, axis=0) + 1e-15)
    factors = np.array([errors[at].mean(axis=0) for at in parts])
    factors += 0.01 * factors.mean(axis=0)
    rows = [0, *(at[len(at) // 2] for at in parts), -1]
    sizes = factors[[0, *range(bins), -1]] * trend[rows]
    return unit * predicted[rows], unit * sizes + np.finfo(float).tiny


def _usual_size(predicted: np.ndarray, knots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.column_stack(list(map(np.interp, predicted.T, knots.T, sizes.T)))
