"""One row's way through the network and back, with every number worked out by the engine."""

from typing import Any

import numpy as np

from moonlet.errors import DivergenceError
from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.optimizers import SGD
from moonlet.playground.run import Run
from moonlet.playground.views import finite


def trace(run: Run, row: int) -> dict[str, Any] | None:
    """Each layer's sums z and outputs, and the slope of the row's loss for each z and weight.

    Dropout is off. There is no trace once the weights are so large that the slopes overflow.
    """
    problem = run.problem
    x, target = problem.X[row : row + 1], problem.targets[row : row + 1]
    layers = list(run.dense.values())
    twin = _with_biases(layers)
    values = [x, *twin.activations(x)]
    try:
        gradients = twin.gradients(x, target, loss=problem.loss)
        loss = twin.fit(x, target, loss=problem.loss, optimizer=SGD(0.0), epochs=1).loss[0]
    except DivergenceError:
        return None
    return {
        "row": row,
        "values": [finite(value[0]).tolist() for value in values],
        "sums": [
            finite(_with_biases([layer]).logits(finite(inputs))[0]).tolist()
            for layer, inputs in zip(layers, values, strict=False)
        ],
        "target": target[0].tolist(),
        "loss": float(loss),
        "deltas": [finite(gradient["bias"]).tolist() for gradient in gradients],
        "gradients": [finite(np.ravel(gradient["weights"])).tolist() for gradient in gradients],
    }


def _with_biases(layers: list[Dense]) -> Network:
    """The same function, with zeros for absent biases: a bias's gradient is its unit's delta."""
    shapes = [Dense(layer.units, layer.activation) for layer in layers]
    twin = Network(layers[0].inputs, shapes, "float64", random_state=0, n_jobs=1)
    for copy, layer in zip(twin.layers, layers, strict=True):
        copy.weights = layer.weights
        if layer.bias is not None:
            copy.bias = layer.bias
    return twin
