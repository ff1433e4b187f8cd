"""How good predictions are, beside guessing the commonest class or the mean."""

from dataclasses import dataclass

import numpy as np

from moonlet.tabular.targets import Classes, Target

_LEAST_PROBABILITY = 1e-15  # As for a label that training never met.


@dataclass(frozen=True)
class Score:
    """Figures by name, for the model and for the trivial baseline.

    For classes: "accuracy", "balanced_accuracy" and "log_loss". For quantities: "rmse" and "mae",
    in the target's units, and "r2", each averaged over the targets.
    """

    figures: dict[str, float]
    baseline: dict[str, float]
    rows: int
    method: str
    """Which rows these are, in words that follow "on": "the test rows", say."""


def score(
    target: Target,
    predicted: np.ndarray,
    truth: np.ndarray,
    method: str,
    weights: np.ndarray | None = None,
) -> Score:
    """`predicted` holds probabilities, or values of shape (rows, targets)."""
    guess = target.shares if isinstance(target, Classes) else target.center
    guesses = np.broadcast_to(guess, predicted.shape)
    both = (figures(target, some, truth, weights) for some in (predicted, guesses))
    return Score(next(both), next(both), len(truth), method)


def figures(
    target: Target, predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    weights = np.ones(len(truth)) if weights is None else weights
    if isinstance(target, Classes):
        is_right = predicted.argmax(axis=1) == truth
        of_truth = np.where(truth >= 0, predicted[np.arange(len(truth)), truth], 0)
        classes = np.unique(truth, return_inverse=True)[1]
        recalls = np.bincount(classes, is_right * weights) / np.bincount(classes, weights)
        surprises = -np.log(np.maximum(of_truth, _LEAST_PROBABILITY))
        return {
            "accuracy": float(np.average(is_right, weights=weights)),
            "balanced_accuracy": float(recalls.mean()),
            "log_loss": float(np.average(surprises, weights=weights)),
        }
    errors = (predicted - truth) / target.scale
    squared = np.average(errors**2, 0, weights)
    deviations = (truth - np.average(truth, 0, weights)) / target.scale
    variance = np.average(deviations**2, 0, weights)
    unexplained = np.divide(squared, variance, out=np.ones_like(squared), where=variance > 0)
    return {
        "rmse": float(np.mean(np.sqrt(squared) * target.scale)),
        "mae": float(np.mean(np.average(abs(errors), 0, weights) * target.scale)),
        "r2": float(1 - unexplained.mean()),
    }
