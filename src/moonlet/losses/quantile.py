"""The quantile (pinball) loss, and absolute error, which is twice that of the median."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_number
from moonlet.losses.base import Loss


@dataclass(frozen=True)
class Quantile(Loss):
    """The loss whose best prediction is the given quantile of the target.

    Examples
    --------
    >>> from moonlet import Dense, Network, Quantile
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], loss=Quantile(0.9))
    """

    name = "quantile"

    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_number("quantile", self.quantile, least=1e-9, below=1)

    @property
    def aims_at(self) -> float:
        return self.quantile

    @staticmethod
    def formula(output: Any, target: Any, quantile: Any) -> Any:
        error = output - target
        return np.where(error > 0, 1 - quantile, quantile) * abs(error)


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """The absolute error. Its best prediction is the median."""

    name = "absolute_error"
    aims_at = 0.5

    @staticmethod
    def formula(output: Any, target: Any) -> Any:
        return abs(output - target)
