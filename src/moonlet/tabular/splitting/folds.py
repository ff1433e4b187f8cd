"""Which rows each member holds out: a random fold, the latest rows, or the user's own."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.dataset.sharding import is_withheld
from moonlet.errors import MoonletError
from moonlet.evaluation.sampling import sample_rows
from moonlet.tabular.splitting.copies import units_of
from moonlet.tabular.splitting.timeline import Timeline

NO_FOLD = -1
"""The fold of a row that no member holds out."""
MOST_HELD_OUT = 10_000
"""Rows in a fold, beyond which more would tell little. The rest are never held out."""
_ENOUGH_HELD_OUT = 600
_MOST_HELD_OUT_IF_RARE = 100_000
_RARE_SHARE, _RARE_ROWS = 0.2, 5000  # Of an equal share of the rows, and of the class itself.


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
    withheld: np.ndarray
    """For each row of the sample, a bit for each fold whose members must not learn from it."""
    timeline: Timeline | None = None
    """In a split by time. `folds` then has just fold 0, whose rows are those behind the score."""

    @classmethod
    def of(
        cls,
        rows: Labelled,
        examples: Examples,
        validation: Examples | None,
        count: int,
        random: np.random.RandomState,
        every_row: bool = False,
    ) -> Self:
        """`examples` are the `rows` encoded. `count` and `every_row` are for `make_folds`."""
        units = units_of(examples, rows.groups)
        if validation is not None:
            own = units_of(validation)
            own = own if np.ptp(own) else np.arange(len(own))  # They must fall in two halves.
            folds = make_folds(validation, own, 1, random)
            return cls(Method.VALIDATION, folds, units, np.zeros(len(units), int))
        if (times := rows.times) is not None:
            line = Timeline.of(times, examples.y if examples.y.ndim == 1 else None)
            folds = Folds(np.where(times >= line.cutoff, 0, NO_FOLD), line.halves(times), count)
            return cls(Method.TIME, folds, units, line.withheld(times), line)
        method = Method.ROWS if rows.groups is None else Method.GROUPS
        folds = make_folds(examples, units, count, random, every_row)
        return cls(method, folds, units, fold_bits(folds.fold))

    def fold_for(self, wanted: int) -> int:
        """The fold of a member that the lineup gives this one."""
        return wanted % self.folds.filled

    def learned_by(self, fold: int) -> np.ndarray:
        """The rows of the sample that a fold's members learn from."""
        return np.flatnonzero(~is_withheld(self.withheld, fold))

    def checked_by(self, fold: int) -> np.ndarray:
        """The rows that they are checked on, in the sample or among the validation rows."""
        if not self.timeline:
            return np.flatnonzero(self.folds.fold == fold)
        rows = np.flatnonzero(is_withheld(self.withheld, fold) if fold else self.folds.fold == 0)
        if len(rows) <= 2 * MOST_HELD_OUT:
            return rows
        return np.sort(rows[sample_rows(len(rows), 2 * MOST_HELD_OUT)])

    @property
    def sample_folds(self) -> np.ndarray:
        """For each row of the sample, the fold in which it is scored."""
        if self.method is Method.VALIDATION:
            return np.full(len(self.units), NO_FOLD)
        return self.folds.fold


def has_rare_class(truth: np.ndarray, rows: int) -> bool:
    """From a sample's classes, whether one has so few of the `rows` that a score needs them all."""
    shares = np.unique(truth, return_counts=True)[1] / len(truth)
    return bool(shares.min() < _RARE_SHARE / len(shares) and shares.min() * rows < _RARE_ROWS)


def make_folds(
    rows: Examples,
    units: np.ndarray,
    count: int,
    random: np.random.RandomState,
    every_row: bool = False,
) -> Folds:
    """Assign whole units to `count` folds, each with a like share of the classes or values.

    A single fold takes every row. So do several with `every_row`, up to 100,000 each.
    """
    _, first_rows, units, sizes = np.unique(units, True, True, True)
    if len(sizes) < 2:
        raise MoonletError("Training needs at least 2 different rows or groups, to hold some out.")
    targets = rows.y.reshape(len(units), -1)[first_rows, 0]
    order = np.lexsort((random.random_sample(len(sizes)), targets, -np.log2(sizes).round()))
    count = min(count, len(sizes))
    # With rows to spare, folds shrink to a tenth or less, which leaves each member more to learn.
    parts = max(min(len(units) // _ENOUGH_HELD_OUT, 10), len(units) // MOST_HELD_OUT)
    parts = -(-len(units) // _MOST_HELD_OUT_IF_RARE) if every_row else parts
    parts = 1 if count == 1 else max(count, min(parts, len(sizes) // 20))
    fold, half = assign_evenly(order, parts, random), np.empty(len(sizes), np.int32)
    # Successive runs of `parts` units alternate between the halves.
    half[order] = (np.arange(len(sizes)) // parts + fold[order]) % 2
    fold[fold >= count] = NO_FOLD
    return Folds(fold[units], half[units], count)


def assign_evenly(
    order: np.ndarray, count: int, random: np.random.RandomState | np.random.Generator
) -> np.ndarray:
    """A number below `count` for each item. Each run of `count` in the `order` gets them all."""
    shuffles = random.random((-(-len(order) // count), count)).argsort(axis=1)
    assigned = np.empty(len(order), np.int32)
    assigned[order] = shuffles.ravel()[: len(order)]
    return assigned


def fold_bits(folds: np.ndarray) -> np.ndarray:
    """For each row, the bit of its fold, as in `Split.withheld`. `NO_FOLD` has none."""
    return (1 << (folds + 1)) >> 1
