"""Random parts of a table, the same on every call, that bound the cost of inspecting a model."""

import numpy as np

from moonlet.data.table import Table

_ROW_COST = 30
"""What a row costs apart from its columns, in cells."""


def sample_rows(rows: int, most: int) -> np.ndarray:
    """Row numbers in a random order: all, or `most` of them."""
    return np.random.default_rng(0).choice(rows, min(rows, most), replace=False)


def evenly_spread(count: int) -> np.ndarray:
    """Points from 0 to 1, a golden ratio apart. Any run of them is even, and has no period."""
    return np.arange(count) * (5**0.5 - 1) / 2 % 1


def stratified_rows(classes: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows, favouring rare classes, and how many rows each of them stands for."""
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if len(classes) <= most:
        return np.arange(len(classes)), np.ones(len(classes))
    # Half of the sample is shared equally among the classes, and half by their size.
    quotas = np.ceil(most / 2 * (1 / len(sizes) + sizes / len(classes))).clip(max=sizes)
    shuffled = sample_rows(len(classes), len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    rank_in_class = np.arange(len(classes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows = by_class[rank_in_class < np.repeat(quotas, sizes)]
    return rows, (sizes / quotas)[classes[rows]]


def rows_within(cells: int, table: Table, least: int, most: int) -> int:
    """How many of a table's rows can be predicted at the cost of this many cells."""
    return min(max(cells // (len(table.types) + _ROW_COST), least), most)
