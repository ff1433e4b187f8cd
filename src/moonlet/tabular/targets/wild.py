"""Wild targets, such as a 999999 among values near 100, whose rows are left out of training.

A value is wild if three things hold. It is rare. It lies beyond a gap that the tail of the other
values cannot account for, so a heavy tail is safe. And the inputs do not set its row apart.
A code such as 9999 need only meet the second.
"""

from dataclasses import replace

import numpy as np

from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Labelled
from moonlet.features.target import Quantities
from moonlet.notes import Note
from moonlet.tabular import notes

_RESISTANT = "auto", "absolute_error", "quantile"
_LEAST_ROWS = 30
_RARE_SHARE, _RARE_ROWS = 0.02, 3  # Whichever is more.
_MOST_CODED_SHARE = 0.4  # A code such as 9999 need not be rare.
_TAIL_ROWS, _LEAST_TAIL_ROWS = 40, 10
_LEAST_RATIO = 3  # Between the distances from the median on the two sides of a gap.
_LEAST_DEVIATIONS = 8  # Of the rows before the gap.
_GAP = 9.0  # In units of the tail index. A Pareto tail has such a gap once in e^9 tables.
_NAMED_VALUES = 3


def without_wild_rows(dataset: Dataset, loss: str) -> tuple[Dataset, list[Note]]:
    """The dataset with a target that refuses them, and notes that name them.

    A user who names a loss keeps every row. Wild ones pull little at a median or a quantile, as
    long as they do not set the target's scale.
    """
    target, rows = dataset.target, dataset.sample
    if not isinstance(target, Quantities) or len(rows) < _LEAST_ROWS or loss not in _RESISTANT:
        return dataset, []
    lowest, highest = (
        sign * np.array([_limit(sign * values, dataset) for values in rows.truth.T])
        for sign in (-1, 1)
    )
    for at, values in enumerate(rows.truth.T):  # -999 is a code even among high prices.
        negatives = np.unique(values[values < 0])
        if 0 < np.mean(values < 0) <= _MOST_CODED_SHARE and all(map(_is_code, negatives)):
            lowest[at] = max(lowest[at], np.nextafter(negatives[-1], 0))
    is_wild = (rows.truth < lowest) | (rows.truth > highest)
    is_tame = ~is_wild.any(axis=1)
    if is_tame.all() or is_tame.sum() < _LEAST_ROWS / 2:
        return dataset, []
    found = []
    for name, values, at in zip(target.names, rows.truth.T, is_wild.T, strict=True):
        if at.any():
            distinct = sorted(np.unique(values[at]).tolist(), key=abs, reverse=True)
            count = int(at.sum()) if dataset.drawn == dataset.size else None
            found.append(notes.wild_target(name, distinct[:_NAMED_VALUES], len(distinct), count))
    rows, drawn = rows.take(is_tame), int(is_tame[: dataset.drawn].sum())
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.copy()
    weights[:drawn] *= dataset.size / dataset.drawn  # The others stand only for themselves.
    target = Quantities.fit(target.names, rows.truth, weights, target.is_flat)
    if loss != "auto":
        return replace(dataset, target=target), []
    size = dataset.size if dataset.stream else drawn  # A second pass checks its count against it.
    target = replace(target, tame=(lowest, highest))
    return replace(dataset, sample=rows, drawn=drawn, size=size, target=target), found


def tame_validation(rows: Labelled, dataset: Dataset, loss: str) -> tuple[Labelled, list[Note]]:
    """Validation rows without those that are wild among themselves, or by the training's limits."""
    own = replace(dataset, sample=rows, drawn=len(rows), size=len(rows), stream=None)
    own, found = without_wild_rows(own, loss)
    return own.sample.tame(dataset.target) or rows, found


def _limit(values: np.ndarray, dataset: Dataset) -> float:
    """The greatest value that is not wild. Each gap is tried in turn, from the outside in."""
    median = np.median(values)
    distances = np.sort(values - median)[::-1]
    distances, limit = distances[distances > 0], np.inf
    rare = max(_RARE_ROWS, _RARE_SHARE * len(values))
    for count in 1 + np.flatnonzero(distances / _LEAST_RATIO > np.append(distances[1:], 0)):
        if count > _MOST_CODED_SHARE * len(values):
            break
        is_beyond = values - median >= distances[count - 1]
        reach = _reach(values[~is_beyond], dataset.size / dataset.drawn)
        if values[is_beyond].min() <= reach:
            continue
        from moonlet.tabular.targets.association import are_explained  # It loads SciPy.

        rows = np.flatnonzero(is_beyond & (values <= limit))
        is_coded = all(map(_is_code, np.unique(values[rows])))
        if not is_coded and (len(rows) > rare or are_explained(rows, dataset)):
            break
        limit = reach
    return limit


def _reach(values: np.ndarray, rows_per_drawn: float) -> float:
    """How large a value could be, if it came from the same tail as these."""
    median = np.median(values)
    distances = values[values > median] - median
    if len(distances) <= _LEAST_TAIL_ROWS:  # The other side must show how far values stray.
        distances = abs(values[values != median] - median)
    if len(distances) <= _LEAST_TAIL_ROWS:
        return np.inf
    distances = np.sort(distances)[::-1]
    deviation = np.sqrt(np.mean(np.square(distances / distances[0])))
    distances = distances[: 1 + np.clip(len(distances) // 4, _LEAST_TAIL_ROWS, _TAIL_ROWS)]
    # Hill's estimate of the tail index, without the widest gaps: they may lead to rare groups.
    spacings = np.arange(1, len(distances)) * -np.diff(np.log(distances))
    index = np.sort(spacings)[:-2].mean() / 0.85
    with np.errstate(over="ignore"):
        ratio = max(_LEAST_RATIO, np.exp(index * (_GAP + np.log(rows_per_drawn))))
        return float(median + distances[0] * max(ratio, _LEAST_DEVIATIONS * deviation))


def _is_code(value: float) -> bool:
    """Such as 99, -999 or 9999.9, which people write for "unknown" whatever the inputs are."""
    digits = f"{abs(value):.15g}".replace(".", "")
    return len(digits) > 1 and set(digits) == {"9"}
