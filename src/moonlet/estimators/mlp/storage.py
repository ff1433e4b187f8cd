"""A fitted estimator as JSON plus named arrays, for model files and pickles."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from moonlet.checks import check_choice, check_count
from moonlet.errors import MoonletError
from moonlet.estimators.mlp.training_state import TrainingState
from moonlet.expressions import Expression
from moonlet.layers import Dense, Dropout
from moonlet.layers.activations import traced_activation
from moonlet.losses import Loss, traced_loss
from moonlet.modelfile import FORMAT_VERSION, arrays_under, prefixed
from moonlet.network import Network
from moonlet.network.seeds import as_random_state
from moonlet.pickling import check_version

_STATE = "course"  # The key of the training state, since format 1.
_COUNTS = "n_iter_", "t_"
_FIGURES = "loss_", "best_loss_", "best_validation_score_"
_CURVES = "loss_curve_", "validation_loss_curve_", "validation_scores_"
_STATE_COUNTS = {"bad_epochs": 2**62, "rate_cuts": 500, "restored_checksum": 2**32}  # Limits.
_STREAMS = "random", "random_before_split"
# A pickle leaves these out. It would turn the views into copies, so the network gives them again.
_DERIVED = "coefs_", "intercepts_", "_views", "_lists", "_shows_views", "_last_activation"
_KEY_WORDS = 624  # The Mersenne Twister's state is this many words, and a position among them.


def describe(model: Any, training_state: bool) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    network, arrays = model.network_.describe(training_state)
    arrays = prefixed({"network": arrays})
    description = {
        "network": network,
        "parameters": _describe_parameters(model),
        "feature_names": getattr(model, "feature_names_in_", None),
        "classes": _describe_labels(np.asarray(model.classes_)) if is_classifier(model) else None,
        "record": {
            name: getattr(model, name)
            for name in (*_COUNTS, *_FIGURES, "stopped_by_")
            if hasattr(model, name)
        },
        _STATE: None,
    }
    if training_state and hasattr(model, "_training_state"):
        state = model._training_state
        description[_STATE] = {name: getattr(state, name) for name in _STATE_COUNTS}
        extras = {name: getattr(model, name) for name in _CURVES}
        extras |= {name: _describe_stream(getattr(state, name)) for name in _STREAMS}
        extras |= {"order": state.order.astype(np.int32), "unfinished": state.unfinished}
        arrays |= {name: np.asarray(value) for name, value in extras.items() if value is not None}
    return description, arrays


def rebuild(kind: Any, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `describe`. Like `Network.rebuild`, it trusts nothing."""
    model = kind(**_rebuild_parameters(description["parameters"]))
    network = Network.rebuild(description["network"], arrays_under("network.", arrays))
    if not all(isinstance(a, Dropout) or (type(a) is Dense and a.has_bias) for a in network.layers):
        raise MoonletError("its layers are not those of an MLP estimator")
    model._adopt(network)
    if (names := description["feature_names"]) is not None:
        model.feature_names_in_ = np.array([str(name) for name in names], object)
        if len(names) != network.inputs:
            raise MoonletError("its feature names do not match its inputs")
    if is_classifier(model):
        model.classes_ = _rebuild_labels(description["classes"])
        counts = (1, 2) if network.outputs == 1 else (network.outputs,)
        if len(model.classes_) not in counts:
            raise MoonletError("its classes do not match its outputs")
    allowed = ("logistic", "softmax") if is_classifier(model) else ("identity", "exp")
    check_choice("output activation", model.out_activation_, allowed)
    model._start_record(as_random_state(model.random_state))
    _rebuild_record(model, description["record"], arrays)
    if description[_STATE] is not None:
        model._training_state = _rebuild_training_state(
            description[_STATE], arrays, network.stack.count
        )
    return model


def describe_for_pickle(model: Any) -> dict[str, Any]:
    """Unlike a file, a pickle keeps every parameter and attribute, whatever its value."""
    network = model.network_ if model.__sklearn_is_fitted__() else None
    attributes = {name: value for name, value in vars(model).items() if name not in _DERIVED}
    attributes.pop("_network", None)
    with suppress(MoonletError):  # `fit` will say why a function cannot be traced.
        attributes |= _with_formulas(attributes, _has_no_importable_name, lambda traced: traced)
    if state := attributes.pop("_training_state", None):
        state = vars(state) | {"order": state.order.astype(np.int32)}
    return {"version": FORMAT_VERSION, "attributes": attributes, "network": network, _STATE: state}


def restore_from_pickle(model: Any, pickled: Mapping[str, Any]) -> None:
    check_version(pickled.get("version"))
    vars(model).update(pickled["attributes"])
    if pickled["network"] is not None:
        model._adopt(pickled["network"])
    if pickled[_STATE] is not None:
        model._training_state = TrainingState(**pickled[_STATE])


