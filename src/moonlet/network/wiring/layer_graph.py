"""Layers joined up on the buffers of one chunk of rows."""

from collections.abc import Sequence
from typing import NamedTuple

from moonlet.engine import Step
from moonlet.layers import Blend, Dropout
from moonlet.layers.base import Layer, Signal, Wiring, Workspace


class LayerGraph(NamedTuple):
    signals: list[Signal]
    """The input, then each layer's output."""
    forward: list[Step]
    backward: list[Step]


def wire_layers(layers: Sequence[Layer], inputs: Signal, space: Workspace) -> LayerGraph:
    graph = LayerGraph([inputs], [], [])
    for earlier, layer, later in zip([None, *layers], layers, [*layers[1:], None], strict=False):
        if isinstance(layer, Blend) and isinstance(later, Dropout):
            outputs, forward, backward = layer.wire(graph.signals[-1], space, later)
        elif isinstance(earlier, Blend) and isinstance(layer, Dropout):
            outputs, forward, backward = Wiring(graph.signals[-1], [])
        else:
            outputs, forward, backward = layer.wire(graph.signals[-1], space)
        graph.signals.append(outputs)
        graph.forward.extend(forward)
        graph.backward[:0] = backward
    return graph
