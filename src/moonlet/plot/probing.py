"""What a model makes of a column, found by changing the column and predicting again.

scikit-learn's `permutation_importance` and `partial_dependence` need an estimator and a NumPy or
pandas table, and the first predicts every row once per column. These work on any function of a
`Table`, at a cost that levels off in both rows and columns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.plot.style import sample

Predict = Callable[[Table], np.ndarray]

MOST_TRIALS = 64
"""Columns, or groups of columns, that are shuffled in one round."""
MOST_LEVELS = 10
_GRID_POINTS = 25
_SPLIT = 4
_BUDGET = 8_000_000
"""Cells to predict in a round of shuffling."""
_ROW_COST = 30
"""What a row costs apart from its columns, in cells."""


class Importance(NamedTuple):
    column: str
    harm: float
    """The mean rise in `errors` when the column is shuffled."""
    margin: float
    """Two standard errors of that mean."""


class Effect(NamedTuple):
    grid: np.ndarray
    """Values of the column: numbers in rising order, or the codes of its commonest levels."""
    means: np.ndarray
    """The mean prediction at each, of shape (grid,) or (grid, classes)."""


def errors(actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each row's absolute error, or the probability that went to wrong classes."""
    if predicted.ndim == 1:
        return np.abs(predicted - actual)
    return 1 - predicted[np.arange(len(actual)), actual].astype(np.float64)


def measure_importance(
    predict: Callable[[Table, np.ndarray], np.ndarray], table: Table, actual: np.ndarray
) -> list[Importance]:
    """Permutation importance, largest first. `predict` is also told which rows it is given.

    A wide table's columns are shuffled in groups, and only the groups that matter most are split
    and tried again. The result then lists just the columns that reached the last round.
    """
    names = [name for name, kind in table.types.items() if kind != "empty"]
    size = _rows_within(_BUDGET // max(1, min(len(names), MOST_TRIALS)), table, 100, 4000)
    rows = sample(len(table), size)
    repeats = min(size // len(rows), 20)
    rng = np.random.default_rng(1)
    order = np.concatenate([rng.permutation(len(rows)) for _ in range(repeats)])
    rows = np.tile(rows, repeats)
    table, actual = table.take(rows), actual[rows]
    before = errors(actual, predict(table, rows))

    def harm(group: Sequence[str]) -> np.ndarray:
        shuffled = with_values(table, {name: table.column(name)[order] for name in group})
        return (errors(actual, predict(shuffled, rows)) - before).reshape(repeats, -1).mean(axis=0)

    groups = _split(names, MOST_TRIALS)
    while any(len(group) > 1 for group in groups):
        groups.sort(key=lambda group: -harm(group).mean())
        groups = [part for g in groups[: MOST_TRIALS // _SPLIT] for part in _split(g, _SPLIT)]
    harms = {name: harm([name]) for (name,) in groups}
    found = [Importance(name, h.mean(), 2 * h.std() / len(h) ** 0.5) for name, h in harms.items()]
    return sorted(found, key=lambda importance: -importance.harm)


def measure_effect(predict: Predict, table: Table, name: str) -> Effect:
    """Partial dependence: the mean prediction when every row is given the same value."""
    values = present(table, name)
    if name in table.levels:
        grid = commonest(values, MOST_LEVELS)
    elif len(grid := np.unique(values)) > _GRID_POINTS:
        # Quantiles follow the rows, and leave out the extremes, where the model knows little.
        distinct, shares = grid, np.linspace(0.02, 0.98, _GRID_POINTS)
        grid = np.unique(np.quantile(values, shares, method="nearest"))
        if len(grid) < _GRID_POINTS // 2:  # Most rows share one value, such as zero.
            grid = np.union1d(grid, np.quantile(distinct, shares[1::2], method="nearest"))
    rows = sample(len(table), _rows_within(_BUDGET // 10 // _GRID_POINTS, table, 20, 300))
    varied = with_values(table.take(np.tile(rows, len(grid))), {name: grid.repeat(len(rows))})
    predicted = predict(varied)
    return Effect(grid, predicted.reshape(len(grid), len(rows), *predicted.shape[1:]).mean(axis=1))


def typical_row(table: Table) -> Table:
    """One row with each column's median, or its commonest level."""
    typical = {
        name: commonest(values, 1) if name in table.levels else np.median(values)
        for name in table.types
        if len(values := present(table, name))
    }
    return with_values(table.take(slice(1)), typical)


def with_values(table: Table, values: Mapping[str, Any]) -> Table:
    """A copy of a table with new numbers or codes in some columns."""
    changed = replace(table, numbers=table.numbers.copy(), codes=table.codes.copy())
    for name, column in values.items():
        changed.column(name)[:] = column
    return changed


def present(table: Table, name: str) -> np.ndarray:
    """A column's numbers or codes, without those that are missing or infinite."""
    values = table.column(name)
    if table.types[name] == "empty":  # Or unused by the model, and so never read.
        return values[:0]
    return values[values >= 0 if name in table.levels else np.isfinite(values)]


def commonest(codes: np.ndarray, most: int) -> np.ndarray:
    """The codes that occur most often, commonest first."""
    values, counts = np.unique(codes, return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:most]]


def _rows_within(cells: int, table: Table, least: int, most: int) -> int:
    return min(max(cells // (len(table.types) + _ROW_COST), least), most)


def _split(names: Sequence[str], parts: int) -> list[Sequence[str]]:
    """Neighbours go to different groups, as columns that matter often stand together."""
    return [names[start::parts] for start in range(min(parts, len(names)))]
