"""Backpropagation in plain float64 NumPy: the oracle for the engine. It shares no code with it."""

import numpy as np
from scipy import special


def _gelu(z):
    return 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))


# Written to accept complex numbers, which gives exact slopes: f'(z) = Im f(z + ih) / h.
ACTIVATIONS = {
    "identity": lambda z: z,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.where(z.real > 0, z, 0),
    "leaky_relu": lambda z: np.where(z.real > 0, z, 0.01 * z),
    "selu": lambda z: (
        1.0507009873554805 * np.where(z.real > 0, z, 1.6732632423543772 * np.expm1(z))
    ),
    "silu": lambda z: z / (1 + np.exp(-z)),
    "gelu": _gelu,
}
OUTPUTS = ACTIVATIONS | {"exp": np.exp, "softmax": lambda z: special.softmax(z, axis=1)}

LOSSES = {
    "squared_error": lambda p, y: (p - y) ** 2 / 2,
    "absolute_error": lambda p, y: abs(p - y),
    "huber": lambda p, y: special.huber(1.0, p - y),
    "quantile": lambda p, y: abs(p - y) / 2,
    "binary_cross_entropy": lambda p, y: -y * np.log(p) - (1 - y) * np.log1p(-p),
    "softmax_cross_entropy": lambda p, y: -y * np.log(p),
    "poisson": lambda p, y: special.kl_div(y, p),
    "gamma": lambda p, y: np.log(p / y) + y / p - 1,
    "tweedie": lambda p, y: 2 * (np.sqrt(y) - np.sqrt(p)) ** 2 / np.sqrt(p),  # Of power 1.5.
}


class Textbook:
    """A copy of a network of Dense layers, trained on half the squared error."""

    def __init__(self, network):
        self.activations = [layer.activation for layer in network.layers]
        self.weights = [layer.weights.astype(float) for layer in network.layers]
        self.biases = [None if a.bias is None else a.bias.astype(float) for a in network.layers]

    def forward(self, X):
        sums, outputs = [], [np.asarray(X, float)]
        for name, weights, bias in zip(self.activations, self.weights, self.biases, strict=True):
            sums.append(outputs[-1] @ weights + (0 if bias is None else bias))
            outputs.append(OUTPUTS[name](sums[-1]))
        return sums, outputs

    def predict(self, X):
        return self.forward(X)[1][-1]

    def gradients(self, X, y):
        """In the order of `parameters`."""
        sums, outputs = self.forward(X)
        delta, found = (outputs[-1] - y) / len(y), []
        for i in reversed(range(len(sums))):
            delta = delta * ACTIVATIONS[self.activations[i]](sums[i] + 1e-30j).imag / 1e-30
            found = [
                outputs[i].T @ delta,
                *([] if self.biases[i] is None else [delta.sum(0)]),
                *found,
            ]
            delta = delta @ self.weights[i].T
        return found

    @property
    def parameters(self):
        pairs = zip(self.weights, self.biases, strict=True)
        return [array for pair in pairs for array in pair if array is not None]

    def descend(self, X, y, rate):
        for parameter, gradient in zip(self.parameters, self.gradients(X, y), strict=True):
            parameter -= rate * gradient


def parameters_of(network):
    """Writable views of all parameters of any layers, in order."""
    return [layer.values(name) for layer in network.layers for name in layer.parameters]


def flatten(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def finite_differences(network, loss_of, step=1e-6):
    """The slope of `loss_of()` with respect to every parameter, flattened."""
    slopes = []
    for view in parameters_of(network):
        for index in np.ndindex(view.shape):
            value, losses = view[index], []
            for view[index] in (value + step, value - step):
                losses.append(loss_of())
            view[index] = value
            slopes.append((losses[0] - losses[1]) / (2 * step))
    return np.array(slopes)
