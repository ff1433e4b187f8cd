"""Notes on columns that give the target away."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.notes import Column, Note
from moonlet.tabular import notes

_SAMPLE_ROWS, _SAMPLE_CELLS = 4000, 1_000_000
_LEAST_ROWS = 30
_GIVEN_AWAY = 0.02
"""Of a quantity's variance, what a column may leave unexplained."""
_CLASSES_GIVEN_AWAY = 0.11
"""Changes of class, over those by chance. It is 0.08 for a column that agrees in 98% of rows."""
_AGREEING_STEPS = 0.95  # If 2% of rows disagree, each spoils the step to it and the step from it.


def leak_notes(
    rows: Examples, units: np.ndarray, origins: Sequence[Column], is_classes: bool
) -> list[Note]:
    """Warn of a column whose order puts nearly every row beside one with the same target."""
    random = np.random.RandomState(0)
    most = min(_SAMPLE_ROWS, max(10 * _LEAST_ROWS, _SAMPLE_CELLS // len(origins)))
    X, y, _ = rows.take(random.permutation(np.unique(units, return_index=True)[1])[:most])
    if not is_classes:  # By rank, so that a few extreme values do not decide it.
        y = np.searchsorted(np.sort(y[:, 0]), y[:, 0]) / len(y)
    by_chance = 1 - np.square(np.bincount(y) / len(y)).sum() if is_classes else 2 * y.var()
    if len(y) < _LEAST_ROWS or (by_chance * len(y) < 10 if is_classes else by_chance == 0):
        return []
    if is_classes and 2 * len(np.unique(y)) > len(y):
        return []
    steps = np.diff(y[X.T.argsort(axis=1, kind="stable")], axis=1)
    if is_classes:  # Even a perfect order changes class between one class and the next.
        misses = (np.count_nonzero(steps, axis=1) - (len(np.unique(y)) - 1)) / len(y)
    else:
        squares = np.sort(np.square(steps), axis=1)
        misses = 2 * squares[:, : int(_AGREEING_STEPS * len(y))].mean(axis=1)
    limit = _CLASSES_GIVEN_AWAY if is_classes else _GIVEN_AWAY
    names = dict.fromkeys(compress(origins, misses < limit * by_chance))
    return [notes.leaking_column(name) for name in list(names)[:5]]