def _describe_parameters(model: Any) -> dict[str, Any]:
    """As JSON values. Code cannot be saved, and a generator is saved with the training state."""
    settings = {name: getattr(model, name) for name in model.__dataclass_fields__}
    settings |= _with_formulas(settings, _is_function, Expression.describe)
    settings["callbacks"] = None
    if not isinstance(model.random_state, int | np.integer):
        settings["random_state"] = None
    if callable(model.scoring):
        settings["scoring"] = None
    if model.dtype is not None:
        settings["dtype"] = np.dtype(model.dtype).name
    if np.iterable(model.hidden_layer_sizes):
        settings["hidden_layer_sizes"] = list(model.hidden_layer_sizes)
    if isinstance(model.loss, Loss):
        settings["loss"] = {"name": model.loss.name, **asdict(model.loss)}
    if isinstance(settings.get("class_weight"), Mapping):  # JSON would turn the keys into text.
        settings["class_weight"] = list(model.class_weight.items())
    return settings


def _rebuild_parameters(stored: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    if isinstance(settings.get("class_weight"), tuple):
        settings["class_weight"] = dict(settings["class_weight"])
    settings |= _with_formulas(settings, _is_described_formula, lambda traced: traced)
    if isinstance(settings.get("loss"), dict):
        fields = dict(settings["loss"])
        settings["loss"] = Loss.by_name[fields.pop("name")](**fields)
    return settings


def _with_formulas(
    settings: Mapping[str, Any], is_chosen: Callable[[Any], bool], convert: Callable[[Any], Any]
) -> dict[str, Any]:
    """The activation and the loss, with each chosen value traced and then converted."""

    def converted(value: Any, traced: Callable[[Any], Expression]) -> Any:
        if type(value) in (list, tuple):
            return type(value)(converted(member, traced) for member in value)
        return convert(traced(value)) if is_chosen(value) else value

    tracers = {"activation": traced_activation, "loss": traced_loss}
    return {name: converted(settings[name], tracers[name]) for name in tracers if name in settings}


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, Loss)


def _has_no_importable_name(value: Any) -> bool:
    """Pickle stores a function by its name, so it refuses a lambda or a nested function."""
    return "<" in getattr(value, "__qualname__", "")


def _is_described_formula(value: Any) -> bool:
    return isinstance(value, dict) and "steps" in value


def _describe_labels(classes: np.ndarray) -> dict[str, Any]:
    kind = classes.dtype.kind
    return {
        "dtype": kind if kind == "U" else classes.dtype.str,
        "values": classes.astype(np.int64) if kind in "Mm" else classes,  # Dates and durations.
    }


def _rebuild_labels(stored: Mapping[str, Any]) -> np.ndarray:
    dtype = np.dtype(str(stored["dtype"]))
    if dtype.kind not in "biufOUMm" or dtype.itemsize > 16:  # Text is as wide as its values.
        raise MoonletError(f"its classes are of an unknown type, {dtype}")
    classes = np.array(stored["values"], dtype)
    if classes.ndim != 1 or len(np.unique(classes)) != len(classes):
        raise MoonletError("its classes are not distinct")
    return classes


def _rebuild_record(model: Any, record: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    model.stopped_by_ = str(record.get("stopped_by_", ""))
    for name in _COUNTS:
        setattr(model, name, check_count(name, record.get(name, 0), least=0))
    for name in _FIGURES:
        if record.get(name) is not None:
            setattr(model, name, float(record[name]))
    for name in _CURVES:
        if name in arrays:
            setattr(model, name, arrays[name].astype(float).ravel().tolist())
    if model.validation_scores_ is not None and model.best_validation_score_ is None:
        model.best_validation_score_ = -math.inf


def _rebuild_training_state(
    counts: Mapping[str, Any], arrays: Mapping[str, np.ndarray], parameters: int
) -> TrainingState:
    state = TrainingState(_rebuild_stream(arrays["random"]), arrays["order"].astype(np.intp))
    if "random_before_split" in arrays:
        state.random_before_split = _rebuild_stream(arrays["random_before_split"])
    for name, limit in _STATE_COUNTS.items():
        setattr(state, name, min(check_count(name, counts[name], least=0), limit))
    if not np.array_equal(np.sort(state.order), np.arange(state.order.size)):
        raise MoonletError("its order of rows is not a permutation")
    state.unfinished = weights = arrays.get("unfinished")
    if weights is not None and not (weights.shape == (parameters,) and np.isfinite(weights).all()):
        raise MoonletError("its training state does not match its layers")
    return state


def _describe_stream(random: np.random.RandomState | None) -> np.ndarray | None:
    if random is None:
        return None
    state: Any = random.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":  # Any other kind goes on as a twister that it seeds.
        return _describe_stream(np.random.RandomState(deepcopy(random).randint(2**31 - 1)))
    return np.append(state["state"]["key"], state["state"]["pos"]).astype(np.uint32)


def _rebuild_stream(words: np.ndarray) -> np.random.RandomState:
    # NumPy checks no position, and a key of zeros would give nothing but zeros.
    is_whole = (words.shape, words.dtype) == ((_KEY_WORDS + 1,), np.uint32)
    if not (is_whole and words[-1] <= _KEY_WORDS and words[1:-1].any()):
        raise MoonletError("its random state is malformed")
    random = np.random.RandomState(0)
    random.set_state(("MT19937", words[:-1], int(words[-1]), 0, 0.0))
    return random
