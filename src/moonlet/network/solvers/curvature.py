"""J'J, where J has the gradient of every output of every row with respect to every parameter.

J exists for one block of rows at a time, so memory does not grow with the rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas

from moonlet.engine import Step, lanes_of, round_up
from moonlet.errors import MoonletError
from moonlet.layers import Dense, Dropout
from moonlet.layers.base import Signal, Workspace
from moonlet.losses import SquaredError
from moonlet.network.arrays import is_sparse
from moonlet.network.job import Job
from moonlet.network.stack import Stack
from moonlet.network.wiring.jacobian import backward_passes
from moonlet.network.wiring.layer_graph import wire_layers

MAX_PARAMETERS = 5000  # Two matrices of 200 MB, and about a second to solve.
_BLOCK_CELLS = 100_000  # Of J. Such a block is still in the second-level cache when it is read.
_LEAST_BLOCK_ROWS = 256


class Curvature:
    """Gauss and Newton's estimate of the Hessian of a job's squared error and penalty."""

    def __init__(self, stack: Stack, job: Job) -> None:
        _check(stack, job)
        self.stack, data = stack, job.training
        most = max(_BLOCK_CELLS // stack.count, _LEAST_BLOCK_ROWS)
        blocks = -(-data.rows // most)  # They are even, so the last has little padding.
        self._block = round_up(-(-data.rows // blocks), lanes_of(stack.dtype))
        space = Workspace(stack.dtype, self._block, backward=True)
        self._graph = wire_layers(stack.layers, Signal(space.buffer(stack.inputs)), space)
        self._factors = space.buffer(1)
        self._passes = backward_passes(stack, self._graph, self._factors)
        self._data = data
        self._jacobian = np.empty((stack.count, self._block))
        self._matrix = np.empty((stack.count, stack.count), order="F")
        self._penalty = np.concatenate(
            [np.full(p.height * p.width, job.l2 * p.decay) for _, _, p in stack.parameters()]
        )

    def __call__(self, between_blocks: Callable[[], None]) -> np.ndarray:
        """The upper triangle at the stack's current weights, in a reused array."""
        matrix, mean = self._matrix, 1 / self._data.rows
        matrix[:] = 0
        np.fill_diagonal(matrix, self._penalty)
        for start in range(0, self._data.rows, self._block):
            self._load(slice(start, start + self._block))
            self._run(self._graph.forward)
            for steps in self._passes:
                self._run(steps)
                self._fill_jacobian()
                blas.dsyrk(mean, self._jacobian.T, 1.0, matrix, trans=True, overwrite_c=True)
                between_blocks()
        return matrix

    def _load(self, rows: slice) -> None:
        """Past the last row the factors are zero, and so are the deltas."""
        (X, _, weights), inputs = self._data, self._graph.signals[0].values
        block = X[rows].toarray() if is_sparse(X) else X[rows]
        inputs[:, : len(block)], self._factors[0, len(block) :] = block.T, 0
        self._factors[0, : len(block)] = 1 if weights is None else np.sqrt(weights[rows, 0])

    def _run(self, steps: list[Step]) -> None:
        for step in steps:
            step.run(self._block)

    def _fill_jacobian(self) -> None:
        """For each row, a weight's gradient is its input times its unit's delta."""
        signals: list[Any] = self._graph.signals
        start = 0
        for layer, name, parameter in self.stack.parameters():
            deltas, end = signals[layer + 1].deltas, start + parameter.height * parameter.width
            inputs = signals[layer].values[:, None] if name == "weights" else 1
            gradients = self._jacobian[start:end].reshape(parameter.height, parameter.width, -1)
            np.multiply(inputs, deltas, out=gradients)
            start = end


def _check(stack: Stack, job: Job) -> None:
    if not isinstance(job.loss, SquaredError):
        raise MoonletError(
            f"Levenberg-Marquardt minimises squared_error, not {job.loss.name}. Use L-BFGS or Adam"
        )
    if not all(isinstance(layer, Dense | Dropout) for layer in stack.layers):
        raise MoonletError("Levenberg-Marquardt takes Dense layers only. Use L-BFGS or Adam")
    if stack.count > MAX_PARAMETERS:
        raise MoonletError(
            f"Levenberg-Marquardt takes at most {MAX_PARAMETERS:,} parameters, as its memory grows "
            f"with their square, and this network has {stack.count:,}. Use fewer or narrower "
            "hidden layers (10 to 30 units are usual), or L-BFGS or Adam"
        )
