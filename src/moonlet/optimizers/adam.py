"""Adam (Kingma and Ba, 2015), with decoupled weight decay (Loshchilov and Hutter, 2019)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_number
from moonlet.engine import Lanes, Matrix, inline, sqrt
from moonlet.optimizers.base import Optimizer


@inline
def _adam(
    gradient: Lanes,
    rate: float,
    moments: Matrix,
    i: int,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> Lanes:
    mean = beta1 * moments[0, i] + (1 - beta1) * gradient
    square = beta2 * moments[1, i] + (1 - beta2) * (gradient * gradient)
    moments[0, i], moments[1, i] = mean, square
    return -rate * mean / (sqrt(square) + epsilon)


@dataclass(frozen=True)
class Adam(Optimizer):
    """Adam: each parameter steps by its mean gradient over its root mean square gradient.

    Parameters
    ----------
    learning_rate : float
    beta1, beta2 : float
        How slowly the two running means forget.
    epsilon : float
        Added to the root before its bias is corrected, as in scikit-learn and Keras.
    weight_decay : float
        Each update shrinks the weights, but not the biases, by `rate * weight_decay` (AdamW).
    schedule : callable, optional
        A factor on the rate, such as `CosineDecay()`.

    Examples
    --------
    >>> from moonlet import Adam, CosineDecay
    >>> optimizer = Adam(0.01, weight_decay=0.1, schedule=CosineDecay())
    """

    kind = "Adam"
    moments = 2

    learning_rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("beta1", self.beta1, below=1)
        check_number("beta2", self.beta2, below=1)
        check_number("epsilon", self.epsilon, least=1e-37)  # Any less, and float32 divides 0 by 0.

    def rule(self) -> tuple[Any, tuple[float, ...]]:
        return _adam, (float(self.beta1), float(self.beta2), float(self.epsilon))

    def correction(self, steps: np.ndarray) -> np.ndarray:
        """Both means start at zero, and so are too small at first."""
        count = steps + 1.0
        return np.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)
