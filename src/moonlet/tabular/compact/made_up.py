"""Made-up rows, which show a student what the ensemble predicts between the training rows.

Each is a training row with some cells from another, as in MUNGE (Buciluă, Caruana and
Niculescu-Mizil, 2006). Cells from a near row keep it plausible, and those from a random row show
what each column does on its own.
"""

from dataclasses import replace

import numpy as np

from moonlet.dataset.examples import Labelled
from moonlet.features.encoder import Encoder

_NEAR_SHARE = 0.85
_MOST_SWAPPED = 0.7  # Of a row's cells.
_ORDERS, _REACH = 4, 4  # A near row is within so many places, in one of so many orders.


class RowMaker:
    """`X` holds the `rows` as the encoder gives them."""

    def __init__(
        self, rows: Labelled, X: np.ndarray, encoder: Encoder, random: np.random.Generator
    ) -> None:
        self._rows, self._random = rows, random
        points = X[:, : X.shape[1] - len(encoder.coded)]
        self._orders = np.array([_near_order(points, random) for _ in range(_ORDERS)])
        self._places = self._orders.argsort(axis=1)
        # A text stays in its row: only there is its score one that has not learned from it.
        texts = {text.name for text in encoder.texts}
        self._is_movable = np.array([name not in texts for name in rows.table.levels], bool)
        self.can_vary = len(encoder.used) > max(1, len(texts))

    def __call__(self, count: int) -> Labelled:
        """Their truth means nothing. Heavier rows are drawn more often, so they have no weights."""
        rows, random, last = self._rows, self._random, len(self._rows) - 1
        chances = None if rows.weights is None else rows.weights / rows.weights.sum()
        own, others = random.choice(len(rows), (2, count), p=chances)
        order = random.integers(_ORDERS, size=count)
        steps = random.integers(1, _REACH + 1, count) * random.choice([-1, 1], count)
        near = self._orders[order, (self._places[order, own] + steps).clip(0, last)]
        is_near = random.random(count) < _NEAR_SHARE
        others = np.where(is_near, near, others)
        shares = _MOST_SWAPPED * random.random((count, 1), np.float32)

        def mixed(cells: np.ndarray, is_movable: np.ndarray | bool = True) -> np.ndarray:
            is_swapped = random.random((count, cells.shape[1]), np.float32) < shares
            return np.where(is_swapped & is_movable, cells[others], cells[own])

        numbers, codes = mixed(rows.table.numbers), mixed(rows.table.codes, self._is_movable)
        table = replace(rows.table, numbers=numbers, codes=codes)
        return replace(rows.take(own), table=table, weights=None)


def _near_order(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An order in which neighbours tend to be near: the leaves of a random projection tree."""
    count = len(points)
    order = random.permutation(count)
    for depth in range(max(0, count.bit_length() - 2)):
        starts = np.arange(2**depth + 1) * count // 2**depth
        group = np.arange(2**depth).repeat(np.diff(starts))
        first, second = points[order[random.integers(starts[:-1], starts[1:], (2, 2**depth))]]
        along = np.einsum("rc,rc->r", points[order], (first - second)[group])
        order = order[np.lexsort((along, group))]
    return order
