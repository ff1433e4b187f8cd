"""The three products of a fully connected layer.

With inputs x, weights W, bias b and activation f, for every row:

    forward    z = x W + b,  h = f(z)
    backward   delta_x = (delta_z W') * f'(the earlier layer's z)
    gradient   dW = x' delta_z,  db = delta_z,  summed over the rows

A `product` is `multiply`, or `multiply_pairs` for operands that are `paired`.
"""

from typing import Any

from moonlet.engine import (
    Lanes,
    Matrix,
    Work,
    add_item,
    blocks,
    dots,
    first_lanes,
    inline,
    item,
    kernel,
    multiply,
    my_range,
    share,
    total,
    where,
)
from moonlet.layers.base import store_delta

FEW_ROWS = 4
"""Up to here, lanes along the rows would be nearly all padding, so they run along the units."""


@kernel
def forward(
    work: Work, product: Any, weights: Matrix, x: Matrix, units: int, finish: tuple[Any, ...]
) -> None:
    product(weights.T, x, share(work, units, 2), (0, work.rows), x.height, _store_output, finish)


@inline
def _store_output(
    sums: Lanes,
    unit: int,
    row: int,
    bias: Matrix,
    value: Any,
    h: Matrix,
    derivative: Any,
    derivatives: Matrix,
) -> None:
    z = sums + item(bias, 0, unit)
    h[unit, row] = activated = value(z)
    if derivative is not None:
        derivatives[unit, row] = derivative(activated, z)


@kernel
def backward(
    work: Work, product: Any, weights: Matrix, deltas: Matrix, back: tuple[Any, ...]
) -> None:
    inputs = share(work, weights.height, 2)
    product(weights, deltas, inputs, (0, work.rows), deltas.height, store_delta, back)


@kernel
def gradient(
    work: Work, product: Any, x: Matrix, flipped_deltas: Matrix, gradient: Matrix, paired: int
) -> None:
    inputs, units = share(work, x.height, 2), (0, gradient.width)
    depth = (work.rows + paired) >> paired
    product(x, flipped_deltas, inputs, units, depth, _store_sums, (gradient, work.accumulate))


@inline
def _store_sums(sums: Lanes, i: int, j: int, to: Matrix, accumulate: int) -> None:
    to[i, j] = to[i, j] + sums if accumulate else sums


@kernel
def gradient_by_dots(work: Work, x: Matrix, deltas: Matrix, gradient: Matrix) -> None:
    inputs, units = share(work, x.height, 4), (0, gradient.width)
    dots(x, deltas, inputs, units, work.rows, _store_total, (gradient, work.accumulate))


@inline
def _store_total(sums: Lanes, i: int, j: int, to: Matrix, accumulate: int) -> None:
    add_item(to, i, j, total(sums), accumulate)


# For rows that are few, sparse or read in place, the products come out as `[row, unit]`. They are
# transposed, and then finished.


@kernel
def forward_by_row(work: Work, weights: Matrix, x: Matrix, sums: Matrix) -> None:
    rows, units = (0, work.rows), share(work, weights.width, weights.lanes)
    if work.rows > FEW_ROWS and weights.width < 2 * weights.lanes * work.parts:
        # Parts of so few units would each read all the inputs for a sliver of a tile.
        rows, units = share(work, work.rows, 6), (0, weights.width)
    multiply(x.T, weights, rows, units, x.height, _store_sums, (sums, 0))


@kernel
def backward_few_rows(work: Work, weights: Matrix, flipped_deltas: Matrix, sums: Matrix) -> None:
    inputs = share(work, weights.height, weights.lanes)
    dots(flipped_deltas, weights, (0, work.rows), inputs, weights.width, _store_total, (sums, 0))


@kernel
def activate(work: Work, sums: Matrix, finish: tuple[Any, ...]) -> None:
    for unit in my_range(work, sums.height):
        for row in blocks(work, sums):
            _store_output(sums[unit, row], unit, row, *finish)


@kernel
def chain(work: Work, sums: Matrix, back: tuple[Any, ...]) -> None:
    live = first_lanes(sums[0, 0], work.rows)  # The other lanes may hold an earlier batch's sums.
    for unit in my_range(work, sums.height):
        store_delta(where(live, sums[unit, 0], 0), unit, 0, *back)
