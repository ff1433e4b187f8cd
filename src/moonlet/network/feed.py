"""The steps that bring rows from the user's arrays into a chunk's buffers."""

from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import Matrix, Port, Step, Work, allocate, kernel, lanes_of, my_blocks, where
from moonlet.engine.transfer import copy_columns, gather_rows
from moonlet.layers.base import Workspace
from moonlet.layers.sparse import SparseRows
from moonlet.network.data import is_sparse
from moonlet.network.plan import MAX_TASKS


class Layout(NamedTuple):
    """All that a tape must know of an array in advance."""

    form: str
    """"rows" or "columns", whichever are contiguous, or "sparse"."""
    dtype: np.dtype
    width: int
    index_dtype: np.dtype | None = None


def layout_of(array: Any, in_order: bool) -> Layout:
    if is_sparse(array):
        return Layout("sparse", array.dtype, array.shape[1], array.indices.dtype)
    by_columns = array.flags.f_contiguous and (in_order or not array.flags.c_contiguous)
    return Layout("columns" if by_columns else "rows", array.dtype, array.shape[1])


class Feed:
    """A socket for arrays of one layout. "columns" ignore the order, so they are never shuffled."""

    def __init__(self, layout: Layout, order: Port) -> None:
        self.layout, self.order = layout, order
        self.ports = [Port(layout.dtype)]
        if layout.index_dtype is not None:
            self.ports = [Port(layout.index_dtype), Port(layout.index_dtype), *self.ports]

    def connect(self, array: Any) -> None:
        if self.layout.form == "sparse":
            for port, part in zip(
                self.ports, (array.indptr, array.indices, array.data), strict=True
            ):
                port.connect(np.ascontiguousarray(part, port.dtype)[None])
        else:
            self.ports[0].connect(array.T if self.layout.form == "columns" else array)

    def clear(self) -> None:
        for port in self.ports:
            port.clear()

    def wire(self, space: Workspace) -> tuple[Any, list[Step]]:
        """Where the first layer finds the rows, and the steps that put them there."""
        if self.layout.form == "sparse":
            starts, columns, cells = self.ports
            return SparseRows(starts, columns, cells, self.order), []
        buffer = space.buffer(self.layout.width)
        if self.layout.form == "columns":
            return buffer, [copy_columns(self.ports[0], buffer)]
        staging = allocate(MAX_TASKS * lanes_of(space.dtype), self.layout.width, space.dtype)
        return buffer, [gather_rows(self.ports[0], self.order, staging, buffer)]


@kernel
def one_hot(work: Work, classes: Matrix, targets: Matrix) -> None:
    for row in my_blocks(work, classes):
        for unit in range(targets.height):
            targets[unit, row] = where(classes[0, row] == unit, 1, 0)
