"""One row's way through the network and back, with every number worked out by the engine."""

from typing import Any

import numpy as np

from moonlet.errors import DivergenceError
from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.optimizers import SGD
from moonlet.playground.run import Run


def trace(run: Run, row: int) -> dict[str, Any] | None:
    """Each layer's sums z and outputs, and the slope of the row's loss for each z and weight.

    Nothing is rounded to float32, as a frame's weights are, so the page's arithmetic adds up.
    Dropout is off. There is no trace once the weights are so large that the numbers overflow.
    """
    problem = run.problem
    x, target = problem.X[row : row + 1], problem.targets[row : row + 1]
    twin = _with_biases(list(run.dense.values()))
    try:
        values = _check_finite([x, *twin.activations(x)])
        gradients = twin.gradients(x, target, loss=problem.loss)
        loss = twin.fit(x, target, loss=problem.loss, optimizer=SGD(0.0), epochs=1).loss[0]
        alone = list(zip((_with_biases([layer]) for layer in twin.layers), values, strict=False))
        by_layer = {
            "values": values,
            "weights": [layer.weights for layer in twin.layers],
            "biases": [layer.bias for layer in twin.layers],
            "sums": [layer.logits(inputs) for layer, inputs in alone],
            "slopes": [_slopes(layer, inputs) for layer, inputs in alone],
            "deltas": [gradient["bias"] for gradient in gradients],
            "gradients": [gradient["weights"] for gradient in gradients],
        }
        return {"row": row, "target": target[0].tolist(), "loss": float(loss)} | {
            name: [np.ravel(array).tolist() for array in _check_finite(arrays)]
            for name, arrays in by_layer.items()
        }
    except DivergenceError:
        return None


def _check_finite(arrays: list[np.ndarray]) -> list[np.ndarray]:
    if not all(np.isfinite(array).all() for array in arrays):
        raise DivergenceError("The row's numbers overflow.")
    return arrays


def _slopes(layer: Network, inputs: np.ndarray) -> np.ndarray:
    """The slope of each unit's activation: its delta under squared error, over that error."""
    if layer.layers[0].activation == "softmax":  # It has no one slope, and its delta needs none.
        return np.empty(0)
    outputs = layer.predict(inputs)
    errors = 1 + abs(outputs)  # Large enough not to be lost in the subtraction.
    return layer.gradients(inputs, outputs - errors, loss="squared_error")[0]["bias"] / errors


def _with_biases(layers: list[Dense]) -> Network:
    """The same function, with zeros for absent biases: a bias's gradient is its unit's delta."""
    shapes = [Dense(layer.units, layer.activation) for layer in layers]
    twin = Network(layers[0].inputs, shapes, "float64", random_state=0, n_jobs=1)
    for copy, layer in zip(twin.layers, layers, strict=True):
        copy.weights = layer.weights
        if layer.bias is not None:
            copy.bias = layer.bias
    return twin
