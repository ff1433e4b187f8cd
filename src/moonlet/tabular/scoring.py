"""How good predictions are, beside guessing the commonest class or the mean."""

from dataclasses import dataclass

import numpy as np

from moonlet.features.target import Classes, Target
from moonlet.tabular.tally import new_tally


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
    tally = new_tally(target)
    tally.add(predicted, truth, np.ones(len(truth)) if weights is None else weights)
    return tally.figures()
