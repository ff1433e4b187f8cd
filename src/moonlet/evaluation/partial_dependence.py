"""Partial dependence of any function of a `Table`: set a column to each value, and predict."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.data.words import tags_in
from moonlet.evaluation.columns import clock_times, commonest, present, with_values, word_for
from moonlet.evaluation.sampling import rows_within, sample_rows
from moonlet.features.calendar import DAY, HOUR, WEEK

Predict = Callable[[Table], np.ndarray]
Cycle = Literal["week", "day"]

MOST_LEVELS = 10
MISSING = "(missing)"
_MOST_GAPS = 3
_GRID_POINTS = 25
_BUDGET = 800_000  # Cells to predict for one column.
_FIRST_MONDAY = 4 * DAY  # Dates count seconds from 1970, which began on a Thursday.
_LEAST_CYCLES = 4
_AVERAGED_ROWS = 2 * 7 * 24  # So that each hour of the week can have the same share.


class PartialDependence(NamedTuple):
    column: str
    grid: np.ndarray
    """Numbers, dates on the column's clock, codes of levels, weekdays (Monday is 0), or hours."""
    means: np.ndarray
    """The mean prediction at each, of shape (grid,) or (grid, classes)."""
    gaps: dict[str, np.ndarray]
    """The same for "(missing)" and for the commonest words among numbers, if they occur."""
    cycle: Cycle | None = None


def partial_dependence(
    predict: Predict, table: Table, name: str, cycle: Cycle | None = None
) -> PartialDependence:
    """The mean prediction when every row is given the same value.

    One instant would mix a date's trend with its weekday and hour. So the rows are given a spread
    of real dates: from one stretch of whole weeks, or for a `cycle` from one weekday or hour.
    """
    values = present(table, name)
    size = rows_within(_BUDGET // _GRID_POINTS, table, 20, _AVERAGED_ROWS)
    rows = sample_rows(len(table), size)
    if table.types[name] == "date":
        rows = np.resize(rows, size)  # So that even a few rows meet the whole spread of dates.
        grid, groups = _group_dates(clock := clock_times(table, name, values), cycle)
        settings = [values[group[_spread_of(clock[group], size)]] for group in groups]
    else:
        grid = commonest(values, MOST_LEVELS) if name in table.levels else _number_grid(values)
        settings = [np.full(len(rows), value) for value in grid]
    gaps = _gaps(table, name)
    settings += [np.full(len(rows), value) for value in gaps.values()]
    repeated = table.take(np.tile(rows, len(settings)))
    predicted = predict(with_values(repeated, {name: np.concatenate(settings)}))
    means = predicted.reshape(len(settings), len(rows), *predicted.shape[1:]).mean(axis=1)
    at_gaps = dict(zip(gaps, means[len(grid) :], strict=True))
    return PartialDependence(name, grid, means[: len(grid)], at_gaps, cycle)


def cycles_of(table: Table, name: str) -> list[Cycle]:
    """The cycles that a date column goes through several times, and at several points."""
    if table.types[name] != "date" or not len(dates := present(table, name)):
        return []
    dates = clock_times(table, name, dates)
    periods: dict[Cycle, float] = {"week": WEEK, "day": DAY}
    return [
        cycle
        for cycle, period in periods.items()
        if np.ptp(dates) >= 2 * period and np.ptp(_phases(dates, cycle))
    ]


def _gaps(table: Table, name: str) -> dict[str, Any]:
    """The commonest kinds of cell that hold no number or level, by what to call them."""
    column = table.column(name)
    if name in table.levels:
        return {MISSING: -1} if (column < 0).any() else {}
    tags = tags_in(gaps := column[np.isnan(column)])
    values = (gaps[np.argmax(tags == tag)] for tag in commonest(tags, _MOST_GAPS))
    return {word_for(table, name, value) or MISSING: value for value in values}


def _number_grid(values: np.ndarray) -> np.ndarray:
    """Quantiles follow the rows, and leave out the extremes, where the model knows little."""
    if len(distinct := np.unique(values)) <= _GRID_POINTS:
        return distinct
    shares = np.linspace(0.02, 0.98, _GRID_POINTS)
    grid = np.unique(np.quantile(values, shares, method="nearest"))
    if len(grid) < _GRID_POINTS // 2:  # Most rows share one value, such as zero.
        grid = np.union1d(grid, np.quantile(distinct, shares[1::2], method="nearest"))
    return grid


def _group_dates(dates: np.ndarray, cycle: Cycle | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """A grid, and the indices of the dates that each of its points stands for."""
    if cycle:
        grid = np.unique(phases := _phases(dates, cycle))
        return grid, [np.flatnonzero(phases == phase) for phase in grid]
    # Stray dates, such as the year 9999 for "never", must not set the length of a stretch.
    first, last = np.quantile(dates, [0.005, 0.995], method="nearest")
    period = next((p for p in (WEEK, DAY) if last - first >= _LEAST_CYCLES * p), 1)
    span = (last - first + 1) // period * period  # Part of a week would favour some weekdays.
    kept = np.flatnonzero((first <= dates) & (dates < first + span))
    length = period * np.ceil(span / period / _GRID_POINTS)
    # What is left after the last whole stretch joins it.
    stretches = np.minimum((dates[kept] - first) // length, max(span // length - 1, 0))
    groups = [kept[stretches == stretch] for stretch in np.unique(stretches)]
    return np.array([dates[group].mean() for group in groups]), groups


def _spread_of(dates: np.ndarray, count: int) -> np.ndarray:
    """Indices of some of the dates, with each hour and weekday as common as among all of them."""
    order = np.lexsort((dates, _phases(dates, "week"), _phases(dates, "day")))
    return order[((np.arange(count) + 0.5) * len(dates) / count).astype(int)]


def _phases(dates: np.ndarray, cycle: Cycle) -> np.ndarray:
    return (dates - _FIRST_MONDAY) % WEEK // DAY if cycle == "week" else dates % DAY // HOUR
