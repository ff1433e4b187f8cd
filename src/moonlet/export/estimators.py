"""`MLPClassifier` and `MLPRegressor` as a `Program`, with the scalers that stand around them."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    RobustScaler,
    StandardScaler,
)

from moonlet.errors import MoonletError
from moonlet.export.formulas import activate, forward
from moonlet.export.graph import DOUBLE, INT, Input, Vector, argmax, clip, join, step
from moonlet.export.program import Column, Program
from moonlet.wrappers import winner

_ADVICE = (
    "Exports take a Network, a Moonlet estimator, or an MLPClassifier or MLPRegressor in a "
    "Pipeline or TransformedTargetRegressor with StandardScaler, RobustScaler, MinMaxScaler or "
    "MaxAbsScaler. The target's inverse_func may be np.exp or np.expm1."
)


def estimator_program(model: Any, dtype: np.dtype | None) -> Program:
    mlp, before, after = _unwrap(model)
    network = _fitted(mlp, "network_")
    # A network that was told to be float32 may still follow a scaler that centres in float64.
    raw = DOUBLE if before and mlp.dtype else network.dtype
    X = Input(network.inputs, raw if dtype is None else dtype, [], "X")
    x: Vector = X
    for scaler in before:
        center, scale, shift = _scaling(scaler)
        x = (x - center) / scale + shift
        if getattr(scaler, "clip", False):
            x = clip(x, *getattr(scaler, "feature_range", (-1, 1)))
        step(type(scaler).__name__, x)
    outputs = forward(network, x.astype(network.dtype if dtype is None else dtype))
    for transformer in after:
        outputs = _undone(transformer, outputs)

    columns = [Column(name) for name in getattr(model, "feature_names_in_", ())]
    is_flat = outputs.width == 1
    program = Program(type(mlp).__name__, {X: columns}, outputs, is_flat=is_flat)
    return _classifying(program, mlp) if is_classifier(mlp) else program


def _classifying(program: Program, mlp: Any) -> Program:
    p = program.prediction
    if mlp._is_multilabel:
        return replace(program, prediction=(p > 0.5).astype(INT), probabilities=p)
    p = join(1 - p, p) if p.width == 1 else p
    classes = mlp.classes_.take(range(p.width), mode="clip")  # One class still has two columns.
    return replace(program, prediction=argmax(p), probabilities=p, classes=classes, is_flat=True)


def _unwrap(model: Any) -> tuple[Any, list[Any], list[Any]]:
    """The estimator, the scalers of its inputs, and those to undo on its outputs, in order."""
    model = winner(model)
    if isinstance(model, Pipeline):
        *scalers, last = (part for _, part in model.steps if part not in (None, "passthrough"))
        mlp, before, after = _unwrap(last)
        return mlp, scalers + before, after
    if isinstance(model, TransformedTargetRegressor):
        mlp, before, after = _unwrap(_fitted(model, "regressor_"))
        return mlp, before, [*after, model.transformer_]
    if _is_ours(model, "BaseMLP"):
        return model, [], []
    if _is_ours(model, "TabularEstimator"):
        _fitted(model, "model_")
        raise MoonletError(f"A {type(model).__name__} scales for itself: fit and export it alone.")
    name = type(model).__name__
    if name in ("MLPClassifier", "MLPRegressor"):
        raise MoonletError(f"This {name} is scikit-learn's: convert it with {name}.from_sklearn.")
    raise MoonletError(f"Cannot export a {name}. {_ADVICE}")


def _is_ours(model: Any, base: str) -> bool:
    """By name, since the estimators import the exports, to count a compact model's flash."""
    return any(
        c.__name__ == base and c.__module__.startswith("moonlet.") for c in type(model).__mro__
    )


def _undone(transformer: Any, y: Vector) -> Vector:
    """`transformer.inverse_transform`, for a scaler or a logarithm of the target."""
    if type(transformer) is FunctionTransformer:
        if transformer.inverse_func is None:
            return y
        if transformer.inverse_func is np.exp:
            return activate("exp", y)
        if transformer.inverse_func is np.expm1:
            return activate("exp", y) - 1
    center, scale, shift = _scaling(transformer)
    return (y - shift) * scale + center


def _scaling(scaler: Any) -> tuple[Any, Any, Any]:
    """The numbers in the scaler's `(x - center) / scale + shift`."""
    if type(scaler) not in (StandardScaler, RobustScaler, MinMaxScaler, MaxAbsScaler):
        raise MoonletError(f"Cannot export a {type(scaler).__name__}. {_ADVICE}")
    scale = _fitted(scaler, "scale_")
    if isinstance(scaler, MinMaxScaler):
        return scaler.data_min_, 1 / scale, scaler.feature_range[0]
    center = getattr(scaler, "center_", None)
    if isinstance(scaler, StandardScaler) and scaler.with_mean:
        center = scaler.mean_
    return 0 if center is None else center, 1 if scale is None else scale, 0


def _fitted(estimator: Any, attribute: str) -> Any:
    try:
        return getattr(estimator, attribute)
    except AttributeError:
        name = type(estimator).__name__
        raise MoonletError(f"This {name} is not fitted yet: call fit first.") from None
