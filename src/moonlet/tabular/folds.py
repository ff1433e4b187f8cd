"""Which rows each member holds out: a random fold, the latest rows, or the user's own."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.errors import MoonletError
from moonlet.tabular.copies import row_hashes, units_of

NO_FOLD = -1
"""The fold of a row that no member holds out."""
MOST_HELD_OUT = 10_000
"""Rows in a fold, beyond which more would tell little. The rest are never held out."""
_ENOUGH_HELD_OUT = 600
_LATEST_SHARE = 0.2
_TIME_BLOCKS = 8  # Of the latest rows. Neighbours in time are alike, so they stay in one half.


class Method(StrEnum):
    """Where the rows behind a score come from."""

    ROWS = "held-out rows"
    GROUPS = "held-out groups"
    TIME = "the latest rows"
    VALIDATION = "the validation rows"
    TEST = "the test rows"


class Folds(NamedTuple):
    """For each row, its fold, and which half of that fold it is in: 0 or 1."""

    fold: np.ndarray
    half: np.ndarray
    filled: int
    """The number of folds that have rows."""


@dataclass(frozen=True)
class Split:
    """The folds of a dataset's sample, or of the validation rows if the user gave some."""

    method: Method
    folds: Folds
    units: np.ndarray
    """Of the sample, as `units_of` gives them."""
    cutoff: float = np.inf
    """The time from which rows are held out."""

    @classmethod
    def of(
        cls,
        rows: Labelled,
        examples: Examples,
        validation: Examples | None,
        count: int,
        random: np.random.RandomState,
    ) -> Self:
        """`examples` are the `rows` encoded, and `count` is the number of random folds."""
        units = units_of(examples, rows.groups)
        if validation is not None:
            own = units_of(validation)
            own = own if np.ptp(own) else np.arange(len(own))  # They must fall in two halves.
            return cls(Method.VALIDATION, make_folds(validation, own, 1, random), units)
        if rows.times is not None:
            cutoff = _cutoff(rows.times)
            return cls(Method.TIME, _latest_fold(rows.times, cutoff), units, cutoff)
        method = Method.ROWS if rows.groups is None else Method.GROUPS
        return cls(method, make_folds(examples, units, count, random), units)

    def fold_for(self, wanted: int) -> int:
        """The fold of a member that the lineup gives this one.

        In a split by time only fold 0 has rows, so the other members learn from all the rows.
        """
        return wanted if self.method is Method.TIME else wanted % self.folds.filled

    @property
    def sample_folds(self) -> np.ndarray:
        """For each row of the sample, the fold whose members must not learn from it."""
        if self.method is Method.VALIDATION:
            return np.full(len(self.units), NO_FOLD)
        return self.folds.fold


class StreamFolds:
    """Extends the sample's folds to the whole table, so that the same rows stay together."""

    def __init__(self, split: Split, sample: Labelled, X: np.ndarray) -> None:
        self._cutoff = split.cutoff
        self._followers = Followers(split.sample_folds, split.units, sample, X)

    def __call__(self, rows: Labelled, X: np.ndarray) -> np.ndarray:
        if rows.times is not None:
            return np.where(rows.times >= self._cutoff, 0, NO_FOLD)
        return self._followers(rows, X)


class Followers:
    """Gives streamed rows the folds or parts of the sample's rows, and -1 if they follow none.

    A row follows the row of the sample that is the row itself, or is in its group, or has the same
    inputs. The last does not hold for inputs that the sample's own units set apart.
    """

    def __init__(self, folds: np.ndarray, units: np.ndarray, sample: Labelled, X: np.ndarray):
        hashes = row_hashes(X)
        _, first_rows, distinct = np.unique(hashes, return_index=True, return_inverse=True)
        is_apart = np.bincount(distinct, units != units[first_rows][distinct]) > 0
        self._by_inputs = _Lookup(hashes, np.where(is_apart[distinct], NO_FOLD, folds))
        self._by_group, self._by_key = _Lookup(sample.groups, folds), _Lookup(sample.keys, folds)

    def __call__(self, rows: Labelled, X: np.ndarray) -> np.ndarray:
        folds = np.full(len(X), NO_FOLD)
        self._by_inputs.apply(row_hashes(X), folds)
        self._by_group.apply(rows.groups, folds)
        self._by_key.apply(rows.keys, folds)
        return folds


class _Lookup:
    """The folds of the held-out rows, by a number that each row has."""

    def __init__(self, numbers: np.ndarray | None, folds: np.ndarray) -> None:
        held = np.flatnonzero(folds != NO_FOLD)
        self._numbers, first = np.unique([] if numbers is None else numbers[held], True)
        self._folds = folds[held[first]]

    def apply(self, numbers: np.ndarray | None, folds: np.ndarray) -> None:
        if numbers is not None and len(self._numbers):
            at = np.searchsorted(self._numbers, numbers).clip(max=len(self._numbers) - 1)
            np.copyto(folds, self._folds[at], where=self._numbers[at] == numbers)


def make_folds(
    rows: Examples, units: np.ndarray, count: int, random: np.random.RandomState
) -> Folds:
    """Assign whole units to `count` folds, each with a like share of the classes or values.

    A single fold takes every row.
    """
    _, first_rows, units, sizes = np.unique(units, True, True, True)
    if len(sizes) < 2:
        raise MoonletError("Training needs at least 2 different rows or groups, to hold some out.")
    targets = rows.y.reshape(len(units), -1)[first_rows, 0]
    order = np.lexsort((random.random_sample(len(sizes)), targets, -np.log2(sizes).round()))
    count = min(count, len(sizes))
    # With rows to spare, folds shrink to a tenth or less, which leaves each member more to learn.
    parts = max(min(len(units) // _ENOUGH_HELD_OUT, 10), len(units) // MOST_HELD_OUT)
    parts = 1 if count == 1 else max(count, min(parts, len(sizes) // 20))
    # Each run of `parts` units is assigned in a new order, and the runs alternate between halves.
    rounds = -(-len(sizes) // parts)
    assigned = random.random_sample((rounds, parts)).argsort(axis=1).ravel()
    fold, half = np.empty((2, len(sizes)), np.int32)
    fold[order] = assigned[: len(sizes)]
    half[order] = (np.arange(len(sizes)) // parts + fold[order]) % 2
    fold[fold >= count] = NO_FOLD
    return Folds(fold[units], half[units], count)


def _cutoff(times: np.ndarray) -> float:
    """The time at which about the last fifth begins. Rows with the same time stay together."""
    if not np.ptp(times):
        raise MoonletError("The time column has one value, so there are no later rows to test on.")
    cutoff = np.quantile(times, 1 - _LATEST_SHARE, method="higher")
    return float(max(cutoff, times[times > times.min()].min()))


def _latest_fold(times: np.ndarray, cutoff: float) -> Folds:
    latest = np.flatnonzero(times >= cutoff)
    fold, half = np.full(len(times), NO_FOLD), np.zeros(len(times), int)
    in_order = latest[np.argsort(times[latest], kind="stable")]
    blocks = min(_TIME_BLOCKS, len(latest))
    fold[latest], half[in_order] = 0, np.arange(len(latest)) * blocks // len(latest) % 2
    return Folds(fold, half, 1)
