"""What full-batch solvers share. They see all parameters as one float64 vector, a point."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from moonlet.checks import check_number


class Minimization(Protocol):
    """What a solver minimises. Any of the methods may end the fit, by an exception."""

    rows: int
    point: np.ndarray
    """The latest accepted point."""
    state: np.ndarray
    """Rows of a number for each parameter, kept from one fit to the next. At first, zeros."""

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective and its gradient. Where the network overflows, the objective is inf."""

    def curvature(self) -> np.ndarray:
        """The upper triangle of Gauss and Newton's estimate of the Hessian, at `point`."""

    def accept(self, point: np.ndarray) -> None:
        """End an iteration at the point last evaluated. Callbacks may then replace `point`."""


@dataclass(frozen=True, kw_only=True)
class Solver(ABC):
    """Settings only, like an `Optimizer`. Each of its iterations counts as an epoch."""

    kind: ClassVar[str]
    """Its name in model files, which must never change."""
    moments: ClassVar[int] = 0
    """How many rows of `Minimization.state` it needs."""
    uses_curvature: ClassVar[bool] = False

    tolerance: float
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance)
        check_number("weight_decay", self.weight_decay)

    @abstractmethod
    def minimize(self, problem: Minimization) -> str:
        """Iterate for as long as the problem allows. Returns why it gave up sooner."""
