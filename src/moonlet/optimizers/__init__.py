"""Optimisers: how gradients change the parameters."""

from moonlet.optimizers.adam import Adam
from moonlet.optimizers.base import Optimizer
from moonlet.optimizers.schedules import (
    Clock,
    CosineDecay,
    ExponentialDecay,
    InverseTimeDecay,
    Schedule,
    StepDecay,
)
from moonlet.optimizers.sgd import SGD

__all__ = [
    "SGD",
    "Adam",
    "Clock",
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "Optimizer",
    "Schedule",
    "StepDecay",
]
