"""Losses, which training minimises, and metrics, which it only reports."""

from moonlet.losses.base import Loss
from moonlet.losses.cross_entropy import BinaryCrossEntropy, SoftmaxCrossEntropy
from moonlet.losses.huber import Huber
from moonlet.losses.poisson import Poisson
from moonlet.losses.quantile import AbsoluteError, Quantile
from moonlet.losses.squared_error import SquaredError

__all__ = [
    "AbsoluteError",
    "BinaryCrossEntropy",
    "Huber",
    "Loss",
    "Poisson",
    "Quantile",
    "SoftmaxCrossEntropy",
    "SquaredError",
]
