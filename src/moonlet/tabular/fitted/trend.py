"""What a regressor predicts for times after the last that it learned from.

Networks extrapolate arbitrarily. So their time input is held at that last time, and a straight
trend is added, as far as the latest rows confirmed one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from moonlet.engine import Matrix, Work, allocate, blocks, inline, item, kernel, maximum, minimum
from moonlet.engine.call import Wired
from moonlet.engine.vocabulary import load_part
from moonlet.errors import MoonletError
from moonlet.layers.passing import pass_forward


@dataclass(frozen=True)
class Trend:
    """For each unit of input `column` past its `end`, an output rises by slope + growth * output.

    With the second term, a large shop can grow by more than a small one.
    """

    column: int
    end: float
    slope: np.ndarray
    growth: np.ndarray
    """Both have an entry for each target."""

    def held(self, X: np.ndarray) -> np.ndarray:
        """The networks' inputs."""
        X = X.copy()
        X[:, self.column] = np.minimum(X[:, self.column], self.end)
        return X

    def continued(self, outputs: np.ndarray, X: np.ndarray) -> np.ndarray:
        """From the networks' outputs for `held(X)`."""
        ahead = np.maximum(X[:, [self.column]].astype(np.float64) - self.end, 0)
        return _continued(outputs, ahead, self.slope, self.growth, np.maximum)

    def wire(self, networks: Callable[[np.ndarray], Wired], X: np.ndarray) -> Wired:
        """`continued(networks(held(X)), X)` as steps. They leave the buffer `X` as it was."""
        (outputs, steps), time = networks(X), X[self.column :][:1]
        given, rates = allocate(1, X.shape[1], X.dtype), np.array([self.slope, self.growth])
        last = _continue(given, self.end, rates, outputs)
        return outputs, [_hold(time, self.end, given), *steps, last, pass_forward(given, time)]

    def gradient(self, gradients: np.ndarray, outputs: np.ndarray, X: np.ndarray) -> np.ndarray:
        """That of `continued`, from the networks' gradients and outputs for `held(X)`."""
        ahead = np.maximum(X[:, [self.column]].astype(np.float64) - self.end, 0)
        factors = np.maximum(1 + ahead * self.growth, 0)
        gradients = gradients * factors[:, :, None]
        rise = self.slope + (factors > 0) * self.growth * outputs
        np.copyto(gradients[:, :, self.column], rise, where=ahead > 0)
        return gradients

    def scaled(self, shares: np.ndarray) -> Self:
        return replace(self, slope=shares * self.slope, growth=shares * self.growth)

    def describe(self) -> dict[str, Any]:
        return vars(self) | {"slope": self.slope.tolist(), "growth": self.growth.tolist()}

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], inputs: int, targets: int) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        column, end = description["column"], float(description["end"])
        rates = np.array([description["slope"], description["growth"]], float)
        fits = column in range(inputs) and rates.shape == (2, targets)
        if not (fits and np.isfinite([end, *rates.flat]).all()):
            raise MoonletError("its trend is malformed")
        return cls(int(column), end, *rates)


@inline
def _continued(outputs: Any, ahead: Any, slope: Any, growth: Any, maximum: Callable) -> Any:
    return outputs * maximum(1 + ahead * growth, 0) + ahead * slope


@kernel
def _hold(work: Work, time: Matrix, end: float, given: Matrix) -> None:
    for row in blocks(work, time):
        given[0, row], time[0, row] = time[0, row], minimum(time[0, row], end)


@kernel
def _continue(work: Work, time: Matrix, end: float, rates: Matrix, outputs: Matrix) -> None:
    for row in blocks(work, outputs):
        ahead = maximum(load_part(outputs, time, 0, row, outputs.lanes) - end, 0)
        for at in range(outputs.height):
            slope, growth = item(rates, 0, at), item(rates, 1, at)
            outputs[at, row] = _continued(outputs[at, row], ahead, slope, growth, maximum)
