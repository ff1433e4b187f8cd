"""Training and evaluating on a table that holds its target, as the command line does."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from moonlet.data.frames import as_table
from moonlet.data.names import find_column
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.target import Target, choose_task, has_value, target_of
from moonlet.notes import counted, quoted
from moonlet.tabular.crew import OnProgress
from moonlet.tabular.examples import take
from moonlet.tabular.fitting import Fit, HeldOut, Labelled, Settings, fit, scored_on
from moonlet.tabular.folds import latest_rows, time_blocks
from moonlet.tabular.intervals import Intervals
from moonlet.tabular.model import TableModel


def train(
    table: Table,
    target: str,
    settings: Settings | None = None,
    *,
    task: str | None = None,
    test: Table | None = None,
    group: str | None = None,
    time_column: str | None = None,
    on_progress: OnProgress | None = None,
) -> Fit:
    """Learn to predict one column from the others.

    Parameters
    ----------
    table, target
        Rows with no target are left out, with a note.
    task : "classification" or "regression", optional
        By default, as `choose_task` says.
    test : Table, optional
        Rows to score the model on. It does not learn from them.
    group : str, optional
        A column whose rows stay together when some are held out. It is no input, unless in `use`.
    time_column : str, optional
        The score is then that of a first model, which learns from the past alone and is tested on
        the latest fifth of the rows. The model returned learns from all of them.
    """
    name, group, time_column, settings = settle_parts(
        table.types, target, group, time_column, settings or Settings()
    )
    goal = target_of(table, name, choose_task(table, name, task)[0])
    if test is not None:
        labelled_rows(test, goal)  # Refuse it now, and not after training.

    places = np.flatnonzero(has_value(table, name))
    notes = unlabelled_note(len(table) - len(places), name)
    table = table.take(places) if notes else table
    rows = Labelled(table.select([n for n in table.types if n != name]), goal.read(table))
    groups = _groups_of(table, group) if group else None
    times = times_of(table, time_column) if time_column else None
    if groups is None and times is not None:
        groups = time_blocks(times)

    def learn(
        mask: np.ndarray | None, goal: Target, settings: Settings, on_progress: OnProgress | None
    ) -> Fit:
        own, own_groups = (rows, groups) if mask is None else (rows.take(mask), take(groups, mask))
        return fit(own, goal, settings, groups=own_groups, on_progress=on_progress)

    if times is not None and test is None:
        fitted = fit_in_time(learn, rows, goal, settings, latest_rows(times), on_progress)
    else:
        fitted = learn(None, goal, settings, on_progress)
    model = replace(fitted.model, notes=notes + fitted.model.notes)
    fitted = Fit(model, replace(fitted.held_out, rows=places[fitted.held_out.rows]), fitted.curves)
    return fitted if test is None else scored_on(fitted, evaluate(model, test), "the test rows")


def settle_parts(
    names: Collection[str], target: str, group: str | None, time: str | None, settings: Settings
) -> tuple[str, str | None, str | None, Settings]:
    """The same arguments with the columns' exact names, if no column has parts that clash."""
    target = find_column(target, names)
    group, time = (name and find_column(name, names) for name in (group, time))
    ignore, use = (
        [find_column(column, names) for column in columns]
        for columns in (settings.ignore, settings.use)
    )
    if target in (group, time, *ignore, *use):
        raise MoonletError(f"{quoted(target)} is the target, so it can have no other part.")
    ignore += [group] if group and group not in use else []
    return target, group, time, replace(settings, ignore=ignore, use=use)


def evaluate(model: TableModel, table: Table, n_jobs: int | None = None) -> HeldOut:
    """Predict the rows that have a target. `scoring.score` turns the result into figures."""
    places, truth = labelled_rows(table, model.target)
    inputs = model.table_of(table).take(places)
    return HeldOut(inputs, truth, model.predict(inputs, n_jobs).outputs, places, model)


def labelled_rows(table: Table, target: Target) -> tuple[np.ndarray, np.ndarray]:
    targets = as_table(table, target.types)
    places = np.flatnonzero(np.all([has_value(targets, name) for name in target.names], axis=0))
    if not len(places):
        raise MoonletError(f"No row to score has a value for {quoted(target.names[0])}.")
    truth = target.read(targets.take(places))
    if not np.isfinite(truth).all():
        raise MoonletError(f"The target {quoted(target.names[0])} holds an infinite value.")
    return places, truth


def fit_in_time(
    learn: Callable[[np.ndarray | None, Target, Settings, OnProgress | None], Fit],
    rows: Labelled,
    target: Target,
    settings: Settings,
    is_late: np.ndarray,
    on_progress: OnProgress | None,
) -> Fit:
    """Score a model of the past on the late rows. `learn` takes a mask of the rows, or None."""

    def half(number: int) -> OnProgress | None:
        return on_progress and (lambda done: on_progress((number + done) / 2))

    halved = replace(settings, time_limit=settings.time_limit and settings.time_limit / 2)
    late, known = rows.take(is_late), target.refit(rows.truth[~is_late])
    first = replace(halved, checkpoint=settings.checkpoint and f"{settings.checkpoint}.past")
    judge = learn(~is_late, known, first, half(0)).model
    outputs = judge.predict(late.table, settings.n_jobs).outputs
    held_out = HeldOut(late.table, late.truth, outputs, np.flatnonzero(is_late), judge)

    fitted = learn(None, target, halved, half(1))
    intervals = fitted.model.intervals and Intervals.fit(outputs, late.truth)
    stored = fitted.model.settings | {"time_limit": settings.time_limit}
    fitted = replace(fitted, model=replace(fitted.model, intervals=intervals, settings=stored))
    return scored_on(fitted, held_out, "the latest rows")


def _groups_of(table: Table, name: str) -> np.ndarray:
    """A row with no group is a group of its own."""
    groups = np.unique(table.column(name), return_inverse=True)[1]
    return np.where(has_value(table, name), groups, len(table) + np.arange(len(table)))


def times_of(table: Table, name: str) -> np.ndarray:
    if table.types[name] in ("category", "empty"):
        raise MoonletError(f"The time column {quoted(name)} must hold dates or numbers.")
    if gaps := np.count_nonzero(~has_value(table, name)):
        raise MoonletError(f"The time column {quoted(name)} is missing in {gaps:,} of the rows.")
    return table.column(name)


def unlabelled_note(count: int, name: str) -> list[str]:
    return [f"Left out {counted(count, 'row')} with no {quoted(name)}."] if count else []
