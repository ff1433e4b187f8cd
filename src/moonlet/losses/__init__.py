"""Losses, which training minimises, and metrics, which it only reports."""

from moonlet.losses.base import Loss
from moonlet.losses.cross_entropy import BinaryCrossEntropy, SoftmaxCrossEntropy
from moonlet.losses.custom import CustomLoss, traced_loss
from moonlet.losses.deviance import Gamma, Poisson, Tweedie
from moonlet.losses.huber import Huber
from moonlet.losses.quantile import AbsoluteError, Quantile
from moonlet.losses.squared_error import SquaredError

__all__ = [
    "AbsoluteError",
    "BinaryCrossEntropy",
    "CustomLoss",
    "Gamma",
    "Huber",
    "Loss",
    "Poisson",
    "Quantile",
    "SoftmaxCrossEntropy",
    "SquaredError",
    "Tweedie",
    "traced_loss",
]
