"""The steps that bring rows from the user's arrays into a chunk's buffers."""

from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import (
    Matrix,
    PickedRows,
    Port,
    Step,
    Work,
    allocate,
    kernel,
    lanes_of,
    my_blocks,
    round_up,
    where,
)
from moonlet.engine.transfer import copy_columns, gather_rows, pick_rows
from moonlet.layers.base import Layer, Workspace
from moonlet.layers.sparse import SparseRows
from moonlet.network.arrays import is_sparse


class ArrayLayout(NamedTuple):
    """All that a tape must know of an array in advance."""

    form: str
    """"rows" or "columns", whichever are contiguous, or "sparse"."""
    dtype: np.dtype
    width: int
    index_dtype: np.dtype | None = None


def layout_of(array: Any, in_order: bool) -> ArrayLayout:
    if is_sparse(array):
        return ArrayLayout("sparse", array.dtype, array.shape[1], array.indices.dtype)
    by_columns = array.flags.f_contiguous and (in_order or not array.flags.c_contiguous)
    return ArrayLayout("columns" if by_columns else "rows", array.dtype, array.shape[1])


class Feed:
    """Where the tape reads arrays of one layout. The "columns" form is never shuffled."""

    def __init__(self, layout: ArrayLayout, order: Port) -> None:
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

    def wire(
        self, space: Workspace, picks: np.ndarray, reader: Layer | None
    ) -> tuple[Any, list[Step]]:
        """Where `reader` finds the rows, and the steps that put them there."""
        if self.layout.form == "sparse":
            starts, columns, cells = self.ports
            return SparseRows(starts, columns, cells, picks), []
        source, by_rows = self.ports[0], self.layout.form == "rows"
        if by_rows and reader and reader.reads_in_place(space, self.layout.dtype):
            return PickedRows(source, picks), []
        buffer = space.buffer(self.layout.width)
        if not by_rows:
            return buffer, [copy_columns(source, buffer)]
        return buffer, [gather_rows(PickedRows(source, picks), buffer)]


def wire_feeds(feeds: list[Feed], first: Layer, space: Workspace) -> tuple[list[Any], list[Step]]:
    """Wire feeds that share an order. The first is read by the layer `first`."""
    lanes = lanes_of(space.dtype)
    picks = allocate(1, round_up(space.capacity, lanes), np.dtype(np.int64))
    wired = [feed.wire(space, picks, first if feed is feeds[0] else None) for feed in feeds]
    steps = [step for _, gather in wired for step in gather]
    if any(feed.layout.form != "columns" for feed in feeds):
        steps.insert(0, pick_rows(feeds[0].order, picks, lanes))
    return [rows for rows, _ in wired], steps


@kernel
def one_hot(work: Work, classes: Matrix, targets: Matrix) -> None:
    for row in my_blocks(work, classes):
        for unit in range(targets.height):
            targets[unit, row] = where(classes[0, row] == unit, 1, 0)
