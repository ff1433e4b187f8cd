"""Huber's loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_number
from moonlet.losses.base import Loss


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared error up to `delta`, and linear beyond, so that outliers pull less.

    Examples
    --------
    >>> from moonlet import Dense, Huber, Network
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], loss=Huber(0.5))
    """

    name = "huber"

    delta: float = 1.0

    def __post_init__(self) -> None:
        check_number("delta", self.delta, least=1e-30)

    @staticmethod
    def formula(output: Any, target: Any, delta: Any) -> Any:
        error = output - target
        return np.where(abs(error) < delta, 0.5 * error**2, delta * (abs(error) - 0.5 * delta))
