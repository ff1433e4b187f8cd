"""A network's layers, their parameters in one flat array, and the optimiser's state."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_count
from moonlet.engine import lanes_of, round_up
from moonlet.engine.buffers import aligned_zeros
from moonlet.errors import MoonletError
from moonlet.layers import Dense, Layer
from moonlet.layers.base import Parameter

MAX_PARAMETERS = 500_000_000
MAX_LAYERS = 1000


@dataclass
class OptimizerState:
    """What lets a later fit carry on as if training had never paused."""

    optimizer: str
    """The kind of optimiser that the moments belong to."""
    moments: np.ndarray
    steps: int = 0
    """Updates made with these moments."""
    epochs: int = 0


class Stack:
    """Copies of the layers, sized to follow one another, with all parameters at zero."""

    def __init__(self, inputs: int, layers: Sequence[Layer], dtype: Any) -> None:
        self.inputs = check_count("the number of inputs", inputs)
        self.dtype = _checked_dtype(dtype)
        self.layers = tuple(map(copy, _checked_layers(layers)))
        width, size = self.inputs, 0
        for layer in self.layers:
            layer.inputs = width
            layer.outputs, layer.parameters = layer.shape(width, self.dtype)
            width = layer.outputs
            for parameter in layer.parameters.values():
                parameter.start = size
                size += round_up(parameter.height * parameter.stride, lanes_of(self.dtype))
        self.outputs = width
        self.count = sum(p.height * p.width for _, _, p in self.parameters())
        """The number of parameters, padding left out."""
        if self.count > MAX_PARAMETERS:
            raise MoonletError(
                f"the network has {self.count:,} parameters; the limit is {MAX_PARAMETERS:,}"
            )
        self.units = self.inputs + sum(layer.outputs for layer in self.layers)
        self.flat = aligned_zeros(size, self.dtype)
        for layer in self.layers:
            layer.flat = self.flat
        self.optimizer_state = OptimizerState("", self.mirror(0))
        self.starting_checksum: int | None = None

    def mark_starting_weights(self) -> None:
        self.starting_checksum = self._checksum()

    @property
    def has_starting_weights(self) -> bool:
        """Whether they are still as they were drawn: not trained, assigned or converted."""
        checksum = self.starting_checksum
        return checksum is not None and checksum == self._checksum()

    def _checksum(self) -> int:
        return int(self.flat.view(np.uint64).sum())

    def reseed(self, seed: int) -> None:
        """Set the seed of shuffling, and one for each layer."""
        self.seed = seed
        for index, layer in enumerate(self.layers, 1):
            layer.seed = seed + index

    @property
    def last(self) -> Dense:
        assert isinstance(self.layers[-1], Dense)
        return self.layers[-1]

    def parameters(self) -> Iterator[tuple[int, str, Parameter]]:
        """Each parameter, after its layer's index and its name."""
        for index, layer in enumerate(self.layers):
            for name, parameter in layer.parameters.items():
                yield index, name, parameter

    def mirror(self, count: int) -> np.ndarray:
        """`count` rows of zeros, each laid out like `flat`."""
        stride = len(self.flat) + 2 * lanes_of(self.dtype)  # So that no two rows share a line.
        return aligned_zeros(count * stride, self.dtype).reshape(count, stride)[:, : len(self.flat)]


def _checked_dtype(dtype: Any) -> np.dtype:
    if dtype not in ("float32", "float64", np.float32, np.float64):
        raise MoonletError(f'dtype must be "float32" or "float64", not {dtype!r}')
    return np.dtype(dtype)


def _checked_layers(layers: Sequence[Layer]) -> Sequence[Layer]:
    if not isinstance(layers, Sequence) or not all(isinstance(layer, Layer) for layer in layers):
        raise MoonletError(
            f'layers must be a list such as [Dense(8, "relu"), Dense(1)], not {layers!r}'
        )
    if not layers or not isinstance(layers[-1], Dense):
        raise MoonletError("the last layer must be a Dense layer")
    if len(layers) > MAX_LAYERS:
        raise MoonletError(f"the network has {len(layers):,} layers; the limit is {MAX_LAYERS:,}")
    for layer in layers[:-1]:
        if isinstance(layer, Dense) and layer.activation in ("softmax", "exp"):
            raise MoonletError(f"only the last layer may use the {layer.activation} activation")
    if layers[-1].activation == "softmax" and layers[-1].units == 1:
        raise MoonletError('a softmax needs a unit for each class; for one unit, use "sigmoid"')
    return layers
