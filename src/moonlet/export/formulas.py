"""Each activation, layer and column encoding as a formula. Both exports are made from these."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.errors import MoonletError
from moonlet.export.graph import (
    DOUBLE,
    FLOAT,
    INT,
    Find,
    Terms,
    Vector,
    block_product,
    clip,
    constant,
    each,
    join,
    product,
    repeat,
    rows,
    softmax,
    step,
)
from moonlet.expressions import Expression
from moonlet.features.calendar import day_of_month
from moonlet.features.derived import OPERATIONS as ARITHMETIC
from moonlet.features.derived import Derived
from moonlet.features.lookup import Lookup
from moonlet.features.numeric import BOUND, DAY_OF_MONTH, MISSING, VALUE, WAVE, WORD, Numbers
from moonlet.features.parts import NO_PART
from moonlet.features.text.encoding import Text
from moonlet.layers import (
    Blend,
    CategoryLookup,
    Dense,
    Dropout,
    FeatureScale,
    Layer,
    NumberEmbedding,
    Select,
)
from moonlet.layers.activations import expression_of
from moonlet.network import Network

_BLANK = -2  # In place of the code of a text that means a missing value.


def _exp(x: Vector) -> Vector:
    return each("exp", each("minimum", x, 709 if x.dtype == DOUBLE else 88))  # As the kernel does.


# The operations of expressions that `each` does not have under the same name.
OPERATIONS: dict[str, Callable[..., Vector]] = {
    "abs": lambda x: each("maximum", x, -1 * x),
    "exp": _exp,
    "expm1": lambda x: _exp(x) - 1,
    "log1p": lambda x: each("log", 1 + x),
    "if_less": lambda a, b, yes, no: each("where", b > a, yes, no),
    "if_at_most": lambda a, b, yes, no: each("where", a > b, no, yes),
    "if_equal": lambda a, b, yes, no: each("where", each("equal", a, b), yes, no),
}


def activate(activation: str | Expression, z: Vector) -> Vector:
    def apply(name: str, *operands: Vector | float) -> Vector:
        vectors = [x if isinstance(x, Vector) else constant(x, z) for x in operands]
        return OPERATIONS[name](*vectors) if name in OPERATIONS else each(name, *vectors)

    return softmax(z) if activation == "softmax" else expression_of(activation).evaluate(apply, [z])


BASES: dict[str, Callable[[Vector], Vector]] = {
    "wave": lambda turns: each("cos", math.tau * turns),
    "ramp": lambda t: clip(t, -1, 1),
}


def _dense(layer: Dense, x: Vector) -> Vector:
    z = step(f"Dense, {layer.inputs} to {layer.units}", product(x, layer.weights, layer.bias))
    return step(str(layer.activation), activate(layer.activation, z))


def _blend(layer: Blend, z: Vector) -> Vector:
    h = z + layer.values("share") * (activate(layer.activation, z) - z)
    return step(f"Blend of identity and {layer.activation}", h)


def _number_embedding(layer: NumberEmbedding, x: Vector) -> Vector:
    numbers, others = x[: layer.columns], x[layer.columns :]
    t = repeat(numbers, layer.size) * layer.values("frequency") + layer.values("phase")
    mixtures = layer.values("mixture").reshape(layer.columns, -1, layer.size).transpose(0, 2, 1)
    mixed = step("NumberEmbedding", block_product(BASES[layer.basis](t), mixtures))
    column_of = np.r_[: layer.columns, np.arange(layer.columns).repeat(mixtures.shape[2])]
    return join(_by_column([numbers, mixed], column_of), others)


def _category_lookup(layer: CategoryLookup, x: Vector) -> Vector:
    levels, passed = np.array(layer.levels), layer.inputs - len(layer.levels)
    few, many = np.flatnonzero(levels <= layer.one_hot), np.flatnonzero(levels > layer.one_hot)
    parts = []
    if len(few):
        level_of = np.concatenate([np.arange(count) for count in levels[few]])
        parts.append(each("equal", x[passed + few.repeat(levels[few])], level_of).astype(x.dtype))
    if len(many):
        table = np.vstack([layer.values("table"), np.zeros(layer.width)])  # For unknown codes.
        codes, starts = x[passed + many], np.cumsum(levels[many]) - levels[many]
        held = clip(codes, 0, levels[many] - 1)
        index = each("where", each("equal", held, codes), held.astype(INT) + starts, len(table) - 1)
        parts.append(rows(table, step("CategoryLookup", index), x.dtype))
    column_of = np.r_[few.repeat(levels[few]), many.repeat(layer.width)]
    return join(x[:passed], _by_column(parts, column_of))


LAYERS: dict[type[Layer], Callable[[Any, Vector], Vector]] = {
    Dense: _dense,
    Dropout: lambda layer, x: x,
    Blend: _blend,
    Select: lambda layer, x: x[np.array(layer.positions)],
    FeatureScale: lambda layer, x: x * layer.values("scale"),
    NumberEmbedding: _number_embedding,
    CategoryLookup: _category_lookup,
}


def forward(network: Network, x: Vector) -> Vector:
    """`network.predict`, in the dtype of `x`."""
    if not np.isfinite(network.stack.flat).all():
        raise MoonletError("The network's weights hold NaN or infinity.")
    for layer in network.layers:
        if type(layer) not in LAYERS:
            raise MoonletError(f"Cannot export a {type(layer).__name__} layer: it has no formula.")
        x = LAYERS[type(layer)](layer, x)
    return x


def _value(u: Vector, clips: np.ndarray) -> Vector:
    u = clip(u, -BOUND, BOUND)
    return (u / each("sqrt", 1 + u * u / clips**2)).astype(FLOAT)


def _wave(turns: Vector, clips: np.ndarray) -> Vector:
    """Whole turns are dropped first, since float32 cannot hold the seconds of a date."""
    turns = clip(turns, -1e12, 1e12)
    return BASES["wave"]((turns - each("rint", turns)).astype(FLOAT))


def _floor(x: Vector) -> Vector:
    nearest = each("rint", x)
    return each("where", nearest > x, nearest - 1, nearest)


def _day_of_month(seconds: Vector, clips: np.ndarray) -> Vector:
    return day_of_month(seconds, _floor, clip).astype(FLOAT)


# For each kind of feature: its purpose, and its formula in the scaled value, if it reads that.
FEATURES: dict[int, tuple[str, Callable[[Vector, np.ndarray], Vector] | None]] = {
    VALUE: ("Centre, scale and softly clip the numbers", _value),
    WAVE: ("Cycles of dates and times", _wave),
    DAY_OF_MONTH: ("The day of the month", _day_of_month),
    MISSING: ("Flags for missing numbers", None),
}


def number_features(numbers: Numbers, sources: Vector, word_flags: Vector | None) -> Vector:
    """`numbers.transform`, from float64 to float32. `word_flags` are its WORD features."""
    parts = []
    for kind in np.unique(numbers.kind):
        if kind == WORD and word_flags is not None:
            parts.append(word_flags)
            continue
        chosen, (note, formula) = numbers.kind == kind, FEATURES[kind]
        values = sources[numbers.source[chosen]]
        if formula is None:
            feature = each("isnan", values).astype(FLOAT)
        else:
            u = (values - numbers.center[chosen]) * numbers.scale[chosen]
            feature = each("where", each("isnan", values), 0, formula(u, numbers.clip[chosen]))
        parts.append(step(note, feature))
    return _by_column(parts, np.argsort(numbers.kind, kind="stable"))


def text_features(text: Text, strings: Vector, place: int) -> tuple[Vector, Vector, Vector]:
    """`text.transform`, for the text at this place of `strings`."""
    (count, dense, coded), idf = text.widths, text.vocabulary.idf[:, None]
    weights = idf * np.hstack([text.scores[:, NO_PART], text.components, idf])
    wholes = np.union1d(text.levels, text.blanks)
    codes = np.where(np.isin(wholes, text.blanks), _BLANK, text.codes_of(wholes))
    tables = text.alphabet, text.vocabulary.hashes, weights, wholes, codes, text.unseen
    terms = step("Terms of a text", Terms(count + dense + 1, FLOAT, [strings], place, *tables))
    is_blank = each("equal", terms[-1:], _BLANK)
    sums = each("where", repeat(is_blank, count + dense), 0, terms[:-1])
    norm = each("sqrt", each("maximum", sums[-1:], 1))
    values = join(
        sums[:-1] / repeat(norm, count + dense - 1),
        each("log", clip(norm, text.least_norm, np.inf)),
    )
    code = each("where", is_blank, text.codes_of(np.zeros(1, np.int32)), terms[-1:])
    return values[:count], values[count:] - text.center, code[:coded]


def looked_up(lookup: Lookup, X: Vector, dtype: np.dtype) -> Vector:
    """`lookup(X)`"""
    inputs, resolutions, factors = vars(lookup.cross).values()
    key = product(each("rint", X[inputs].astype(DOUBLE) * resolutions), factors[:, None])
    return rows(lookup.values[NO_PART], step("Look up", Find(1, INT, [key], lookup.keys)), dtype)


def derived_features(derived: Derived, sources: Vector | None, X: Vector) -> list[Vector]:
    """`derived.steps`"""
    parts = [looked_up(lookup, X, FLOAT) for lookup in derived.lookups]
    if sources is None or not len(derived.formulas):
        return parts
    operations, left, right = derived.formulas.T
    results = [
        each(ARITHMETIC[at], sources[left[operations == at]], sources[right[operations == at]])
        for at in np.unique(operations)
    ]
    results_in_order = _by_column(results, np.argsort(operations, kind="stable"))
    return [*parts, number_features(derived.numbers, results_in_order, None)]


def _by_column(parts: list[Vector], column_of: np.ndarray) -> Vector:
    """The values of the parts, sorted by the column that each belongs to."""
    return join(*parts)[np.argsort(column_of, kind="stable")]
