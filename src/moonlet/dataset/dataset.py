"""`Dataset`: everything about the training rows, settled once for every way of giving them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from moonlet.data.notes import except_on_texts
from moonlet.data.table import Table
from moonlet.dataset import notes
from moonlet.dataset.batches import KEYS, Batch, UsableRows
from moonlet.dataset.digest import digest
from moonlet.dataset.examples import Labelled
from moonlet.dataset.ids import id_columns
from moonlet.dataset.roles import Roles
from moonlet.dataset.sharding import Stream
from moonlet.dataset.time_order import orders_in, with_time
from moonlet.errors import MoonletError
from moonlet.features.categorical import count_levels
from moonlet.features.target import Target, Task, choose_task, has_value, target_of
from moonlet.features.text.detection import is_text
from moonlet.notes import Note, quoted

if TYPE_CHECKING:  # Reading files needs Polars, which is slow to import.
    from moonlet.io.reading import TableFile


@dataclass(frozen=True)
class Dataset:
    """A table in memory is its own sample. Of any other, a `stream` gives the rest of the rows."""

    sample: Labelled
    """The first `drawn` rows are a random draw. Any others hold some column's extreme value."""
    drawn: int
    size: int
    """The number of rows to learn from, in the whole table."""
    target: Target
    roles: Roles
    table_notes: Sequence[Note] = ()
    unlabelled: int = 0
    """The number of rows that were left out for having no target."""
    task_reason: str = ""
    stream: Stream | None = None
    level_counts: Mapping[str, tuple[np.ndarray, list[str]]] = field(default_factory=dict)
    """For each category column of a stream, as `Category.from_counts` takes them."""
    batch_digests: Sequence[str] = ()
    file: "TableFile | None" = None
    """What `dataset_of_file` read."""

    @classmethod
    def of_rows(cls, rows: Labelled, target: Target, roles: Roles) -> Self:
        """From inputs whose targets, weights and groups came apart from them."""
        rows = rows.weighted()
        if rows.groups is None:
            keys = np.random.default_rng(0).integers(KEYS, size=len(rows))
            roles = with_time(roles, orders_in(rows.table, keys, roles), rows.table)
        rows = replace(rows, times=roles.times(rows.table))
        return cls(rows, len(rows), len(rows), target, roles, rows.table.notes)

    @classmethod
    def of_table(
        cls, table: Table, roles: Roles, task: Task | None = None, lines: np.ndarray | None = None
    ) -> Self:
        """From a table in memory that holds its target."""
        usable = UsableRows([(table, np.arange(len(table)) if lines is None else lines)], roles)
        batch = _required(next(iter(usable), None), roles)
        roles = with_time(roles, orders_in(batch.table, batch.keys, roles), batch.table)
        task, reason = choose_task(batch.table, roles.targets, task)
        target = target_of(batch.table, roles.targets, task, roles.weights(batch.table))
        rows = _without_role_columns(batch, roles, target)
        return cls(
            rows, len(rows), len(rows), target, roles, table.notes, usable.unlabelled, reason
        )

    @classmethod
    def of_stream(cls, stream: Stream, roles: Roles, task: Task | None = None) -> Self:
        """From one pass over a table that holds its target, and is never in memory at once."""
        summary = stream.summarise(roles)
        batch = _required(summary.sample, roles)
        roles = with_time(roles, summary.orders, batch.table)
        # The sample may lack a rare class, so the classes come from the exact counts.
        distinct, totals = summary.distinct(roles.targets[0])
        is_single = len(roles.targets) == 1
        task, reason = choose_task(distinct if is_single else batch.table, roles.targets, task)
        if task == "classification":
            target = target_of(distinct, roles.targets, task, totals)
        else:  # A drawn row stands for many, and an extreme one only for itself.
            weights = np.ones(len(batch.keys))
            weights[: summary.drawn] = summary.rows / summary.drawn
            if (given := roles.weights(batch.table)) is not None:
                weights *= given
            target = target_of(batch.table, roles.targets, task, weights)
        return cls(
            _without_role_columns(batch, roles, target),
            summary.drawn,
            summary.rows,
            target,
            roles,
            summary.notes,
            summary.unlabelled,
            reason,
            stream,
            {name: summary.level_counts(name) for name in batch.table.levels},
            summary.digests,
        )

    @cached_property
    def texts(self) -> list[str]:
        """The inputs that are read as text."""
        table, roles = self.sample.table, self.roles
        counts, scale = self.level_counts or count_levels(table), self.size / len(table)
        found = (
            name
            for name in table.levels
            if name not in (*roles.categorical, *roles.ignore)
            and is_text(counts[name][0][:-1], counts[name][1], scale * has_value(table, name).sum())
        )
        return list(dict.fromkeys([*roles.text, *found]))

    @cached_property
    def ids(self) -> list[str]:
        """The inputs that look like IDs, and that the user has not spoken for."""
        named = {*self.roles.use, *self.roles.ignore, *self.texts}
        return [name for name in id_columns(self.sample.table) if name not in named]

    @property
    def left_out(self) -> set[str]:
        """The columns of the sample that no model may learn from."""
        return {*self.roles.ignore, *self.ids}

    @property
    def reading_notes(self) -> list[Note]:
        """The reader's `table_notes` that hold for this fit."""
        return except_on_texts(self.table_notes, [*map(self.sample.table.reference, self.texts)])

    @property
    def notes(self) -> list[Note]:
        """On the rows and columns that were left out, and on those taken for text."""
        found = [notes.id_column(name, name in self.sample.table.levels) for name in self.ids]
        if texts := [name for name in self.texts if name not in self.roles.text]:
            found.append(notes.text_columns([*map(self.sample.table.reference, texts)]))
        if self.unlabelled:
            found.insert(0, notes.unlabelled_rows(self.unlabelled, self.target.names))
        return found

    @cached_property
    def digest(self) -> str:
        """A hash of all the rows."""
        if self.stream:
            return hashlib.sha256("".join(self.batch_digests).encode()).hexdigest()
        rows = self.sample
        return digest(rows.table, rows.truth, rows.weights, rows.groups)


def labelled_rows(table: Table, target: Target, lines: np.ndarray | None = None) -> Labelled:
    """The rows of a later table that have true answers to score a model on."""
    roles = Roles(target.names)
    usable = UsableRows([(table, np.arange(len(table)) if lines is None else lines)], roles)
    return _without_role_columns(_required(next(iter(usable), None), roles), roles, target)


def _required(batch: Batch | None, roles: Roles) -> Batch:
    if batch is None:
        weight = " and a weight above zero" * bool(roles.weight)
        targets = " and ".join(map(quoted, roles.targets))
        raise MoonletError(f"No row has a value for {targets}{weight}.")
    return batch


def _without_role_columns(batch: Batch, roles: Roles, target: Target) -> Labelled:
    inputs = batch.table.select(roles.inputs(batch.table.types))
    return replace(batch.labelled(roles, target), table=inputs)
