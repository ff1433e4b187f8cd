"""Permutation importance and partial dependence: change a column, and predict again.

scikit-learn's functions need an estimator and a NumPy or pandas table, and its importance predicts
every row once per column. These take any function of a `Table`, at a cost that levels off in both
rows and columns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.data.words import tag_of, tags_in
from moonlet.data.zones import utc_to_clock
from moonlet.evaluation.sampling import sample_rows, stratified_rows

Predict = Callable[[Table], np.ndarray]
Losses = Callable[[Table, np.ndarray], np.ndarray]
"""Each row's loss, given altered rows and the numbers of the rows that they were made from."""
Cycle = Literal["week", "day"]

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MOST_GROUPS = 64
"""Columns, or groups of columns, that are shuffled in one round."""
MOST_LEVELS = 10
MISSING = "(missing)"
_MOST_GAPS = 3
_GRID_POINTS = 25
_PARTS_OF_A_GROUP = 4
_BUDGET = 8_000_000
"""Cells to predict in a round of shuffling."""
_ROW_COST = 30
"""What a row costs apart from its columns, in cells."""
_FIRST_MONDAY = 4 * DAY  # Dates count seconds from 1970, which began on a Thursday.
_LEAST_CYCLES = 4
_AVERAGED_ROWS = 2 * 7 * 24  # So that each hour of the week can have the same share.


class Importance(NamedTuple):
    column: str
    rise: float
    """Of the mean loss, when the column is shuffled."""
    margin: float
    """What chance could add to `rise`. It grows with the number of columns that were tried."""

    @property
    def is_significant(self) -> bool:
        return self.rise > self.margin


class PartialDependence(NamedTuple):
    column: str
    grid: np.ndarray
    """Numbers, dates on the column's clock, codes of levels, weekdays (Monday is 0), or hours."""
    means: np.ndarray
    """The mean prediction at each, of shape (grid,) or (grid, classes)."""
    gaps: dict[str, np.ndarray]
    """The same for "(missing)" and for the commonest words among numbers, if they occur."""
    cycle: Cycle | None = None


def permutation_importance(
    losses: Losses,
    table: Table,
    classes: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> list[Importance]:
    """Largest first. Given each row's class, a sample of the rows keeps those of rare classes.

    A wide table's columns are shuffled in groups, and only the groups that matter most are split
    and tried again. The result then lists just the columns that reached the last round.
    """
    names = [name for name, kind in table.types.items() if kind != "empty"]
    size = _rows_within(_BUDGET // max(1, min(len(names), MOST_GROUPS)), table, 100, 4000)
    rows, shares = stratified_rows(np.zeros(len(table)) if classes is None else classes, size)
    shares = shares if weights is None else shares * weights[rows]
    shares /= shares.sum()
    repeats = min(max(size // len(rows), 1), 20)
    random = np.random.default_rng(1)
    donors = np.concatenate([random.choice(len(table), len(rows), False) for _ in range(repeats)])
    origins = np.tile(rows, repeats)
    repeated = table.take(origins)
    before = losses(repeated, origins)

    def rises(group: Sequence[str]) -> np.ndarray:
        shuffled = with_values(repeated, {name: table.column(name)[donors] for name in group})
        return (losses(shuffled, origins) - before).reshape(repeats, -1).mean(axis=0)

    def importance(name: str) -> Importance:
        mean = shares @ (each := rises([name]))
        standard_error = np.linalg.norm(shares * (each - mean))
        # Bonferroni's correction: of all the useless columns together, 1 time in 40 one passes.
        return Importance(name, mean, -NormalDist().inv_cdf(0.025 / len(names)) * standard_error)

    groups = _split(names, MOST_GROUPS)
    while any(len(group) > 1 for group in groups):
        groups.sort(key=lambda group: -shares @ rises(group))
        best = groups[: MOST_GROUPS // _PARTS_OF_A_GROUP]
        groups = [part for group in best for part in _split(group, _PARTS_OF_A_GROUP)]
    return sorted((importance(name) for (name,) in groups), key=lambda found: -found.rise)


def partial_dependence(
    predict: Predict, table: Table, name: str, cycle: Cycle | None = None
) -> PartialDependence:
    """The mean prediction when every row is given the same value.

    One instant would mix a date's trend with its weekday and hour. So the rows are given a spread
    of real dates: from one stretch of whole weeks, or for a `cycle` from one weekday or hour.
    """
    values = present(table, name)
    size = _rows_within(_BUDGET // 10 // _GRID_POINTS, table, 20, _AVERAGED_ROWS)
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
    periods: dict[Cycle, int] = {"week": WEEK, "day": DAY}
    return [
        cycle
        for cycle, period in periods.items()
        if np.ptp(dates) >= 2 * period and np.ptp(_phases(dates, cycle))
    ]


def zone_name(table: Table, name: str) -> str:
    """A column's time zone, or "" if it has none."""
    return table.conventions.get("time_zones", {}).get(name, "")


def clock_times(table: Table, name: str, values: np.ndarray) -> np.ndarray:
    """Dates as the clocks of their column's zone show them. Other values stay as they are."""
    if not (zone := zone_name(table, name)):
        return values
    times = np.nan_to_num(values).astype("M8[s]")
    return values + (utc_to_clock(times, zone) - times) / np.timedelta64(1, "s")


def word_for(table: Table, name: str, value: float) -> str:
    """The word that stood among a column's numbers, or "" if the cell was empty."""
    tag = tags_in(np.array([value]))[0]
    return next((w for w in sorted(table.spellings.get(name, ())) if tag_of(w) == tag), "")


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


def _rows_within(cells: int, table: Table, least: int, most: int) -> int:
    return min(max(cells // (len(table.types) + _ROW_COST), least), most)


def _split(names: Sequence[str], parts: int) -> list[Sequence[str]]:
    """Neighbours go to different groups, as columns that matter often stand together."""
    return [names[start::parts] for start in range(min(parts, len(names)))]
