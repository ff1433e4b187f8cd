"""Rows a batch at a time, each with a random key, and what part each column plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.target import has_value
from moonlet.io.reading import TableFile
from moonlet.notes import Note, quoted

KEYS = 2**63
"""Keys are below this. The least keys make the sample, and a key's remainder picks its piece."""


class Source(Protocol):
    """A table or a part of one. Each pass gives the same batches, with their rows' lines."""

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]: ...

    @property
    def notes(self) -> list[Note]: ...


@dataclass(frozen=True)
class FileSource:
    file: TableFile

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]:
        return ((rows.table, rows.lines) for rows in self.file.batches())

    @property
    def notes(self) -> list[Note]:
        return self.file.notes


class Roles(NamedTuple):
    """The exact names of the columns that are more than inputs."""

    targets: Sequence[str]
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    before: float = np.inf
    """Rows from this time on are passed over."""
    apart: Sequence[str] = ()
    """Columns that, like the targets, are no part of the table that the model takes."""


class Batch(NamedTuple):
    """Rows to learn from."""

    table: Table
    keys: np.ndarray
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(self.table.take(rows), self.keys[rows], self.lines[rows])

    def weights(self, roles: Roles) -> np.ndarray | None:
        return self.table.column(roles.weight) if roles.weight else None


class Keyed:
    """A source's usable rows. Every pass gives a row the same key."""

    def __init__(self, source: Source, roles: Roles, seed: Sequence[int]) -> None:
        self.source, self.roles, self.seed = source, roles, seed
        self.unlabelled = 0

    def __iter__(self) -> Iterator[Batch]:
        random, roles = np.random.default_rng(self.seed), self.roles
        for table, lines in self.source:
            batch = Batch(table, random.integers(KEYS, size=len(table)), lines)
            is_usable = np.all([has_value(table, name) for name in roles.targets], axis=0)
            self.unlabelled += int(np.count_nonzero(~is_usable))
            if (weights := batch.weights(roles)) is not None:
                if not (np.isfinite(weights) & (weights >= 0)).all():
                    raise MoonletError("sample weights must be finite and not negative")
                is_usable &= weights > 0
            if roles.time:
                if not has_value(table, roles.time)[is_usable].all():
                    raise MoonletError(f"The time column {quoted(roles.time)} has gaps.")
                is_usable &= ~(table.column(roles.time) >= roles.before)
            if is_usable.any():
                yield batch if is_usable.all() else batch.take(is_usable)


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
    return Batch(
        replace(first, numbers=numbers, codes=codes, levels=levels),
        np.concatenate([batch.keys for batch in batches]),
        np.concatenate([batch.lines for batch in batches]),
    )


def _labels_met(table: Table, name: str) -> dict[int, str]:
    levels = table.levels[name]
    return {code: levels[code] for code in np.unique(table.column(name)).tolist() if code >= 0}
