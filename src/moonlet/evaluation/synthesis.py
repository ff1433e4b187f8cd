"""A few made-up rows that are distributed like many real ones.

Each column holds evenly spaced quantiles of the real column. To deal them out, the real rows are
cut into groups of similar ones. Each group gives one row, whose cells follow the ranks of different
members. So columns that go together still do, and yet no row is anybody's.
"""

from collections import Counter

import numpy as np

_LEAST_GROUP = 8
_COMMON = 5  # A row that this many share is nobody's own.
_MOST_SWAPS = 30


def made_up_rows(cells: np.ndarray, keys: np.ndarray, weights: np.ndarray, rows: int) -> np.ndarray:
    """`keys` put each column of `cells` in order, and `weights` count in judging similarity.

    `rows` is a power of two.
    """
    random, width = np.random.default_rng(0), cells.shape[1]
    order = np.argsort(keys, axis=0, kind="stable")
    ranks = np.column_stack([*map(_ranks, keys.T, order.T)])
    groups = _groups(ranks * np.sqrt(weights), rows)
    groups, size = groups.repeat(rows // len(groups), axis=0), groups.shape[1]
    turns = random.random((rows, max(width, size))).argsort(axis=1)[:, :width] % size
    followed = np.take_along_axis(ranks, np.take_along_axis(groups, turns, axis=1), axis=0)
    places = np.argsort(followed + random.random(followed.shape) / 2, axis=0).argsort(axis=0)
    quantiles = _quantiles(np.take_along_axis(cells, order, axis=0), rows)
    return _apart_from(cells, np.take_along_axis(quantiles, places, axis=0), random)


def _ranks(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    in_order, ranks = values[order], np.empty(len(values))
    ranks[order] = (in_order.searchsorted(in_order) + in_order.searchsorted(in_order, "right")) / 2
    return ranks


def _quantiles(in_order: np.ndarray, count: int) -> np.ndarray:
    """A measured value would point to its row, so fractions lie between two neighbours."""
    middles = (2 * np.arange(count) + 1) * len(in_order) // (2 * count)
    quantiles, neighbours = (
        in_order[middles],
        in_order[abs(middles - 1).clip(max=len(in_order) - 1)],
    )
    with np.errstate(invalid="ignore"):
        between = quantiles / 2 + neighbours / 2
        return np.where((quantiles % 1 > 0).any(axis=0) & np.isfinite(between), between, quantiles)


def _groups(points: np.ndarray, most: int) -> np.ndarray:
    """Row numbers, of shape (groups, members), from halving each group along its longest axis."""
    groups = np.arange(len(points))[None]
    while len(groups) < most and (half := groups.shape[1] // 2) >= _LEAST_GROUP:
        members = points[groups]
        members -= members.mean(axis=1, keepdims=True)
        along = members.sum(axis=2)
        for _ in range(3):  # Power iteration, in sums whose order no thread count changes.
            along = np.einsum("gmc,gc->gm", members, np.einsum("gmc,gm->gc", members, along))
        in_order = np.take_along_axis(groups, along.argsort(axis=1, kind="stable"), axis=1)
        groups = np.hstack([in_order[:, :half], in_order[:, -half:]]).reshape(-1, half)
    return groups


def _apart_from(cells: np.ndarray, made: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Swap cells between the made-up rows, until none happens to be a real one."""
    counts = Counter(row.tobytes() for row in cells)
    for _ in range(_MOST_SWAPS):
        clashes = [at for at, row in enumerate(made) if 0 < counts[row.tobytes()] < _COMMON]
        if not clashes:
            break
        for at in clashes:
            other, column = random.integers(made.shape)
            made[[at, other], column] = made[[other, at], column]
    return made
