"""L-BFGS (Liu and Nocedal, 1989): SciPy's iteration, on the engine's loss and gradient."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from moonlet.checks import check_count
from moonlet.optimizers.solver import Minimization, Solver

_ENDINGS = "converged", "max_evaluations", "stalled"  # By SciPy's status.
_HOPELESS = 1e8  # Times the least loss so far.


@dataclass(frozen=True, kw_only=True)
class LBFGS(Solver):
    """A quasi-Newton method on all rows at once. It needs no learning rate, and suits a few
    thousand rows. Each `fit` learns the curvature afresh.

    Parameters
    ----------
    tolerance : float
        Stop when no gradient is larger than this. It also stops when an iteration gains less than
        2.2e-9 times the loss, or times 1 if the loss is smaller.
    max_evaluations : int
        Stop after the iteration in which the loss has been evaluated more often than this.
    weight_decay : float
        Adds `weight_decay / 2` times the sum of the squared weights to what is minimised.

    Examples
    --------
    >>> from moonlet import LBFGS, Dense, Network
    >>> net = Network(1, [Dense(1)], dtype="float64", random_state=0)
    >>> net.fit([[0], [1], [2]], [1, 3, 5], optimizer=LBFGS()).stopped_by
    'converged'
    >>> net.predict([[3]]).round(3).tolist()
    [[7.0]]
    """

    kind = "LBFGS"

    tolerance: float = 1e-5
    max_evaluations: int = 15_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("max_evaluations", self.max_evaluations)

    def minimize(self, problem: Minimization) -> str:
        evaluations = 0
        while True:  # It goes round again only if a callback has changed the weights.
            search = _Search(problem)
            result = optimize.minimize(
                search.evaluate,
                problem.point,
                jac=True,
                method="L-BFGS-B",
                callback=search.accept,
                options={
                    "gtol": self.tolerance,
                    "maxfun": self.max_evaluations - evaluations,
                    "maxiter": math.inf,
                },
            )
            evaluations += result.nfev
            if not search.was_moved:
                return _ENDINGS[result.status]
            if evaluations > self.max_evaluations:
                return "max_evaluations"


class _Search:
    """The problem as SciPy needs it, for one run from one starting point."""

    def __init__(self, problem: Minimization) -> None:
        self.problem, self.was_moved = problem, False
        self._ceiling = math.inf

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self.problem.evaluate(point)
        self._ceiling = min(self._ceiling, _HOPELESS * (1 + abs(value)))
        if value < self._ceiling:
            return value, gradient
        # SciPy's line search cannot come back from infinity, and crawls down an exponential.
        # From a flat ceiling it steps well back.
        return self._ceiling, np.zeros_like(point)

    def accept(self, point: np.ndarray) -> None:
        self.problem.accept(point)
        self.was_moved = self.problem.point is not point
        if self.was_moved:
            raise StopIteration
