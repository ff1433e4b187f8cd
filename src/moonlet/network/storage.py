"""A stack as JSON plus named arrays, for model files and for pickling. Padding is left out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count
from moonlet.errors import MoonletError
from moonlet.expressions import Expression
from moonlet.layers import Layer
from moonlet.network.stack import OptimizerState, Stack

_MAX_MOMENTS = 2
_MAX_COUNT = 2**62  # Counts and seeds reach kernels as int64.


def describe(stack: Stack, training_state: bool) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    state = stack.optimizer_state if training_state else OptimizerState("", stack.mirror(0))
    description = {
        "inputs": stack.inputs,
        "layers": [_describe_layer(layer) for layer in stack.layers],
        "dtype": stack.dtype.name,
        "seed": stack.seed,
        "training": {
            "optimizer": state.optimizer,
            "moments": len(state.moments),
            "steps": state.steps,
            "epochs": state.epochs,
        },
    }
    if not stack.optimizer_state.epochs and stack.has_starting_weights:
        description["untrained"] = True
    return description, {name: view.copy() for name, view in _views(stack, state).items()}


def _describe_layer(layer: Layer) -> dict[str, Any]:
    return {"kind": layer.kind} | {
        name: value.describe() if isinstance(value, Expression) else value
        for name, value in layer.settings().items()
    }


def rebuild(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Stack:
    """The inverse of `describe`. It trusts nothing: a malformed description raises MoonletError,
    or the KeyError, TypeError or AttributeError of reading it."""
    layers = [
        Layer.kinds[check_choice("layer", entry["kind"], Layer.kinds)](
            **{k: v for k, v in entry.items() if k != "kind"}
        )
        for entry in description["layers"]
    ]
    training = description["training"]
    seed, steps, epochs, moments = (
        check_count(name, source[name], 0)
        for source, name in [
            (description, "seed"),
            (training, "steps"),
            (training, "epochs"),
            (training, "moments"),
        ]
    )
    if max(seed, steps, epochs) > _MAX_COUNT or moments > _MAX_MOMENTS:
        raise MoonletError("its training state is out of range")
    stack = Stack(description["inputs"], layers, description["dtype"])
    stack.reseed(seed)
    stack.optimizer_state = OptimizerState(
        str(training["optimizer"]), stack.mirror(moments), steps, epochs
    )
    views = _views(stack, stack.optimizer_state)
    if odd := views.keys() ^ arrays.keys():
        raise MoonletError(f"its arrays do not match its layers: see {min(odd)!r}")
    for name, view in views.items():
        if (arrays[name].shape, arrays[name].dtype) != (view.shape, view.dtype):
            raise MoonletError(f"{name!r} should be {view.dtype} of shape {view.shape}")
        if not np.isfinite(arrays[name]).all():
            raise MoonletError(f"{name!r} holds NaN or infinity")
        view[:] = arrays[name]
    if description.get("untrained"):
        stack.mark_starting_weights()
    return stack


def positions_of(stack: Stack) -> np.ndarray:
    """A mask of the parameters in `flat`. `flat[positions]` holds them in order, unpadded."""
    positions = np.zeros(len(stack.flat), bool)
    for _, _, parameter in stack.parameters():
        parameter.view(positions)[:] = True
    return positions


def _views(stack: Stack, state: OptimizerState) -> dict[str, np.ndarray]:
    flats = {"": stack.flat} | {
        f".moment{number}": flat for number, flat in enumerate(state.moments)
    }
    return {
        f"{index}.{name}{suffix}": parameter.view(flat)
        for index, name, parameter in stack.parameters()
        for suffix, flat in flats.items()
    }
