"""What the layers of the table recipe share: units that pass unchanged, and gradient views."""

from typing import Any

import numpy as np

from moonlet.engine import Matrix, Work, blocks, kernel, my_range
from moonlet.layers.base import Layer, Workspace, store_delta


@kernel
def pass_forward(work: Work, x: Matrix, h: Matrix) -> None:
    for unit in my_range(work, x.height):
        for row in blocks(work, x):
            h[unit, row] = x[unit, row]


@kernel
def pass_backward(work: Work, deltas: Matrix, back: tuple[Any, ...]) -> None:
    for unit in my_range(work, deltas.height):
        for row in blocks(work, deltas):
            store_delta(deltas[unit, row], unit, row, *back)


def gradients_of(layer: Layer, space: Workspace) -> tuple[np.ndarray, ...]:
    """Where each parameter's gradient goes: to scratch, if only the deltas are wanted."""
    flat = np.zeros_like(layer.flat) if space.gradient is None else space.gradient
    return tuple(parameter.view(flat) for parameter in layer.parameters.values())
