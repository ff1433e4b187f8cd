"""Marks: a bit for each cache line of a long array, by which a pass visits only a few of them."""

import numpy as np

from moonlet.engine.buffers import allocate, lanes_of
from moonlet.engine.compiling import inline
from moonlet.engine.vocabulary import Matrix, item, set_item, trailing_zeros

WORD_BITS = 64


def marks_for(arrays: int, size: int, dtype: np.dtype) -> np.ndarray:
    """A row of clear marks for each of several arrays of `size` numbers."""
    return allocate(arrays, size // lanes_of(dtype) // WORD_BITS + 1, np.dtype(np.int64))


@inline
def mark(marks: Matrix, first: int, last: int, lanes: int) -> None:
    """Mark the lines that hold the cells from `first` up to `last`."""
    for line in range(first // lanes, (last - 1) // lanes + 1):
        word, bit = divmod(line, WORD_BITS)
        set_item(marks, 0, word, item(marks, 0, word) | 1 << bit)


@inline
def clear_marks(marks: Matrix, first: int, last: int, lanes: int) -> None:
    """`first` must be a multiple of `WORD_BITS` lines."""
    for cell in range(first, last, WORD_BITS * lanes):
        set_item(marks, 0, cell // lanes // WORD_BITS, 0)


@inline
def next_marked(marks: Matrix, cell: int, last: int, lanes: int) -> int:
    """The start of the first line from `cell` on that any row marks. It may lie past `last`.

    If `marks` is None, every line counts as marked.
    """
    if marks is None:
        return cell
    while cell < last:
        word, bit = divmod(cell // lanes, WORD_BITS)
        bits = 0
        for row in range(marks.height):
            bits |= item(marks, row, word) >> bit
        if bits:
            return cell + trailing_zeros(bits) * lanes
        cell += (WORD_BITS - bit) * lanes
    return cell
