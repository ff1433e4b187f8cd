"""Levenberg-Marquardt on data in any units.

Its damping, tolerance and penalty all assume numbers of about unit size. So it fits a copy of the
network to standardised data, and after each iteration folds the scaling into the real network's
first and last layers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from moonlet.errors import DivergenceError
from moonlet.layers import Dense
from moonlet.network.arrays import Samples, is_sparse
from moonlet.network.job import Job
from moonlet.network.solvers.objective import Objective
from moonlet.network.stack import Stack
from moonlet.network.train.gradient import Gradient
from moonlet.optimizers.solver import Solver

# A column within these bounds is left as it is, so that on scaled data the penalty is on the very
# weights that the user sees.
_LEAST_SPREAD, _MOST_SPREAD, _FARTHEST_MEAN = 0.1, 4.0, 2.0


class Scaling(NamedTuple):
    """A column is `center + scale * its standardised form`."""

    center: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, columns: Any, can_center: bool) -> "Scaling":
        """Only a bias can take up a center. Without one, the scale is the root mean square."""
        if is_sparse(columns):
            squares = np.bincount(
                columns.indices, columns.data.astype(float) ** 2, columns.shape[1]
            )
            center, spread = np.zeros(len(squares)), np.sqrt(squares / columns.shape[0])
        else:
            center = columns.mean(axis=0, dtype=float) * can_center
            spread = np.hypot.reduce(columns - center, axis=0) / np.sqrt(len(columns))
        is_constant = spread <= 1e-12 * abs(center)  # What is left is the rounding of the mean.
        spread[is_constant] = 1
        is_off = (spread < _LEAST_SPREAD) | (spread > _MOST_SPREAD) | (abs(center) > _FARTHEST_MEAN)
        return cls(np.where(is_off, center, 0), np.where(is_off, spread, 1))

    @property
    def changes_nothing(self) -> bool:
        return not self.center.any() and bool((self.scale == 1).all())

    def inverse(self) -> "Scaling":
        return Scaling(-self.center / self.scale, 1 / self.scale)

    def standardize(self, columns: Any) -> Any:
        if is_sparse(columns):
            cells = (columns.data / self.scale[columns.indices]).astype(columns.dtype)
            return type(columns)((cells, columns.indices, columns.indptr), columns.shape)
        standardized = np.empty_like(columns)
        standardized[:] = (columns - self.center) / self.scale
        return standardized


def objective_for(stack: Stack, job: Job, solver: Solver) -> "Objective | ScaledObjective":
    if solver.uses_curvature:
        X, y, _ = job.training
        inputs = Scaling.of(X, _first_dense(stack).has_bias)
        outputs = Scaling(np.zeros(stack.outputs), np.ones(stack.outputs))
        if stack.last.activation == "identity":  # No scaling can pass through another activation.
            outputs = Scaling.of(y, stack.last.has_bias)
        if not (inputs.changes_nothing and outputs.changes_nothing):
            return ScaledObjective(stack, job, solver, inputs, outputs)
    return Objective(stack, job, solver)


class ScaledObjective:
    """Callbacks, the history and the caller see only the real network, in the user's units."""

    def __init__(
        self, stack: Stack, job: Job, solver: Solver, inputs: Scaling, outputs: Scaling
    ) -> None:
        self.stack, self._inputs, self._outputs = stack, inputs, outputs
        self._copy = Stack(stack.inputs, stack.layers, stack.dtype)
        X, y, weights = job.training
        scaled = Samples(inputs.standardize(X), outputs.standardize(y), weights)
        scaled_job = replace(job, training=scaled, validation=None, metrics=())
        self._objective = Objective(self._copy, scaled_job, solver)
        self._in_user_units = Gradient(stack, job)
        self.figures = self._in_user_units.figures

    def solve(self, record: Callable[[np.ndarray], bool]) -> str:
        stack, copy = self.stack, self._copy
        to_user = self._inputs, self._outputs
        to_standard = self._inputs.inverse(), self._outputs.inverse()

        def record_in_user_units(scaled_figures: np.ndarray) -> bool:
            _fold(copy, stack, *to_user)
            try:
                figures, _ = self._in_user_units()
            except DivergenceError:
                raise DivergenceError(
                    f"in the data's own units, the loss or its gradient is too large for "
                    f"{stack.dtype}. Scale X and y to about 1"
                ) from None
            figures[0] = scaled_figures[0, 0] * np.mean(self._outputs.scale**2)  # The penalty.
            before = stack.flat.copy()
            should_stop = record(figures[:, None])
            if (before != stack.flat).any():
                _fold(stack, copy, *to_standard)
            return should_stop

        copy.optimizer_state = stack.optimizer_state
        if stack.has_starting_weights:  # They were drawn for data of unit size.
            copy.flat[:] = stack.flat
        else:
            _fold(stack, copy, *to_standard)
        return self._objective.solve(record_in_user_units)


def _first_dense(stack: Stack) -> Dense:
    return next(layer for layer in stack.layers if isinstance(layer, Dense))


def _fold(source: Stack, to: Stack, inputs: Scaling, outputs: Scaling) -> None:
    """Make `to` standardise its inputs, apply `source`, and unstandardise the outputs."""
    to.flat[:] = source.flat
    first, last = _first_dense(to), to.last
    first.weights = first.weights / inputs.scale[:, None]
    if first.bias is not None:
        first.bias = first.bias - inputs.center @ first.weights
    last.weights = last.weights * outputs.scale
    if last.bias is not None:
        last.bias = last.bias * outputs.scale + outputs.center
