"""Trained members, averaged."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from moonlet.checks import check_number
from moonlet.engine.call import DOUBLE, SINGLE, Call, Wired
from moonlet.errors import MoonletError
from moonlet.modelfile import arrays_under, prefixed
from moonlet.network import Network
from moonlet.network.wiring.plan import forward_cycles
from moonlet.pickling import PickledByFields
from moonlet.tabular.fitted.fusion import Members
from moonlet.tabular.fitted.trend import Trend

_LEAST_WEIGHT = 0.08  # Of an equal share.


@dataclass(frozen=True)
class Ensemble(PickledByFields):
    """A weighted mean of networks, whose temperatures are folded into their last layers."""

    networks: list[Network]
    weights: list[float]
    floor: float = 0.0
    """Added to each class's probability, as held-out rows cannot vouch for certainty."""
    trend: Trend | None = None

    def predict(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Probabilities or standardised values, of shape (rows, outputs), in float64."""
        return self._call([X], n_jobs)

    def wire(self, X: np.ndarray) -> Wired:
        """`predict` as steps, from a buffer of the inputs."""
        return self.trend.wire(self._members.wire, X) if self.trend else self._members.wire(X)

    @property
    def row_cycles(self) -> int:
        """Roughly what a row costs."""
        return sum(forward_cycles(network.stack, 1024) for network in self.networks) // 1024 + 1

    @cached_property
    def _members(self) -> Members:
        return Members(self.networks, self.weights, self.floor)

    @cached_property
    def _call(self) -> Call:
        first = self.networks[0]
        return Call(self.wire, [(first.inputs, SINGLE)], (first.outputs, DOUBLE), self.row_cycles)

    def input_gradient(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """That of a regressor's `predict`, of shape (rows, outputs, inputs)."""
        mean = np.zeros((len(X), self.networks[0].outputs, X.shape[1]))
        inputs = self.trend.held(X) if self.trend else X
        for network, weight in zip(self.networks, self.weights, strict=True):
            network.n_jobs = n_jobs
            mean += weight * network.input_gradient(inputs)
        return self.trend.gradient(mean, self.predict(inputs, n_jobs), X) if self.trend else mean

    def with_floor(self, mean: np.ndarray) -> np.ndarray:
        """The last step of `predict`, for a mean of the networks that was taken elsewhere."""
        return (
            (mean + self.floor) / (mean + self.floor).sum(1, keepdims=True) if self.floor else mean
        )

    def member(self, at: int) -> Self:
        """An ensemble of just this one."""
        return replace(self, networks=[self.networks[at]], weights=[1.0])

    def pruned(self) -> Self:
        """Without the networks that count for too little to be worth their time."""
        weights = np.array(self.weights)
        is_kept = weights >= _LEAST_WEIGHT / len(weights)
        shares = (weights[is_kept] / weights[is_kept].sum()).tolist()
        return replace(self, networks=list(compress(self.networks, is_kept)), weights=shares)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        parts = [network.describe(training_state=False) for network in self.networks]
        description = {"networks": [part[0] for part in parts], "weights": self.weights}
        arrays = prefixed({at: part[1] for at, part in enumerate(parts)})
        trend = {"trend": self.trend.describe()} if self.trend else {}
        return description | {"floor": self.floor} | trend, arrays

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        networks = [
            Network.rebuild(network, arrays_under(f"{at}.", arrays))
            for at, network in enumerate(description["networks"])
        ]
        weights = [check_number("a member's weight", w, below=2) for w in description["weights"]]
        if not networks or len(weights) != len(networks) or abs(sum(weights) - 1) > 1e-6:
            raise MoonletError("its members do not match their weights")
        floor = check_number("floor", description["floor"], below=1 / networks[0].outputs)
        trend, first = None, networks[0]
        if "trend" in description:
            if first.stack.last.activation == "softmax":
                raise MoonletError("it is a classifier with a trend")
            trend = Trend.rebuild(description["trend"], first.inputs, first.outputs)
        return cls(networks, weights, floor, trend)
