"""Each column's shares of rows in a few bins, in training and in other rows.

The distance between two histograms is the share of rows that would have to change bins to make
one the other: the total variation distance.
"""

from collections.abc import Collection

import numpy as np

from moonlet.data.spelling import UNSEEN
from moonlet.data.table import Table
from moonlet.tabular.fitted.background import ROWS, Background

BINS = 9
"""A number's eighths, or the commonest levels and then all others. The last is for missing."""
LEAST_ROWS = 30
"""Fewer say too little about a distribution."""
_LEAST_LEVEL = 3  # Rows of the background, for a level to have its own bin.
_RUNS = 32


class Histograms:
    """For the `wanted` columns, apart from texts and dates. Later rows always have new dates.

    Attributes
    ----------
    names : the numbers, and then the categories
    shares : in training, of shape (names, BINS)
    """

    def __init__(self, background: Background, wanted: Collection[str]) -> None:
        encoder, table = background.encoder, background.table
        self._numbers = [n for n in encoder.sources if n in wanted and table.types[n] != "date"]
        edges = [_edges(table.column(name)) for name in self._numbers]
        self._edges = np.reshape(edges, (-1, BINS - 2)).T[:, None].copy()
        self._categories = [
            (category, _bins_of_places(places, len(category.levels)))
            for category, places in zip(encoder.categories, background.places.T, strict=True)
            if category.name in wanted
        ]
        self.names = self._numbers + [category.name for category, _ in self._categories]
        self.shares = self.of(table, np.arange(ROWS))

    def of(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """The `shares` among these rows of a table."""
        values = table.numbers.take(rows, axis=0)[:, [table.slots[n] for n in self._numbers]]
        bins = np.empty((len(rows), len(self.names)), np.intp)
        above = (values > self._edges).sum(axis=0, dtype=np.int8)
        bins[:, : len(self._numbers)] = np.where(np.isnan(values), BINS - 1, above)
        for at, (category, bin_of_place) in enumerate(self._categories, len(self._numbers)):
            codes, levels = table.column(category.name)[rows], table.levels[category.name]
            if len(levels) > len(rows):  # Matching them all would take longer.
                levels, codes = (
                    [levels[c] for c in codes],
                    np.where(codes < 0, -1, range(len(rows))),
                )
            bins[:, at] = bin_of_place[category.match(levels)][codes]
        bins += BINS * np.arange(len(self.names))
        return np.bincount(bins.ravel(), None, BINS * len(self.names)).reshape(-1, BINS) / len(rows)

    def distances(self, shares: np.ndarray) -> np.ndarray:
        """From training, for each of the `names`."""
        return np.abs(shares - self.shares).sum(axis=1) / 2

    def usual_drift(self, table: Table, keys: np.ndarray) -> dict[str, float]:
        """The greatest distance of a short run of training rows, in the order of the `keys`."""
        order = np.argsort(keys, kind="stable")
        starts = np.linspace(0, max(0, len(order) - LEAST_ROWS), _RUNS).astype(int)
        each = [self.distances(self.of(table, order[at:][:LEAST_ROWS])) for at in starts]
        return dict(zip(self.names, np.max(each, axis=0).tolist(), strict=True))


def _edges(values: np.ndarray) -> np.ndarray:
    """The gaps between distinct values that come nearest to cutting them into equal parts."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 2:
        value = distinct.sum()
        return np.repeat(
            [value - 1e-6 * (abs(value) or 1), value + 1e-6 * (abs(value) or 1)], [1, BINS - 3]
        )
    wanted = counts.sum() * np.arange(1, BINS - 1) / (BINS - 1)
    nearest = np.abs(counts.cumsum()[:-1] - wanted[:, None]).argmin(axis=1)
    return distinct[nearest] / 2 + distinct[nearest + 1] / 2


def _bins_of_places(places: np.ndarray, levels: int) -> np.ndarray:
    """Index this with places from `Category.match`, of which `UNSEEN` and -1 come last."""
    met, counts = np.unique(places[(places >= 0) & (places < levels)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[: BINS - 2]
    common = met[order[counts[order] >= _LEAST_LEVEL]]
    bins = np.full(levels + 1 - UNSEEN, BINS - 2)
    bins[common], bins[-1] = np.arange(len(common)), BINS - 1
    return bins
