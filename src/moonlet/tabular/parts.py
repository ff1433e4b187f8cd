"""Which part each row is in, for the cross-fitting that features/parts.py describes."""

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.dataset.sharding import is_withheld
from moonlet.features.parts import LATEST, RANDOM_PARTS
from moonlet.tabular.folds import Method, SampleMatcher, Split, assign_evenly


def assign_parts(split: Split, sample: Examples, seed: int) -> np.ndarray:
    """Assign whole units in the order of their targets, so that the parts are alike."""
    _, first_rows, units = np.unique(split.units, return_index=True, return_inverse=True)
    random, count = np.random.default_rng(seed), len(first_rows)
    order = np.lexsort((random.random(count), sample.y.reshape(len(units), -1)[first_rows, 0]))
    parts = assign_evenly(order, RANDOM_PARTS, random).astype(np.int8)
    return _with_latest(parts[units], split.method, split.withheld)


class StreamParts:
    """Extends the sample's parts to a stream. A row with no tie to the sample is as good as new."""

    def __init__(self, split: Split, sample: Labelled, X: np.ndarray) -> None:
        assert sample.parts is not None
        self._method, self._match = (
            split.method,
            SampleMatcher(sample.parts, split.units, sample, X),
        )

    def __call__(self, rows: Labelled, X: np.ndarray, withheld: np.ndarray) -> np.ndarray:
        return _with_latest(self._match(rows, X), self._method, withheld)


def _with_latest(parts: np.ndarray, method: Method, withheld: np.ndarray) -> np.ndarray:
    return np.where(is_withheld(withheld, 0), LATEST, parts) if method is Method.TIME else parts
