"""Differences, ratios, products and sums of two number columns."""

import numpy as np

from moonlet.features.derived import OPERATIONS, combine
from moonlet.features.search.residuals import Residuals, chance_level, quantile_bins

MOST_FEATURES = 12
_CELLS = 12_000_000  # Candidates times rows that are screened.
_SLAB_CELLS = 1 << 18
_LEAST_ROWS, _MOST_ROWS = 2000, 8000
_FINALISTS = 40


def choose_formulas(sources: np.ndarray, columns: np.ndarray, residuals: Residuals) -> np.ndarray:
    """The best formulas of these `columns` of the sources, which come most promising first.

    Each one chosen is fitted to the residuals, so that the next must add something new.
    """
    most = int(np.sqrt(_CELLS / min(len(sources), _LEAST_ROWS) / len(OPERATIONS) * 2))
    left, right = (columns[side] for side in np.triu_indices(min(len(columns), most), 1))
    candidates = np.array(
        [(at, *pair) for at in range(len(OPERATIONS)) for pair in zip(left, right, strict=True)]
    ).reshape(-1, 3)
    if not len(candidates):
        return candidates.astype(np.int64)
    rows = np.asfortranarray(sources[: min(_MOST_ROWS, _CELLS // len(candidates))])
    slabs = np.array_split(candidates, -(-len(candidates) * len(rows) // _SLAB_CELLS))
    with np.errstate(over="ignore"):
        orders = (combine(rows, slab).T.astype(np.float32).argsort(axis=1) for slab in slabs)
        gains = np.concatenate([residuals.gains_in_order(order) for order in orders])
    level = chance_level(len(candidates))
    best = np.argsort(-gains, kind="stable")[:_FINALISTS]
    finalists = candidates[best[gains[best] > level - 2]]
    bins = [quantile_bins(values) for values in combine(sources, finalists).T]
    chosen: list[int] = []
    while len(chosen) < min(MOST_FEATURES, len(bins)):
        gains = np.array(
            [-np.inf if at in chosen else residuals.gain(b) for at, b in enumerate(bins)]
        )
        if gains.max() < level:
            break
        chosen.append(int(gains.argmax()))
        residuals.fit(bins[chosen[-1]])
    return finalists[chosen]
