"""A saved model of any level, behind the interface of a table model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from moonlet import modelfile
from moonlet.data.names import positional_names
from moonlet.data.table import Conventions, Types
from moonlet.features.target import Classes, Quantities, Target
from moonlet.files import PathLike
from moonlet.loading import load, load_table_model
from moonlet.tabular.model import TableModel


@dataclass(frozen=True)
class MatrixModel:
    """A `Network` or an MLP estimator: it takes finite numbers, and knows no target's name."""

    kind: str
    types: Types
    named: bool
    target: Target
    outputs_of: Callable[[np.ndarray], np.ndarray]
    conventions: Conventions = field(default_factory=Conventions)


def open_model(path: PathLike) -> TableModel | MatrixModel:
    kind = modelfile.read(path).kind
    if kind.startswith("Tabular"):
        return load_table_model(path)
    model, labels = load(path), None
    if kind == "Network":
        inputs, outputs, outputs_of = model.inputs, model.outputs, model.predict
        if model.stack.last.activation == "softmax":
            labels = np.arange(outputs)
    else:
        inputs, outputs = model.n_features_in_, model.n_outputs_
        outputs_of = getattr(model, "predict_proba", model.predict)
        is_multilabel = getattr(model, "_is_multilabel", False)
        labels = None if is_multilabel else getattr(model, "classes_", None)
    names: Sequence[str] = list(vars(model).pop("feature_names_in_", ()))  # matched before it
    types: Any = dict.fromkeys(names or positional_names(inputs), "number")
    return MatrixModel(kind, types, bool(names), _target(labels, outputs), outputs_of)


def _target(labels: np.ndarray | None, outputs: int) -> Target:
    if labels is not None:
        return Classes(["1"], labels, np.full(len(labels), 1 / len(labels)))
    names, unbounded = [str(at) for at in range(1, outputs + 1)], np.full(outputs, np.inf)
    return Quantities(names, np.zeros(outputs), np.ones(outputs), -unbounded, unbounded)
