"""The fully connected layer.

With inputs x, weights W, bias b and activation f, for every row:

    forward    z = x W + b,  h = f(z)
    backward   delta_x = (delta_z W') * f'(the earlier layer's z)
    gradient   dW = x' delta_z,  db = delta_z,  summed over the rows
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count
from moonlet.engine import (
    Lanes,
    Matrix,
    Step,
    Work,
    add_item,
    blocks,
    dots,
    first_lanes,
    inline,
    item,
    kernel,
    lanes_of,
    multiply,
    multiply_pairs,
    my_range,
    share,
    total,
    where,
)
from moonlet.engine.buffers import padded_width
from moonlet.engine.machine import HAS_FAST_BFLOAT16
from moonlet.engine.transfer import to_row_major, to_unit_major
from moonlet.expressions import Expression
from moonlet.layers import sparse
from moonlet.layers.activations import ACTIVATIONS, is_formula, kernels_of, traced_activation
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace, store_delta
from moonlet.layers.initializers import INITIALIZERS
from moonlet.layers.pairs import half, pairs_of, pairs_of_ones
from moonlet.layers.softmax import softmax

FEW_ROWS = 4
"""Up to here, lanes along the rows would be nearly all padding, so they run along the units."""


class Dense(Layer):
    """A fully connected layer: `activation(x @ weights + bias)`.

    Parameters
    ----------
    units : int
        The number of outputs.
    activation : str or function
        "identity", "sigmoid", "tanh", "relu", "leaky_relu", "selu", "silu" or "gelu". The last
        layer may also take "softmax", for class probabilities, or "exp", for positive values.
        Or write your own in NumPy, such as `lambda z: z * np.tanh(z)`.
    bias : bool
        Whether to add a learned bias, which starts at zero.
    init : str
        How the weights start: "glorot" (uniform), "he" (normal), "standard_normal", or
        "scaled_normal" (standard normal / sqrt(inputs)).

    Attributes
    ----------
    weights : ndarray of shape (inputs, units)
        A writable view, on a layer taken from `Network.layers`.
    bias : ndarray of shape (units,) or None
        Likewise.

    Examples
    --------
    >>> from moonlet import Dense, Network
    >>> Network(2, [Dense(8, "tanh"), Dense(1)]).layers[0].weights.shape
    (2, 8)
    """

    kind = "Dense"
    may_round = False
    """Whether training may round the operands of its products to bfloat16, where that is faster."""

    def __init__(
        self,
        units: int,
        activation: str | Callable[[Any], Any] = "identity",
        bias: bool = True,
        *,
        init: str = "glorot",
    ) -> None:
        self.units = check_count("units", units)
        self.activation: str | Expression = (
            traced_activation(activation)
            if is_formula(activation)
            else check_choice("activation", activation, [*ACTIVATIONS, "softmax"])
        )
        self.has_bias = bool(bias)
        self.init = check_choice("init", init, INITIALIZERS)

    def settings(self) -> dict[str, Any]:
        return {
            "units": self.units,
            "activation": self.activation,
            "bias": self.has_bias,
            "init": self.init,
        }

    @property
    def weights(self) -> np.ndarray:
        return self.values("weights")

    @weights.setter
    def weights(self, values: np.ndarray) -> None:
        self.assign("weights", values)

    @property
    def bias(self) -> np.ndarray | None:
        return self.values("bias")[0] if self.has_bias else None

    @bias.setter
    def bias(self, values: np.ndarray) -> None:
        self.assign("bias", values)

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        stride = self.units if self._is_narrow(dtype) else padded_width(self.units, dtype)
        parameters = {"weights": Parameter(inputs, self.units, stride)}
        if self.has_bias:
            parameters["bias"] = Parameter(1, self.units, stride, decay=0)
        return self.units, parameters

    def initialize(self, random: np.random.RandomState) -> None:
        self.weights[:] = INITIALIZERS[self.init](random, self.inputs, self.units)

    def _is_narrow(self, dtype: np.dtype) -> bool:
        """Whether lanes along the units would be mostly padding. Such weights are stored packed."""
        return 2 * self.units < lanes_of(dtype)

    def _has_few_rows(self, space: Workspace) -> bool:
        return space.capacity <= FEW_ROWS and not self._is_narrow(space.dtype)

    def _multiplies_pairs(self, space: Workspace) -> bool:
        is_allowed = self.may_round and space.gradient is not None and self.activation != "softmax"
        pays = HAS_FAST_BFLOAT16 and min(self.inputs, self.units, space.capacity) >= 32
        return is_allowed and pays and space.dtype == np.float32

    def reads_in_place(self, space: Workspace, dtype: np.dtype) -> bool:
        """Yes, where transposing the outputs costs less than transposing the inputs."""
        narrows = self.inputs >= 2 * self.units >= 4 * lanes_of(dtype)
        return self._has_few_rows(space) or (narrows and dtype == space.dtype)

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        value, chain, derivative = kernels_of(
            "identity" if self.activation == "softmax" else self.activation
        )
        derivative = derivative if space.backward else None
        outputs = Signal(
            space.buffer(self.units),
            space.deltas(self.units),
            chain,
            derivative and space.buffer(self.units),
            reusable=self.activation == "identity",
        )
        bias = self.values("bias") if self.has_bias else np.zeros((1, self.units), space.dtype)
        finish = bias, value, outputs.values, derivative, outputs.kept
        few_rows = self._has_few_rows(space)
        if few_rows or not isinstance(inputs.values, np.ndarray):
            sums = space.scratch("sums", space.capacity, self.units)
            is_sparse = isinstance(inputs.values, sparse.SparseRows)
            product = sparse.forward if is_sparse else _forward_by_row
            forward = [
                product(self.weights, inputs.values, sums),
                to_unit_major(sums, outputs.values),
                _activate(outputs.values, finish),
            ]
        elif self._multiplies_pairs(space):
            return self._wire_pairs(inputs, outputs, finish, space)
        else:
            forward = [_forward(multiply, self.weights, inputs.values, self.units, finish)]
        if self.activation == "softmax":
            forward.append(softmax(outputs.values))
        if outputs.deltas is None:
            return Wiring(outputs, forward)
        return Wiring(
            outputs, forward, self._wire_backward(inputs, outputs.deltas, space, few_rows)
        )

    def _wire_backward(
        self, inputs: Signal, deltas: np.ndarray, space: Workspace, few_rows: bool
    ) -> list[Step]:
        steps = []
        is_sparse = isinstance(inputs.values, sparse.SparseRows)
        # With very few inputs, transposing the deltas would cost more than their product.
        by_dots = self._is_narrow(space.dtype) or (self.inputs <= 3 and not few_rows)
        if few_rows or (space.gradient is not None and (is_sparse or not by_dots)):
            flipped = space.scratch("flipped deltas", space.capacity, self.units)
            steps.append(to_row_major(deltas, flipped, False))
        if inputs.deltas is not None and few_rows:
            sums = space.scratch("backward sums", space.capacity, self.inputs)
            steps += [
                _backward_few_rows(self.weights, flipped, sums),
                to_unit_major(sums, inputs.deltas),
                _chain(inputs.deltas, inputs.back),
            ]
        elif inputs.deltas is not None:
            steps.append(_backward(multiply, self.weights, deltas, inputs.back))
        if space.gradient is not None:
            for name, parameter in self.parameters.items():
                x = inputs.values if name == "weights" else space.ones()  # A bias weighs a 1.
                gradient = parameter.view(space.gradient)
                if isinstance(x, sparse.SparseRows):
                    steps.append(sparse.gradient(x, flipped, gradient))
                else:
                    steps.append(
                        _gradient_by_dots(x, deltas, gradient)
                        if by_dots
                        else _gradient(multiply, x, flipped, gradient, False)
                    )
        return steps

    def _wire_pairs(
        self, inputs: Signal, outputs: Signal, finish: tuple[Any, ...], space: Workspace
    ) -> Wiring:
        """The usual three products, on pairs of bfloat16."""
        assert outputs.deltas is not None
        assert space.gradient is not None
        weights = pairs_of(self.weights, space, is_buffer=False, kept=True)
        x = pairs_of(inputs.values, space, is_buffer=True, kept=True)
        product = _forward(multiply_pairs, weights.down, x.down, self.units, finish)
        deltas = pairs_of(outputs.deltas, space, is_buffer=True, kept=False)
        flipped = space.scratch("flipped deltas", half(space.capacity), self.units)
        backward = [deltas.step, to_row_major(deltas.across, flipped, True)]
        if inputs.deltas is not None:
            backward.append(_backward(multiply_pairs, weights.across, deltas.down, inputs.back))
        for name, parameter in self.parameters.items():
            factors = x.across if name == "weights" else pairs_of_ones(space)
            gradient = parameter.view(space.gradient)
            backward.append(_gradient(multiply_pairs, factors, flipped, gradient, True))
        return Wiring(outputs, [weights.step, x.step, product], backward)


@kernel
def _forward(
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
def _backward(
    work: Work, product: Any, weights: Matrix, deltas: Matrix, back: tuple[Any, ...]
) -> None:
    inputs = share(work, weights.height, 2)
    product(weights, deltas, inputs, (0, work.rows), deltas.height, store_delta, back)


@kernel
def _gradient(
    work: Work, product: Any, x: Matrix, flipped_deltas: Matrix, gradient: Matrix, paired: int
) -> None:
    inputs, units = share(work, x.height, 2), (0, gradient.width)
    depth = (work.rows + paired) >> paired
    product(x, flipped_deltas, inputs, units, depth, _store_sums, (gradient, work.accumulate))


@inline
def _store_sums(sums: Lanes, i: int, j: int, to: Matrix, accumulate: int) -> None:
    to[i, j] = to[i, j] + sums if accumulate else sums


@kernel
def _gradient_by_dots(work: Work, x: Matrix, deltas: Matrix, gradient: Matrix) -> None:
    inputs, units = share(work, x.height, 4), (0, gradient.width)
    dots(x, deltas, inputs, units, work.rows, _store_total, (gradient, work.accumulate))


@inline
def _store_total(sums: Lanes, i: int, j: int, to: Matrix, accumulate: int) -> None:
    add_item(to, i, j, total(sums), accumulate)


# For rows that are few, sparse or read in place, the products come out as `[row, unit]`. They are
# transposed, and then finished.


@kernel
def _forward_by_row(work: Work, weights: Matrix, x: Matrix, sums: Matrix) -> None:
    rows, units = (0, work.rows), share(work, weights.width, weights.lanes)
    if work.rows > FEW_ROWS and weights.width < 2 * weights.lanes * work.parts:
        # Parts of so few units would each read all the inputs for a sliver of a tile.
        rows, units = share(work, work.rows, 6), (0, weights.width)
    multiply(x.T, weights, rows, units, x.height, _store_sums, (sums, 0))


@kernel
def _backward_few_rows(work: Work, weights: Matrix, flipped_deltas: Matrix, sums: Matrix) -> None:
    inputs = share(work, weights.height, weights.lanes)
    dots(flipped_deltas, weights, (0, work.rows), inputs, weights.width, _store_total, (sums, 0))


@kernel
def _activate(work: Work, sums: Matrix, finish: tuple[Any, ...]) -> None:
    for unit in my_range(work, sums.height):
        for row in blocks(work, sums):
            _store_output(sums[unit, row], unit, row, *finish)


@kernel
def _chain(work: Work, sums: Matrix, back: tuple[Any, ...]) -> None:
    live = first_lanes(sums[0, 0], work.rows)  # The other lanes may hold an earlier batch's sums.
    for unit in my_range(work, sums.height):
        store_delta(where(live, sums[unit, 0], 0), unit, 0, *back)
