"""`Table`: typed columns as two plain arrays, whatever file or frame they came from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np

from moonlet.notes import Column, Note

ColumnType = Literal["number", "category", "date", "time", "empty"]
Types = Mapping[str, ColumnType]
MOST_SPELLINGS = 100_000  # of one column, so that a stream's memory stays bounded
LARGEST_EXACT = 2**53 - 1
"""Beyond this, float64 rounds whole numbers. A column that has such is read as categories."""


class Conventions(TypedDict, total=False):
    """How a table's text was written. Store it with a model, as JSON, and pass it back later."""

    decimal: str  # "point" or "comma"; absent if the table did not show it
    date_order: str  # "day", "month" or "year" first; likewise
    centuries: dict[str, str]  # date columns whose two-digit years start at another year than 1950
    missing: list[str]  # the user's own spellings of a missing value
    na_is_code: list[str]  # category columns in which NA is a value, as among EU and APAC
    time_zones: dict[str, str]  # date columns that have a zone; if absent, every one is in UTC
    units: dict[str, str]  # number columns written with a unit, such as kg, $ or %
    words: list[str]  # number columns with words among them, where a later word is no fault
    gaps: list[str]  # those that had none, but have mostly numbers here: a word is then a gap
    binary: list[str]  # number columns of 0 and 1, where a later yes or true means 1
    fractions: list[str]  # number columns where 12% means 0.12, and not 12
    sizes: dict[str, float]  # each number column's typical size: a frame's stand-in for `fractions`
    thousands: list[str]  # columns of large whole numbers, where a later 1.500 means 1500
    columns: list[str]  # every column of the file, to name those of a later file with no header


@dataclass(frozen=True)
class Table:
    """Typed columns. Make one with `as_table`, and do not write to it: it may share memory.

    Attributes
    ----------
    types : mapping of name to "number", "category", "date", "time" or "empty"
        Every column, in order.
    numbers : float32 or float64 array of shape (rows, columns that are not categories)
        NaN is missing; infinities stay. A date is seconds since 1970 (in UTC if it had a zone) and
        a time is seconds since midnight. A word among numbers is a tagged NaN: see `words`.
        The values of an empty column mean nothing.
    codes : int32 array of shape (rows, category columns)
        Indices into the column's `levels`; -1 is missing.
    levels : mapping of name to sorted list of str
        Each table has its own: `spelling.match_levels` maps them to those of a model.
    named : bool
        False if the names are only positions ("column 1", ...), as for an array.
    spellings : mapping of name to set of str
        Text that the arrays do not show, and that exports need: a number column's words, and
        those of a category's cells that are not written as their level is.
    """

    types: Types
    numbers: np.ndarray
    codes: np.ndarray
    levels: Mapping[str, list[str]] = field(default_factory=dict)
    named: bool = True
    conventions: Conventions = field(default_factory=Conventions)
    notes: Sequence[Note] = ()
    spellings: Mapping[str, Collection[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def slots(self) -> dict[str, int]:
        """Each column's index in `codes` if it is a category, and otherwise in `numbers`."""
        numeric = (name for name in self.types if name not in self.levels)
        return {name: at for names in (numeric, self.levels) for at, name in enumerate(names)}

    def column(self, name: str) -> np.ndarray:
        """A column's codes if it is a category, and otherwise its numbers."""
        return (self.codes if name in self.levels else self.numbers)[:, self.slots[name]]

    def labels(self, name: str) -> np.ndarray:
        """A category column as an object array of str, with None for missing."""
        return np.array([*self.levels[name], None], dtype=object)[self.column(name)]

    def reference(self, name: str) -> Column:
        """What a note calls a column: its name, or its position if the names are made up."""
        return name if self.named else list(self.types).index(name)

    def take(self, rows: np.ndarray | slice) -> "Table":
        """The rows chosen by indices, a mask or a slice. Levels stay, even if no row has them."""
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def select(self, names: Sequence[str]) -> "Table":
        """The named columns, in the order given."""
        levels = {name: self.levels[name] for name in names if name in self.levels}
        return replace(
            self,
            types={name: self.types[name] for name in names},
            numbers=self.numbers[:, [self.slots[name] for name in names if name not in levels]],
            codes=self.codes[:, [self.slots[name] for name in levels]],
            levels=levels,
        )


def merge_spellings(parts: Iterable[Mapping[str, Collection[str]]]) -> dict[str, set[str]]:
    """The `spellings` of a table, from those of its batches."""
    merged: dict[str, set[str]] = {}
    for spellings in parts:
        for name, texts in spellings.items():
            if len(merged.setdefault(name, set())) < MOST_SPELLINGS:
                merged[name].update(texts)
    return merged
