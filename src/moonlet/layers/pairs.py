"""A dense layer's operands as pairs of bfloat16, which some CPUs multiply twice as fast.

A product wants its pairs along the index that it sums over. The weights, the inputs and the deltas
each enter two products, and are summed over one index in the first and the other in the second.
"""

from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import Matrix, Step, Work, kernel, multiply_pairs, my_range, zero
from moonlet.engine.transfer import to_row_major
from moonlet.engine.vocabulary import pair_lanes, pair_neighbours
from moonlet.layers import dense_kernels
from moonlet.layers.base import Layer, Signal, Wiring, Workspace


def wire(
    dense: Layer, inputs: Signal, outputs: Signal, finish: tuple[Any, ...], space: Workspace
) -> Wiring:
    """The layer's usual three products, for training."""
    assert outputs.deltas is not None
    assert space.gradient is not None
    weights = _pairs_of(dense.values("weights"), space, is_buffer=False, kept=True)
    x = _pairs_of(inputs.values, space, is_buffer=True, kept=True)
    product = dense_kernels.forward(multiply_pairs, weights.down, x.down, dense.outputs, finish)
    deltas = _pairs_of(outputs.deltas, space, is_buffer=True, kept=False)
    flipped = space.scratch("flipped deltas", _half(space.capacity), dense.outputs)
    backward = [deltas.step, to_row_major(deltas.across, flipped, True)]
    if inputs.deltas is not None:
        backward.append(
            dense_kernels.backward(multiply_pairs, weights.across, deltas.down, inputs.back)
        )
    for name, parameter in dense.parameters.items():
        factors = x.across if name == "weights" else _pairs_of_ones(space)
        gradient = parameter.view(space.gradient)
        backward.append(dense_kernels.gradient(multiply_pairs, factors, flipped, gradient, True))
    return Wiring(outputs, [weights.step, x.step, product], backward)


class _Pairs(NamedTuple):
    down: np.ndarray
    """Half as high: `[i, j]` holds the matrix's `[2 i, j]` and `[2 i + 1, j]`."""
    across: np.ndarray
    """Half as wide: `[i, j]` holds `[i, 2 j]` and `[i, 2 j + 1]`."""
    step: Step
    """Fills both."""


def _pairs_of(matrix: np.ndarray, space: Workspace, is_buffer: bool, kept: bool) -> _Pairs:
    """A buffer is as wide as the rows at hand. `across` can be `kept` for the backward pass."""
    height, width = matrix.shape
    down = space.scratch(("pairs down", is_buffer), _half(height), width)
    shape = height, _half(width)
    across = space.matrix(*shape) if kept else space.scratch("pairs across", *shape)
    return _Pairs(down, across, _pack(matrix, 0 if is_buffer else width, down, across))


def _pairs_of_ones(space: Workspace) -> np.ndarray:
    ones = space.matrix(1, _half(space.capacity))
    ones.view(np.uint16).fill(np.float32(1).view(np.uint32) >> 16)
    return ones


def _half(count: int) -> int:
    return -(-count // 2)


@kernel
def _pack(work: Work, x: Matrix, width: int, down: Matrix, across: Matrix) -> None:
    width = width or work.rows
    for pair in my_range(work, down.height):
        i = 2 * pair
        for j in range(0, width, 2 * x.lanes):
            k, has_below = j + x.lanes, i + 1 < x.height
            here, below = x[i, j], x[i + 1, j] if has_below else zero(x)
            right = below_right = zero(x)
            down[pair, j] = pair_lanes(here, below)
            if k < width:
                right, below_right = x[i, k], x[i + 1, k] if has_below else zero(x)
                down[pair, k] = pair_lanes(right, below_right)
            across[i, j >> 1] = pair_neighbours(here, right)
            across[i + 1, j >> 1] = pair_neighbours(below, below_right)
