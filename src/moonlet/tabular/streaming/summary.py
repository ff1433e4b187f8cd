"""The first pass: all that is known of a table before training, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from moonlet.data.table import Table
from moonlet.features.categorical import MOST_LEVELS
from moonlet.notes import Note
from moonlet.tabular.checkpoint import digest
from moonlet.tabular.streaming.batches import KEYS, Batch, Keyed, Roles, Source, joined

SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 6_000_000
MOST_COUNTED = 2 * MOST_LEVELS
"""Distinct values of a column. Beyond this, the rarest are forgotten."""
_MOST_WAITING = 16  # Batches whose summaries are not yet merged.
_LEAST_SAMPLE = 1000


@dataclass(frozen=True)
class Summary:
    """Of any rows. Merging those of a table's parts gives that of the table."""

    rows: int = 0
    sample: Batch | None = None
    """The rows with the least keys, in that order, and then the others that `_extremes` picks."""
    counts: dict[str, pl.DataFrame] = field(default_factory=dict)
    """For category columns and the target: each "value" (null if missing), "rows" and "weight"."""
    digests: list[str] = field(default_factory=list)
    unlabelled: int = 0
    notes: list[Note] = field(default_factory=list)

    @property
    def drawn(self) -> int:
        """How many of the sample's first rows are a fair draw."""
        return min(self.rows, sample_size(self.sample.table)) if self.sample else 0


def sample_size(table: Table) -> int:
    return min(SAMPLE_ROWS, max(_LEAST_SAMPLE, SAMPLE_CELLS // len(table.types)))


@dataclass(frozen=True)
class Summariser:
    roles: Roles
    seed: int
    wants_digests: bool

    def __call__(self, source: Source, part: int) -> Summary:
        batches, summaries, bar = Keyed(source, self.roles, (self.seed, part)), [Summary()], KEYS
        for batch in batches:
            summaries.append(self._of_batch(batch, bar))
            waiting = sum(len(summary.sample.keys) for summary in summaries[1:] if summary.sample)
            if len(summaries) > _MOST_WAITING or waiting > sample_size(batch.table) // 2:
                summaries = [total := merge(summaries)]
                if total.sample and total.drawn < total.rows:  # No key above this can get in.
                    bar = int(total.sample.keys[total.drawn - 1])
        return replace(merge(summaries), unlabelled=batches.unlabelled, notes=source.notes)

    def _of_batch(self, batch: Batch, bar: int) -> Summary:
        table, weights = batch.table, batch.weights(self.roles)
        counted = dict.fromkeys([*table.levels, self.roles.targets[0]])
        return Summary(
            len(table),
            joined([batch.take(_worth_keeping(batch, bar))]),
            {name: _counts(table, name, weights) for name in counted},
            [digest(table)] if self.wants_digests else [],
        )


def merge(summaries: Sequence[Summary]) -> Summary:
    filled = [summary for summary in summaries if summary.sample]
    sample, counts = None, {}
    if filled:
        sample = joined([summary.sample for summary in filled if summary.sample])
        sample = joined([sample.take(_worth_keeping(sample, KEYS))])
        counts = {name: _added([s.counts[name] for s in filled]) for name in filled[0].counts}
    return Summary(
        sum(summary.rows for summary in summaries),
        sample,
        counts,
        [text for summary in summaries for text in summary.digests],
        sum(summary.unlabelled for summary in summaries),
        list(dict.fromkeys(note for summary in summaries for note in summary.notes)),
    )


def _worth_keeping(batch: Batch, bar: int) -> np.ndarray:
    """The rows for a sample, in the order of their keys."""
    keys, size = batch.keys, sample_size(batch.table)
    rows = np.flatnonzero(keys <= min(bar, KEYS - 1))
    if len(rows) > size:
        rows = rows[np.argpartition(keys[rows], size)[:size]]
    if 3 * len(batch.table.types) <= size:
        rows = np.union1d(rows, _extremes(batch.table))
    return rows[np.argsort(keys[rows])]


def _extremes(table: Table) -> np.ndarray:
    """Rows with a column's least or greatest value, or a gap in it.

    With these in the sample, the encoder knows each range exactly, and misses no rare flag.
    """
    rows = [table.codes.argmin(axis=0), table.codes.argmax(axis=0)]
    for extreme in np.fmin, np.fmax:
        rows.append((table.numbers == extreme.reduce(table.numbers)).argmax(axis=0))
    return np.concatenate([*rows, np.isnan(table.numbers).argmax(axis=0)])


def _counts(table: Table, name: str, weights: np.ndarray | None) -> pl.DataFrame:
    if name in table.levels:
        values, codes = (
            pl.Series([None, *table.levels[name]], dtype=pl.String),
            table.column(name) + 1,
        )
    else:
        distinct, codes = np.unique(table.column(name), return_inverse=True)
        values = pl.Series(distinct, dtype=pl.Float64)
    rows, weight = (np.bincount(codes, each, len(values)) for each in (None, weights))
    frame = pl.DataFrame({"value": values, "rows": rows, "weight": weight.astype(np.float64)})
    return frame.filter(rows > 0)


def _added(counts: list[pl.DataFrame]) -> pl.DataFrame:
    total = pl.concat(counts).group_by("value", maintain_order=True).sum()
    if len(total) > MOST_COUNTED:
        return total.sort("rows", descending=True, maintain_order=True).head(MOST_COUNTED)
    return total
