"""Finding the date column that a table's rows are in order of, either way round."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moonlet.data.table import Table
from moonlet.dataset.ids import words_of
from moonlet.dataset.roles import Roles, times_in

_OUTLINE_ROWS = 2000
_LEAST_ROWS = 100  # The latest fifth then has enough errors for an interval.
_LEAST_DATES = _LEAST_STEPS = 8
_LEAST_DATED = 0.8  # Of the rows.
_MOST_DISORDER = 0.2  # Shuffled rows have 0.5.
# A list of people is often sorted by age, and the next person is not born later than them all.
_BIRTH = re.compile(
    r"birth|(?<![a-z])(born|dob|bday)(?![a-z])|geburt|geboorte|naissance|nacimiento|nasci(ta|mento)"
    r"|生年月日|出生|рождени"
)


@dataclass(frozen=True)
class Order:
    """How a column runs through some rows. Joining those of a table's batches gives the table's."""

    rises: int
    falls: int
    """From one row to the next."""
    outline: np.ndarray
    """The values of the rows with the least `keys`, in the order of the rows."""
    keys: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, keys: np.ndarray) -> Self:
        """`keys` are random numbers, one for each row."""
        is_present = ~np.isnan(values)
        values, keys = values[is_present], keys[is_present]
        steps = np.diff(values)
        return cls(int((steps > 0).sum()), int((steps < 0).sum()), *_thinned(values, keys))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        outline = np.concatenate([part.outline for part in parts])
        keys = np.concatenate([part.keys for part in parts])
        rises, falls = sum(part.rises for part in parts), sum(part.falls for part in parts)
        return cls(rises, falls, *_thinned(outline, keys))

    @property
    def disorder(self) -> float:
        """The share of pairs of rows that go against the rest, by the kinder of two counts.

        Neighbours show the order of a panel that is sorted by shop and then by date. Distant rows
        show that of a log whose neighbours are a little mixed.
        """
        lag = len(self.outline) // 4
        leaps = self.outline[lag:] - self.outline[: len(self.outline) - lag]
        distant = _minority(int((leaps > 0).sum()), int((leaps < 0).sum()))
        return min(_minority(self.rises, self.falls), distant)


Orders = dict[tuple[str, ...], Order]
"""By the name of a date column, or the names of a year, a month and perhaps a day."""


def orders_in(table: Table, keys: np.ndarray, roles: Roles) -> Orders:
    """For whatever could give the time, if that is to be found."""
    if not roles.finds_time:
        return {}
    names = [name for name in roles.inputs(table.types) if name not in roles.ignore]
    found = [(name,) for name in names if table.types[name] == "date" and not _is_birth(name)]
    numbers = {name.lower(): name for name in names if table.types[name] == "number"}
    parts = tuple(numbers[part] for part in ("year", "month", "day") if part in numbers)
    in_parts = [parts] * ("year" in numbers and "month" in numbers)
    return {each: Order.of(times_in(table, each), keys) for each in (*found, *in_parts)}


def with_time(roles: Roles, orders: Orders, sample: Table) -> Roles:
    """With the best ordered time that has a past to learn from and a future to test on, if any."""
    fitting = [
        names
        for names, order in orders.items()
        if order.disorder <= _MOST_DISORDER and _has_past_and_future(times_in(sample, names))
    ]
    if not fitting:
        return roles
    time, *parts = min(fitting, key=lambda names: (len(names), orders[names].disorder))
    return replace(roles, time=time, time_parts=parts)


def _has_past_and_future(values: np.ndarray) -> bool:
    dates, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_filled = counts.sum() >= max(_LEAST_ROWS, _LEAST_DATED * len(values))
    return bool(is_filled and len(dates) >= _LEAST_DATES and 2 * counts.max() < counts.sum())


def _is_birth(name: str) -> bool:
    return bool(_BIRTH.search(words_of(name)))


def _minority(rises: int, falls: int) -> float:
    return min(rises, falls) / (rises + falls) if rises + falls >= _LEAST_STEPS else 0.5


def _thinned(values: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) <= _OUTLINE_ROWS:
        return values, keys
    kept = np.sort(np.argpartition(keys, _OUTLINE_ROWS)[:_OUTLINE_ROWS])
    return values[kept], keys[kept]
