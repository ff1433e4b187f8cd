"""Which rows must stay on one side of a split: copies of a row, and the rows of a group."""

from math import prod

import numpy as np

from moonlet.dataset.examples import Examples

_SLAB_ROWS = 4096
_FULL_GRID = 0.1  # A table with this share of its columns' possible combinations is coarse.
_MOST_NEW_ROWS = 0.05  # Of a coarse table's rows. With more, new rows need a score of their own.
_COMMON_ROWS, _COMMON_SHARE = 20, 0.05  # A row above both is bound to occur again.
_MOST_REPETITIONS = 10  # Of a whole table. A greater common factor of the counts is by design.
_LEAST_DISTINCT_ROWS = 20
_GRID_ROWS, _GRID_COLUMNS = 100_000, 64  # Enough to show that a grid is far from full.


def units_of(rows: Examples, groups: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, shared by the rows that must stay together."""
    copies = _copies(rows)
    if groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    count, groups = copies.max() + 1, _by_first_row(groups)
    nodes = count + groups.max() + 1
    links = coo_array((np.ones(len(copies), bool), (copies, count + groups)), (nodes, nodes))
    joined = csgraph.connected_components(links, directed=False)[1][copies]
    # Rows that many groups share, such as blank ones, would join them all into one.
    is_too_large = np.bincount(joined).max() > 2 * np.bincount(groups).max() + 0.1 * len(joined)
    return groups if is_too_large else joined


def copies_among(rows: Examples, others: Examples) -> np.ndarray:
    """The indices of the `rows` that are copies of one of the `others`, target and all."""
    both = Examples(np.concatenate([others.X, rows.X]), np.concatenate([others.y, rows.y]))
    keys = row_hashes(both.y.reshape(len(both.y), -1)) + _copies(both).astype(np.uint64)
    return np.flatnonzero(np.isin(keys[len(others.y) :], keys[: len(others.y)]))


def row_hashes(values: np.ndarray) -> np.ndarray:
    """64 bits for each row: a random linear function of its cells' bits."""
    random = np.random.RandomState(values.shape[1])
    factors = random.randint(2**64, size=values.shape[1], dtype=np.uint64)
    hashes = np.empty(len(values), np.uint64)
    for start in range(0, len(values), _SLAB_ROWS):
        slab = values[start : start + _SLAB_ROWS].astype(np.float32) + 0  # -0.0 becomes 0.0.
        hashes[start : start + _SLAB_ROWS] = slab.view(np.uint32).astype(np.uint64) @ factors
    return hashes


def _copies(rows: Examples) -> np.ndarray:
    """Rows with the same inputs are copies, unless they are bound to recur in new rows too."""
    hashes = row_hashes(rows.X)
    _, first_rows, distinct, counts = np.unique(hashes, True, True, True)
    if len(counts) == len(hashes):
        return np.arange(len(hashes))
    y = rows.y.reshape(len(hashes), -1)
    has_other_target = np.bincount(distinct, (y != y[first_rows][distinct]).any(axis=1)) > 0
    if _is_coarse(rows.X[first_rows[:_GRID_ROWS], :_GRID_COLUMNS], counts, has_other_target):
        return _repetitions(row_hashes(y) - hashes)
    is_common = counts > max(_COMMON_ROWS, _COMMON_SHARE * len(hashes))
    alone = len(counts) + np.arange(len(hashes))
    return np.where(is_common[distinct], alone, _by_first_row(distinct))


def _is_coarse(X: np.ndarray, counts: np.ndarray, has_other_target: np.ndarray) -> bool:
    """Whether the columns take so few values that the distinct rows `X` recur by chance.

    Two yes-or-no columns make four distinct rows. Holding one of them out would test the wrong
    thing, and hide it from a member.
    """
    if counts.mean() < 2:
        return False
    values = [len(np.unique(column)) for column in X.T]
    if len(counts) >= _FULL_GRID * prod(values):
        return True
    # The share of rows that occur once is the chance that the next row is new (Good-Turing).
    if np.sum(counts == 1) > _MOST_NEW_ROWS * counts.sum():
        return False
    # Planned measurements of specimens differ in two ways: some column all but names the specimen,
    # or their counts vary no more than sampling makes them (a variance equal to the mean).
    is_uneven = counts.var() > 2 * counts.mean()
    return is_uneven and 4 * max(values) < len(X) and has_other_target[counts > 1].mean() > 0.1


def _repetitions(hashes: np.ndarray) -> np.ndarray:
    """In a coarse table, the only copies that can be told are those of the whole table."""
    _, distinct, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    times = int(np.gcd.reduce(counts))
    if times > _MOST_REPETITIONS or len(hashes) < _LEAST_DISTINCT_ROWS * times:
        times = 1
    return _by_first_row(np.argsort(np.argsort(distinct, kind="stable")) // times)


def _by_first_row(labels: np.ndarray) -> np.ndarray:
    """The labels numbered in order of appearance, so that no hash's value affects the result."""
    _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]
