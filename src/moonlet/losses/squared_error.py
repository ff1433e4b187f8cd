"""Squared error."""

from dataclasses import dataclass

from moonlet.engine import Lanes, inline
from moonlet.losses.base import Loss


@inline
def _rule(output: Lanes, target: Lanes) -> tuple[Lanes, Lanes]:
    error = output - target
    return 0.5 * error * error, error


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared error. Its best prediction is the mean."""

    name = "squared_error"
    rule = _rule
