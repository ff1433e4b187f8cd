"""A fitted model of any level as a `Program`."""

from typing import Any

import numpy as np
import polars as pl

from moonlet.adapter import table_model_in
from moonlet.checks import check_choice
from moonlet.data.convert import category_keys
from moonlet.data.schema.numbers import parse_numbers
from moonlet.data.spelling import MISSING
from moonlet.data.table import Conventions
from moonlet.errors import MoonletError
from moonlet.export.formulas import forward, number_features
from moonlet.export.graph import (
    DOUBLE,
    FLOAT,
    TEXT,
    Codes,
    Input,
    Vector,
    argmax,
    clip,
    each,
    join,
    step,
)
from moonlet.export.program import UNITS, Column, Program
from moonlet.features.categorical import Category
from moonlet.features.target import Classes
from moonlet.network import Network
from moonlet.tabular.ensemble import Ensemble
from moonlet.tabular.model import Model

# Spellings that raw rows often have, and that `predict` takes for missing or for a boolean.
_COMMON = sorted(
    {case(text) for text in (*MISSING, "true", "false") for case in (str, str.upper, str.title)}
    | {"NaN"}
)


def describe(model: Any, dtype: Any = None) -> Program:
    """`dtype` is that of a network's inputs and arithmetic, if not the network's own."""
    if dtype is not None:
        name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
        dtype = np.dtype(check_choice("dtype", name, ("float32", "float64")))
    if isinstance(model, Network):
        X = Input(model.inputs, model.dtype if dtype is None else dtype, [], "X")
        return Program("Network", {X: []}, forward(model, X))
    if table_model := table_model_in(model):
        if dtype is not None and dtype != FLOAT:
            raise MoonletError("A table model's networks are float32: leave out the dtype.")
        return _table_program(table_model)

    from moonlet.export.estimators import estimator_program  # scikit-learn takes 1 s to import

    return estimator_program(model, dtype)


def _table_program(model: Model) -> Program:
    encoder, target, conventions = model.encoder, model.target, model.conventions
    levels = {category.name: category.levels for category in encoder.categories}
    units = conventions.get("units", {})
    columns = {
        name: Column(name, kind, UNITS.get(kind, units.get(name, "")), levels.get(name, ()))
        for name, kind in encoder.used.items()
    }
    inputs, features = {}, []
    if encoder.sources:
        numbers = Input(len(encoder.sources), DOUBLE, [], "numbers")
        inputs[numbers] = [columns[name] for name in encoder.sources]
        sources = _without_missing_codes(numbers, inputs[numbers], conventions)
        features.append(number_features(encoder.numbers, sources))
    if encoder.categories:
        texts = Input(len(encoder.categories), TEXT, [], "categories")
        inputs[texts] = [columns[name] for name in levels]
        mappings = [_slots_by_spelling(category, conventions) for category in encoder.categories]
        unseen = [category.unseen for category in encoder.categories]
        codes = Codes(texts.width, FLOAT, [texts], mappings, unseen)
        features.append(step("Categories to codes", codes))

    outputs = _average(model.ensemble, join(*features))
    about: dict[str, Any] = {"targets": target.names, "table": list(columns.values())}
    if isinstance(target, Classes):
        return Program(model.kind, inputs, argmax(outputs), outputs, target.labels, True, **about)
    values = clip(target.center + target.scale * outputs, target.low, target.high)
    return Program(model.kind, inputs, values, is_flat=target.is_flat, **about)


def _without_missing_codes(x: Vector, columns: list[Column], conventions: Conventions) -> Vector:
    """Turn the user's own codes for a missing number, such as -999, into NaN."""
    spellings = pl.Series(conventions.get("missing", []), dtype=pl.String)
    is_number = [column.type == "number" for column in columns]
    for code in parse_numbers(spellings, "point").drop_nulls():
        is_code = each("equal", x, np.where(is_number, code, np.nan))
        x = step(f"{code:g} is missing", each("where", is_code, np.nan, x))
    return x


def _slots_by_spelling(category: Category, conventions: Conventions) -> dict[str, int]:
    """The levels, and the common spellings that `predict` does not take for an unseen level."""
    others = [*_COMMON, *conventions.get("missing", [])]
    keys = category_keys(category.name, others, conventions)
    present = [key for key in keys if key is not None]
    slot_of: dict[str | None, int] = {None: category.missing}
    slot_of.update(zip(present, category.slots_of(present).tolist(), strict=False))
    slots = {text: slot_of[key] for text, key in zip(others, keys, strict=True)}
    slots = {text: slot for text, slot in slots.items() if slot != category.unseen}
    return slots | dict(zip(category.levels, category.slots, strict=True))


def _average(ensemble: Ensemble, X: Vector) -> Vector:
    """`ensemble.predict`"""
    total: Any = ensemble.floor
    whole = sum(ensemble.weights) + ensemble.floor * ensemble.networks[0].outputs
    for at, network in enumerate(ensemble.networks):
        total = total + ensemble.weights[at] * forward(network, X).astype(DOUBLE)
        step(f"Add network {at + 1} of {len(ensemble.networks)} to the average", total)
    return total / whole if ensemble.floor else total
