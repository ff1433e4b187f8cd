"""A member's validation history: its loss on held-out rows at each check and temperature."""

from collections.abc import Mapping
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.losses import Loss, SquaredError
from moonlet.modelfile import arrays_under, prefixed
from moonlet.network import Network

INVERSE_TEMPERATURES = 2.0 ** np.linspace(-3.5, 1.5, 21)
"""Factors on the logits to choose from."""
_SMOOTHING_ROWS = 0.1  # Label smoothing, in rows' worth.
_WORST_LOSS = 12.0  # Where one member is sure and wrong, the others will make up for it.
_SNAPSHOT_BYTES = 16 << 20  # For each member. A very wide one keeps only some of its snapshots.
_LEAST_SNAPSHOTS = 4
_LEAST_TARGET = 1e-30
_MOST_SUM = 80.0  # Before an exp, whose result must fit in float32.


class Curve(NamedTuple):
    """A member's losses at each check: log loss, or its loss on the standardised target."""

    progress: np.ndarray
    """The share of the member's training that was done, from 0 to 1."""
    loss: np.ndarray
    """On training rows, with dropout. NaN where it is not known."""
    val_loss: np.ndarray
    """On held-out rows, at the best temperature."""
    kept: int
    """The check whose weights the model has."""


def within_domain(y: np.ndarray, loss: Loss | None) -> np.ndarray:
    """Positive targets for a deviance. It was chosen on a sample, and other rows may differ."""
    return np.maximum(y, _LEAST_TARGET) if loss and loss.activation == "exp" else y


class ValidationHistory:
    """`halves` puts each held-out row in half 0 or 1. A member may hold out no rows at all."""

    def __init__(
        self, rows: Examples, halves: np.ndarray, network: Network, loss: Loss | None
    ) -> None:
        self.rows, self.halves, self.loss = rows, halves, loss or SquaredError()
        self.link = str(network.stack.last.activation)
        self.is_classifier = self.link == "softmax"
        self.weights = np.ones(len(halves)) if rows.weights is None else rows.weights
        self.progress: list[float] = []
        self.training_losses: list[float] = []
        self.losses: list[np.ndarray] = []
        """For each check, the weighted sums of the rows' losses, by temperature and half."""
        self.snapshots: dict[int, dict[str, np.ndarray]] = {}
        """By check, the network's parameters and its "outputs" before the last activation."""

    def add(self, network: Network, progress: float, training_loss: float) -> None:
        outputs = network.logits(self.rows.X)
        snapshot = network.describe(training_state=False)[1] | {"outputs": outputs}
        self.snapshots[len(self.losses)] = snapshot
        by_half = [self.weights * (self.halves == half) for half in (0, 1)]
        self.losses.append(np.einsum("sr,hr->sh", self._row_losses(outputs), by_half))
        self.progress.append(progress)
        self.training_losses.append(training_loss)
        size = sum(array.nbytes for array in snapshot.values())
        if len(kept := sorted(self.snapshots)) > max(_LEAST_SNAPSHOTS, _SNAPSHOT_BYTES // size):
            # Drop the snapshot whose neighbours are closest together.
            gaps = np.subtract(kept[2:], kept[:-2])
            del self.snapshots[kept[1 + gaps.argmin()]]

    def _row_losses(self, outputs: np.ndarray) -> np.ndarray:
        y = self.rows.y
        if not self.is_classifier:
            y = within_domain(y.astype(np.float64), self.loss)
            return self.loss(self._values(outputs), y).sum(axis=1)[None]
        logits = np.ascontiguousarray((outputs - outputs.max(axis=1, keepdims=True)).T)
        # A little of each label goes to the other classes. Otherwise a few rows that happen to be
        # all right would ask for certainty.
        smoothing = _SMOOTHING_ROWS / max(len(y), 1)
        true = (1 - smoothing) * logits[y, np.arange(len(y))] + smoothing * logits.mean(axis=0)
        factors = INVERSE_TEMPERATURES.astype(logits.dtype)
        sums = [np.exp(np.maximum(s * logits, -30)).sum(axis=0) for s in factors]
        return np.minimum(np.log(sums) - factors[:, None] * true, _WORST_LOSS)

    def _values(self, sums: np.ndarray) -> np.ndarray:
        """A regressor's outputs, from what enters its last activation."""
        sums = sums.astype(np.float64)
        return np.exp(np.minimum(sums, _MOST_SUM)) if self.link == "exp" else sums

    @property
    def best_check(self) -> int:
        """By this member's held-out rows alone."""
        return min(self.snapshots, key=lambda check: self.losses[check].sum(axis=1).min())

    def outputs(self, check: int, inverse_temperature: float) -> np.ndarray:
        """What `network` would predict for the held-out rows."""
        outputs = inverse_temperature * self.snapshots[check]["outputs"].astype(np.float64)
        if not self.is_classifier:
            return self._values(outputs)
        grown = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return grown / grown.sum(axis=1, keepdims=True)

    def network(self, like: Network, check: int, inverse_temperature: float) -> Network:
        """The member as it was at a check, with its last layer's sums multiplied."""
        arrays = {name: a for name, a in self.snapshots[check].items() if name != "outputs"}
        network = Network.rebuild(like.describe(training_state=False)[0], arrays)
        for name in "weights", "bias":
            network.stack.last.values(name)[:] *= inverse_temperature
        return network

    def scaled(self, factor: float) -> Self:
        """As if each row's weight had been multiplied by this."""
        other = copy(self)
        other.weights, other.losses = factor * self.weights, [factor * s for s in self.losses]
        return other

    def curve(self, kept: int) -> Curve:
        val_loss = np.sum(self.losses, axis=2).min(axis=1) / self.weights.sum()
        return Curve(np.array(self.progress), np.array(self.training_losses), val_loss, kept)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that `add` has gathered, for a checkpoint."""
        description = {
            "progress": list(self.progress),
            "training_losses": list(self.training_losses),
            "snapshots": list(self.snapshots),
        }
        return description, prefixed(self.snapshots) | {"losses": np.array(self.losses)}

    def restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.progress, self.losses = list(description["progress"]), list(arrays["losses"])
        self.training_losses = list(description["training_losses"])
        self.snapshots = {at: arrays_under(f"{at}.", arrays) for at in description["snapshots"]}
