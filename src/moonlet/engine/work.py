"""How a kernel finds its share of the work.

A step may run as several parts at once, so every kernel divides one of its loops by `share`,
`my_range` or `my_blocks`, and writes only what falls in its own part.
"""

from typing import Any, TypeAlias

import numpy as np

from moonlet.engine.compiling import inline
from moonlet.engine.vocabulary import Matrix, item, set_item

Work: TypeAlias = Any  # A record with the fields of `compiling.WORK`.


@inline
def divide(count: int, grain: int, part: int, parts: int) -> tuple[int, int]:
    """The (first, last) of one of `parts` even parts of `count`, cut at multiples of `grain`."""
    if parts == 1:
        return 0, count
    grains = (count + grain - 1) // grain
    first, last = grains * part // parts * grain, grains * (part + 1) // parts * grain
    return (first if first < count else count), (last if last < count else count)


@inline
def share(work: Work, count: int, grain: int) -> tuple[int, int]:
    """This part's (first, last) of `count`, cut at multiples of `grain`."""
    return divide(count, grain, work.part, work.parts)


@inline
def my_range(work: Work, count: int) -> range:
    """This part's indices below `count`."""
    first, last = share(work, count, 1)
    return range(first, last)


@inline
def blocks(work: Work, like: Matrix) -> range:
    """The first row of every block. The last block may end in padding."""
    return range(0, work.rows, like.lanes)


@inline
def my_blocks(work: Work, like: Matrix) -> range:
    """The first row of each of this part's blocks."""
    first, last = share(work, work.rows, like.lanes)
    return range(first, last, like.lanes)


@inline
def add_item(matrix: Matrix, i: int, j: int, number: float, accumulate: int) -> None:
    """Add `number` to `matrix[i, j]` if `accumulate`, and otherwise replace it."""
    set_item(matrix, i, j, item(matrix, i, j) + number if accumulate else number)


@inline
def random_bits(seed: int, counter: int) -> int:
    """Output number `counter` of the SplitMix64 generator, as an int64. It needs no state."""
    x = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(x ^ (x >> np.uint64(31)))  # type: ignore[return-value]
