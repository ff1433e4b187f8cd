"""Cross-entropy, for probabilities from a sigmoid or a softmax."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.engine import Lanes, by_precision, inline, log, maximum
from moonlet.errors import MoonletError
from moonlet.losses.base import Loss


@inline
def _log_loss(probability: Lanes) -> Lanes:
    """-log p, with p at least the rounding error of 1. This bounds the figure, not the gradient.

    NumPy formulas cannot ask for the precision, so these losses are written as kernels.
    """
    return -log(maximum(probability, by_precision(probability, 2.0**-23, 2.0**-52)))


@inline
def _binary(p: Lanes, target: Lanes) -> Lanes:
    return target * _log_loss(p) + (1 - target) * _log_loss(1 - p)


@inline
def _softmax(p: Lanes, target: Lanes) -> Lanes:
    return target * _log_loss(p)


@inline
def _delta(value: Lanes, p: Lanes, target: Lanes) -> Lanes:
    return p - target


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """For "sigmoid" outputs, each a separate yes or no. Targets lie between 0 and 1."""

    name = "binary_cross_entropy"
    activation = "sigmoid"

    def kernels(self) -> tuple[Any, Any]:
        return _binary, _delta

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.min() < 0 or targets.max() > 1:
            found = f"{targets.min():g} to {targets.max():g}"
            raise MoonletError(f"{self.name} needs targets from 0 to 1, but y runs from {found}")


@dataclass(frozen=True)
class SoftmaxCrossEntropy(Loss):
    """For a "softmax" output. Targets are class numbers from 0, or rows of probabilities."""

    name = "softmax_cross_entropy"
    activation = "softmax"

    def kernels(self) -> tuple[Any, Any]:
        return _softmax, _delta

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.shape[1] > 1 and (
            targets.min() < 0 or np.abs(targets.sum(axis=1) - 1).max() > 1e-3
        ):
            raise MoonletError(
                f"{self.name} needs class numbers, or rows of probabilities that sum to 1"
            )
