"""One view of a fitted model of any level, so that each plot is written once."""

from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from moonlet.adapter import is_multilabel, labels_of, outputs_of, table_model_in
from moonlet.data.names import find_column
from moonlet.data.spelling import as_text
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.evaluation.columns import zone_name
from moonlet.evaluation.metrics import positive_class
from moonlet.features.target import Classes
from moonlet.losses import Loss
from moonlet.network import Network
from moonlet.notes import counted, quoted
from moonlet.plot import style
from moonlet.plot.rows import ModelInputs, as_floats, column_names, inputs_of
from moonlet.wrappers import innermost, winner


class ModelAdapter:
    """A model, or one output of a model that has several, with the rows it is shown on.

    Attributes
    ----------
    classes : list of str, or None for regression
    target : str
        The name of `y`, or "" if it has none.
    """

    def __init__(self, model: Any, X: Any, y: Any = None, output: int | None = None) -> None:
        if not hasattr(model, "predict"):
            raise MoonletError(f"The first argument must be a model, not {type(model).__name__}.")
        model = winner(model)
        self._model, self._X, self._y = model, X, y
        self._outputs = outputs_of(model, X)
        if not len(self._outputs):
            raise MoonletError("X has no rows.")
        self._width = width = self._outputs[0].size
        last = model.layers[-1].activation if isinstance(model, Network) else None
        self.target = name_of(y)
        self.classes: list[str] | None = None
        self._output: int | None = None  # None where the outputs are the classes' probabilities.
        if (labels := labels_of(model, width)) is not None:
            self.classes = [str(as_text(label)) for label in labels]
            if output is not None:
                raise MoonletError("output= is for a model with several targets or labels.")
            return
        if output is None and width > 1:
            raise MoonletError(f"The model has {width} outputs. Choose one with output=.")
        self._output = _position("output", output or 0, width)
        if is_multilabel(model) or (last == "sigmoid" and (y is None or np.isin(y, (0, 1)).all())):
            self.classes = ["0", "1"]
        if len(names := column_names(y)) == width:
            self.target = names[self._output]

    @property
    def predicted(self) -> np.ndarray:
        """Values of shape (rows,), or probabilities of shape (rows, classes)."""
        return self._of_output(self._outputs)

    def predict(self, table: Table) -> np.ndarray:
        """The same for other rows, which have the columns of `table()`."""
        return self._of_output(outputs_of(self._model, self._rows.restore(table)))

    def table(self) -> Table:
        """The columns of `X` as the model sees them."""
        return self._rows.table

    def actual(self) -> np.ndarray:
        """`y` as values, or as indices into `classes`."""
        y = targets(self._y, len(self._outputs))
        if y.shape[1] != self._width and not (self._output is None and y.shape[1] == 1):
            raise MoonletError(
                f"y has {counted(y.shape[1], 'column')}, but the model has "
                f"{counted(self._width, 'output')}."
            )
        if self._output is not None:
            y = y[:, self._output]
        else:
            y = y.argmax(axis=1) if y.shape[1] > 1 else y[:, 0]
        if self.classes is None:
            if not np.isfinite(y := as_floats("y", y)).all():
                raise MoonletError("y has missing or infinite values.")
            return y
        if y.dtype == bool and self.classes == ["0", "1"]:
            y = y.astype(int)
        names, codes = class_codes(y)
        index = {name: at for at, name in enumerate(self.classes)}
        if unknown := [name for name in names if name not in index]:
            raise MoonletError(f"y has the class {quoted(unknown[0])}, which the model lacks.")
        return np.array([index[name] for name in names])[codes]

    def chosen(self) -> np.ndarray:
        """The predicted classes, as indices into `classes`."""
        model = table_model_in(innermost(self._model))
        if model and isinstance(model.target, Classes):
            return model.target.decide(self.predicted)
        return self.predicted.argmax(axis=1)

    def positive(self) -> int | None:
        """As `positive_class`, by the training rows' shares if known, and else by these rows'."""
        if self.classes is None:
            return None
        if model := table_model_in(self._model):
            return positive_class(model.target.guess)
        if self._y is None:
            return positive_class(self.predicted.mean(axis=0))
        return positive_class(np.bincount(self.actual(), minlength=len(self.classes)))

    @property
    def loss(self) -> Loss | None:
        """A table model's. Any other is judged by log loss or squared error."""
        model = table_model_in(self._model)
        return model.loss_of(self._output or 0) if model else None

    def require_classes(self, plot: str) -> list[str]:
        if self.classes is None:
            raise MoonletError(f"{plot} needs a classifier. For numbers, use predicted_vs_actual.")
        return self.classes

    @cached_property
    def _rows(self) -> ModelInputs:
        return inputs_of(self._model, self._X)

    def _of_output(self, outputs: np.ndarray) -> np.ndarray:
        if self._output is None:
            return outputs
        values = outputs.reshape(len(outputs), -1)[:, self._output]
        return values if self.classes is None else np.column_stack([1 - values, values])


def name_of(y: Any) -> str:
    return str(getattr(y, "name", None) or "") if np.ndim(y) == 1 else ""


def targets(y: Any, rows: int) -> np.ndarray:
    """`y` in the shape (rows, outputs)."""
    if y is None or isinstance(y, str):
        raise MoonletError(f"y must hold the target of each row, not {y!r}.")
    y = np.asarray(y)
    if y.shape[:1] != (rows,):
        raise MoonletError(f"X has {rows:,} rows, but y has the shape {y.shape}.")
    return y.reshape(rows, -1)


def class_codes(y: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct labels as text, in order, and each row's index among them."""
    if y.dtype == object:  # Which may mix types that cannot be sorted together.
        y = np.array([as_text(value) or "" for value in y])
    values, codes = np.unique(y, return_inverse=True)
    names = [as_text(value) or "" for value in values]
    if "" in names:
        raise MoonletError("y has missing values.")
    return names, codes


def column_named(table: Table, column: str | int) -> str:
    """The column that is meant by a name, or by an index from 0."""
    names = list(table.types)
    if isinstance(column, str):
        return find_column(column, names)
    return names[_position("column", column, len(names))]


def title_of(table: Table, name: str) -> str:
    """What a plot calls a column. Those of an array are x0, x1, ..., as in scikit-learn."""
    return name if table.named else f"x{list(table.types).index(name)}"


def axis_title(table: Table, name: str) -> str:
    """The same, ready to draw, and with any time zone."""
    zone = zone_name(table, name)
    return style.label(title_of(table, name)) + f" ({style.label(zone)})" * bool(zone)


def _position(what: str, index: Any, count: int) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise MoonletError(f"There is no {what} {index!r}: choose from 0 to {count - 1}.")
    return int(index)
