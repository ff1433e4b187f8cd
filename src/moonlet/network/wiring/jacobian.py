"""Backpropagation from the outputs themselves, with no loss: their gradients, row by row.

With respect to the inputs these are `input_gradient`, and with respect to the parameters they are
the Jacobian that Levenberg-Marquardt needs.
"""

from typing import Any

import numpy as np

from moonlet.engine import Matrix, Step, Work, blocks, kernel, my_range
from moonlet.layers.base import store_delta
from moonlet.network.stack import Stack
from moonlet.network.wiring.layer_graph import LayerGraph


def backward_passes(stack: Stack, graph: LayerGraph, factors: np.ndarray) -> list[list[Step]]:
    """For each output, the steps that put its gradient, times each row's factor, in the deltas."""
    outputs = graph.signals[-1]
    probabilities = outputs.values if stack.last.activation == "softmax" else None
    return [
        [_start(output, stack.outputs, factors, probabilities, outputs.back), *graph.backward]
        for output in range(stack.outputs)
    ]


@kernel
def _start(
    work: Work, output: int, units: int, factors: Matrix, p: Matrix, back: tuple[Any, ...]
) -> None:
    for unit in my_range(work, units):
        is_output = 1.0 if unit == output else 0.0
        for row in blocks(work, factors):
            if p is None:
                store_delta(factors[0, row] * is_output, unit, row, *back)
            else:  # A softmax: dp_k/dz_j = p_k ([j = k] - p_j)
                gradient = p[output, row] * (is_output - p[unit, row])
                store_delta(factors[0, row] * gradient, unit, row, *back)
