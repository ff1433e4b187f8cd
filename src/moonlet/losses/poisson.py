"""The Poisson loss, for counts."""

from dataclasses import dataclass

import numpy as np

from moonlet.engine import Lanes, inline, log, maximum
from moonlet.errors import MoonletError
from moonlet.losses.base import Loss

_TINY = 1e-37  # Keeps the logarithms finite where a count or its prediction is zero.


@inline
def _rule(mean: Lanes, count: Lanes) -> tuple[Lanes, Lanes]:
    ratio = log(maximum(count, _TINY)) - log(maximum(mean, _TINY))
    return count * ratio - count + mean, mean - count


@dataclass(frozen=True)
class Poisson(Loss):
    """Half the Poisson deviance, on an "exp" output."""

    name = "poisson"
    rule = _rule
    activation = "exp"

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.min() < 0:
            raise MoonletError(
                f"the Poisson loss takes no negative targets, but y holds {targets.min():g}"
            )
