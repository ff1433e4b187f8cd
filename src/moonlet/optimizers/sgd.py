"""Gradient descent, plain or with momentum."""

from dataclasses import dataclass
from typing import Any

from moonlet.checks import check_number
from moonlet.engine import Lanes, Matrix, inline
from moonlet.optimizers.base import Optimizer


@inline
def _plain(gradient: Lanes, rate: float, moments: Matrix, i: int) -> Lanes:
    return -rate * gradient


@inline
def _momentum(gradient: Lanes, rate: float, moments: Matrix, i: int, momentum: float) -> Lanes:
    velocity = momentum * moments[0, i] - rate * gradient
    moments[0, i] = velocity
    return velocity


@inline
def _nesterov(gradient: Lanes, rate: float, moments: Matrix, i: int, momentum: float) -> Lanes:
    return momentum * _momentum(gradient, rate, moments, i, momentum) - rate * gradient


@dataclass(frozen=True)
class SGD(Optimizer):
    """Gradient descent: `velocity = momentum * velocity - rate * gradient`, then add the velocity.

    Parameters
    ----------
    learning_rate : float
    momentum : float
        From 0 to 1.
    nesterov : bool
        Step from where the velocity is about to lead.
    weight_decay : float
        Each update shrinks the weights, but not the biases, by `rate * weight_decay`.
    schedule : callable, optional
        A factor on the rate, such as `StepDecay(100)`.

    Examples
    --------
    >>> from moonlet import SGD, StepDecay
    >>> optimizer = SGD(0.1, momentum=0.9, nesterov=True, schedule=StepDecay(100))
    """

    kind = "SGD"
    moments = 1

    learning_rate: float = 0.01
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.momentum != 1:
            check_number("momentum", self.momentum, below=1)

    def rule(self) -> tuple[Any, tuple[float, ...]]:
        if not self.momentum:
            return _plain, ()
        return _nesterov if self.nesterov else _momentum, (float(self.momentum),)
