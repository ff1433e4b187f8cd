"""The fully connected layer: its settings, and which kernels suit each shape."""

from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count
from moonlet.engine import (
    Step,
    lanes_of,
    multiply,
)
from moonlet.engine.buffers import padded_width
from moonlet.engine.machine import HAS_FAST_BFLOAT16
from moonlet.engine.transfer import to_row_major, to_unit_major
from moonlet.expressions import Expression
from moonlet.layers import dense_kernels, pairs, sparse
from moonlet.layers.activations import ACTIVATIONS, is_formula, kernels_of, traced_activation
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace
from moonlet.layers.dense_kernels import FEW_ROWS
from moonlet.layers.initializers import INITIALIZERS
from moonlet.layers.softmax import softmax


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
            product = sparse.forward if is_sparse else dense_kernels.forward_by_row
            forward = [
                product(self.weights, inputs.values, sums),
                to_unit_major(sums, outputs.values),
                dense_kernels.activate(outputs.values, finish),
            ]
        elif self._multiplies_pairs(space):
            return pairs.wire(self, inputs, outputs, finish, space)
        else:
            forward = [
                dense_kernels.forward(multiply, self.weights, inputs.values, self.units, finish)
            ]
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
                dense_kernels.backward_few_rows(self.weights, flipped, sums),
                to_unit_major(sums, inputs.deltas),
                dense_kernels.chain(inputs.deltas, inputs.back),
            ]
        elif inputs.deltas is not None:
            steps.append(dense_kernels.backward(multiply, self.weights, deltas, inputs.back))
        if space.gradient is not None:
            for name, parameter in self.parameters.items():
                x = inputs.values if name == "weights" else space.ones()  # A bias weighs a 1.
                gradient = parameter.view(space.gradient)
                if isinstance(x, sparse.SparseRows):
                    steps.append(sparse.gradient(x, flipped, gradient))
                else:
                    steps.append(
                        dense_kernels.gradient_by_dots(x, deltas, gradient)
                        if by_dots
                        else dense_kernels.gradient(multiply, x, flipped, gradient, False)
                    )
        return steps
