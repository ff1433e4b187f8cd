"""A fitted model of any level as a `Program`."""

from dataclasses import replace
from typing import Any

import numpy as np

from moonlet.adapter import table_model_in
from moonlet.checks import check_choice
from moonlet.data.convert import category_keys, missing_codes
from moonlet.data.spelling import MISSING
from moonlet.data.table import Conventions
from moonlet.data.words import tag_of
from moonlet.errors import MoonletError
from moonlet.export.formulas import (
    derived_features,
    forward,
    looked_up,
    number_features,
    text_features,
)
from moonlet.export.graph import (
    DOUBLE,
    FLOAT,
    INT,
    TEXT,
    Codes,
    Input,
    Vector,
    argmax,
    block_product,
    clip,
    each,
    join,
    repeat,
    step,
)
from moonlet.export.precision import precision_of
from moonlet.export.program import UNITS, Column, Program
from moonlet.features.categorical import Category
from moonlet.features.encoder import Encoder
from moonlet.features.target import Classes
from moonlet.features.words import Words
from moonlet.network import Network
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.fitted.model import Model

_ANSWERS = "true", "false", "yes", "no", "y", "n", "1", "0"
# Spellings that raw rows often have, and that `predict` takes for missing or for a boolean.
_COMMON = sorted(
    {case(text) for text in (*MISSING, *_ANSWERS) for case in (str, str.upper, str.title)} | {"NaN"}
)


def describe(model: Any, dtype: Any = None, coverage: float | None = None) -> Program:
    """`dtype` is that of a network's inputs and arithmetic, if not the network's own."""
    if coverage is not None:
        return _with_interval(describe(model, dtype), table_model_in(model), coverage)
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
    units, real = conventions.get("units", {}), precision_of(model)
    columns = {
        name: Column(name, kind, UNITS.get(kind, units.get(name, "")), levels.get(name, ()))
        for name, kind in encoder.used.items()
    }
    columns |= {text.name: Column(text.name, "text") for text in encoder.texts}
    # A number cannot hold a word, so a column whose words were learned has a text input too.
    words = {name: learned for name, learned in encoder.words.items() if learned.spellings}
    text_columns = [columns[name] for name, kind in encoder.used.items() if kind == "category"]
    for source, learned in words.items():
        name = f"{source}_word"
        while name in columns:
            name += "_"
        columns[name] = Column(name, "category", levels=learned.spellings)
        text_columns.append(columns[name])

    inputs, features, word_flags, sources = {}, [], None, None
    texts = Input(len(text_columns), TEXT, [], "categories")
    place_of = {column.name: place for place, column in enumerate(text_columns)}
    if coded := [place for place, column in enumerate(text_columns) if column.type != "text"]:
        mappings = [_slots_by_spelling(c, encoder, conventions) for c in encoder.categories]
        mappings += map(_places_by_spelling, words.values())
        unseen = [category.unseen for category in encoder.categories] + [-1] * len(words)
        codes: Vector = Codes(len(coded), FLOAT, [texts], np.array(coded), mappings, unseen)
        step("Categories to codes", codes)
        if words:
            word_flags = _word_flags(codes[len(levels) :], list(words.values()))
            codes = codes[: len(levels)]
    if encoder.sources:
        numbers = Input(len(encoder.sources), real, [], "numbers")
        inputs[numbers] = [columns[name] for name in encoder.sources]
        sources = _without_missing_codes(numbers, inputs[numbers], conventions)
        features.append(number_features(encoder.numbers, sources, word_flags))
    if text_columns:
        inputs[texts] = text_columns
    read = [text_features(text, texts, place_of[text.name]) for text in encoder.texts]
    scores, dense, text_codes = zip(*read, strict=True) if read else [(), (), ()]
    features = [*scores, *features, *dense, *([codes] if levels else []), *text_codes]

    X = join(*features)
    if encoder.derived:
        X = join(*derived_features(encoder.derived, sources, X), X)
    outputs = _ensemble(model.ensemble, X, real)
    if model.repeats:
        weight = (found := looked_up(model.repeats, X, DOUBLE))[:1]
        outputs = step("Repeated rows", repeat(weight, outputs.width) * outputs + found[1:])
    about: dict[str, Any] = {"targets": target.names, "table": list(columns.values())}
    if isinstance(target, Classes):
        return Program(
            model.kind, inputs, _decide(target, outputs), outputs, target.labels, True, **about
        )
    values = clip(target.center + target.scale * outputs, target.low, target.high)
    return Program(model.kind, inputs, values, is_flat=target.is_flat, **about)


