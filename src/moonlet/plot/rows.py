"""A model's rows as a `Table`, which plots can alter, and such a table back as the model's rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy.sparse import issparse

from moonlet.adapter import table_model_in
from moonlet.data.frames import as_table
from moonlet.data.table import Table
from moonlet.errors import MoonletError


class ModelInputs(NamedTuple):
    table: Table
    restore: Callable[[Table], Any]
    """From other rows with the columns of `table` to the form of the original ones."""


def inputs_of(model: Any, X: Any) -> ModelInputs:
    if issparse(X):
        raise MoonletError("This plot needs dense rows. Try X[:1000].toarray().")
    if table_model := table_model_in(model):
        return ModelInputs(table_model.table_of(X), lambda table: table)
    names = column_names(X)
    if names and hasattr(model, "feature_names_in_"):
        return _from_frame(nw.from_native(X, eager_only=True))
    table = as_table(as_floats("X", X))
    if names:
        table = replace(table, types=dict.fromkeys(names, "number"), named=True)
    return ModelInputs(table, lambda table: table.numbers)


def column_names(data: Any) -> list[str]:
    """Those of a pandas, Polars or Arrow frame. Anything else has none."""
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    return [str(name) for name in frame.columns] if isinstance(frame, nw.DataFrame) else []


def as_floats(name: str, values: Any) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise MoonletError(f"For this plot, {name} must hold numbers: {error}.") from None


def _from_frame(frame: nw.DataFrame[Any]) -> ModelInputs:
    """A column that is not of numbers, such as one that a pipeline encodes, is a category."""
    others = [name for name, dtype in frame.schema.items() if not dtype.is_numeric()]
    original, backend = as_table(frame.to_native(), categorical=others), frame.implementation

    def cells(table: Table, name: str, own_name: str) -> Any:
        if name not in table.levels:
            return table.column(name)
        # A level is text. The model gets the cell of a row that had it, whatever its type.
        codes, examples = np.unique(original.column(name), return_index=True)
        return frame.get_column(own_name)[examples[codes.searchsorted(table.column(name))]]

    def restore(table: Table) -> Any:
        if not others:
            return nw.from_numpy(table.numbers, frame.columns, backend=backend).to_native()
        pairs = zip(table.types, frame.columns, strict=True)
        columns = {own_name: cells(table, name, own_name) for name, own_name in pairs}
        return nw.from_dict(columns, backend=backend).to_native()

    return ModelInputs(original, restore)
