"""Half the Poisson, gamma and Tweedie deviances, for targets that are not negative.

Each takes an "exp" output, the predicted mean, and its best prediction is the mean.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from moonlet.errors import MoonletError
from moonlet.losses.base import Loss

_TINY = 1e-37  # Keeps logarithms and ratios finite where a target or its prediction is zero.


@dataclass(frozen=True)
class _Deviance(Loss):
    activation = "exp"

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.min() < 0:
            raise MoonletError(
                f"the {self.name.title()} loss takes no negative targets, but y holds "
                f"{targets.min():g}"
            )


@dataclass(frozen=True)
class Poisson(_Deviance):
    """For counts, whose variance grows like their mean."""

    name = "poisson"

    @staticmethod
    def formula(mean: Any, count: Any) -> Any:
        log_ratio = np.log(np.maximum(count, _TINY)) - np.log(np.maximum(mean, _TINY))
        return count * log_ratio - count + mean

    @staticmethod
    def delta_formula(mean: Any, count: Any) -> Any:
        return mean - count


@dataclass(frozen=True)
class Gamma(_Deviance):
    """For positive amounts, whose standard deviation grows like their mean."""

    name = "gamma"

    @staticmethod
    def formula(mean: Any, target: Any) -> Any:
        ratio = target / np.maximum(mean, _TINY)
        return ratio - 1 - np.log(np.maximum(ratio, _TINY))

    @staticmethod
    def delta_formula(mean: Any, target: Any) -> Any:
        return 1 - target / np.maximum(mean, _TINY)

    def check_targets(self, targets: np.ndarray) -> None:
        if targets.min() <= 0:
            raise MoonletError(
                f"the gamma loss takes only positive targets, but y holds {targets.min():g}. "
                '"tweedie" takes zeros too'
            )


@dataclass(frozen=True)
class Tweedie(_Deviance):
    """For amounts that are often exactly zero, such as insurance claims. It needs an "exp" output.

    Parameters
    ----------
    power : float
        The variance grows like the mean to this power. It lies between 1, which would be the
        "poisson" loss, and 2, which would be "gamma".

    Examples
    --------
    >>> from moonlet import Dense, Network, Tweedie
    >>> history = Network(1, [Dense(1, "exp")]).fit([[0], [1]], [0, 3], loss=Tweedie(1.2))
    """

    name = "tweedie"

    power: float = 1.5

    def __post_init__(self) -> None:
        if not (isinstance(self.power, Real) and 1 < self.power < 2):
            raise MoonletError(
                f'power must lie between 1 and 2, not {self.power!r}. For 1 use the "poisson" '
                'loss, and for 2 "gamma"'
            )

    @staticmethod
    def formula(mean: Any, target: Any, power: Any) -> Any:
        weight = np.maximum(mean, _TINY) ** (1 - power)
        least = target ** (2 - power) / ((1 - power) * (2 - power))
        return least + weight * (mean / (2 - power) - target / (1 - power))

    @staticmethod
    def delta_formula(mean: Any, target: Any, power: Any) -> Any:
        return np.maximum(mean, _TINY) ** (1 - power) * (mean - target)
