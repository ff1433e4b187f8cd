"""Extending the sample's folds and parts to the other rows of a stream."""

import numpy as np

from moonlet.dataset.examples import Labelled
from moonlet.tabular.splitting.copies import row_hashes
from moonlet.tabular.splitting.folds import NO_FOLD, Split, fold_bits
from moonlet.tabular.splitting.parts import with_latest


class StreamFolds:
    """Extends the sample's folds to the whole table, so that the same rows stay together."""

    def __init__(self, split: Split, sample: Labelled, X: np.ndarray) -> None:
        self._timeline = split.timeline
        self._match = SampleMatcher(split.sample_folds, split.units, sample, X)

    def __call__(self, rows: Labelled, X: np.ndarray) -> np.ndarray:
        """As `Split.withheld`."""
        if self._timeline and rows.times is not None:
            return self._timeline.withheld(rows.times)
        return fold_bits(self._match(rows, X))


class StreamParts:
    """Extends the sample's parts to a stream. A row with no tie to the sample is as good as new."""

    def __init__(self, split: Split, sample: Labelled, X: np.ndarray) -> None:
        assert sample.parts is not None
        self._method, self._match = (
            split.method,
            SampleMatcher(sample.parts, split.units, sample, X),
        )

    def __call__(self, rows: Labelled, X: np.ndarray, withheld: np.ndarray) -> np.ndarray:
        return with_latest(self._match(rows, X), self._method, withheld)


class SampleMatcher:
    """Gives streamed rows the folds or parts of the sample's rows, and -1 if they follow none.

    A row follows the row of the sample that is the row itself, or is in its group, or has the same
    inputs. The last does not hold for inputs that the sample's own units set apart.
    """

    def __init__(self, folds: np.ndarray, units: np.ndarray, sample: Labelled, X: np.ndarray):
        hashes = row_hashes(X)
        _, first_rows, distinct = np.unique(hashes, return_index=True, return_inverse=True)
        is_apart = np.bincount(distinct, units != units[first_rows][distinct]) > 0
        self._by_inputs = _FoldsByNumber(hashes, np.where(is_apart[distinct], NO_FOLD, folds))
        self._by_group, self._by_key = (
            _FoldsByNumber(sample.groups, folds),
            _FoldsByNumber(sample.keys, folds),
        )

    def __call__(self, rows: Labelled, X: np.ndarray) -> np.ndarray:
        folds = np.full(len(X), NO_FOLD)
        self._by_inputs.apply(row_hashes(X), folds)
        self._by_group.apply(rows.groups, folds)
        self._by_key.apply(rows.keys, folds)
        return folds


class _FoldsByNumber:
    """The folds of the held-out rows, by a number that each row has."""

    def __init__(self, numbers: np.ndarray | None, folds: np.ndarray) -> None:
        held = np.flatnonzero(folds != NO_FOLD)
        self._numbers, first = np.unique([] if numbers is None else numbers[held], True)
        self._folds = folds[held[first]]

    def apply(self, numbers: np.ndarray | None, folds: np.ndarray) -> None:
        if numbers is not None and len(self._numbers):
            at = np.searchsorted(self._numbers, numbers).clip(max=len(self._numbers) - 1)
            np.copyto(folds, self._folds[at], where=self._numbers[at] == numbers)
