"""A table that holds its target, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from moonlet.data.table import Table, merge_spellings
from moonlet.dataset.examples import Labelled, Selection
from moonlet.dataset.roles import Roles
from moonlet.features.target import Classes, Target
from moonlet.notes import Note

KEYS = 2**63
"""Keys are below this. The least keys make the sample, and a key's remainder picks its shard."""


class Partition(Protocol):
    """A table or a part of one. Each pass gives the same batches, with their rows' lines."""

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]: ...

    @property
    def notes(self) -> Sequence[Note]:
        """What was assumed or skipped. Complete after a pass."""


class Batch(NamedTuple):
    """Rows with all their columns, and a random key for each."""

    table: Table
    keys: np.ndarray
    lines: np.ndarray

    def take(self, rows: Selection) -> "Batch":
        return Batch(self.table.take(rows), self.keys[rows], self.lines[rows])

    def labelled(self, roles: Roles, target: Target) -> Labelled:
        table, keys, lines = self
        others = roles.weights(table), roles.groups(table, keys), roles.times(table)
        truth = target.read(table)
        new_labels = target.new_labels(table, truth) if isinstance(target, Classes) else None
        return Labelled(table, truth, lines, *others, keys, new_labels=new_labels)


@dataclass
class UsableRows:
    """The rows of a partition that have a target and a weight above zero."""

    tables: Partition | Sequence[tuple[Table, np.ndarray]]
    roles: Roles
    number: int = 0
    """The partition's. It seeds the keys, so every pass gives a row the same one."""
    unlabelled: int = 0

    def __iter__(self) -> Iterator[Batch]:
        random = np.random.default_rng(self.number)
        for table, lines in self.tables:
            batch = Batch(table, random.integers(KEYS, size=len(table)), lines)
            is_labelled = self.roles.is_labelled(table)
            self.unlabelled += int(np.count_nonzero(~is_labelled))
            batch = batch if is_labelled.all() else batch.take(is_labelled)
            if (weights := self.roles.weights(batch.table)) is not None and not weights.all():
                batch = batch.take(weights > 0)
            if len(batch.keys):
                yield batch


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch from several, with just the levels that its rows have."""
    tables = [batch.table for batch in batches]
    first = tables[0]
    codes, levels = np.concatenate([table.codes for table in tables]), {}
    for name in first.levels:
        labels = [_labels_met(table, name) for table in tables]
        levels[name] = sorted({label for own in labels for label in own.values()})
        code_of = {label: code for code, label in enumerate(levels[name])}
        columns = []
        for table, own in zip(tables, labels, strict=True):
            new_codes = np.full(len(table.levels[name]) + 1, -1)
            new_codes[list(own)] = [code_of[label] for label in own.values()]
            columns.append(new_codes[table.column(name)])
        codes[:, first.slots[name]] = np.concatenate(columns)
    numbers = np.concatenate([table.numbers for table in tables])
    spellings = merge_spellings(table.spellings for table in tables)
    return Batch(
        replace(first, numbers=numbers, codes=codes, levels=levels, spellings=spellings),
        np.concatenate([batch.keys for batch in batches]),
        np.concatenate([batch.lines for batch in batches]),
    )


def _labels_met(table: Table, name: str) -> dict[int, str]:
    levels = table.levels[name]
    return {code: levels[code] for code in np.unique(table.column(name)).tolist() if code >= 0}
