"""Huber's loss."""

from dataclasses import dataclass

from moonlet.checks import check_number
from moonlet.engine import Lanes, inline, maximum, minimum
from moonlet.losses.base import Loss


@inline
def _rule(output: Lanes, target: Lanes, delta: float) -> tuple[Lanes, Lanes]:
    error = output - target
    slope = maximum(minimum(error, delta), -delta)
    return slope * (error - 0.5 * slope), slope


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared error up to `delta`, and linear beyond, so that outliers pull less.

    Examples
    --------
    >>> from moonlet import Dense, Huber, Network
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], loss=Huber(0.5))
    """

    name = "huber"
    rule = _rule

    delta: float = 1.0

    def __post_init__(self) -> None:
        check_number("delta", self.delta, least=1e-30)
