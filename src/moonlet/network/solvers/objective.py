"""A job as the `Minimization` that a full-batch solver minimises."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from moonlet.errors import DivergenceError, MoonletError
from moonlet.layers import Dropout
from moonlet.network.job import Job, with_mean_weight_of_one
from moonlet.network.solvers.blas import one_blas_thread
from moonlet.network.stack import Stack
from moonlet.network.storage import positions_of
from moonlet.network.train.gradient import Gradient
from moonlet.optimizers.solver import Solver

_THREADED_PARAMETERS = 1000  # From here, J'J and its factors are worth the threads of BLAS.


class _Stop(Exception):
    """Ends a solver's loop from inside. Its argument is the reason."""


class Objective:
    """The loss plus the penalty, over all rows. Trial points pass through the stack's weights."""

    def __init__(self, stack: Stack, job: Job, solver: Solver) -> None:
        self.stack, self.solver = stack, solver
        self.job = job = _as_one_batch(stack, job, solver)
        self.rows = job.training.rows
        if solver.uses_curvature:
            from moonlet.network.solvers.curvature import Curvature  # It loads SciPy.

            self._curvature = Curvature(stack, job)
        self._gradient = Gradient(stack, job)
        self.figures = self._gradient.figures
        self._positions = positions_of(stack)

    def solve(self, record: Callable[[np.ndarray], bool]) -> str:
        """Run the solver, and return why it stopped. The weights end at an accepted point.

        `record` takes each iteration's figures, and returns True to stop.
        """
        moments, positions = self.stack.optimizer_state.moments, self._positions
        self.point, self.state = self._weights(), moments.compress(positions, axis=1)
        self._record, self._iterations, self._is_on_trial = record, 0, False
        if not self.job.epochs:
            return "epochs"
        try:
            is_large = self.solver.uses_curvature and self.stack.count >= _THREADED_PARAMETERS
            with nullcontext() if is_large and self.job.threads > 1 else one_blas_thread:
                reason = self.solver.minimize(self)
            if not self._iterations:  # The history should still say what the loss is.
                self.evaluate(self.point)
                record(self._latest[:, None])
            return reason
        except _Stop as stop:
            return stop.args[0]
        finally:
            for moment, values in zip(moments, self.state, strict=True):
                moment[positions] = values
            if self._is_on_trial:
                self.stack.flat[positions] = self.point

    def evaluate(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        self._check_time()
        self._is_on_trial = True
        with np.errstate(over="ignore"):
            self.stack.flat[self._positions] = point
        try:
            self._latest, gradient = self._gradient()
        except DivergenceError:
            if np.array_equal(point, self.point, equal_nan=True):
                raise DivergenceError(
                    "the loss is infinite or NaN before any step. Scale X and y to about 1"
                ) from None
            self._gradient = Gradient(self.stack, self.job)  # The old one's buffers hold NaN.
            return math.inf, np.zeros_like(point)
        value = float(self._latest[0] + self._latest[1])
        return value, gradient[self._positions].astype(np.float64, copy=False)

    def curvature(self) -> np.ndarray:
        return self._curvature(self._check_time)

    def accept(self, point: np.ndarray) -> None:
        point[:] = self._weights()  # As rounded to the network's dtype.
        self.point, self._is_on_trial = point, False
        self._iterations += 1
        before = self.stack.flat.copy()
        if self._record(self._latest[:, None]):
            raise _Stop("callback")
        if self._iterations == self.job.epochs:
            raise _Stop("epochs")
        if (before != self.stack.flat).any():
            self.point = self._weights()

    def _weights(self) -> np.ndarray:
        return self.stack.flat[self._positions].astype(np.float64)

    def _check_time(self) -> None:
        if time.perf_counter() > self.job.deadline:
            raise _Stop("time_limit")


def _as_one_batch(stack: Stack, job: Job, solver: Solver) -> Job:
    """The same job, with every kind of penalty in `l2`."""
    name, data = type(solver).__name__, job.training
    if job.batch < data.rows:
        raise MoonletError(f"{name} takes all rows at once, so leave batch_size at None")
    if any(isinstance(layer, Dropout) and layer.rate for layer in stack.layers):
        raise MoonletError(f"{name} needs the same loss on every pass, so it takes no dropout")
    training = with_mean_weight_of_one(data)
    total = data.rows if data.weights is None else float(data.weights.sum(dtype=np.float64))
    l2 = solver.weight_decay + (job.l2 / total if job.per_batch else job.l2)
    return replace(job, training=training, l2=l2, per_batch=False)
