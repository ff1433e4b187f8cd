"""A dense layer's two products with its input, where that input is a CSR matrix.

Lanes run along the units, and each stored cell touches one row of the weights.
"""

from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import Matrix, Port, Work, inline, item, kernel, my_range, set_item, share, zero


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
            sums[row, unit] = zero(sums)
        for cell in _stored_cells(starts, picks, row):
            value, column = item(cells, 0, cell), item(columns, 0, cell)
            for unit in range(0, weights.width, weights.lanes):
                sums[row, unit] += value * weights[column, unit]


@kernel
def gradient(work: Work, x: tuple[Any, ...], flipped_deltas: Matrix, to: Matrix) -> None:
    """`to = x.T @ deltas`. In packed weights the lanes run on into later rows, and add zero."""
    starts, columns, cells, picks = x
    first, last = share(work, to.width, to.lanes)
    if not work.accumulate:
        for column in range(to.height):
            for unit in range(first, last):
                set_item(to, column, unit, 0)
    for row in range(work.rows):
        for cell in _stored_cells(starts, picks, row):
            value, column = item(cells, 0, cell), item(columns, 0, cell)
            for unit in range(first, last, to.lanes):
                to[column, unit] += value * flipped_deltas[row, unit]
