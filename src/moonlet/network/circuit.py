"""Layers joined up on the buffers of one chunk of rows."""

from collections.abc import Sequence
from typing import NamedTuple

from moonlet.engine import Step
from moonlet.layers.base import Layer, Signal, Workspace


class Circuit(NamedTuple):
    signals: list[Signal]
    """The input, then each layer's output."""
    forward: list[Step]
    backward: list[Step]


def wire_layers(layers: Sequence[Layer], inputs: Signal, space: Workspace) -> Circuit:
    circuit = Circuit([inputs], [], [])
    for layer in layers:
        outputs, forward, backward = layer.wire(circuit.signals[-1], space)
        circuit.signals.append(outputs)
        circuit.forward.extend(forward)
        circuit.backward[:0] = backward
    return circuit
