"""Each metric as running sums, so that any number of rows can be scored a batch at a time."""

import numpy as np

from moonlet.evaluation.ranking import Ranking
from moonlet.losses import Loss

LEAST_PROBABILITY = 1e-15  # As for a label that training never met.
_LEAST_MEAN = 0.003  # In units of the target's scale.
_MOST_RANKED = 1_000_000  # Distinct probabilities that are kept, for all classes together.


def log_losses(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row. A negative truth is a class that the model does not know."""
    of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0)
    return -np.log(np.maximum(of_truth, LEAST_PROBABILITY, dtype=np.float64))


def row_losses(
    predicted: np.ndarray, truth: np.ndarray, loss: Loss | None = None, scale: float = 1.0
) -> np.ndarray:
    """Log losses of probabilities, or one target's `loss` or squared errors in units of `scale`."""
    if predicted.ndim == 2:
        return log_losses(predicted, truth)
    if loss is None:
        return np.square((predicted - truth) / scale)
    if loss.aims_at is not None:
        return loss(predicted / scale, truth / scale)
    # A deviance takes no negative truth, and one prediction of zero would outweigh all others.
    return loss(np.maximum(predicted / scale, _LEAST_MEAN), np.maximum(truth / scale, 0))


def loss_name(is_classifier: bool, loss: Loss | None) -> str:
    """What `row_losses` gives, in words."""
    if loss is None:
        return "log loss" if is_classifier else "squared error"
    if loss.aims_at is None:
        return f"{loss.name.capitalize()} deviance"
    return "absolute error" if loss.aims_at == 0.5 else "quantile loss"


def positive_class(shares: np.ndarray) -> int | None:
    """Of two classes, the one to speak of: the second, unless the first is much the rarer."""
    return int(shares[0] >= shares[1] / 2) if len(shares) == 2 else None


def share_interval(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The two ends of Wilson's 95% interval for the share `hits / rows`."""
    z = 1.96
    middle, reach = hits + z**2 / 2, z * np.sqrt(hits * (rows - hits) / rows + z**2 / 4)
    return np.array([middle - reach, middle + reach]) / (rows + z**2)


def r_squared(squared_error: np.ndarray, variance: np.ndarray) -> float:
    """Averaged over the targets. For a constant one it is 1 if exact and else 0."""
    inexact = (squared_error > 0).astype(float)
    return float(1 - np.divide(squared_error, variance, out=inexact, where=variance > 0).mean())


class ClassMetrics:
    """Sums for each true class. Labels that training never met count as one more class."""

    def __init__(self, classes: int) -> None:
        self.weights, self.right = np.zeros((2, classes + 1))
        self.log_loss = 0.0

    def add(
        self,
        predicted: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray,
        decided: np.ndarray | None = None,
    ) -> None:
        """`decided` is the class given to each row, by default its likeliest."""
        decided = predicted.argmax(axis=1) if decided is None else decided
        classes, size = np.where(truth >= 0, truth, len(self.right) - 1), len(self.right)
        self.weights += np.bincount(classes, weights, size)
        self.right += np.bincount(classes, (decided == truth) * weights, size)
        self.log_loss += float(np.sum(weights * log_losses(predicted, truth)))

    def figures(self) -> dict[str, float]:
        met, total = self.weights > 0, self.weights.sum()
        return {
            "accuracy": float(self.right.sum() / total),
            "balanced_accuracy": float(np.mean(self.right[met] / self.weights[met])),
            "log_loss": float(self.log_loss / total),
        }


class DetectionMetrics:
    """How well the `positive` class is found or, if there is none, each class on average."""

    def __init__(self, classes: int, positive: int | None, has_threshold: bool) -> None:
        sought = range(classes) if positive is None else [positive]
        self._rankings = {at: Ranking(_MOST_RANKED // len(sought)) for at in sought}
        self._positive, self._has_threshold = positive, has_threshold
        self._sums = np.zeros(3)

    def add(
        self, predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray, decided: np.ndarray
    ) -> None:
        for at, ranking in self._rankings.items():
            ranking.add(predicted[:, at], truth == at, weights)
        is_given, is_true = decided == self._positive, truth == self._positive
        self._sums += [weights[rows].sum() for rows in (is_given & is_true, is_given, is_true)]

    def figures(self) -> dict[str, float]:
        each = [found for ranking in self._rankings.values() if (found := ranking.figures())]
        names = each[0] if each else ()
        figures = {name: float(np.mean([found[name] for found in each])) for name in names}
        if self._has_threshold:
            hits, given, true = self._sums.tolist()
            wholes = {"precision": given, "recall": true, "f1": (given + true) / 2}
            figures |= {name: hits / (whole or 1) for name, whole in wholes.items()}
        return figures


class QuantityMetrics:
    """Sums for each target, in units of its scale so that squares cannot overflow."""

    def __init__(self, scale: np.ndarray, quantile: float | None = None) -> None:
        self.scale, self.quantile, self.weight = scale, quantile, 0.0
        self.origin: np.ndarray | None = None  # A true value: variance is summed about it.
        self.sums = np.zeros((5, len(scale)))

    def add(self, predicted: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> None:
        self.origin = truth[0].copy() if self.origin is None else self.origin
        errors, offsets = (predicted - truth) / self.scale, (truth - self.origin) / self.scale
        terms = errors**2, abs(errors), errors, offsets, offsets**2
        self.sums += [(weights[:, None] * term).sum(axis=0) for term in terms]
        self.weight += float(weights.sum())

    def figures(self) -> dict[str, float]:
        squared, absolute, bias, offset, squared_offset = self.sums / self.weight
        figures = {
            "rmse": float(np.mean(np.sqrt(squared) * self.scale)),
            "mae": float(np.mean(absolute * self.scale)),
            "r2": r_squared(squared, squared_offset - offset**2),
        }
        if self.quantile is not None:
            pinball = absolute / 2 + (0.5 - self.quantile) * bias
            figures["quantile_loss"] = float(np.mean(pinball * self.scale))
        return figures
