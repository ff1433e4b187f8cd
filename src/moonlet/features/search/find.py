"""The search for derived inputs. It sees the target, and keeps only what chance cannot explain."""

from copy import deepcopy

import numpy as np

from moonlet.data.table import Table
from moonlet.features.derived import Derived, combine
from moonlet.features.encoder import Encoder
from moonlet.features.numeric import VALUE, Numbers
from moonlet.features.parts import LATEST
from moonlet.features.search.arithmetic import choose_formulas
from moonlet.features.search.residuals import Residuals, quantile_bins
from moonlet.features.search.target_means import (
    LEAST_ROWS,
    MANY_LEVELS,
    MOST_OUTPUTS,
    choose_crosses,
    cross_of,
    fit_means,
)
from moonlet.features.target import Target

_LEAST_ROWS, _MOST_ROWS = 200, 30_000
_MOST_CELLS = 4_000_000
_COMMONEST_LEVELS = 32  # The additive model pools the others, and leaves them to the target means.


def find_derived(
    encoder: Encoder,
    target: Target,
    table: Table,
    encoded: tuple[np.ndarray, np.ndarray, np.ndarray | None],
    parts: np.ndarray,
    units: np.ndarray,
    time_column: str | None,
    least_rows: int = LEAST_ROWS,
) -> Derived | None:
    """`encoded` has the table's X, y and weights. `units` numbers the rows that stay together."""
    X, y, weights = encoded
    # Take one row of each unit, since copies would confirm each other's noise, and none of those
    # that a split by time holds out.
    rows = np.random.default_rng(0).permutation(np.unique(units, return_index=True)[1])
    rows = rows[parts[rows] != LATEST][: min(_MOST_ROWS, _MOST_CELLS // X.shape[1])]
    numbers, codes = _number_inputs(encoder, time_column), list(encoder.category_outputs)
    if len(rows) < _LEAST_ROWS or not (numbers or codes):
        return None
    sample, sources = np.asfortranarray(X[rows]), encoder.sources_in(table)
    bins = [_level_bins(c) if at in codes else quantile_bins(c) for at, c in enumerate(sample.T)]
    residuals = Residuals(y[rows], target.is_classifier)
    ranked = np.argsort(-residuals.fit_columns(np.array(bins)), kind="stable").tolist()

    lookups = []
    if target.outputs <= MOST_OUTPUTS:
        inputs = [at for at in ranked if at in numbers or at in codes]
        crosses = choose_crosses(sample, inputs, deepcopy(residuals))
        if crosses:  # Members that see target means do without the largest categories' codes.
            alone = {int(cross.inputs[0]) for cross in crosses if len(cross.inputs) == 1}
            large = [at for at, c in encoder.category_outputs.items() if c.size > MANY_LEVELS]
            crosses += [cross_of(X, [(at, 1.0)]) for at in large if at not in alone]
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        targets = _centred(y, weights, target)
        fitted = (fit_means(cross, X, targets, weights, parts, least_rows) for cross in crosses)
        lookups = [lookup for lookup in fitted if lookup]

    columns = np.array([numbers[at] for at in ranked if numbers.get(at) is not None], np.int64)
    formulas = choose_formulas(sources[rows], columns, residuals)
    features, kept = Numbers.fit([(v, "number", []) for v in combine(sources, formulas).T])
    derived = Derived(lookups, formulas[kept], features)
    return derived if derived.width else None


def _number_inputs(encoder: Encoder, time_column: str | None) -> dict[int, int | None]:
    """The inputs that are a number's value, each with its source unless it has two values."""
    columns = {name for name, kind in encoder.types.items() if kind == "number"} - {time_column}
    numbers, start = encoder.numbers, encoder.cross_fitted
    return {
        start + at: None if numbers.is_plain[at] else int(source)
        for at, source in enumerate(numbers.source)
        if numbers.kind[at] == VALUE and encoder.sources[source] in columns
    }


def _level_bins(codes: np.ndarray) -> np.ndarray:
    _, levels, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _COMMONEST_LEVELS)[levels]


def _centred(y: np.ndarray, weights: np.ndarray, target: Target) -> np.ndarray:
    """What is averaged: each target, or an indicator of each class but the first."""
    values = y[:, None] == np.arange(1, target.outputs) if target.is_classifier else y
    values = values - np.average(values, 0, weights)
    return values / np.maximum(values.std(axis=0), 1e-9)
