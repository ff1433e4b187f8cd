"""Splitting rows so that a held-out row is new: no copy of it, or of its group, is left in."""

from math import prod
from typing import NamedTuple

import numpy as np

from moonlet.errors import MoonletError
from moonlet.tabular.examples import Examples

MOST_HELD_OUT = 10_000
"""Rows in a fold, beyond which more would tell little. The rest are never held out."""
_ENOUGH_HELD_OUT = 600
TIME_BLOCKS = 40
_TEST_SHARE = 0.2
_SLAB_ROWS = 4096


class Folds(NamedTuple):
    """For each row, its fold (or -1 if it is never held out), and its half of that fold."""

    fold: np.ndarray
    half: np.ndarray
    filled: int
    """The number of folds that have rows."""


def make_folds(
    rows: Examples, units: np.ndarray, count: int, random: np.random.RandomState
) -> Folds:
    """Deal whole units to `count` folds, each with a like share of the classes or values.

    A single fold takes every row.
    """
    _, first_rows, units, sizes = np.unique(units, True, True, True)
    if len(sizes) < 2:
        raise MoonletError("Training needs at least 2 different rows or groups, to hold some out.")
    targets = rows.y.reshape(len(units), -1)[first_rows, 0]
    order = np.lexsort((random.random_sample(len(sizes)), targets, -np.log2(sizes).round()))
    count = min(count, len(sizes))
    # With rows to spare, folds shrink to a tenth or less, which leaves each member more to learn.
    piles = max(min(len(units) // _ENOUGH_HELD_OUT, 10), len(units) // MOST_HELD_OUT)
    piles = 1 if count == 1 else max(count, min(piles, len(sizes) // 20))
    # Each round of `piles` units is dealt in a new order, and the rounds alternate between halves.
    rounds = -(-len(sizes) // piles)
    dealt = random.random_sample((rounds, piles)).argsort(axis=1).ravel()
    fold, half = np.empty((2, len(sizes)), np.int32)
    fold[order] = dealt[: len(sizes)]
    half[order] = (np.arange(len(sizes)) // piles + fold[order]) % 2
    fold[fold >= count] = -1
    return Folds(fold[units], half[units], count)


def units_of(rows: Examples, groups: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, shared by the rows that must stay together."""
    copies = _copies(rows)
    if groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    count = copies.max() + 1
    nodes = count + groups.max() + 1
    links = coo_array((np.ones(len(copies), bool), (copies, count + groups)), (nodes, nodes))
    joined = csgraph.connected_components(links, directed=False)[1][copies]
    # Rows that many groups share, such as blank ones, would weld them all into one.
    return (
        joined
        if np.bincount(joined).max() <= 2 * np.bincount(groups).max() + 0.1 * len(joined)
        else groups
    )


def _copies(rows: Examples) -> np.ndarray:
    """Rows with the same features are copies, unless the table is so coarse that they must recur.

    With two yes-or-no columns there are four kinds of row, and new rows will be of those kinds.
    Holding out a whole kind would then test the wrong thing, and hide it from a member.
    """
    keys = row_hashes(rows.X)
    _, first_rows, kind, sizes = np.unique(keys, True, True, True)
    if len(sizes) == len(kind):
        return np.arange(len(kind))
    y = rows.y.reshape(len(kind), -1)
    is_mixed = np.bincount(kind, (y != y[first_rows][kind]).any(axis=1)) > 0
    if 2 * len(sizes) <= len(kind):
        possible = prod(len(np.unique(column)) for column in rows.X[first_rows[:100_000], :64].T)
        # Rows that recur by chance do so unevenly, unlike planned measurements of one specimen.
        by_chance = is_mixed[sizes > 1].mean() > 0.1 and 4 * sizes.var() > sizes.mean()
        if by_chance or 10 * len(sizes) >= possible:
            return _repetitions(row_hashes(y) - keys)
    is_common = sizes > max(20, len(kind) / 20)
    return np.where(is_common[kind], len(sizes) + np.arange(len(kind)), _by_first_row(kind))


def _repetitions(keys: np.ndarray) -> np.ndarray:
    """In a coarse table, the only copies that can be told are those of the whole table."""
    _, kind, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    times = int(np.gcd.reduce(sizes))
    if times > 10 or len(keys) < 20 * times:
        times = 1
    return _by_first_row(np.argsort(np.argsort(kind, kind="stable")) // times)


def _by_first_row(labels: np.ndarray) -> np.ndarray:
    """Labels that do not depend on the hashes, and so not on the last bit of any number."""
    _, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[inverse]


def row_hashes(values: np.ndarray) -> np.ndarray:
    """64 bits for each row: a random linear function of its cells' bits."""
    random = np.random.RandomState(values.shape[1])
    factors = random.randint(2**64, size=values.shape[1], dtype=np.uint64)
    slabs = (values[at : at + _SLAB_ROWS] for at in range(0, len(values), _SLAB_ROWS))
    bits = ((slab.astype(np.float32) + 0).view(np.uint32) for slab in slabs)  # + 0: -0.0 is 0.0.
    return np.concatenate([slab.astype(np.uint64) @ factors for slab in bits])


def time_blocks(times: np.ndarray) -> np.ndarray:
    """Groups of rows that are neighbours in time, and so tend to be alike."""
    return np.searchsorted(np.sort(times), times) * TIME_BLOCKS // len(times)


def latest_rows(times: np.ndarray) -> np.ndarray:
    """A mask of about the last fifth. Rows with the same time stay together."""
    cut = np.quantile(times, 1 - _TEST_SHARE, method="higher")
    is_late = times >= cut if cut > times.min() else times > cut
    if not is_late.any():
        raise MoonletError("The time column has one value, so there are no later rows to test on.")
    return is_late
