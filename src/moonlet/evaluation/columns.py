"""Looking at and altering a table's columns, for inspecting a model and for plots."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from moonlet.data.table import Table
from moonlet.data.words import tag_of, tags_in
from moonlet.data.zones import utc_to_clock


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
