"""Kernels that move rows between users' arrays, `[row, column]`, and buffers, `[unit, row]`."""

from moonlet.engine.compiling import inline, kernel
from moonlet.engine.vocabulary import (
    Matrix,
    corner,
    item,
    load_part,
    set_item,
    total,
    transpose_tile,
    zero,
)
from moonlet.engine.work import Work, blocks, my_blocks, my_range, random_bits, share

_FEW_COLUMNS = 3  # Up to here, moving single numbers beats transposing a whole tile.


@kernel
def pick_rows(work: Work, order: Matrix, picks: Matrix, lanes: int) -> None:
    """List the numbers of these rows. Padding repeats the last. An empty order is 0, 1, 2..."""
    start, epoch, last = work.start, work.epoch, work.start + work.rows - 1
    for row in my_range(work, (work.rows + lanes - 1) & -lanes):
        position = start + row if start + row < last else last
        set_item(picks, 0, row, item(order, epoch, position) if order.width else position)


@kernel
def gather_rows(work: Work, picked: Matrix, to: Matrix) -> None:
    """Copy `PickedRows` into a buffer."""
    for block in my_blocks(work, to):
        if picked.height > _FEW_COLUMNS:
            for column in range(0, picked.height, to.lanes):
                transpose_tile(to, picked.T, block, column)
            continue
        for column in range(picked.height):
            for row in range(block, block + to.lanes):
                set_item(to, column, row, item(picked, column, row))


@kernel
def copy_columns(work: Work, source: Matrix, to: Matrix) -> None:
    """The gather for a source that is already `[column, row]`, taken in order. Padding is 0."""
    start, rows = work.start, work.rows
    if work.epoch and rows == source.width:  # It has held every row since the run's first epoch.
        return
    for column in my_range(work, source.height):
        for row in blocks(work, to):
            to[column, row] = load_part(to, source, column, start + row, rows - row)


@kernel
def scatter_rows(work: Work, source: Matrix, result: Matrix, column: int) -> None:
    """`result[row, column + unit] = source[unit, row]`, for rows taken in order.

    The result has no padding, so a block's last tile overlaps the one before it.
    """
    to, lanes = corner(result, work.start, column), source.lanes
    first, last = share(work, work.rows, lanes)
    last_tile = source.height - lanes
    while last_tile >= 0 and first + lanes <= last:
        for unit in range(0, source.height, lanes):
            transpose_tile(to, source, unit if unit < last_tile else last_tile, first)
        first += lanes
    for unit in range(source.height):
        for row in range(first, last):
            set_item(to, row, unit, item(source, unit, row))


@kernel
def to_row_major(work: Work, source: Matrix, to: Matrix, paired: int) -> None:
    """`to[row, unit] = source[unit, row]`, between buffers. `paired` rows are half as many."""
    first, last = share(work, source.height, source.lanes)
    for unit in range(first, last, source.lanes):
        for row in range(0, (work.rows + paired) >> paired, source.lanes):
            transpose_tile(to, source, unit, row)


@kernel
def to_unit_major(work: Work, source: Matrix, to: Matrix) -> None:
    """`to[unit, row] = source[row, unit]`, between buffers."""
    first, last = share(work, to.height, to.lanes)
    for unit in range(first, last, to.lanes):
        for row in blocks(work, to):
            transpose_tile(to, source, row, unit)


@inline
def _flag_non_finite(values: Matrix, height: int, width: int, like: Matrix, flag: Matrix) -> None:
    zeros = zero(like)
    for i in range(height):
        for j in range(0, width, like.lanes):
            zeros += load_part(like, values, i, j, width - j) * 0
    if total(zeros) != 0:
        set_item(flag, 0, 0, 1)


@kernel
def flag_non_finite(work: Work, values: Matrix, flag: Matrix) -> None:
    """Set the flag if `values[:, :work.rows]` holds an infinity or a NaN."""
    _flag_non_finite(values, values.height, work.rows, values, flag)


@kernel
def flag_non_finite_picked(work: Work, picked: Matrix, like: Matrix, flag: Matrix) -> None:
    """The same for `PickedRows`, at the precision of `like`."""
    _flag_non_finite(picked.T, work.rows, picked.height, like, flag)


@kernel
def shuffle(work: Work, orders: Matrix, seed: int, first_epoch: int) -> None:
    """Fill each row of `orders` with the permutation that the seed gives for its epoch."""
    for epoch in my_range(work, orders.height):
        key = random_bits(seed, first_epoch + epoch)
        for i in range(orders.width):  # Fisher and Yates's method, inside out.
            j = (random_bits(key, i) & 0xFFFFFFFF) * (i + 1) >> 32
            set_item(orders, epoch, i, item(orders, epoch, j))
            set_item(orders, epoch, j, i)
