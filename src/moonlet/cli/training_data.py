"""The files of `moonlet train`: the rows to learn from, and those to test on."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

from moonlet.cli.output import show_notes
from moonlet.dataset.dataset import Dataset, labelled_rows
from moonlet.dataset.examples import Labelled
from moonlet.dataset.files import dataset_of_file
from moonlet.dataset.notes import unlabelled_rows
from moonlet.dataset.roles import Roles
from moonlet.evaluation.class_coverage import ClassCoverage
from moonlet.features.target import Task
from moonlet.io.reading import TableFile
from moonlet.notes import Note
from moonlet.tabular.members.executor import Executor


def open_dataset(
    file: TableFile,
    roles: Roles,
    task: Task | None,
    stream: bool,
    scheduler: str | None,
    jobs: int | None,
    cleanup: ExitStack,
) -> tuple[Dataset, Executor]:
    """In memory, streamed, or on a cluster, whose connection lasts until the `cleanup`."""
    if not scheduler:
        return dataset_of_file(file, roles, task, stream), Executor(jobs)
    from moonlet.distributed.cluster import ClusterStream, connect
    from moonlet.distributed.executors import ClusterExecutor

    client = cleanup.enter_context(connect(scheduler))
    if not client.nthreads():
        show_notes([f"The scheduler at {scheduler} has no workers yet: waiting for one."])
    dataset = Dataset.of_stream(ClusterStream.of_file(client, file), roles, task)
    return replace(dataset, file=file), ClusterExecutor(client)


@dataclass(frozen=True)
class TestFile:
    file: TableFile
    rows: Labelled
    count: int
    """Of all its rows, those with no target too."""
    notes: list[Note]

    @classmethod
    def read(cls, path: str, training: TableFile, dataset: Dataset) -> Self:
        """It need not have the columns that training leaves out."""
        types = {n: "empty" if n in dataset.left_out else t for n, t in training.types.items()}
        file = TableFile(
            path,
            training.options,
            types=types,
            conventions=training.conventions,
            levels=dataset.sample.table.levels,
        )
        read, target = file.read(), dataset.target
        rows, notes = labelled_rows(read.table, target, read.lines), file.notes
        if gaps := len(read) - len(rows):
            notes.append(unlabelled_rows(gaps, target.names, file.name))
        notes += ClassCoverage(target).add(rows.truth, rows.new_labels).notes()
        return cls(file, rows, len(read), notes)
