"""A category column to codes from 0, with its rare levels pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from moonlet.checks import check_count
from moonlet.data.spelling import KnownLevels
from moonlet.errors import MoonletError

FEW_LEVELS = 16
"""A column with no more levels than this keeps them all apart."""
LEAST_ROWS = 3
"""In any other column, a level with fewer rows is pooled."""
MOST_LEVELS = 50_000
"""So is every level beyond the commonest this many."""


@dataclass(frozen=True)
class Category:
    """A column's levels, and the slot of each: its code for the network, from 0 to `size` - 1.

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
    marginal: Sequence[int] = field(default=(), compare=False)
    """The slots of levels that would be pooled with one row fewer. Only training needs them."""

    @classmethod
    def fit(cls, name: str, codes: np.ndarray, levels: Sequence[str]) -> Self:
        counts = np.roll(np.bincount(codes + 1, minlength=len(levels) + 1), -1)
        return cls.from_counts(name, counts, levels)

    @classmethod
    def from_counts(cls, name: str, counts: np.ndarray, levels: Sequence[str]) -> Self:
        """`counts` has the rows of each level, and lastly those with none."""
        is_kept = counts >= (1 if np.count_nonzero(counts) <= FEW_LEVELS else LEAST_ROWS)
        is_kept[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
        kept = int(is_kept.sum())
        pool = kept if counts[~is_kept].any() else -1
        slots = np.where(is_kept, np.cumsum(is_kept) - 1, pool)
        met = np.flatnonzero(counts[:-1])
        known = [levels[at] for at in met.tolist()]
        marginal = slots[is_kept & (counts <= LEAST_ROWS)].tolist() if pool >= 0 else []
        size = kept + (pool >= 0)
        return cls(name, size, known, slots[met].tolist(), int(slots[-1]), pool, marginal)

    def match(self, levels: Sequence[str]) -> np.ndarray:
        """Index this with a table's codes, to get places in `self.levels`, -1 or `UNSEEN`."""
        return self._known.match(levels)

    def slots_of(self, levels: Sequence[str]) -> np.ndarray:
        """Index this with a table's codes, to get slots."""
        return self._slots[self.match(levels)]

    @cached_property
    def _known(self) -> KnownLevels:
        return KnownLevels(self.levels)

    @cached_property
    def _slots(self) -> np.ndarray:
        return np.array([*self.slots, self.unseen, self.missing])  # UNSEEN is -2, and missing -1.

    def describe(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    def checked(self) -> Self:
        """For one that came from a file."""
        size, slots = check_count("a category's size", self.size), self._slots
        is_text = all(isinstance(level, str) for level in self.levels)
        in_range = slots.dtype.kind == "i" and -1 <= slots.min() <= slots.max() < size
        if not (is_text and in_range and slots.shape == (len(self.levels) + 2,)):
            raise MoonletError(f"the levels of {self.name!r} do not match their slots")
        return self
