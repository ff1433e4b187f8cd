"""Category codes to vectors: one-hot for a column of few levels, and a learned table for the rest.

    forward    h = table[code]
    gradient   dtable[code] = delta_h,  summed over the rows with that code

A code that is no level of its column, such as -1, gives zeros.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moonlet.checks import check_count
from moonlet.engine import (
    Matrix,
    Work,
    add_item,
    blocks,
    fill,
    inline,
    item,
    kernel,
    my_range,
    set_item,
    share,
    where,
    zero,
)
from moonlet.engine.marks import WORD_BITS, clear_marks, mark, next_marked
from moonlet.errors import MoonletError
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace
from moonlet.layers.passing import gradients_of, pass_backward, pass_forward

MAX_LEVELS = 2**24  # Codes arrive as floats, and float32 counts no further.


class CategoryLookup(Layer):
    """Replace each of the last `len(levels)` inputs, a code from 0, by a vector.

    The inputs before them come first, unchanged.

    Parameters
    ----------
    levels : list of int
        How many levels each column has.
    one_hot : int
        A column with at most this many levels becomes one output for each.
    width : int
        Any other becomes this many outputs, from its own rows of the parameter "table".
    """

    kind = "CategoryLookup"

    def __init__(self, levels: Sequence[int], one_hot: int = 8, width: int = 8) -> None:
        self.levels = [check_count("the number of levels", count) for count in levels]
        self.one_hot, self.width = check_count("one_hot", one_hot, 0), check_count("width", width)
        if not self.levels or max(self.levels) > MAX_LEVELS:
            raise MoonletError(f"a CategoryLookup needs columns of 1 to {MAX_LEVELS:,} levels")

    def settings(self) -> dict[str, Any]:
        return {"levels": self.levels, "one_hot": self.one_hot, "width": self.width}

    @property
    def widths(self) -> list[int]:
        """The number of outputs of each category column."""
        return [count if count <= self.one_hot else self.width for count in self.levels]

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        if len(self.levels) > inputs:
            raise MoonletError(f"{self!r} has only {inputs} inputs")
        rows = sum(count for count in self.levels if count > self.one_hot)
        parameters = {"table": Parameter(rows, self.width, self.width)} if rows else {}
        return inputs - len(self.levels) + sum(self.widths), parameters

    def initialize(self, random: np.random.RandomState) -> None:
        if self.parameters:
            self.assign("table", random.standard_normal(self.values("table").shape))

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        outputs = Signal(space.buffer(self.outputs), space.deltas(self.outputs))
        x, h, deltas = inputs.values, outputs.values, outputs.deltas
        passed, levels = self.inputs - len(self.levels), np.array(self.levels)
        learned = levels > self.one_hot
        # A row for each column: its input, its levels, its first output and its first table row.
        places = np.column_stack(
            [
                np.arange(passed, self.inputs),
                levels,
                np.cumsum([passed, *self.widths[:-1]]),
                np.cumsum(levels * learned) - levels,
            ]
        )
        forward, backward = [pass_forward(x[:passed], h), _one_hot(places[~learned], x, h)], []
        if self.parameters:
            forward.append(_look_up(places[learned], self.values("table"), x, h))
        if deltas is not None and self.parameters:
            (to,), marks = (
                gradients_of(self, space),
                space.marks.get(self.parameters["table"].start),
            )
            backward.append(_gradient(places[learned], x, deltas, to, marks))
        if deltas is not None and inputs.deltas is not None:  # Those of the codes stay zero.
            backward.append(pass_backward(deltas[:passed], inputs.back))
        return Wiring(outputs, forward, backward)


@inline
def _place(places: Matrix, at: int) -> tuple[int, int, int, int]:
    return item(places, at, 0), item(places, at, 1), item(places, at, 2), item(places, at, 3)


@kernel
def _one_hot(work: Work, places: Matrix, x: Matrix, h: Matrix) -> None:
    for at in my_range(work, places.height):
        column, levels, unit, _ = _place(places, at)
        for level in range(levels):
            for row in blocks(work, x):
                h[unit + level, row] = where(x[column, row] == level, fill(zero(x), 1), 0)


@kernel
def _look_up(work: Work, places: Matrix, table: Matrix, x: Matrix, h: Matrix) -> None:
    for at in my_range(work, places.height):
        column, levels, unit, start = _place(places, at)
        for row in range(work.rows):
            code = item(x, column, row)
            for k in range(table.width):
                value = item(table, start + int(code), k) if 0 <= code < levels else 0
                set_item(h, unit + k, row, value)


@kernel
def _gradient(
    work: Work, places: Matrix, x: Matrix, deltas: Matrix, to: Matrix, marks: Matrix
) -> None:
    """Each part takes a range of the table's rows, so that a long table is cleared in parallel."""
    first, last = share(work, to.height, WORD_BITS * to.lanes)
    if not work.accumulate:
        end = last * to.width  # The rows are packed.
        cell = next_marked(marks, first * to.width, end, to.lanes)
        while cell < end:
            to[0, cell] = zero(to)
            cell = next_marked(marks, cell + to.lanes, end, to.lanes)
        if marks is not None:
            clear_marks(marks, first * to.width, end, to.lanes)
    for at in range(places.height):
        column, levels, unit, start = _place(places, at)
        for row in range(work.rows):
            code = item(x, column, row)
            if 0 <= code < levels and first <= start + int(code) < last:
                cell = (start + int(code)) * to.width
                for k in range(to.width):
                    add_item(to, 0, cell + k, item(deltas, unit + k, row), True)
                if marks is not None:
                    mark(marks, cell, cell + to.width, to.lanes)
