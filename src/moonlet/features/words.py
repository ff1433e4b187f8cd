"""Which of the words among a column's numbers are learned, each as a feature of 0 or 1."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from moonlet.data.words import tag_of, tags_in
from moonlet.errors import MoonletError

LEAST_ROWS = 2
MOST_WORDS = 32
"""A word with fewer rows, or beyond the commonest this many, is just a missing number."""
_MOST_MET = 1000


@dataclass(frozen=True)
class Words:
    spellings: list[str]
    """Of the words that are learned."""
    met: list[int]
    """The tags of the words that training met, learned or not."""

    @classmethod
    def fit(cls, values: np.ndarray, spellings: Collection[str]) -> Self | None:
        """From a number column and its `Table.spellings`. None if it has no words."""
        tags = tags_in(values[np.isnan(values)])
        tags, counts = np.unique(tags[tags >= 0], return_counts=True)
        if not (len(tags) or spellings):
            return None
        order = np.argsort(-counts, kind="stable")
        learned = set(tags[order[counts[order] >= LEAST_ROWS][:MOST_WORDS]].tolist())
        met = dict.fromkeys([*tags[order].tolist(), *sorted(map(tag_of, spellings))])
        texts = sorted(text for text in spellings if tag_of(text) in learned)
        return cls(texts, sorted(list(met)[:_MOST_MET]))

    @property
    def tags(self) -> list[int]:
        """Of the words that are learned."""
        return sorted(set(map(tag_of, self.spellings)))

    def are_new(self, values: np.ndarray) -> np.ndarray:
        """A mask of the values that are words which training never met."""
        return ~np.isin(tags_in(values), [-1, *self.met])

    def checked(self) -> Self:
        """For one that came from a file."""
        if {*map(type, self.spellings)} - {str} or {*map(type, self.met)} - {int}:
            raise MoonletError("the words among its numbers are malformed")
        return self
