"""The table estimators' answers for rows that are not in memory: a path or a Dask DataFrame."""

import os
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from moonlet.notes import warn
from moonlet.tabular.explaining.explainer import output_names
from moonlet.tabular.explaining.explanation import Explanation
from moonlet.tabular.fitted.prediction import batch_slices
from moonlet.tabular.monitoring.drift import bin_counts, drift_notes
from moonlet.tabular.monitoring.familiarity import lost_columns
from moonlet.tabular.notes import columns_of_new_values

EstimatorMethod = TypeVar("EstimatorMethod", bound=Callable[..., Any])


def is_path(X: Any) -> bool:
    return isinstance(X, str | os.PathLike)


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def takes_large_tables(method: EstimatorMethod) -> EstimatorMethod:
    """Let a method of X read a file batch by batch, and answer a Dask DataFrame lazily."""

    @wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not (is_path(X) or is_dask(X)):
            return method(self, X, *args, **options)
        check_is_fitted(self)
        answer = _Answer(self.from_model(self.model_), method.__name__, args, options)
        answer.estimator.n_jobs, answer.estimator._sees_whole_tables = self.n_jobs, False
        return answer.for_file(X) if is_path(X) else answer.for_dask(X)

    return cast(EstimatorMethod, dispatch)


class _Answer:
    """A call of an estimator's method, which can travel to a worker. A later fit leaves it be."""

    def __init__(self, estimator: Any, name: str, args: Any, options: Any) -> None:
        self.estimator, self.name, self.args, self.options = estimator, name, args, options

    def __call__(self, X: Any) -> Any:
        return getattr(self.estimator, self.name)(X, *self.args, **self.options)

    def for_file(self, path: Any) -> Any:
        from moonlet.io.reading import ReadingWarning, TableFile

        model = self.estimator.model_
        file = TableFile(
            path, types=model.types, conventions=model.conventions, levels=model.levels
        )
        answers, lost, total = [], [], np.zeros(1)
        for rows in file.batches():
            answers += [self(rows.table.take(s)) for s in batch_slices(len(rows), model.target)]
            lost.append(lost_columns(model, rows.table))
            total = total + bin_counts(model, rows.table)
        in_every_batch = set.intersection(*map(set, lost or [[]]))
        warn(file.notes, ReadingWarning)
        # The file's own notes name the columns that have no values.
        new = [note for note in in_every_batch if note.code == columns_of_new_values.__name__]
        warn(new + drift_notes(model, total, [c for note in new for c in note.fields["columns"]]))
        join: Any = {"unfamiliar": _added, "explain": Explanation.joined}.get(self.name)
        return (join or _moved_together)(answers)

    def for_dask(self, X: Any) -> Any:
        import dask

        from moonlet.distributed.frames import as_inputs
        from moonlet.distributed.predicting import by_partition

        model = self.estimator.model_
        if self.name == "unfamiliar":
            count = dask.delayed(self._with_bin_counts, traverse=False)
            parts = dask.compute(*map(count, as_inputs(X).to_delayed()))
            counts, in_bins = zip(*parts, strict=True)
            warn(drift_notes(model, sum(in_bins, np.zeros(1))))
            return _added(counts)
        if self.name == "explain":
            return by_partition(self._flat_explanation, X, self._explained_columns())
        target = model.target
        columns = list(target.labels if target.is_classifier else target.names)
        last_axes = {"predict_interval": ["lower", "upper"], "input_gradient": list(model.types)}
        if ends := last_axes.get(self.name):
            columns = ends if target.is_flat else [f"{n} {end}" for n in columns for end in ends]
        return by_partition(self, X, columns)

    def _with_bin_counts(self, X: Any) -> tuple[Any, np.ndarray]:
        model = self.estimator.model_
        return self(table := model.table_of(X)), bin_counts(model, table)

    def _flat_explanation(self, X: Any) -> np.ndarray:
        found = self(X)
        return np.concatenate([found.values, found.base_values[:, None]], axis=1)

    def _explained_columns(self) -> list[str]:
        model = self.estimator.model_
        names, outputs = [*model.types, "(base value)"], output_names(model.target)
        return [f"{n}: {o}" for n in names for o in outputs] if len(outputs) > 1 else names


def _moved_together(parts: list[np.ndarray]) -> np.ndarray:
    """As `np.concatenate`, in half the memory: it lets go of each part once copied."""
    end = sum(map(len, parts))
    whole = np.empty((end, *parts[0].shape[1:]), parts[0].dtype)
    while parts:
        part = parts.pop()
        whole[end - len(part) : end] = part
        end -= len(part)
    return whole


def _added(counts: Sequence[dict[str, int]]) -> dict[str, int]:
    return {name: sum(each[name] for each in counts) for name in counts[0]}
