"""One learned multiplier for each input, by which a network can mute the columns it does not need.

forward    h = x * scale
backward   delta_x = delta_h * scale
gradient   dscale = delta_h * x,  summed over the rows
"""

from typing import Any

import numpy as np

from moonlet.engine import Matrix, Work, add_item, blocks, item, kernel, my_range, total, zero
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace, store_delta
from moonlet.layers.passing import gradients_of


class FeatureScale(Layer):
    """`x * scale`, where `scale` starts at 1 (Holzmüller, Grinsztajn and Steinwart, 2024)."""

    kind = "FeatureScale"

    def settings(self) -> dict[str, Any]:
        return {}

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        return inputs, {"scale": Parameter(1, inputs, inputs)}

    def initialize(self, random: np.random.RandomState) -> None:
        self.assign("scale", 1)

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        scale = self.values("scale")
        outputs = Signal(space.buffer(self.outputs), space.deltas(self.outputs))
        forward = [_forward(scale, inputs.values, outputs.values)]
        if outputs.deltas is None:
            return Wiring(outputs, forward)
        gradients = gradients_of(self, space)
        backward = _backward(scale, inputs.values, outputs.deltas, *gradients, *inputs.back)
        return Wiring(outputs, forward, [backward])


@kernel
def _forward(work: Work, scale: Matrix, x: Matrix, h: Matrix) -> None:
    for unit in my_range(work, x.height):
        factor = item(scale, 0, unit)
        for row in blocks(work, x):
            h[unit, row] = x[unit, row] * factor


@kernel
def _backward(
    work: Work,
    scale: Matrix,
    x: Matrix,
    deltas: Matrix,
    gradient: Matrix,
    chain: Any,
    kept: Matrix,
    earlier_deltas: Matrix,
) -> None:
    for unit in my_range(work, x.height):
        factor, sums = item(scale, 0, unit), zero(x)
        for row in blocks(work, x):
            sums += deltas[unit, row] * x[unit, row]
            if earlier_deltas is not None:
                store_delta(deltas[unit, row] * factor, unit, row, chain, kept, earlier_deltas)
        add_item(gradient, 0, unit, total(sums), work.accumulate)
