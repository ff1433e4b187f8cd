"""`Table`: typed columns as two plain arrays, whatever file or frame they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np

from moonlet.data.limits import check_width
from moonlet.data.names import match_columns, positional_names
from moonlet.errors import MoonletError
from moonlet.notes import Column, Note

ColumnType = Literal["number", "category", "date", "time", "empty"]
Types = Mapping[str, ColumnType]


class Conventions(TypedDict, total=False):
    """How a table's text was written. Store it with a model, as JSON, and pass it back later."""

    decimal: str  # "point" or "comma"; absent if the table did not show it
    date_order: str  # "day", "month" or "year" first; likewise
    centuries: dict[str, str]  # date columns whose two-digit years start at another year than 1950
    missing: list[str]  # the user's own spellings of a missing value
    na_is_code: list[str]  # category columns in which NA is a value, as among EU and APAC
    units: dict[str, str]  # number columns written with a unit, such as kg, $ or %
    fractions: list[str]  # number columns mostly between -1 and 1, where a later 12% means 0.12
    thousands: list[str]  # columns of large whole numbers, where a later 1.500 means 1500
    hundredths: list[str]  # the reverse, for one later table: columns where 0.12 means 12%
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
        a time is seconds since midnight. The values of an empty column mean nothing.
    codes : int32 array of shape (rows, category columns)
        Indices into the column's `levels`; -1 is missing.
    levels : mapping of name to sorted list of str
        Each table has its own: `spelling.match_levels` maps them to those of a model.
    named : bool
        False if the names are only positions ("column 1", ...), as for an array.
    """

    types: Types
    numbers: np.ndarray
    codes: np.ndarray
    levels: Mapping[str, list[str]] = field(default_factory=dict)
    named: bool = True
    conventions: Conventions = field(default_factory=Conventions)
    notes: Sequence[Note] = ()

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


def needs_no_conversion(types: Types, conventions: Conventions | None) -> bool:
    """Whether a block of numbers can stand for these columns as it is."""
    return {"number", "empty"}.issuperset(types.values()) and not (conventions or {}).get("missing")


def from_numbers(array: np.ndarray, types: Types | None) -> Table:
    """The whole array at once, with no work per column."""
    rows, width = array.shape
    numbers = array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
    if types is None:
        check_width(width, "The table")
        if not array.size:
            raise MoonletError(f"The table is empty: its shape is {array.shape}.")
        names = positional_names(width)
        empty = np.isnan(numbers[0])
        empty[empty] = np.isnan(numbers[:, empty]).all(axis=0)
        kinds: list[ColumnType] = ["empty" if gap else "number" for gap in empty]
        types = dict(zip(names, kinds, strict=True))
    elif width != len(types):
        match_columns(positional_names(width), types, named=False)  # raises
    return Table(types, numbers, np.empty((rows, 0), np.int32), named=False)
