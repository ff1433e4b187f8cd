"""Activations. Each is written once, in NumPy: its kernel, derivative and exports follow."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import Lanes, inline
from moonlet.errors import MoonletError
from moonlet.expressions import Expression, as_expression, derivative_of, replay, sigmoid, trace
from moonlet.expressions.tracing import SAMPLES

LEAK = 0.01
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda z: z,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "leaky_relu": lambda z: np.maximum(z, LEAK * z),
    "selu": lambda z: np.where(z > 0, SELU_SCALE * z, SELU_SCALE * SELU_ALPHA * np.expm1(z)),
    "silu": lambda z: z * sigmoid(z),
    "gelu": lambda z: z * sigmoid(z * (GELU_LINEAR + GELU_CUBIC * (z * z))),  # Its tanh form.
    "exp": np.exp,
}

# Delta times the derivative, from the output h alone, where that takes more than the chain rule
# to see. It saves keeping the derivative for the backward pass.
_CHAINS: dict[str | Expression, Callable[[Any, Any], Any]] = {
    "relu": lambda delta, h: np.where(h > 0, delta, 0),
    "leaky_relu": lambda delta, h: np.where(h > 0, delta, LEAK * delta),
    "selu": lambda delta, h: delta * np.where(h > 0, SELU_SCALE, h + SELU_SCALE * SELU_ALPHA),
}


class ActivationKernels(NamedTuple):
    """`h = value(z)`, and `chain(delta, h)` is delta times the derivative.

    Where the derivative does not follow from h, the forward pass keeps `derivative(h, z)`, and
    `chain` is given that in place of h.
    """

    value: Callable[[Lanes], Lanes]
    chain: Callable[[Lanes, Lanes], Lanes]
    derivative: Callable[[Lanes, Lanes], Lanes] | None = None


@inline
def unchanged(delta: Lanes, h: Lanes) -> Lanes:
    return delta


@inline
def _times(delta: Lanes, derivative: Lanes) -> Lanes:
    return delta * derivative


def expression_of(activation: str | Expression) -> Expression:
    return trace(ACTIVATIONS[activation], ["z"]) if isinstance(activation, str) else activation


@cache
def kernels_of(activation: str | Expression) -> ActivationKernels:
    expression = expression_of(activation)
    value, derivative = expression.for_kernels(), derivative_of(expression)
    if not expression.steps:
        return ActivationKernels(value, unchanged)
    if activation not in _CHAINS and derivative.uses("z"):
        return ActivationKernels(value, _times, derivative.for_kernels())
    chain = _CHAINS.get(activation, lambda delta, h: delta * replay(derivative, h, None))
    return ActivationKernels(value, trace(chain, ["delta", "h"]).for_kernels())


def is_formula(activation: Any) -> bool:
    """Whether it is a function or a function's description, and not a name."""
    return callable(activation) or isinstance(activation, Mapping)


def traced_activation(formula: Any) -> Expression:
    """It must be defined for every z, since kernels also apply it to the padding past the rows."""
    expression = as_expression("activation", formula, ["z"])
    with np.errstate(all="ignore"):
        h = expression(SAMPLES)
        derivative = derivative_of(expression)(h, SAMPLES) + np.zeros_like(h)
    for what, values in ("value", h), ("derivative", derivative):
        # Far from 0 a steep function may overflow, as exp(exp(z)) does.
        if (is_undefined := np.isnan(values) | (np.isinf(values) & (abs(SAMPLES) < 1))).any():
            at = is_undefined.argmax()
            raise MoonletError(
                f"an activation must be defined for every z, but at z = {SAMPLES[at]:g} the "
                f"{what} of {expression!r} is {values[at]}. np.where or np.maximum can guard it"
            )
    return expression
