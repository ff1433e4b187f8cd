"""Squared error."""

from dataclasses import dataclass
from typing import Any

from moonlet.losses.base import Loss


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared error. Its best prediction is the mean."""

    name = "squared_error"

    @staticmethod
    def formula(output: Any, target: Any) -> Any:
        return 0.5 * (output - target) ** 2
