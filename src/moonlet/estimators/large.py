"""The table estimators on rows that are not in memory: a file, a folder or a Dask DataFrame."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from moonlet.data.frames import as_table
from moonlet.data.names import find_column
from moonlet.errors import MoonletError
from moonlet.features.target import Classes, Target
from moonlet.io.options import ReadOptions
from moonlet.notes import Note, warn
from moonlet.tabular.fitting import Fit, Labelled, Settings

Method = TypeVar("Method", bound=Callable[..., Any])


class Columns(NamedTuple):
    """The arguments of `fit` that are columns: each a name in X or, for Dask, a Series."""

    y: Any
    sample_weight: Any
    groups: Any


def is_large(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or hasattr(X, "__dask_graph__")


def fit_large(
    estimator: Any,
    X: Any,
    columns: Columns,
    settings: Settings,
    categorical: Sequence[str],
    validation: tuple[Any, Any],
) -> Fit:
    from moonlet.tabular.streaming.fitting import StreamedFit

    if is_large(validation[0]):
        raise MoonletError("X_val and y_val must be in memory: a few thousand rows are enough.")
    opener = _open_file if isinstance(X, str | os.PathLike) else _open_frame
    stream, roles, label_type = opener(X, columns, categorical, is_classifier(estimator))
    if is_classifier(estimator) and len(roles.targets) > 1:
        raise MoonletError(f"A classifier predicts one column, but y has {len(roles.targets)}.")
    job = StreamedFit(stream, roles, settings)
    _warn(job.summary.notes)
    task, _ = job.choose_task("classification" if is_classifier(estimator) else "regression")
    is_flat = isinstance(columns.y, str) or getattr(columns.y, "ndim", 2) == 1
    target = _with_labels(job.target(task, getattr(estimator, "bounds", None), is_flat), label_type)

    held, class_weights = None, None
    if validation[0] is not None:
        inputs = job.sample.table.select(job.inputs)
        table = as_table(validation[0], inputs.types, inputs.conventions)
        truth = estimator._truth(target, estimator._checked_y(validation[1], len(table)))
        held = Labelled(table, truth)
    if isinstance(target, Classes) and estimator.class_weight is not None:
        each_class = Labelled(job.sample.table, np.arange(target.outputs), target.shares)
        weighed, held = estimator._weigh(target, each_class, held)
        class_weights, held = weighed.weights / target.shares, held and held.take(held.weights > 0)
    return job.train(target, class_weights=class_weights, validation=held)


def takes_large_tables(method: Method) -> Method:
    """Let a method of X read a file batch by batch, and answer a Dask DataFrame lazily."""

    @wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not is_large(X):
            return method(self, X, *args, **options)
        check_is_fitted(self)
        answer = _Answer(self.from_model(self.model_), method.__name__, args, options)
        answer.estimator.n_jobs = self.n_jobs
        return answer.for_file(X) if isinstance(X, str | os.PathLike) else answer.for_dask(X)

    return cast(Method, dispatch)


class _Answer:
    """A call of an estimator's method, which can travel to a worker. A later fit leaves it be."""

    def __init__(self, estimator: Any, name: str, args: Any, options: Any) -> None:
        self.estimator, self.name, self.args, self.options = estimator, name, args, options

    def __call__(self, X: Any) -> Any:
        return getattr(self.estimator, self.name)(X, *self.args, **self.options)

    def for_file(self, path: Any) -> Any:
        from moonlet.io.reading import TableFile

        model = self.estimator.model_
        file = TableFile(path, types=model.types, conventions=model.conventions)
        answers = [self(rows.table) for rows in file.batches()]
        _warn(file.notes)
        return _added(answers) if self.name == "unfamiliar" else np.concatenate(answers)

    def for_dask(self, X: Any) -> Any:
        import dask

        from moonlet.distributed.frames import as_inputs
        from moonlet.distributed.predicting import by_partition

        if self.name == "unfamiliar":
            count = dask.delayed(self, traverse=False)
            return _added(dask.compute(*map(count, as_inputs(X).to_delayed())))
        target = self.estimator.model_.target
        columns = list(target.labels if target.is_classifier else target.names)
        if self.name == "predict_interval":
            ends = ["lower", "upper"]
            columns = ends if target.is_flat else [f"{n} {end}" for n in columns for end in ends]
        return by_partition(self, X, columns)


