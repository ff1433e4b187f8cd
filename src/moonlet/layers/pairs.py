"""A dense layer's operands as pairs of bfloat16, which some CPUs multiply twice as fast.

A product wants its pairs along the index that it sums over. The weights, the inputs and the deltas
each enter two products, and are summed over one index in the first and the other in the second.
"""

from typing import NamedTuple

import numpy as np

from moonlet.engine import Matrix, Step, Work, kernel, my_range, zero
from moonlet.engine.vocabulary import pair_lanes, pair_neighbours
from moonlet.layers.base import Workspace


class Pairs(NamedTuple):
    down: np.ndarray
    """Half as high: `[i, j]` holds the matrix's `[2 i, j]` and `[2 i + 1, j]`."""
    across: np.ndarray
    """Half as wide: `[i, j]` holds `[i, 2 j]` and `[i, 2 j + 1]`."""
    step: Step
    """Fills both."""


def pairs_of(matrix: np.ndarray, space: Workspace, is_buffer: bool, kept: bool) -> Pairs:
    """A buffer is as wide as the rows at hand. `across` can be `kept` for the backward pass."""
    height, width = matrix.shape
    down = space.scratch(("pairs down", is_buffer), half(height), width)
    shape = height, half(width)
    across = space.matrix(*shape) if kept else space.scratch("pairs across", *shape)
    return Pairs(down, across, _pack(matrix, 0 if is_buffer else width, down, across))


def pairs_of_ones(space: Workspace) -> np.ndarray:
    ones = space.matrix(1, half(space.capacity))
    ones.view(np.uint16).fill(np.float32(1).view(np.uint32) >> 16)
    return ones


def half(count: int) -> int:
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
