"""The cells of explained rows, as their user would write them."""

import math
from typing import Any

import numpy as np

from moonlet.data.convert import zone_of
from moonlet.data.table import Conventions, Table
from moonlet.data.words import tag_of, tags_in
from moonlet.notes import shortened
from moonlet.tabular.fitted.model import Model


def spelled(name: str, cell: Any) -> str:
    """Such as "tenure = 2". A long text loses its end."""
    if not isinstance(cell, str):
        if math.isnan(cell):
            return f"{name} is missing"
        cell = f"{cell:.0f}" if 1e6 <= abs(cell) < 1e16 else f"{cell:.7g}"
    return f"{name} = {shortened(cell)}"


def cells_of(model: Model, table: Table) -> np.ndarray:
    """As floats if all are numbers, and otherwise as objects."""
    used = model.encoder.used
    is_numeric = set(used.values()) == {"number"} and not model.encoder.words
    cells = np.full((len(table), len(model.types)), np.nan, float if is_numeric else object)
    for at, name in enumerate(model.types):
        if name in used:
            cells[:, at] = _column(table, name, is_numeric, model.conventions)
    return cells


def _column(table: Table, name: str, is_numeric: bool, conventions: Conventions) -> Any:
    kind, values = table.types[name], table.column(name)
    if kind == "category":
        return [table.levels[name][code] if code >= 0 else np.nan for code in values.tolist()]
    if is_numeric:
        return values
    cells = values.astype(object)
    if kind != "number":
        present = np.abs(values) < 1e15
        texts = np.datetime_as_string(values[present].astype("datetime64[s]")).tolist()
        if kind == "time":
            cells[present] = [text[-8:] for text in texts]
        elif zone_of(name, conventions):
            cells[present] = [f"{text.replace('T', ' ')} UTC" for text in texts]
        else:
            cells[present] = [text.removesuffix("T00:00:00").replace("T", " ") for text in texts]
    for word in sorted(table.spellings.get(name, ())):
        cells[tags_in(values) == tag_of(word)] = word
    return cells