def _warn(notes: Sequence[Note]) -> None:
    """As `read_table` does, of what was skipped or assumed."""
    from moonlet.io.reading import ReadingWarning

    warn(notes, ReadingWarning)


def _added(counts: Sequence[dict[str, int]]) -> dict[str, int]:
    return {name: sum(each[name] for each in counts) for name in counts[0]}


def _open_file(path: Any, columns: Columns, categorical: Sequence[str], _: bool) -> tuple[Any, ...]:
    from moonlet.io.reading import TableFile
    from moonlet.tabular.streaming.batches import FileSource
    from moonlet.tabular.streaming.local import LocalStream

    given = [*_listed(columns.y), *(column for column in columns[1:] if column is not None)]
    if not all(isinstance(name, str) for name in given):
        raise MoonletError(
            "When X is a path, y, sample_weight and groups are the names of columns in it, as in "
            'fit("sales.csv", "price").'
        )
    file = TableFile(path, ReadOptions(categorical=categorical), use=given)
    return LocalStream(FileSource(file)), _roles(columns, file.types), None


def _open_frame(
    X: Any, columns: Columns, categorical: Sequence[str], has_classes: bool
) -> tuple[Any, ...]:
    from moonlet.distributed.frames import as_frame, as_inputs, side_by_side, stream_of

    frame, added = as_inputs(X).rename(columns=str), {}
    categorical = [find_column(name, frame.columns) for name in categorical]

    def name_of(column: Any, default: str) -> Any:
        if column is None or isinstance(column, str):
            return column
        if isinstance(column, list) and all(isinstance(name, str) for name in column):
            return column
        if not hasattr(column, "__dask_graph__"):
            raise MoonletError(
                f"When X is a Dask DataFrame, {default} must be a Dask Series or a column's name."
            )
        if (column := as_frame(column)).ndim == 2:
            return [name_of(column[name], default) for name in column.columns]
        name = column.name if isinstance(column.name, str) and column.name else default
        while name in frame.columns or name in added:
            name += "_"
        added[name] = column
        return name

    named = Columns(*map(name_of, columns, ("target", "sample_weight", "groups")))
    frame = side_by_side(frame, added)
    roles = _roles(named, frame.columns)
    label_type = frame.dtypes[target := roles.targets[0]]
    if label_type == "category":
        label_type = label_type.categories.dtype
        frame = frame.astype({target: float}) if label_type.kind in "iuf" else frame
    categorical += [target] * (has_classes and label_type.kind not in "iuf")
    return stream_of(frame, categorical, named=not hasattr(X, "chunks")), roles, label_type


def _roles(columns: Columns, names: Any) -> Any:
    from moonlet.tabular.streaming.batches import Roles

    find = partial(find_column, names=list(names))
    targets, (weight, group) = list(map(find, _listed(columns.y))), columns[1:]
    weight, group = weight and find(weight), group and find(group)
    apart = [name for name in (weight, group) if name]
    if repeated := [name for name, count in Counter([*targets, *apart]).items() if count > 1]:
        raise MoonletError(f"The column {repeated[0]!r} cannot have two parts in a fit.")
    return Roles(targets, weight, group, apart=apart)


def _listed(y: Any) -> list[Any]:
    return y if isinstance(y, list) and y else [y]


def _with_labels(target: Target, dtype: Any) -> Target:
    """Classes of the type that y had, which a table does not keep."""
    if not isinstance(target, Classes):
        return target
    if target.labels.dtype.kind == "f" and (target.labels % 1).any():
        raise MoonletError("y is continuous, so it has no classes: use TabularRegressor.")
    if dtype is None or dtype.kind not in "biuf":
        return target
    labels = target.labels == "true" if dtype.kind == "b" else target.labels
    return replace(target, labels=labels.astype(getattr(dtype, "numpy_dtype", dtype)))
