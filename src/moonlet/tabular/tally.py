"""The figures of a score as running sums, so that any number of rows can be scored in pieces."""

import numpy as np

from moonlet.features.target import Classes, Quantities, Target

LEAST_PROBABILITY = 1e-15  # As for a label that training never met.


class ClassTally:
    """Sums for each true class. Labels that training never met count as one more class."""

    def __init__(self, target: Classes) -> None:
        self.weights, self.right = np.zeros((2, target.outputs + 1))
        self.surprise = 0.0

    def add(self, predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> None:
        classes, size = np.where(truth >= 0, truth, len(self.right) - 1), len(self.right)
        self.weights += np.bincount(classes, weights, size)
        self.right += np.bincount(classes, (predicted.argmax(axis=1) == truth) * weights, size)
        of_truth = np.where(truth >= 0, predicted[np.arange(len(truth)), truth], 0)
        self.surprise -= float(np.sum(weights * np.log(np.maximum(of_truth, LEAST_PROBABILITY))))

    def figures(self) -> dict[str, float]:
        met, total = self.weights > 0, self.weights.sum()
        return {
            "accuracy": float(self.right.sum() / total),
            "balanced_accuracy": float(np.mean(self.right[met] / self.weights[met])),
            "log_loss": float(self.surprise / total),
        }


class QuantityTally:
    """Sums for each target, in units of its scale so that squares cannot overflow."""

    def __init__(self, target: Quantities) -> None:
        self.scale, self.weight = target.scale, 0.0
        self.origin: np.ndarray | None = None  # A true value: variance is summed about it.
        self.sums = np.zeros((4, target.outputs))

    def add(self, predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> None:
        self.origin = truth[0].copy() if self.origin is None else self.origin
        errors, offsets = (predicted - truth) / self.scale, (truth - self.origin) / self.scale
        terms = errors**2, abs(errors), offsets, offsets**2
        self.sums += [(weights[:, None] * term).sum(axis=0) for term in terms]
        self.weight += float(weights.sum())

    def figures(self) -> dict[str, float]:
        squared, absolute, offset, squared_offset = self.sums / self.weight
        variance = squared_offset - offset**2
        unexplained = np.divide(squared, variance, out=np.ones_like(squared), where=variance > 0)
        return {
            "rmse": float(np.mean(np.sqrt(squared) * self.scale)),
            "mae": float(np.mean(absolute * self.scale)),
            "r2": float(1 - unexplained.mean()),
        }


def new_tally(target: Target) -> ClassTally | QuantityTally:
    return ClassTally(target) if isinstance(target, Classes) else QuantityTally(target)
