"""The second pass: rows become records, which say what member must not learn from them.

The held-out rows come from the sample. As in memory, every copy of one, and every row of its group,
is in the same fold, wherever in the table it is.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from moonlet.data.table import Table
from moonlet.features.encoder import Encoder
from moonlet.features.target import Target, has_value
from moonlet.tabular.examples import Examples
from moonlet.tabular.fitting import Labelled
from moonlet.tabular.folds import row_hashes
from moonlet.tabular.streaming.batches import KEYS, Batch, Keyed, Roles, Source

_NO_FOLD = -1
_MOSTLY_ALIKE = 0.9  # Of rows with the same inputs, the share with the same target, if copies.


class Marks(NamedTuple):
    """Sorted numbers that stand for held-out rows, and the fold of each."""

    numbers: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray, folds: np.ndarray) -> Self:
        numbers, first = np.unique(numbers[folds >= 0], return_index=True)
        return cls(numbers, folds[folds >= 0][first])

    def apply(self, numbers: np.ndarray, folds: np.ndarray) -> None:
        rows = np.flatnonzero(numbers <= self.numbers[-1])
        at = np.searchsorted(self.numbers, numbers[rows])
        found = self.numbers[at] == numbers[rows]
        folds[rows[found]] = self.folds[at[found]]


@dataclass(frozen=True)
class Dealer:
    """Turns a source into records, here or on a worker."""

    roles: Roles
    seed: int
    encoder: Encoder
    target: Target
    class_weights: np.ndarray | None
    time_edges: np.ndarray | None = None
    """Between stretches of time, which are the groups if no column is."""
    share: float = 1.0
    """Of the rows. It is less only for a table whose records would be too many to shuffle."""
    marks: dict[str, Marks] = field(default_factory=dict)

    @property
    def record(self) -> np.dtype:
        target = self.target
        y = (np.int32, ()) if target.is_classifier else (np.float32, (target.outputs,))
        is_weighted = self.roles.weight or self.class_weights is not None
        fields = [("key", np.int64), ("X", np.float32, (self.encoder.width,)), ("y", *y)]
        return np.dtype([*fields, ("fold", np.int32), *[("weight", float)] * bool(is_weighted)])

    def labelled(self, batch: Batch) -> Labelled:
        truth, weights = self.target.read(batch.table), batch.weights(self.roles)
        if self.class_weights is not None:
            weights = self.class_weights[truth] * (1 if weights is None else weights)
        return Labelled(batch.table, truth, weights)

    def groups(self, batch: Batch) -> np.ndarray | None:
        """A number for each row's group, the same in every batch. A row with none is alone."""
        if name := self.roles.group:
            return np.where(has_value(batch.table, name), _numbered(batch.table, name), batch.keys)
        if self.roles.time and self.time_edges is not None:
            return np.searchsorted(self.time_edges, batch.table.column(self.roles.time))
        return None

    def marks_for(
        self, sample: Batch, rows: Examples, units: np.ndarray, folds: np.ndarray
    ) -> dict[str, Marks]:
        """What tells the rows of these folds. Later marks overrule earlier ones."""
        hashes = row_hashes(rows.X)
        _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
        twin, y = first[kinds], rows.y.reshape(len(kinds), -1)
        is_parted = np.bincount(kinds, units != units[twin]) > 0
        is_alike = (y == y[twin]).all(axis=1)[twin != np.arange(len(twin))]
        marks = {}
        # In a coarse table the same inputs recur by chance, and a member needs to meet them.
        if not len(is_alike) or is_alike.mean() > _MOSTLY_ALIKE:
            marks["copies"] = Marks.of(hashes, np.where(is_parted[kinds], _NO_FOLD, folds))
        if (groups := self.groups(sample)) is not None:
            marks["groups"] = Marks.of(groups, folds)
        marks["keys"] = Marks.of(sample.keys, folds)
        return {name: own for name, own in marks.items() if len(own.numbers)}

    def __call__(self, source: Source, part: int) -> Iterator[tuple[np.ndarray, int]]:
        """For each batch, its records and the number of its rows, dealt or not."""
        for batch in Keyed(source, self.roles, (self.seed, part)):
            dealt = batch if self.share == 1 else batch.take(batch.keys < self.share * KEYS)
            yield self._records(dealt), len(batch.keys)

    def _records(self, batch: Batch) -> np.ndarray:
        table, truth, weights = self.labelled(batch)
        # Without the weights, which encoding would scale by this batch's own.
        X, y, _ = Labelled(table, truth).encode(self.encoder, self.target)
        records = np.empty(len(X), self.record)
        records["key"], records["X"], records["y"], records["fold"] = batch.keys, X, y, _NO_FOLD
        hashes = row_hashes(X) if "copies" in self.marks and len(X) else None
        tells = {"copies": hashes, "groups": self.groups(batch), "keys": batch.keys}
        for name, marks in self.marks.items():
            if (numbers := tells[name]) is not None:
                marks.apply(numbers, records["fold"])
        if weights is None:
            return records
        records["weight"] = weights
        return records[weights > 0]


def examples_in(records: np.ndarray, fold: int) -> Examples:
    """The rows of a piece for a member that holds out `fold`."""
    own = records["fold"] != fold
    weights = records["weight"][own] if "weight" in (records.dtype.names or ()) else None
    return Examples(records["X"][own], records["y"][own], weights)


def _numbered(table: Table, name: str) -> np.ndarray:
    if name not in table.levels:
        return (table.column(name).astype(np.float64) + 0).view(np.int64)  # + 0: -0.0 is 0.0.
    hashes = (hashlib.blake2b(text.encode(), digest_size=8) for text in [*table.levels[name], ""])
    return np.frombuffer(b"".join(each.digest() for each in hashes), "<i8")[table.column(name)]
