"""Schedules: a factor on the learning rate, as a function of how far training has come."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moonlet.checks import check_count, check_number


class Clock(NamedTuple):
    """When each of a run of updates happens. Every field has one entry per update."""

    epoch: np.ndarray
    """Epochs completed, earlier fits included."""
    progress: np.ndarray
    """The share of this fit's updates already made, from 0 to just under 1."""


Schedule = Callable[[Clock], np.ndarray | float]
"""Any function from a `Clock` to factors will do, such as `lambda clock: 1 - clock.progress`."""


@dataclass(frozen=True)
class ExponentialDecay:
    """Multiply the rate by `factor` after each epoch."""

    factor: float = 0.99

    def __post_init__(self) -> None:
        check_number("factor", self.factor)

    def __call__(self, clock: Clock) -> np.ndarray:
        return float(self.factor) ** clock.epoch


@dataclass(frozen=True)
class StepDecay:
    """Multiply the rate by `factor` after every `epochs` epochs."""

    epochs: int
    factor: float = 0.5

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs)
        check_number("factor", self.factor)

    def __call__(self, clock: Clock) -> np.ndarray:
        return float(self.factor) ** (clock.epoch // self.epochs)


@dataclass(frozen=True)
class InverseTimeDecay:
    """Divide the rate by 1 + decay * epoch."""

    decay: float = 0.01

    def __post_init__(self) -> None:
        check_number("decay", self.decay)

    def __call__(self, clock: Clock) -> np.ndarray:
        return 1 / (1 + self.decay * clock.epoch)


@dataclass(frozen=True)
class CosineDecay:
    """Lower the rate to zero along half a cosine, over the length of one `fit`."""

    def __call__(self, clock: Clock) -> np.ndarray:
        return 0.5 + 0.5 * np.cos(np.pi * clock.progress)
