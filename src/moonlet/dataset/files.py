"""A file or folder as a `Dataset`: in memory if it fits, and otherwise streamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from moonlet.data.table import Table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.memory import is_too_large
from moonlet.dataset.notes import too_large_for_memory
from moonlet.dataset.roles import Roles
from moonlet.dataset.spill import LocalStream
from moonlet.features.target import Task
from moonlet.io.reading import TableFile
from moonlet.notes import Note


@dataclass(frozen=True)
class FilePartition:
    """A file, or a run of its rows, as a `Partition`."""

    file: TableFile

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]:
        return ((rows.table, rows.lines) for rows in self.file.batches())

    @property
    def notes(self) -> Sequence[Note]:
        return self.file.notes


def dataset_of_file(
    file: TableFile, roles: Roles, task: Task | None = None, stream: bool = False
) -> Dataset:
    """`stream` keeps the rows on disk although they would fit in memory."""
    if stream or is_too_large(file):
        dataset = Dataset.of_stream(LocalStream(FilePartition(file)), roles, task)
        unasked = [] if stream else [too_large_for_memory()]
        return replace(dataset, table_notes=[*dataset.table_notes, *unasked], file=file)
    rows = file.read()
    dataset = Dataset.of_table(rows.table, roles, task, rows.lines)
    return replace(dataset, table_notes=file.notes, file=file)
