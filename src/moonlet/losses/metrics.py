"""Metrics: figures that training reports for each epoch, averaged over rows like the loss."""

import numpy as np

from moonlet.engine import Lanes, Matrix, Step, fill, inline, maximum, where, zero
from moonlet.losses.base import weighted_total


@inline
def _mean_squared_error(row: int, weight: Lanes, outputs: Matrix, targets: Matrix) -> Lanes:
    sums = zero(outputs)
    for unit in range(outputs.height):
        error = outputs[unit, row] - targets[unit, row]
        sums += error * error
    return sums * (1 / outputs.height)


@inline
def _mean_absolute_error(row: int, weight: Lanes, outputs: Matrix, targets: Matrix) -> Lanes:
    sums = zero(outputs)
    for unit in range(outputs.height):
        sums += abs(outputs[unit, row] - targets[unit, row])
    return sums * (1 / outputs.height)


@inline
def _accuracy(row: int, weight: Lanes, outputs: Matrix, targets: Matrix) -> Lanes:
    """1 where every output lies on the same side of 0.5 as its target."""
    right = fill(weight, 1)
    for unit in range(outputs.height):
        yes = targets[unit, row] > 0.5
        right = where(outputs[unit, row] > 0.5, where(yes, right, 0), where(yes, 0, right))
    return right


@inline
def _top_class_accuracy(row: int, weight: Lanes, outputs: Matrix, targets: Matrix) -> Lanes:
    """1 where the largest output, the first if they tie, has the largest target."""
    best, chosen, wanted = outputs[0, row], targets[0, row], targets[0, row]
    for unit in range(1, outputs.height):
        chosen = where(outputs[unit, row] > best, targets[unit, row], chosen)
        best, wanted = maximum(best, outputs[unit, row]), maximum(wanted, targets[unit, row])
    return where(chosen == wanted, 1, 0)


METRICS = {
    "accuracy": _accuracy,
    "mean_squared_error": _mean_squared_error,
    "mean_absolute_error": _mean_absolute_error,
}


def metric_step(
    name: str,
    activation: object,
    outputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> Step:
    of_row = _top_class_accuracy if (name, activation) == ("accuracy", "softmax") else METRICS[name]
    return weighted_total(of_row, (outputs, targets), weights, totals)
