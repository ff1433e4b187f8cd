"""An activation whose strength each unit learns.

With activation f and a share a for each unit:

    forward    h = z + a * (f(z) - z)
    backward   delta_z = delta_h * (1 + a * (f'(z) - 1))
    gradient   da = delta_h * (f(z) - z),  summed over the rows
"""

from typing import Any

import numpy as np

from moonlet.checks import check_choice
from moonlet.engine import (
    Matrix,
    Work,
    add_item,
    blocks,
    fill,
    item,
    kernel,
    my_range,
    total,
    zero,
)
from moonlet.layers.activations import ACTIVATIONS, kernels_of
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace, store_delta
from moonlet.layers.dropout import Chance, Dropout, draw_for, factor_of
from moonlet.layers.passing import gradients_of


class Blend(Layer):
    """A learned blend of the identity and an activation, which starts as the activation alone.

    It follows a `Dense` layer that has no activation of its own (Holzmüller, Grinsztajn and
    Steinwart, 2024).
    """

    kind = "Blend"

    def __init__(self, activation: str) -> None:
        self.activation = check_choice("activation", activation, ACTIVATIONS)

    def settings(self) -> dict[str, Any]:
        return {"activation": self.activation}

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        return inputs, {"share": Parameter(1, inputs, inputs)}

    def initialize(self, random: np.random.RandomState) -> None:
        self.assign("share", 1)

    def wire(self, inputs: Signal, space: Workspace, dropout: Dropout | None = None) -> Wiring:
        """It can do the work of a `dropout` that follows it, in the same passes."""
        if inputs.reusable:
            outputs = Signal(inputs.values, inputs.deltas)
        else:
            outputs = Signal(space.buffer(self.outputs), space.deltas(self.outputs))
        bends, derivatives = space.deltas(self.outputs), space.deltas(self.outputs)
        settings = *kernels_of(self.activation), dropout and dropout.chance(space)
        buffers = inputs.values, outputs.values, bends, derivatives
        forward = [_forward(*settings, self.values("share"), *buffers)]
        if outputs.deltas is None:
            return Wiring(outputs, forward)
        gradients = gradients_of(self, space)
        backward = _backward(bends, derivatives, outputs.deltas, *gradients, *inputs.back)
        return Wiring(outputs, forward, [backward])


@kernel
def _forward(
    work: Work,
    value: Any,
    chain: Any,
    derivative: Any,
    chance: Chance,
    shares: Matrix,
    x: Matrix,
    h: Matrix,
    bends: Matrix,
    derivatives: Matrix,
) -> None:
    """In training, also keep h's derivatives: by the share (`bends`), and by z."""
    for unit in my_range(work, x.height):
        share = item(shares, 0, unit)
        if chance is not None:
            draw = draw_for(work, chance, unit)
        for row in blocks(work, x):
            z = x[unit, row]
            activated = value(z)
            factor = fill(z, 1) if chance is None else factor_of(z, row, *draw)
            h[unit, row] = factor * (z + share * (activated - z))
            if bends is not None:
                steepness = (
                    chain(fill(z, 1), activated) if derivative is None else derivative(activated, z)
                )
                bends[unit, row] = factor * (activated - z)
                derivatives[unit, row] = factor * (1 + share * (steepness - 1))


@kernel
def _backward(
    work: Work,
    bends: Matrix,
    derivatives: Matrix,
    deltas: Matrix,
    gradient: Matrix,
    chain: Any,
    kept: Matrix,
    earlier_deltas: Matrix,
) -> None:
    for unit in my_range(work, deltas.height):
        sums = zero(deltas)
        for row in blocks(work, deltas):
            delta = deltas[unit, row]
            sums += delta * bends[unit, row]
            if earlier_deltas is not None:
                store_delta(delta * derivatives[unit, row], unit, row, chain, kept, earlier_deltas)
        add_item(gradient, 0, unit, total(sums), work.accumulate)
