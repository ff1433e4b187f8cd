"""The rows that `moonlet train` learns from: in memory, streamed, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from moonlet.cli.output import show_notes
from moonlet.data.table import Table
from moonlet.features.target import Task, choose_task
from moonlet.io.reading import TableFile
from moonlet.notes import Note
from moonlet.tabular import training
from moonlet.tabular.fitting import Fit, Settings
from moonlet.tabular.streaming import training as streaming
from moonlet.tabular.streaming.batches import FileSource
from moonlet.tabular.streaming.fitting import Stream
from moonlet.tabular.streaming.local import LocalStream
from moonlet.tabular.streaming.memory import is_too_large


class Intake(NamedTuple):
    """A file that has been read once."""

    table: Table
    """Its rows, or a sample of them."""
    lines: np.ndarray
    rows: int
    notes: list[Note]
    choose_task: Callable[[str | None], tuple[Task, str]]
    train: Callable[..., Fit]
    """Takes `task`, `test` and `on_progress`."""


@contextmanager
def stream_for(file: TableFile, asked: bool, scheduler: str | None) -> Iterator[Stream | None]:
    """None for training in memory."""
    if not scheduler:
        yield LocalStream(FileSource(file)) if asked or is_too_large(file) else None
        return
    from moonlet.distributed.cluster import ClusterStream, connect

    with connect(scheduler) as client:
        if not client.nthreads():
            show_notes([f"The scheduler at {scheduler} has no workers yet: waiting for one."])
        yield ClusterStream.of_file(client, file)


def take_in(
    file: TableFile, stream: Stream | None, target: str, settings: Settings, **parts: Any
) -> Intake:
    """`parts` are the `group` and the `time_column`."""
    if stream is None:
        rows = file.read()
        train = partial(training.train, rows.table, target, settings, **parts)
        choose = partial(choose_task, rows.table, target)
        return Intake(rows.table, rows.lines, len(rows), file.notes, choose, train)
    job = streaming.first_pass(stream, file.types, target, settings, **parts)
    (table, _, lines), summary = job.sample, job.summary
    count, train = summary.rows + summary.unlabelled, partial(streaming.train, job)
    return Intake(table, lines, count, summary.notes, job.choose_task, train)
