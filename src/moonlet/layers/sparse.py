"""A dense layer's two products with its input, where that input is a CSR matrix.

Lanes run along the units, and each stored cell touches one row of the weights.
"""

from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import (
    Matrix,
    Port,
    Step,
    Work,
    inline,
    item,
    kernel,
    lanes_of,
    my_range,
    set_item,
    share,
    zero,
)


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix, and the numbers of the rows to take."""

    starts: Port
    columns: Port
    cells: Port
    picks: np.ndarray


@inline
def _stored_cells(starts: Matrix, picks: Matrix, row: int) -> range:
    row = item(picks, 0, row)
    return range(item(starts, 0, row), item(starts, 0, row + 1))


@kernel
def forward(work: Work, weights: Matrix, x: tuple[Any, ...], sums: Matrix) -> None:
    """`sums[row, unit] = x @ weights`."""
    starts, columns, cells, picks = x
    for row in my_range(work, work.rows):
        for unit in range(0, weights.width, weights.lanes):
            total = zero(sums)  # It stays in registers.
            for cell in _stored_cells(starts, picks, row):
                total += item(cells, 0, cell) * weights[item(columns, 0, cell), unit]
            sums[row, unit] = total


def gradient(x: SparseRows, flipped_deltas: np.ndarray, to: np.ndarray) -> Step:
    """The step that sets `to`, which starts as zeros, to `x.T @ deltas`."""
    blocks_of_units = -(-to.shape[1] // lanes_of(to.dtype))
    return _gradient(x, flipped_deltas, to, np.zeros((blocks_of_units, len(to)), np.uint8))


@kernel
def _gradient(
    work: Work, x: tuple[Any, ...], flipped_deltas: Matrix, to: Matrix, touched: Matrix
) -> None:
    """In packed weights the lanes run on into later rows, and add zero.

    A batch touches few rows of `to`, so each part marks them, and later clears only those.
    """
    starts, columns, cells, picks = x
    first, last = share(work, to.width, 4 * to.lanes)  # Every part goes through all the cells.
    if first == last:
        return
    marks = first // to.lanes
    if not work.accumulate:
        for column in range(to.height):
            if item(touched, marks, column):
                set_item(touched, marks, column, 0)
                for unit in range(first, last):
                    set_item(to, column, unit, 0)
    for row in range(work.rows):
        for cell in _stored_cells(starts, picks, row):
            value, column = item(cells, 0, cell), item(columns, 0, cell)
            set_item(touched, marks, column, 1)
            for unit in range(first, last, to.lanes):
                to[column, unit] += value * flipped_deltas[row, unit]
