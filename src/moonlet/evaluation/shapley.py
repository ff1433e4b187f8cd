"""Shapley values of any function of a `Table`, estimated by walks from background rows.

A walk starts at a background row and takes on the explained row's cells one at a time, in a random
order. It then gives them up again in the same order. Each step's change in the output is credited
to its column. The way back reverses who comes first, so one walk is exact for its background row
unless three or more columns interact.
"""

from dataclasses import replace

import numpy as np

from moonlet.data.table import Table
from moonlet.evaluation.partial_dependence import Predict

_SLAB_CELLS = 1 << 19  # Predicted at a time, with the outputs.


def walked(
    predict: Predict, outputs: int, rows: Table, starts: Table, orders: np.ndarray
) -> np.ndarray:
    """The sum over the walks of each column's credit, of shape (rows, columns, outputs).

    `starts` has a row for each walk, with the columns and levels of `rows`. Numbers are float64.
    `orders` has each walk's order of the columns, numbered as in `Table.slots`.
    """
    walks, columns = orders.shape
    credits = np.zeros((outputs, len(rows) * columns))
    size = max(1, _SLAB_CELLS // (2 * columns * (columns + outputs)))
    for first in range(0, len(rows) * walks, size):
        row, walk = np.divmod(np.arange(first, min(first + size, len(rows) * walks)), walks)
        table, pair, column, share = _steps(rows.take(row), starts.take(walk), orders[walk])
        changes = np.diff(predict(table), axis=0, prepend=0)
        places = row[pair] * columns + column
        for total, change in zip(credits, changes.T, strict=True):
            total += np.bincount(places, share * change, len(total))
    return credits.T.reshape(len(rows), columns, outputs)


def _steps(
    ends: Table, starts: Table, orders: np.ndarray
) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray]:
    """The rows that some walks pass, with each one's walk, changed column and share of credit."""
    # Cells are handled as bits, since a word among numbers is a NaN. XOR then swaps two cells.
    end, start = (np.hstack([t.numbers.view(np.int64), t.codes]) for t in (ends, starts))
    column_of = np.hstack([orders[:, :1], orders, orders])  # Step 0 is the start.
    flips = np.take_along_axis(end ^ start, column_of, axis=1)
    flips[:, 0] = 1
    walk, step = np.nonzero(flips)  # A step that would change no cell is skipped.
    column = column_of[walk, step]

    cells = np.zeros((len(walk), start.shape[1]), np.int64)
    cells[np.arange(len(walk)), column] = flips[walk, step]
    start[1:] ^= start[:-1].copy()  # A walk ends at its start, from where the next sets out.
    cells[step == 0] = start
    np.bitwise_xor.accumulate(cells, axis=0, out=cells)
    numbers, codes = np.hsplit(cells, [ends.numbers.shape[1]])
    table = replace(ends, numbers=numbers.view(np.float64), codes=codes.astype(np.int32))
    return table, walk, column, np.where(step > orders.shape[1], -0.5, 0.5) * (step > 0)
