"""A model's figures beside those of always guessing the commonest class or the mean."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from moonlet.evaluation.metrics import ClassMetrics, QuantityMetrics
from moonlet.features.target import Classes, Target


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

    @property
    def beats_guessing(self) -> bool:
        loss = "log_loss" if "log_loss" in self.figures else "rmse"
        return self.figures[loss] <= 0.99 * self.baseline[loss]

    @classmethod
    def rebuild(cls, figures: Any, baseline: Any, rows: Any, method: Any) -> Self:
        """From the fields in a model file, which may hold anything."""
        own, trivial = ({n: float(some[n]) for n in figures} for some in (figures, baseline))
        return cls(own, trivial, int(rows), str(method))


class Scorer:
    """Takes rows a batch at a time. `guess` is the baseline's prediction for every row."""

    def __init__(self, target: Target, guess: np.ndarray | None = None) -> None:
        self.rows, self._guess = 0, target.guess if guess is None else guess
        self._model, self._baseline = _metrics_for(target), _metrics_for(target)

    def add(
        self, outputs: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """`outputs` holds probabilities, or values of shape (rows, targets)."""
        weights = np.ones(len(truth)) if weights is None else weights
        self._model.add(outputs, truth, weights)
        self._baseline.add(np.broadcast_to(self._guess, outputs.shape), truth, weights)
        self.rows += len(truth)
        return self

    def score(self, method: str) -> Score:
        return Score(self._model.figures(), self._baseline.figures(), self.rows, method)


def best_guess(target: Target, truth: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The classes' shares in these rows, or their mean."""
    if not target.is_classifier:
        return np.average(truth, 0, weights)
    known = np.ones(len(truth)) if weights is None else weights
    return np.bincount(truth.clip(0), known * (truth >= 0), target.outputs) / known.sum()


def _metrics_for(target: Target) -> ClassMetrics | QuantityMetrics:
    if isinstance(target, Classes):
        return ClassMetrics(target.outputs)
    return QuantityMetrics(target.scale)
