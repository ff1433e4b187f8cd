"""The part that each column plays in a fit. The user's names for columns are resolved here."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, Self

import numpy as np

from moonlet.data.names import find_column
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.target import has_value
from moonlet.notes import Column, quoted


@dataclass(frozen=True)
class Roles:
    """Exact names of columns. Every column with no role is an input, and so is the time column."""

    targets: Sequence[str] = ()
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    """Inputs to keep although they look like IDs."""
    finds_time: bool = False
    """Whether `time` is left to the order of the rows. Such a column may have gaps."""
    time_parts: Sequence[str] = ()
    """If `time` is a year, the columns with the month and perhaps the day."""
    text: Sequence[str] = ()
    """Inputs to read as text whatever they look like. The `categorical` ones never are."""
    categorical: Sequence[str] = ()

    @classmethod
    def resolve(
        cls,
        names: Collection[str],
        targets: Sequence[Column] = (),
        *,
        weight: Column | None = None,
        group: Column | None = None,
        time: Column | Literal[False] | None = None,
        ignore: Collection[Column] = (),
        use: Collection[Column] = (),
        text: Collection[Column] = (),
        categorical: Collection[Column] = (),
    ) -> Self:
        """Find each column among `names`, and refuse roles that clash.

        If `time` is None, it is yet to be found, unless a group says how to hold rows out.
        """
        if time is True:
            raise MoonletError("time_column must be a column, None to find one, or False for none")

        def one(column: Column | None) -> str | None:
            return None if column is None else find_column(column, names)

        def each(columns: Collection[Column]) -> list[str]:
            return [find_column(column, names) for column in columns]

        named = None if time is False else one(time)
        self = cls(each(targets), one(weight), one(group), named, each(ignore), each(use))
        self = replace(self, text=each(text), categorical=each(categorical))
        for name in (name for name in self.text if name in self.categorical):
            raise MoonletError(f"The column {quoted(name)} cannot be both text and categorical.")
        parts = Counter([*self.targets, self.weight, self.group])
        parts.update({self.time, *self.ignore, *self.use, *self.text}.intersection(self.targets))
        for name in (name for name, count in parts.items() if name is not None and count > 1):
            why = " is the target, so it" * (name in self.targets)
            raise MoonletError(f"The column {quoted(name)}{why} cannot have two parts in a fit.")
        return replace(self, finds_time=time is None and group is None)

    @property
    def time_columns(self) -> list[str]:
        return [] if self.time is None else [self.time, *self.time_parts]

    def inputs(self, names: Collection[str]) -> list[str]:
        """The model's columns. The weight or group is among them only if it is named again."""
        apart = {*self.targets, self.weight, self.group}.difference(self.ignore, self.use)
        return [name for name in names if name not in apart]

    def is_labelled(self, table: Table) -> np.ndarray:
        """A mask of the rows that have every target."""
        return np.all([has_value(table, name) for name in self.targets], axis=0)

    def weights(self, table: Table) -> np.ndarray | None:
        if self.weight is None:
            return None
        weights = table.column(self.weight)
        if self.weight in table.levels or not (np.isfinite(weights) & (weights >= 0)).all():
            raise MoonletError("sample weights must be numbers that are finite and not negative")
        return weights

    def groups(self, table: Table, keys: np.ndarray) -> np.ndarray | None:
        """A number for each row's group, the same in every batch. A row with none is alone."""
        if self.group is None:
            return None
        cells = table.column(self.group)
        if self.group in table.levels:
            texts = [*table.levels[self.group], ""]
            hashes = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
            numbers = np.frombuffer(b"".join(hashes), "<i8")[cells]
        else:
            numbers = (cells.astype(np.float64) + 0).view(np.int64)  # + 0 turns -0.0 into 0.0.
        return np.where(has_value(table, self.group), numbers, keys)

    def times(self, table: Table) -> np.ndarray | None:
        if self.time is None:
            return None
        if table.types[self.time] in ("category", "empty"):
            raise MoonletError(f"The time column {quoted(self.time)} must hold dates or numbers.")
        if not (self.finds_time or has_value(table, self.time).all()):
            raise MoonletError(f"The time column {quoted(self.time)} is missing in some rows.")
        return times_in(table, self.time_columns)


def times_in(table: Table, names: Sequence[str]) -> np.ndarray:
    """One column's values. A year, month and day give a number such as 20240131."""
    return reduce(lambda high, low: 100 * high + low, map(table.column, names))
