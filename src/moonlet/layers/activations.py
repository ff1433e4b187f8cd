"""Activations. Each is a value, and the chain rule that carries a delta back through it."""

import math
from collections.abc import Callable
from typing import NamedTuple

from moonlet.engine import Lanes, exp, expm1, inline, maximum, sigmoid, tanh, where

LEAK = 0.01
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
# GELU in its tanh form, which equals z * sigmoid(z * (GELU_LINEAR + GELU_CUBIC * z^2)).
GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR


class Activation(NamedTuple):
    """`h = value(z)`, and `chain(delta, h)` is delta times the slope.

    Where the slope does not follow from h, the forward pass keeps `slope(z)` in h's stead.
    """

    value: Callable[[Lanes], Lanes]
    chain: Callable[[Lanes, Lanes], Lanes]
    slope: Callable[[Lanes], Lanes] | None = None


@inline
def identity(z: Lanes) -> Lanes:
    return z


@inline
def unchanged(delta: Lanes, h: Lanes) -> Lanes:
    return delta


@inline
def times(delta: Lanes, slope: Lanes) -> Lanes:
    return delta * slope


@inline
def sigmoid_chain(delta: Lanes, h: Lanes) -> Lanes:
    return delta * (h - h * h)


@inline
def tanh_chain(delta: Lanes, h: Lanes) -> Lanes:
    return delta * (1 - h * h)


@inline
def relu(z: Lanes) -> Lanes:
    return maximum(z, 0)


@inline
def relu_chain(delta: Lanes, h: Lanes) -> Lanes:
    return where(h > 0, delta, 0)


@inline
def leaky_relu(z: Lanes) -> Lanes:
    return maximum(z, LEAK * z)


@inline
def leaky_relu_chain(delta: Lanes, h: Lanes) -> Lanes:
    return where(h > 0, delta, LEAK * delta)


@inline
def selu(z: Lanes) -> Lanes:
    return where(z > 0, SELU_SCALE * z, SELU_SCALE * SELU_ALPHA * expm1(z))


@inline
def selu_chain(delta: Lanes, h: Lanes) -> Lanes:
    return delta * where(h > 0, SELU_SCALE, h + SELU_SCALE * SELU_ALPHA)


@inline
def silu(z: Lanes) -> Lanes:
    return z * sigmoid(z)


@inline
def silu_slope(z: Lanes) -> Lanes:
    gate = sigmoid(z)
    return gate + z * (gate - gate * gate)


@inline
def gelu(z: Lanes) -> Lanes:
    return z * sigmoid(z * (GELU_LINEAR + GELU_CUBIC * (z * z)))


@inline
def gelu_slope(z: Lanes) -> Lanes:
    gate = sigmoid(z * (GELU_LINEAR + GELU_CUBIC * (z * z)))
    return gate + z * (gate - gate * gate) * (GELU_LINEAR + 3 * GELU_CUBIC * (z * z))


ACTIVATIONS = {
    "identity": Activation(identity, unchanged),
    "sigmoid": Activation(sigmoid, sigmoid_chain),
    "tanh": Activation(tanh, tanh_chain),
    "relu": Activation(relu, relu_chain),
    "leaky_relu": Activation(leaky_relu, leaky_relu_chain),
    "selu": Activation(selu, selu_chain),
    "silu": Activation(silu, times, silu_slope),
    "gelu": Activation(gelu, times, gelu_slope),
    "exp": Activation(exp, times),
}
