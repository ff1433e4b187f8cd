"""Fitted models to and from `sklearn.neural_network`."""

from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from moonlet.errors import MoonletError
from moonlet.estimators.mlp.hyperparameters import sklearn_spelling
from moonlet.layers import Dense
from moonlet.network.seeds import as_random_state

_THEIR_ACTIVATIONS = {"identity", "logistic", "tanh", "relu"}
_FITTED = (
    *("coefs_", "intercepts_", "out_activation_", "n_layers_", "n_outputs_", "classes_"),
    *("n_features_in_", "feature_names_in_", "n_iter_", "t_", "loss_", "loss_curve_"),
    *("best_loss_", "validation_scores_", "best_validation_score_"),
)


def _their_class(ours: Any) -> Any:
    return getattr(import_module("sklearn.neural_network"), ours._kind)


def _copy_fitted(source: Any, to: Any) -> None:
    for name in _FITTED:
        if hasattr(source, name):
            setattr(to, name, deepcopy(getattr(source, name)))


def from_sklearn(kind: Any, theirs: Any) -> Any:
    if not isinstance(theirs, _their_class(kind)):
        raise MoonletError(
            f"from_sklearn takes a fitted sklearn.neural_network.{kind._kind}, not {theirs!r}"
        )
    check_is_fitted(theirs)
    ours = kind(**deepcopy(theirs.get_params()))
    ours._start_record(as_random_state(ours.random_state))
    _copy_fitted(theirs, ours)
    ours._adopt(ours.network_)
    return ours


def to_sklearn(ours: Any) -> Any:
    hidden = [layer for layer in ours.network_.layers[:-1] if isinstance(layer, Dense)]
    activations = {sklearn_spelling(layer.activation) for layer in hidden} or {"relu"}
    if len(activations) > 1 or not activations <= _THEIR_ACTIVATIONS:
        raise MoonletError(
            f"scikit-learn needs one of {', '.join(sorted(_THEIR_ACTIVATIONS))} in all hidden "
            f"layers, and this network has {' and '.join(sorted(activations))}"
        )
    theirs = _their_class(ours)()
    settings = {name: deepcopy(getattr(ours, name)) for name in theirs.get_params()}
    settings["activation"] = activations.pop()
    sizes = [layer.units for layer in hidden]
    if sizes != ours._hidden_sizes():  # `coefs_` were edited.
        settings["hidden_layer_sizes"] = tuple(sizes)
    if ours.solver == "lm":
        settings["solver"] = "lbfgs"
    if "loss" in settings:
        settings["loss"] = "poisson" if ours.out_activation_ == "exp" else "squared_error"
    _copy_fitted(ours, theirs.set_params(**settings))
    # scikit-learn has no public way to set these, and needs them to predict and to train on.
    theirs._no_improvement_count = 0
    theirs._best_coefs, theirs._best_intercepts = deepcopy((theirs.coefs_, theirs.intercepts_))
    if is_classifier(ours):
        from sklearn.preprocessing import LabelBinarizer

        examples = np.eye(ours.n_outputs_, dtype=int) if ours._is_multilabel else ours.classes_
        theirs._label_binarizer = LabelBinarizer().fit(examples)
    return theirs