def _with_interval(program: Program, model: Model | None, coverage: float) -> Program:
    """`Prediction.interval`"""
    if model is None or isinstance(model.target, Classes) or model.intervals is None:
        raise MoonletError(f"Only a TabularRegressor has intervals, and this is a {program.kind}.")
    values, knots, sizes = program.prediction, model.intervals.knots.T, model.intervals.sizes.T
    # Interpolation, as a sum over the stretches between knots: each adds the share that is passed.
    x, starts, stops = repeat(values, knots.shape[1] - 1), knots[:, :-1], knots[:, 1:]
    lengths = np.where(stops > starts, stops - starts, 1)
    shares = each("where", each("greater", stops, x), each("maximum", x - starts, 0) / lengths, 1)
    size = step("The usual error", block_product(shares, np.diff(sizes)[:, :, None]) + sizes[:, 0])
    low, high = model.target.low, model.target.high
    ends = [clip(values + size * reach, low, high) for reach in model.intervals.reach(coverage)]
    return replace(program, coverage=float(coverage), ends=ends)


def _decide(target: Classes, probabilities: Vector) -> Vector:
    """`target.decide`"""
    if target.threshold is None:
        return argmax(probabilities)
    is_second = probabilities[1:] > np.nextafter(target.threshold, -1)
    return step(f"The second class from {target.threshold:.4g} up", is_second.astype(INT))


def _without_missing_codes(x: Vector, columns: list[Column], conventions: Conventions) -> Vector:
    """Turn the user's own codes for a missing number, such as -999, into NaN."""
    is_number = [column.type == "number" for column in columns]
    for code in missing_codes(conventions).tolist():
        is_code = each("equal", x, np.where(is_number, code, np.nan))
        x = step(f"{code:g} is missing", each("where", is_code, np.nan, x))
    return x


def _places_by_spelling(words: Words) -> dict[str, int]:
    return {text: words.tags.index(tag_of(text)) for text in words.spellings}


def _word_flags(places: Vector, columns: list[Words]) -> Vector:
    """For each learned word of each column, whether it is the one given."""
    counts = [len(words.tags) for words in columns]
    given = places[np.arange(len(counts)).repeat(counts)]
    flags = each("equal", given, np.concatenate([np.arange(count) for count in counts]))
    return step("Flags for words among numbers", flags.astype(FLOAT))


def _slots_by_spelling(
    category: Category, encoder: Encoder, conventions: Conventions
) -> dict[str, int]:
    """The levels, training's other spellings, and common ones that `predict` would know."""
    others = [*_COMMON, *conventions.get("missing", []), *encoder.spellings_of(category)]
    keys = category_keys(category.name, others, conventions)
    present = [key for key in keys if key is not None]
    slot_of: dict[str | None, int] = {None: category.missing}
    slot_of.update(zip(present, category.slots_of(present).tolist(), strict=False))
    slots = {text: slot_of[key] for text, key in zip(others, keys, strict=True)}
    slots = {text: slot for text, slot in slots.items() if slot != category.unseen}
    return slots | dict(zip(category.levels, category.slots, strict=True))


def _ensemble(ensemble: Ensemble, X: Vector, real: np.dtype) -> Vector:
    """`ensemble.predict`, with the mean taken in `real`."""
    if (trend := ensemble.trend) is None:
        return _average(ensemble, X, real)
    at = trend.column
    held = join(X[:at], each("minimum", X[at : at + 1], trend.end), X[at + 1 :])
    outputs = _average(ensemble, step("Hold the time at the end of training", held), real)
    ahead = each("maximum", X[np.full(outputs.width, at)].astype(real) - trend.end, 0)
    grown = outputs * each("maximum", 1 + ahead * trend.growth, 0)
    return step("Let the trend go on", grown + ahead * trend.slope)


def _average(ensemble: Ensemble, X: Vector, real: np.dtype) -> Vector:
    total: Any = ensemble.floor
    whole = sum(ensemble.weights) + ensemble.floor * ensemble.networks[0].outputs
    for at, network in enumerate(ensemble.networks):
        total = total + ensemble.weights[at] * forward(network, X).astype(real)
        step(f"Add network {at + 1} of {len(ensemble.networks)} to the average", total)
    return total / whole if ensemble.floor else total
