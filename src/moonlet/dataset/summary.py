"""The first pass: all that is known of a table before training, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from moonlet.data.table import Table
from moonlet.dataset.batches import KEYS, Batch, Partition, UsableRows, joined
from moonlet.dataset.digest import digest
from moonlet.dataset.roles import Roles
from moonlet.dataset.time_order import Order, Orders, orders_in
from moonlet.features.categorical import MOST_LEVELS
from moonlet.notes import Note

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 6_000_000
MOST_COUNTED = 2 * MOST_LEVELS
"""Distinct values of a column. Beyond this, the rarest are forgotten."""
_MOST_WAITING = 16  # Batches whose summaries are not yet merged.
_LEAST_SAMPLE = 1000


class Counts(NamedTuple):
    """The distinct values of a column, in NumPy, since Polars hangs in a forked process."""

    values: np.ndarray
    """Floats, or levels as objects, with None for missing."""
    rows: np.ndarray
    weights: np.ndarray

    def take(self, chosen: np.ndarray) -> "Counts":
        return Counts(*(array[chosen] for array in self))

    def present(self) -> "Counts":
        """In order, and without the missing value."""
        kept = self.take(np.not_equal(self.values, np.array(None)))
        return kept.take(np.argsort(kept.values))


@dataclass(frozen=True)
class Summary:
    """Of any rows. Merging those of a table's partitions gives that of the table."""

    rows: int = 0
    sample: Batch | None = None
    """The rows with the least keys, in that order, and then the others that `_extremes` picks."""
    counts: dict[str, Counts] = field(default_factory=dict)
    """For category columns and the target."""
    digests: list[str] = field(default_factory=list)
    orders: Orders = field(default_factory=dict)
    unlabelled: int = 0
    notes: list[Note] = field(default_factory=list)

    @property
    def drawn(self) -> int:
        """How many of the sample's first rows are a random draw."""
        return min(self.rows, sample_size(self.sample.table)) if self.sample else 0

    def level_counts(self, name: str) -> tuple[np.ndarray, list[str]]:
        """The rows of each level of a column and lastly those with none, and the levels."""
        counts = self.counts[name]
        present = counts.present()
        gaps = counts.rows.sum() - present.rows.sum()
        return np.append(present.rows, gaps), present.values.tolist()

    def distinct(self, name: str) -> tuple[Table, np.ndarray]:
        """A table with one row for each value of a counted column, and the weight of each."""
        assert self.sample
        values, _, weights = self.counts[name].present()
        table = self.sample.table.select([name]).take(np.zeros(len(values), int))
        if name in table.levels:
            codes = np.arange(len(values), dtype=np.int32)[:, None]
            table = replace(table, codes=codes, levels={name: values.tolist()})
        else:
            table = replace(table, numbers=values[:, None])
        return table, weights


def sample_size(table: Table) -> int:
    return min(SAMPLE_ROWS, max(_LEAST_SAMPLE, SAMPLE_CELLS // len(table.types)))


def summarise(partition: Partition, number: int, roles: Roles) -> Summary:
    batches, summaries, last_key = UsableRows(partition, roles, number), [Summary()], KEYS - 1
    for batch in batches:
        table, weights = batch.table, roles.weights(batch.table)
        counted = dict.fromkeys([*table.levels, roles.targets[0]])
        counts = {name: _counts(table, name, weights) for name in counted}
        sample, orders = _sample_of(batch, last_key), orders_in(table, batch.keys, roles)
        summaries.append(Summary(len(table), sample, counts, [digest(table)], orders))
        waiting = sum(len(summary.sample.keys) for summary in summaries[1:] if summary.sample)
        if len(summaries) > _MOST_WAITING or waiting > sample_size(table) // 2:
            summaries = [total := merge(summaries)]
            if total.sample and total.drawn < total.rows:  # No greater key can enter the sample.
                last_key = int(total.sample.keys[total.drawn - 1])
    return replace(merge(summaries), unlabelled=batches.unlabelled, notes=list(partition.notes))


def merge(summaries: Sequence[Summary]) -> Summary:
    """They must come in the order of their rows."""
    filled = [summary for summary in summaries if summary.sample]
    sample, counts, orders = None, {}, {}
    if filled:
        sample = _sample_of(joined([summary.sample for summary in filled if summary.sample]))
        counts = {name: _added([s.counts[name] for s in filled]) for name in filled[0].counts}
        orders = {n: Order.joined([s.orders[n] for s in filled]) for n in filled[0].orders}
    return Summary(
        sum(summary.rows for summary in summaries),
        sample,
        counts,
        [text for summary in summaries for text in summary.digests],
        orders,
        sum(summary.unlabelled for summary in summaries),
        list(dict.fromkeys(note for summary in summaries for note in summary.notes)),
    )


def _sample_of(batch: Batch, last_key: int = KEYS - 1) -> Batch:
    """The rows with the least keys and the extreme rows, in the order of their keys."""
    keys, size = batch.keys, sample_size(batch.table)
    rows = np.flatnonzero(keys <= last_key)
    if len(rows) > size:
        rows = rows[np.argpartition(keys[rows], size)[:size]]
    if 3 * len(batch.table.types) <= size:
        rows = np.union1d(rows, _extremes(batch.table))
    return joined([batch.take(rows[np.argsort(keys[rows])])])


def _extremes(table: Table) -> np.ndarray:
    """Rows with a column's least or greatest value, or a gap in it.

    With these in the sample, the encoder knows each range exactly, and misses no rare flag.
    """
    rows = [table.codes.argmin(axis=0), table.codes.argmax(axis=0)]
    for extreme in np.fmin, np.fmax:
        rows.append((table.numbers == extreme.reduce(table.numbers)).argmax(axis=0))
    return np.concatenate([*rows, np.isnan(table.numbers).argmax(axis=0)])


def _counts(table: Table, name: str, weights: np.ndarray | None) -> Counts:
    if name in table.levels:
        values, codes = np.array([None, *table.levels[name]], object), table.column(name) + 1
    else:
        values, codes = np.unique(table.column(name).astype(np.float64), return_inverse=True)
    rows, totals = (np.bincount(codes, each, len(values)) for each in (None, weights))
    return Counts(values, rows, totals.astype(np.float64)).take(rows > 0)


def _added(parts: list[Counts]) -> Counts:
    values, rows, weights = map(np.concatenate, zip(*parts, strict=True))
    if values.dtype == object:  # Hashing text is far quicker than sorting it.
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(value, len(places)) for value in values.tolist()])
        values = np.array(list(places), object)
    else:
        values, codes = np.unique(values, return_inverse=True)
    total = Counts(values, np.bincount(codes, rows).astype(np.int64), np.bincount(codes, weights))
    if len(values) > MOST_COUNTED:
        return total.take(np.argsort(-total.rows, kind="stable")[:MOST_COUNTED])
    return total
