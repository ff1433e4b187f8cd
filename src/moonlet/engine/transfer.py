"""Kernels that move rows between users' arrays, `[row, column]`, and buffers, `[unit, row]`."""

from moonlet.engine.compiling import inline, kernel
from moonlet.engine.llvm.lanes import total
from moonlet.engine.llvm.matrix import (
    Matrix,
    item,
    load_part,
    prefetch,
    set_item,
    transpose_tile,
    zero,
)
from moonlet.engine.work import Work, blocks, my_blocks, my_range, random_bits, share

_FEW_COLUMNS = 3  # Up to here, moving single numbers beats transposing a whole tile.


@inline
def row_at(order: Matrix, epoch: int, position: int) -> int:
    """Which row stands at a position. An empty order leaves the rows as they are."""
    return item(order, epoch, position) if order.width else position


@kernel
def gather_rows(work: Work, source: Matrix, order: Matrix, staging: Matrix, to: Matrix) -> None:
    """`to[column, row] = source[order[row], column]`. Padding repeats the last row.

    `staging` has a block of rows for each part.
    """
    lanes, start, last = to.lanes, work.start, work.start + work.rows - 1
    epoch, staged = work.epoch, work.part * lanes
    for block in my_blocks(work, to):
        for lane in range(lanes):
            position = start + block + lane
            row = row_at(order, epoch, position if position < last else last)
            if source.width <= _FEW_COLUMNS:
                for column in range(source.width):
                    set_item(to, column, block + lane, item(source, row, column))
                continue
            ahead = (
                row_at(order, epoch, position + lanes)
                if position + lanes < order.width
                else row + lanes
            )
            for column in range(0, source.width, lanes):
                prefetch(source, ahead, column)
                staging[staged + lane, column] = load_part(
                    to, source, row, column, source.width - column
                )
        if source.width > _FEW_COLUMNS:
            for column in range(0, source.width, lanes):
                transpose_tile(to, column, block, staging, staged, column)


@kernel
def copy_columns(work: Work, source: Matrix, to: Matrix) -> None:
    """The gather for a source that is already `[column, row]`, taken in order. Padding is 0."""
    start, rows = work.start, work.rows
    for column in my_range(work, source.height):
        for row in blocks(work, to):
            to[column, row] = load_part(to, source, column, start + row, rows - row)


@kernel
def scatter_rows(work: Work, source: Matrix, to: Matrix) -> None:
    """`to[row, unit] = source[unit, row]`, for rows taken in order."""
    start = work.start
    first, last = share(work, work.rows, source.lanes)
    for unit in range(source.height):
        for row in range(first, last):
            set_item(to, start + row, unit, item(source, unit, row))


@kernel
def to_row_major(work: Work, source: Matrix, to: Matrix) -> None:
    """`to[row, unit] = source[unit, row]`, between buffers."""
    first, last = share(work, source.height, source.lanes)
    for unit in range(first, last, source.lanes):
        for row in blocks(work, source):
            transpose_tile(to, row, unit, source, unit, row)


@kernel
def to_unit_major(work: Work, source: Matrix, to: Matrix) -> None:
    """`to[unit, row] = source[row, unit]`, between buffers."""
    first, last = share(work, to.height, to.lanes)
    for unit in range(first, last, to.lanes):
        for row in blocks(work, to):
            transpose_tile(to, unit, row, source, row, unit)


@kernel
def flag_non_finite(work: Work, values: Matrix, flag: Matrix) -> None:
    """Set the flag if `values[:, :work.rows]` holds an infinity or a NaN."""
    rows, probe = work.rows, 0.0
    for unit in my_range(work, values.height):
        zeros = zero(values)
        for row in blocks(work, values):
            zeros += load_part(values, values, unit, row, rows - row) * 0
        probe += total(zeros)
    if probe != 0:
        set_item(flag, 0, 0, 1)


@kernel
def shuffle(work: Work, orders: Matrix, seed: int, first_epoch: int) -> None:
    """Fill each row of `orders` with the permutation that the seed gives for its epoch."""
    for epoch in my_range(work, orders.height):
        key = random_bits(seed, first_epoch + epoch)
        for i in range(orders.width):  # Fisher and Yates's method, inside out.
            j = (random_bits(key, i) & 0xFFFFFFFF) * (i + 1) >> 32
            set_item(orders, epoch, i, item(orders, epoch, j))
            set_item(orders, epoch, j, i)
