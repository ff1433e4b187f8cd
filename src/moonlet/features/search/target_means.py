"""The mean target, and the number of rows, for each combination of one or two columns' values."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from moonlet.features.lookup import Cross, Lookup, exact_resolution
from moonlet.features.parts import RANDOM_PARTS, learned_by
from moonlet.features.search.residuals import Residuals, chance_level

MOST_CROSSES = 12
MOST_OUTPUTS = 4
"""With more classes or targets, their means would crowd out the table's own columns."""
MANY_LEVELS = 100
"""A category with more is better known by its target means than by a vector for each level."""
LEAST_ROWS = 2
"""A combination with fewer rows is not stored, since its mean would be one row's answer."""
_PRIOR_ROWS = 3.0  # A mean is drawn towards the table's own, as if by this many rows.
_FEW_VALUES = 32  # A number with no more is crossed by its exact values alone.
_GRID = 8.0  # Any other is also cut into this many cells for each interquartile range.
_CELLS = 5_000_000  # Candidates times rows that are screened.
_MOST_CANDIDATES, _FINALISTS = 400, 48
_STEP = 0.3  # How much of a chosen cross's effect is taken out of the residuals.

Axis = tuple[int, float]
"""An input, and its resolution."""


def choose_crosses(X: np.ndarray, inputs: Sequence[int], residuals: Residuals) -> list[Cross]:
    """The best crosses of these `inputs`, which come most promising first."""
    candidates = _candidates(X, inputs)
    axes = {axis for candidate in candidates for axis in candidate}
    cells = {(at, r): np.unique(np.rint(X[:, at] * r), return_inverse=True)[1] for at, r in axes}

    def bins_of(candidate: tuple[Axis, ...]) -> np.ndarray:
        first, last = cells[candidate[0]], cells[candidate[-1]]
        bins = first * (last.max() + 1) + last
        return bins if bins.max() < 2 * len(X) else np.unique(bins, return_inverse=True)[1]

    gains = np.array([residuals.gain_from_others(bins_of(each)) for each in candidates])
    level = chance_level(len(candidates))
    best = [at for at in np.argsort(-gains, kind="stable")[:_FINALISTS] if gains[at] > level]
    finalists = {candidates[at]: bins_of(candidates[at]) for at in best}
    chosen: list[tuple[Axis, ...]] = []
    while finalists and len(chosen) < MOST_CROSSES:
        left = {each: residuals.gain_from_others(bins) for each, bins in finalists.items()}
        if left[winner := max(left, key=left.__getitem__)] < level - 1:
            break
        residuals.fit_from_others(finalists.pop(winner), _STEP)
        chosen.append(winner)
        finalists = {each: bins for each, bins in finalists.items() if left[each] > level - 1}
    return [cross_of(X, candidate) for candidate in chosen]


def cross_of(X: np.ndarray, axes: Sequence[Axis]) -> Cross:
    inputs, resolutions = zip(*axes, strict=True)
    return Cross.of(X, np.array(inputs, np.int64), np.array(resolutions, float))


def fit_means(
    cross: Cross,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
    least_rows: int = LEAST_ROWS,
) -> Lookup | None:
    """`targets` are centred, of shape (rows, outputs). Each value gets a spread of about 1."""
    keys, cell, rows = np.unique(cross.keys(X), return_inverse=True, return_counts=True)
    if not (is_kept := rows >= least_rows).any():
        return None
    distinct_parts, part = np.unique(parts, return_inverse=True)
    fits, size = learned_by(distinct_parts).astype(float), len(keys) * len(distinct_parts)

    def totals(values: np.ndarray | None) -> np.ndarray:
        """For each fit and kept key, and then a zero for any other key."""
        by_part = np.bincount(cell * len(distinct_parts) + part, values, size).reshape(
            len(keys), -1
        )
        return np.pad(np.einsum("kp,pf->fk", by_part[is_kept], fits), [(0, 0), (0, 1)])

    is_known, weight = totals(None) >= least_rows, totals(weights)
    means = [totals(weights * target) / (weight + _PRIOR_ROWS) for target in targets.T]
    weight[-1] *= 1 - 1 / RANDOM_PARTS  # So that a count means the same as in the other fits.
    values = np.stack([*means, np.log1p(weight)], axis=2) * is_known[:, :, None]
    met = Lookup(cross, keys[is_kept], values)(X, parts)
    values = (values - met.mean(axis=0)) / np.maximum(met.std(axis=0), 0.05)
    return Lookup(cross, keys[is_kept], values.astype(np.float32))


def _candidates(X: np.ndarray, inputs: Sequence[int]) -> list[tuple[Axis, ...]]:
    """Single inputs with many values that recur, and pairs by exact values or on a grid."""
    budget = min(_MOST_CANDIDATES, _CELLS // len(X))
    singles, exact, coarse = [], [], []
    for at in inputs[:budget]:
        values = np.unique(X[:, at])
        axis = at, exact_resolution(values)
        if 3 * len(values) <= len(X):
            exact.append(axis)
            singles += [(axis,)] * (len(values) > _FEW_VALUES)
        coarse.append(axis if len(values) <= _FEW_VALUES else (at, min(axis[1], _GRID)))
    most = int(np.sqrt(budget)) + 1
    pairs = [*combinations(exact[:most], 2), *combinations(coarse[:most], 2)]
    return [*singles[: budget // 4], *dict.fromkeys(pairs)]
