"""A `Network` or an MLP estimator behind the interface of a table `Model`."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from moonlet.data.names import positional_names
from moonlet.data.table import Conventions, Table, Types
from moonlet.features.target import Classes, Quantities, Target
from moonlet.network import Network
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.fitted.prediction import Prediction
from moonlet.wrappers import innermost, winner


def table_model_in(model: Any) -> Model | None:
    """The `Model` that this is, or that a table estimator or a search for one has fitted."""
    inner = getattr(winner(model), "model_", model)
    return inner if isinstance(inner, Model) else None


def outputs_of(model: Any, X: Any) -> np.ndarray:
    """Any model's probabilities if it gives them, and otherwise its values."""
    return getattr(model, "predict_proba", model.predict)(X)


def labels_of(model: Any, outputs: int) -> np.ndarray | None:
    """The classes that a model's outputs are the probabilities of, if they are."""
    if isinstance(model, Network):
        return np.arange(outputs) if model.layers[-1].activation == "softmax" else None
    if not hasattr(model, "predict_proba") or is_multilabel(model):
        return None
    return getattr(model, "classes_", np.arange(outputs))


def is_multilabel(model: Any) -> bool:
    return getattr(innermost(model), "_is_multilabel", False)


@dataclass(frozen=True)
class MatrixModel:
    """It takes finite numbers alone, and knows neither its target's name nor its mean."""

    model: Any
    types: Types
    named: bool
    target: Target
    conventions: Conventions = field(default_factory=Conventions)

    @classmethod
    def of(cls, model: Any) -> Self:
        """This takes the model over, since columns are from now on matched by name before it."""
        if isinstance(model, Network):
            inputs, outputs = model.inputs, model.outputs
        else:
            inputs, outputs = model.n_features_in_, model.n_outputs_
        names = list(vars(model).pop("feature_names_in_", ()))
        types: Any = dict.fromkeys(names or positional_names(inputs), "number")
        target: Target
        if (labels := labels_of(model, outputs)) is not None:
            target = Classes(["1"], labels, np.full(len(labels), 1 / len(labels)))
        else:  # Fitted to -1 and 1, it leaves values as they are.
            numbered = [str(at) for at in range(1, outputs + 1)]
            target = Quantities.fit(numbered, np.outer([-1.0, 1.0], np.ones(outputs)))
        return cls(model, types, bool(names), target)

    @property
    def kind(self) -> str:
        return type(self.model).__name__

    def predict(self, table: Table) -> Prediction:
        X = table.numbers[:, : len(self.types)]
        return Prediction(self.target, outputs_of(self.model, X).reshape(len(X), -1))

    def unfamiliar(self, table: Table) -> dict[str, dict[str, np.ndarray]]:
        return {}


AnyModel = Model | MatrixModel


def adapt(model: Any) -> AnyModel:
    return table_model_in(model) or MatrixModel.of(model)
