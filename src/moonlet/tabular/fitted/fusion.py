"""Trained networks, rewired for prediction alone, and their weighted mean.

Ramps become a table, a `FeatureScale` moves into the weights that follow it, and a `Blend` is
applied while its `Dense` layer's sums are in registers. Every sum has the same order for one
row as for many.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import (
    Lanes,
    Matrix,
    Step,
    Work,
    allocate,
    blocks,
    inline,
    item,
    kernel,
    maximum,
    minimum,
    multiply,
    zero,
)
from moonlet.engine.call import DOUBLE, Wired
from moonlet.engine.transfer import to_unit_major
from moonlet.engine.vocabulary import load_part
from moonlet.features.target import Classes, Target
from moonlet.layers import Blend, Dense, Dropout, FeatureScale, Layer
from moonlet.layers.activations import kernels_of
from moonlet.layers.base import Signal, Workspace
from moonlet.layers.dense_kernels import FEW_ROWS
from moonlet.layers.ramp_table import RampTable
from moonlet.layers.softmax import softmax
from moonlet.network import Network


class _Product(NamedTuple):
    """With z = x @ weights + bias, h = activation(z), or else z + shares * (activation(z) - z)."""

    weights: np.ndarray
    bias: np.ndarray
    activation: Any
    shares: np.ndarray | None = None


_Stage = Layer | RampTable | _Product


def fuse(network: Network) -> list[_Stage]:
    """The stages that give the network's outputs, but for a last softmax."""
    stages: list[_Stage] = []
    for layer in network.layers:
        last = stages[-1] if stages else None
        if isinstance(layer, Dense):
            weights = layer.weights
            if isinstance(last, FeatureScale):
                weights = allocate(layer.inputs, layer.units, weights.dtype)
                np.multiply(layer.weights, last.values("scale").T, weights)
                stages.pop()
            bias = (
                layer.values("bias") if layer.has_bias else allocate(1, layer.units, weights.dtype)
            )
            activation = "identity" if layer.activation == "softmax" else layer.activation
            stages.append(_Product(weights, bias, activation))
        elif (
            isinstance(layer, Blend)
            and isinstance(last, _Product)
            and last.activation == "identity"
        ):
            stages[-1] = last._replace(activation=layer.activation, shares=layer.values("share"))
        elif RampTable.suits(layer):
            stages.append(RampTable.of(layer))
        elif not isinstance(layer, Dropout):
            stages.append(layer)
    return stages


class Members:
    """The fused networks of an ensemble, whose weights all its tapes share."""

    def __init__(self, networks: Sequence[Network], weights: Sequence[float], floor: float) -> None:
        self._members = list(zip(map(fuse, networks), map(float, weights), strict=True))
        self._floor, self._last = float(floor), networks[0].stack.last

    def wire(self, X: np.ndarray) -> Wired:
        """The mean, in float64."""
        mean, steps = allocate(self._last.units, X.shape[1], DOUBLE), list[Step]()
        buffers: dict[Any, np.ndarray] = {}  # Each member reuses those of the one before.
        for at, (stages, weight) in enumerate(self._members):
            space = Workspace(X.dtype, X.shape[1], backward=False, buffers=buffers)
            outputs = _wire_member(stages, X, space, steps)
            steps += [softmax(outputs)] * (self._last.activation == "softmax")
            steps.append(_add(weight, outputs, mean, at > 0))
        return mean, steps + [_apply_floor(self._floor, mean)] * bool(self._floor)


def decoding(target: Target, outputs: np.ndarray) -> list[Step]:
    """`target.decode` as steps, in place on the buffer of the mean."""
    if isinstance(target, Classes):
        return []
    return [_decode(np.array([target.center, target.scale, target.low, target.high]), outputs)]


def _wire_member(
    stages: Sequence[_Stage], x: np.ndarray, space: Workspace, steps: list[Step]
) -> np.ndarray:
    """Add the member's steps, and give the buffer of its outputs."""
    is_by_row = False  # Whether `x` is `[row, unit]`.
    for at, stage in enumerate(stages):
        if not isinstance(stage, _Product):
            outputs, forward, _ = stage.wire(Signal(x), space)
            x = outputs.values
            steps += forward
            continue
        weights, bias, activation, shares = stage
        finish, units = (bias, kernels_of(activation).value, shares), weights.shape[1]
        h = space.scratch(("outputs", at % 2), units, space.capacity)
        if space.capacity > FEW_ROWS:
            steps.append(_forward(weights, x, (*finish, h)))
            x = h
            continue
        by_row = space.scratch(("outputs by row", at % 2), space.capacity, units)
        steps.append(
            _forward_by_row(weights, _as_is if is_by_row else _transposed, x, (*finish, by_row))
        )
        is_by_row = at + 1 < len(stages) and isinstance(stages[at + 1], _Product)
        if not is_by_row:
            steps.append(to_unit_major(by_row, h))
        x = by_row if is_by_row else h
    return x


@kernel
def _forward(work: Work, weights: Matrix, x: Matrix, finish: tuple[Any, ...]) -> None:
    multiply(weights.T, x, (0, weights.width), (0, work.rows), x.height, _store_unit, finish)


@inline
def _store_unit(
    sums: Lanes, unit: int, row: int, bias: Matrix, value: Any, shares: Matrix, h: Matrix
) -> None:
    z = sums + item(bias, 0, unit)
    h[unit, row] = value(z) if shares is None else z + item(shares, 0, unit) * (value(z) - z)


@kernel
def _forward_by_row(
    work: Work, weights: Matrix, as_rows: Any, x: Matrix, finish: tuple[Any, ...]
) -> None:
    """For a few rows the lanes run along the units, and stay so from one layer to the next."""
    rows, units = (0, work.rows), (0, weights.width)
    multiply(as_rows(x), weights, rows, units, weights.height, _store_row, finish)


@inline
def _store_row(
    sums: Lanes, row: int, unit: int, bias: Matrix, value: Any, shares: Matrix, h: Matrix
) -> None:
    z = sums + bias[0, unit]
    h[row, unit] = value(z) if shares is None else z + shares[0, unit] * (value(z) - z)


@inline
def _as_is(x: Matrix) -> Matrix:
    return x


@inline
def _transposed(x: Matrix) -> Matrix:
    return x.T


@kernel
def _add(work: Work, weight: float, outputs: Matrix, mean: Matrix, accumulate: int) -> None:
    for unit in range(mean.height):
        for row in blocks(work, mean):
            earlier = mean[unit, row] if accumulate else zero(mean)
            mean[unit, row] = earlier + weight * load_part(mean, outputs, unit, row, mean.lanes)


@kernel
def _apply_floor(work: Work, floor: float, mean: Matrix) -> None:
    for row in blocks(work, mean):
        sums = zero(mean)
        for unit in range(mean.height):
            sums += mean[unit, row] + floor
        for unit in range(mean.height):
            mean[unit, row] = (mean[unit, row] + floor) / sums


@kernel
def _decode(work: Work, terms: Matrix, outputs: Matrix) -> None:
    for at in range(outputs.height):
        center, scale = item(terms, 0, at), item(terms, 1, at)
        low, high = item(terms, 2, at), item(terms, 3, at)
        for row in blocks(work, outputs):
            outputs[at, row] = minimum(maximum(center + scale * outputs[at, row], low), high)
