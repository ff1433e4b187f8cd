"""How the errors of a positive target grow with its prediction.

Counts have a variance like their mean, and prices like its square. Plain squared errors would then
let the few largest rows decide everything, so errors are also taken over their expected size.
"""

import numpy as np

_POWERS = np.linspace(0, 2, 9)
_LEAST_SHARE = 0.01  # Of the rows, whose predictions count as no smaller than the next.
_LEAST_OF_MEAN = 0.01  # Or else rows that are exactly zero would decide everything.


def variance_power(predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each target, the p from 0 to 2 for which "variance ~ mean^p" is likeliest."""
    predicted = predicted.astype(np.float64)  # Powers of a tiny one overflow float32.
    logs, squares = np.log(positive(predicted)), np.square(predicted - truth) + 1e-30
    costs = [
        np.log(np.average(squares * np.exp(-power * logs), 0, weights))
        + power * np.average(logs, 0, weights)
        for power in _POWERS
    ]
    return _POWERS[np.argmin(costs, axis=0)]


def error_sizes(predictions: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to divide the errors of several models' `predictions` by, before they are squared.

    Half of the sum then comes from errors over their expected size, and half from plain errors,
    since the largest rows do matter most to a total.
    """
    if not len(truth):
        return np.ones(truth.shape)
    # A model that can predict below zero says little about the size of the smallest rows.
    is_positive = (predictions > 0).all(axis=(1, 2))
    predicted = (predictions[is_positive] if is_positive.any() else predictions).mean(0, np.float64)
    sizes = positive(predicted) ** (variance_power(predicted, truth, weights) / 2)
    squares = np.square(predicted - truth) + 1e-30
    sizes *= np.sqrt(np.average(squares / sizes**2, 0, weights) / np.average(squares, 0, weights))
    return (0.5 + 0.5 / sizes**2) ** -0.5


def positive(predicted: np.ndarray) -> np.ndarray:
    """With the smallest raised, so that they can be divided by."""
    least = np.quantile(predicted, _LEAST_SHARE, axis=0)
    return np.maximum(
        predicted, np.maximum(least, _LEAST_OF_MEAN * abs(predicted).mean(axis=0) + 1e-30)
    )
