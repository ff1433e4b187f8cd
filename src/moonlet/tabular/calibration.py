"""What held-out rows choose: the point at which each member stops, and its temperature.

The rows come in two halves. The saved model takes the choice of both. For the reported score, each
half is predicted with the choice of the *other*, so no row is scored on a choice that it made.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from moonlet.network import Network
from moonlet.tabular.ensemble import arrays_under, prefixed
from moonlet.tabular.examples import Examples

SHARPNESSES = 2.0 ** np.linspace(-3, 1.5, 19)
"""Factors on the logits to choose from. The inverse of a temperature."""
BOTH = slice(None)


class Curve(NamedTuple):
    """A member's losses at each check: log loss, or half the squared standardised error."""

    progress: np.ndarray
    """The share of the member's training that was done, from 0 to 1."""
    loss: np.ndarray
    """On training rows, with dropout. NaN where it is not known."""
    val_loss: np.ndarray
    """On held-out rows, at the best temperature."""
    kept: int
    """The check whose weights the model has."""


def softmax(logits: np.ndarray) -> np.ndarray:
    grown = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return grown / grown.sum(axis=-1, keepdims=True)


class Checks:
    """A member's record on its held-out rows. `halves` has a 0 or a 1 for each."""

    def __init__(self, rows: Examples, halves: np.ndarray) -> None:
        self.rows, self.halves = rows, halves
        self.is_classifier = rows.y.ndim == 1
        weights = np.ones(len(halves)) if rows.weights is None else rows.weights
        self._by_half = np.array([weights * (halves == half) for half in (0, 1)]) / weights.sum()
        self._outputs: dict[int, np.ndarray] = {}  # By check, for those that a half would choose.
        self._losses: list[np.ndarray] = []  # By check, sharpness and half.
        self._points: list[tuple[float, float]] = []

    def add(self, network: Network, progress: float, training_loss: float) -> None:
        outputs = network.logits(self.rows.X)
        self._outputs[len(self._losses)] = outputs
        self._losses.append(np.einsum("sr,hr->sh", self._row_losses(outputs), self._by_half))
        self._points.append((progress, training_loss))
        if self._choose(BOTH)[0] == len(self._losses) - 1:
            self._best_weights = network.describe(training_state=False)[1]
        chosen = (self._choose(slice(half, half + 1))[0] for half in (0, 1))
        self._outputs = {check: self._outputs[check] for check in chosen}

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that `add` has gathered, for a checkpoint."""
        outputs = {str(check): values for check, values in self._outputs.items()}
        arrays = prefixed({"best": self._best_weights, "outputs": outputs})
        return {"points": list(self._points)}, arrays | {"losses": np.array(self._losses)}

    def restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self._points, self._losses = list(description["points"]), list(arrays["losses"])
        self._best_weights = arrays_under("best.", arrays)
        self._outputs = {int(check): a for check, a in arrays_under("outputs.", arrays).items()}

    def _row_losses(self, outputs: np.ndarray) -> np.ndarray:
        y = self.rows.y
        if not self.is_classifier:
            return 0.5 * np.square(outputs - y).sum(axis=1)[None]
        logits = np.ascontiguousarray((outputs - outputs.max(axis=1, keepdims=True)).T)
        true = logits[y, np.arange(len(y))]
        sharpnesses = SHARPNESSES.astype(logits.dtype)
        return np.array([np.log(np.exp(s * logits).sum(axis=0)) - s * true for s in sharpnesses])

    def _choose(self, halves: slice) -> tuple[int, float]:
        """The check and the sharpness that these halves like best. Ties go to the latest check."""
        losses = np.array(self._losses)[::-1, :, halves].sum(axis=2)
        if not self._by_half[halves].any():
            return len(losses) - 1, 1.0
        check, sharpness = np.unravel_index(losses.argmin(), losses.shape)
        return len(losses) - 1 - int(check), SHARPNESSES[sharpness] if self.is_classifier else 1.0

    def honest_outputs(self) -> np.ndarray:
        """Probabilities or standardised values for the rows, each by the other half's choice."""
        outputs = np.empty(next(iter(self._outputs.values())).shape)
        for half in 0, 1:
            check, sharpness = self._choose(slice(1 - half, 2 - half))
            outputs[self.halves == half] = sharpness * self._outputs[check][self.halves == half]
        return softmax(outputs) if self.is_classifier else outputs

    def finish(self, network: Network) -> Network:
        """A copy of the network for prediction, with the chosen weights and temperature."""
        network = Network.rebuild(network.describe(training_state=False)[0], self._best_weights)
        for name in "weights", "bias":
            network.stack.last.values(name)[:] *= self._choose(BOTH)[1]
        return network

    def curve(self) -> Curve:
        val_loss = np.array(self._losses).sum(axis=2).min(axis=1)
        progress, loss = np.array(self._points).T
        return Curve(progress, loss, val_loss, self._choose(BOTH)[0])
