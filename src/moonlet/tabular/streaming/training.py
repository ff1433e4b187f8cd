"""What `tabular.training` does for a table in memory, for a stream that holds its target."""

from collections.abc import Collection

import numpy as np

from moonlet.data.table import Table
from moonlet.features.target import Target
from moonlet.tabular.crew import OnProgress
from moonlet.tabular.fitting import Fit, Labelled, Settings, scored_on
from moonlet.tabular.folds import latest_rows
from moonlet.tabular.streaming.batches import Roles
from moonlet.tabular.streaming.fitting import Stream, StreamedFit
from moonlet.tabular.training import evaluate, fit_in_time, labelled_rows, settle_parts, times_of


def first_pass(
    stream: Stream,
    columns: Collection[str],
    target: str,
    settings: Settings,
    *,
    group: str | None = None,
    time_column: str | None = None,
) -> StreamedFit:
    target, group, time_column, settings = settle_parts(
        columns, target, group, time_column, settings
    )
    return StreamedFit(stream, Roles([target], group=group, time=time_column), settings)


def train(
    job: StreamedFit,
    *,
    task: str | None = None,
    test: Table | None = None,
    on_progress: OnProgress | None = None,
) -> Fit:
    """The rest, after `first_pass`. The arguments are those of `tabular.training.train`."""
    target, roles = job.target(job.choose_task(task)[0]), job.roles
    drawn = job.sample.table.take(slice(job.summary.drawn))
    times = times_of(drawn, roles.time) if roles.time else None
    if test is not None:
        labelled_rows(test, target)  # Refuse it now, and not after training.
        fit = job.train(target, on_progress=on_progress)
        return scored_on(fit, evaluate(fit.model, test), "the test rows")
    if times is None:
        return job.train(target, on_progress=on_progress)

    def learn(
        rows: np.ndarray | None, target: Target, settings: Settings, on_progress: OnProgress | None
    ) -> Fit:
        if rows is None:
            job.settings = settings
            return job.train(target, on_progress=on_progress)
        past = StreamedFit(job.stream, roles._replace(before=float(times[~rows].min())), settings)
        return past.train(target, on_progress=on_progress)

    rows = Labelled(drawn.select(job.inputs), target.read(drawn))
    return fit_in_time(learn, rows, target, job.settings, latest_rows(times), on_progress)
