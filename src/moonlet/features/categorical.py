"""A category column to codes from 0, with its rare levels pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from moonlet.checks import check_count
from moonlet.data.spelling import KnownLevels
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.modelfile import hashes_of

FEW_LEVELS = 16
"""A column with no more levels than this keeps them all apart."""
LEAST_ROWS = 3
"""In any other column, a level with fewer rows is pooled."""
MOST_LEVELS = 50_000
"""So is every level beyond the commonest this many."""


def count_levels(table: Table) -> dict[str, tuple[np.ndarray, list[str]]]:
    """By column, the rows of each level and lastly those with none, and the levels."""
    return {
        name: (np.roll(np.bincount(table.column(name) + 1, minlength=len(levels) + 1), -1), levels)
        for name, levels in table.levels.items()
    }


@dataclass(frozen=True)
class Category:
    """A column's learned levels, and the slot of each: its code for the network, below `size`.

    The slot -1 stands for what training never met. The network reads it as all zeros.
    """

    name: str
    size: int
    levels: list[str]
    slots: list[int]
    missing: int
    """The slot of a missing value."""
    unseen: int
    """The slot of a new level: the pool of rare ones, if there is one."""
    pooled: np.ndarray = field(compare=False)
    """Sorted hashes of the levels in the pool. They tell a rare level from a new one, and keep
    cells such as names and comments out of the model."""
    marginal: Sequence[int] = field(default=(), compare=False)
    """The slots of levels that would be pooled with one row fewer. Only training needs them."""

    @classmethod
    def from_counts(
        cls, name: str, counts: np.ndarray, levels: Sequence[str], least_rows: int = LEAST_ROWS
    ) -> Self:
        """`counts` has the rows of each level, and lastly those with none."""
        is_kept = counts >= (1 if np.count_nonzero(counts) <= FEW_LEVELS else least_rows)
        is_kept[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
        kept = int(is_kept.sum())
        pool = kept if counts[~is_kept].any() else -1
        slots = np.where(is_kept, np.cumsum(is_kept) - 1, pool)
        learned = np.flatnonzero(is_kept[:-1])
        rare = np.flatnonzero(~is_kept[:-1] & (counts[:-1] > 0))
        known = [levels[at] for at in learned.tolist()]
        pooled = np.unique(hashes_of(levels[at] for at in rare.tolist()))
        marginal = slots[is_kept & (counts <= least_rows)].tolist() if pool >= 0 else []
        size = kept + (pool >= 0)
        own_slots, missing = slots[learned].tolist(), int(slots[-1])
        return cls(name, size, known, own_slots, missing, pool, pooled, marginal)

    def match(self, levels: Sequence[str]) -> np.ndarray:
        """Index this with a table's codes, to get places in `self.levels`, -1 or `UNSEEN`.

        The place of a pooled level is `len(self.levels)`.
        """
        others = [at for at, level in enumerate(levels) if level not in self._known]
        if not (others and len(self.pooled)):
            return self._known.match(levels)
        hashes = hashes_of(levels[at] for at in others)
        nearest = self.pooled[np.searchsorted(self.pooled, hashes) % len(self.pooled)]
        is_pooled = np.zeros(len(levels) + 1, bool)
        is_pooled[others] = nearest == hashes
        places = np.full(len(levels) + 1, len(self.levels), np.int32)
        places[~is_pooled] = self._known.match(list(compress(levels, ~is_pooled)))
        return places

    def slots_of(self, levels: Sequence[str]) -> np.ndarray:
        """Index this with a table's codes, to get slots."""
        return self._slots[self.match(levels)]

    @cached_property
    def _known(self) -> KnownLevels:
        return KnownLevels(self.levels)

    @cached_property
    def _slots(self) -> np.ndarray:
        """By place: the levels, the pool, `UNSEEN` (-2) and missing (-1)."""
        return np.array([*self.slots, self.unseen, self.unseen, self.missing])

    def describe(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    def checked(self) -> Self:
        """For one that came from a file."""
        size, slots = check_count("a category's size", self.size), self._slots
        is_text = all(isinstance(level, str) for level in self.levels)
        in_range = slots.dtype.kind == "i" and -1 <= slots.min() <= slots.max() < size
        are_hashes = self.pooled.dtype == np.int32 and self.pooled.ndim == 1
        if not (is_text and in_range and are_hashes and slots.shape == (len(self.levels) + 3,)):
            raise MoonletError(f"the levels of {self.name!r} do not match their slots")
        return self
