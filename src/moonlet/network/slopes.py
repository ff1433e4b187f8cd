"""Backpropagation from the outputs themselves, with no loss: their slopes, row by row.

With respect to the inputs these are `input_gradient`, and with respect to the parameters they are
the Jacobian that Levenberg-Marquardt needs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from moonlet.engine import Matrix, Work, blocks, kernel, lanes_of, my_range, round_up
from moonlet.errors import MoonletError
from moonlet.layers import NumberEmbedding
from moonlet.layers.base import Signal, Workspace, store_delta
from moonlet.network.circuit import wire_layers
from moonlet.network.data import check_inputs, convert, is_sparse, non_finite_error
from moonlet.network.stack import Stack

_BLOCK_ROWS = 256


class Slopes:
    """The layers on buffers for one block of rows, which Python may read between passes."""

    def __init__(self, stack: Stack, rows: int, most: int, to_inputs: bool) -> None:
        self.stack = stack
        self.capacity = round_up(-(-rows // -(-rows // most)), lanes_of(stack.dtype))
        """Rows in a block. Blocks are even, so the last has little padding."""
        space = Workspace(stack.dtype, self.capacity, backward=True)
        deltas = space.buffer(stack.inputs) if to_inputs else None
        circuit = wire_layers(stack.layers, Signal(space.buffer(stack.inputs), deltas), space)
        self.signals: list[Any] = circuit.signals
        self._seeds = space.buffer(stack.outputs)
        self._forward = circuit.forward
        self._backward = [_start_deltas(self._seeds, circuit.signals[-1].back), *circuit.backward]

    def passes(self, X: Any, factors: np.ndarray | None = None) -> Iterator[tuple[slice, int]]:
        """Yield each block's rows and each output, once `signals` hold that output's deltas.

        `factors` multiply each row's deltas. Past the block's last row, the deltas are zero.
        """
        inputs, seeds = self.signals[0].values, self._seeds
        for start in range(0, X.shape[0], self.capacity):
            rows = slice(start, min(start + self.capacity, X.shape[0]))
            block, count = X[rows].toarray() if is_sparse(X) else X[rows], rows.stop - start
            inputs[:, :count], inputs[:, count:] = convert(block.T, inputs.dtype, "K"), 0
            if not np.isfinite(inputs).all():
                raise non_finite_error("X", block, inputs.dtype, start)
            for step in self._forward:
                step.run(self.capacity)
            for output in range(self.stack.outputs):
                seeds[:] = 0
                seeds[output, :count] = 1 if factors is None else factors[rows]
                if self.stack.last.activation == "softmax":  # dp_k/dz_j = p_k ([j = k] - p_j)
                    probabilities = self.signals[-1].values
                    seeds[:] = probabilities[output] * (seeds - seeds[output] * probabilities)
                for step in self._backward:
                    step.run(self.capacity)
                yield rows, output


@kernel
def _start_deltas(work: Work, seeds: Matrix, back: tuple[Any, ...]) -> None:
    for unit in my_range(work, seeds.height):
        for row in blocks(work, seeds):
            store_delta(seeds[unit, row], unit, row, *back)


def input_gradient(stack: Stack, X: Any) -> np.ndarray:
    if any(isinstance(layer, NumberEmbedding) for layer in stack.layers):
        raise MoonletError("input_gradient cannot pass back through a NumberEmbedding")
    X = check_inputs(stack, X)
    result = np.empty((X.shape[0], stack.outputs, stack.inputs), stack.dtype)
    if len(result):
        slopes = Slopes(stack, len(result), _BLOCK_ROWS, to_inputs=True)
        for rows, output in slopes.passes(X):
            result[rows, output] = slopes.signals[0].deltas[:, : rows.stop - rows.start].T
    return result
