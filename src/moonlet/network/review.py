"""The warning for a regression that has learned nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.losses import Loss
from moonlet.network.arrays import Samples, is_sparse
from moonlet.notes import Interface, note, warn

_REVIEWED_ROWS = 10_000
_GLANCED_ROWS, _CLEAR_GAIN = 500, 0.3  # Most fits show on a few rows that they have learned.
_LEAST_GAIN = 1e-3  # A network that predicts a constant may beat the mean by rounding.


@note
def no_better_than_a_constant(say: Interface, constant: str, reason: str) -> str:
    return (
        f"This fit is no better than predicting {constant}, even on its training rows. {reason} "
        "TabularRegressor scales inputs and targets, and picks its own settings."
    )


def warn_if_useless(predict: Callable[[Any], np.ndarray], loss: Loss, samples: Samples) -> None:
    """Warn if, for any output, the loss is no lower than that of the best constant."""
    if samples.rows > 2 * _GLANCED_ROWS:
        _, gains = _gains(predict, loss, _drawn(samples, _GLANCED_ROWS))
        if (gains > _CLEAR_GAIN).all():
            return
    samples, gains = _gains(predict, loss, _drawn(samples, _REVIEWED_ROWS))
    if (is_useless := gains < _LEAST_GAIN).any():
        name = "the mean" if loss.aims_at is None else "a constant"
        y = samples.y[:, is_useless.argmax()].astype(float)
        warn([no_better_than_a_constant(name, _likely_reason(samples.X, y))])


def _drawn(samples: Samples, rows: int) -> Samples:
    if samples.rows <= rows:
        return samples
    return samples.take(np.random.default_rng(0).integers(samples.rows, size=rows))


def _gains(
    predict: Callable[[Any], np.ndarray], loss: Loss, samples: Samples
) -> tuple[Samples, np.ndarray]:
    """The rows that count, and for each output the share of the constant's loss that is saved.

    That is NaN for an output that does not vary.
    """
    if samples.weights is not None:
        samples = samples.take(np.flatnonzero(samples.weights))
    if not (varies := (samples.y != samples.y[:1]).any(axis=0)).any():
        return samples, np.full(len(varies), np.nan)
    y = samples.y.astype(float)
    weights = np.ones(len(y)) if samples.weights is None else samples.weights.ravel().astype(float)
    if loss.aims_at is None:
        constant = np.average(y, axis=0, weights=weights)
    else:
        constant = np.quantile(y, loss.aims_at, axis=0, weights=weights, method="inverted_cdf")
    with np.errstate(all="ignore"):
        ours, baseline = (
            np.einsum("r,ro->o", weights, loss(outputs, y))
            for outputs in (predict(samples.X).astype(float), np.broadcast_to(constant, y.shape))
        )
        return samples, np.where(varies, (baseline - ours) / abs(baseline), np.nan)


def _likely_reason(X: Any, y: np.ndarray) -> str:
    mean, deviation, largest = y.mean(), y.std(), abs(X.data if is_sparse(X) else X).max(initial=0)
    causes = []
    if not 0.2 < deviation < 10 or abs(mean) > 5 * max(deviation, 1):
        causes.append(f"the target is unscaled (mean {mean:.3g}, deviation {deviation:.3g})")
    if largest > 20:
        causes.append(f"the input is unscaled (X reaches {largest:.3g})")
    if not causes:
        return "The data look scaled, so try more iterations or another learning rate."
    return f"Probably {' and '.join(causes)}: standardise to mean 0 and deviation 1."
