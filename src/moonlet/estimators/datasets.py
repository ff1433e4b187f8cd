"""The arguments of a table estimator's `fit`, as a `Dataset` and the executor that suits it."""

import sys
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from moonlet.data.frames import as_table
from moonlet.data.spelling import UNSEEN, as_text
from moonlet.data.table import Conventions, Table, Types
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Labelled
from moonlet.dataset.files import dataset_of_file
from moonlet.dataset.roles import Roles
from moonlet.errors import MoonletError
from moonlet.estimators.batched import is_dask, is_path
from moonlet.features.target import Classes, Quantities, Target, Task
from moonlet.io.options import ReadOptions
from moonlet.io.reading import TableFile
from moonlet.network.arrays import check_weights
from moonlet.tabular.members.executor import Executor
from moonlet.tabular.settings import Settings


def dataset_of(
    X: Any, y: Any, weights: Any, groups: Any, settings: Settings, task: Task
) -> Dataset:
    resolve, categorical = (
        partial(_roles, settings),
        [*(settings.categorical or ()), *(settings.text or ())],
    )
    if is_dask(X):
        from moonlet.distributed.frames import dataset_of_frame

        columns = {"y": y, "sample_weight": weights, "groups": groups}
        dataset = dataset_of_frame(X, columns, categorical, resolve, task)
    elif is_path(X):
        needed = _column_names(y, weights, groups)
        declared = [c if isinstance(c, str) else str(c + 1) for c in categorical]  # From 1 there.
        file = TableFile(X, ReadOptions(categorical=declared), use=needed)
        dataset = dataset_of_file(file, resolve(file.types, y, weights, groups), task)
    else:
        if isinstance(X, np.ndarray) and not X.size:
            check_array(X)  # Raises, in the words that scikit-learn's tools expect.
        table = as_table(X, categorical=categorical)
        if not _names_columns(y, table):
            return _of_arrays(table, y, weights, groups, resolve(table.types), task)
        _column_names(y, weights, groups)
        dataset = Dataset.of_table(table, resolve(table.types, y, weights, groups), task)
    target = dataset.target
    if isinstance(target, Quantities):
        is_flat = isinstance(y, str) or getattr(y, "ndim", 2) == 1
        return replace(dataset, target=replace(target, is_flat=is_flat))
    if target.labels.dtype.kind == "f" and (target.labels % 1).any():
        raise MoonletError("y is continuous, so it has no classes: use TabularRegressor.")
    return dataset


def validation_rows(X: Any, y: Any, dataset: Dataset) -> Labelled | None:
    if X is None:
        return None
    inputs = dataset.sample.table
    rows = given_rows(X, y, dataset.target, inputs.types, inputs.conventions, "_val")
    if rows.new_labels is not None:
        label = rows.new_labels[rows.truth.argmin()]
        raise MoonletError(f"y_val has the class {label!r}, which y does not")
    return rows


def given_rows(
    X: Any, y: Any, target: Target, types: Types, conventions: Conventions, suffix: str = ""
) -> Labelled:
    """Rows to score a model on. `suffix` ends the arguments' names."""
    if is_path(X) or is_dask(X):
        raise MoonletError(
            f"X{suffix} and y{suffix} must be in memory: a few thousand rows are enough."
        )
    if isinstance(y, str):
        raise MoonletError(f"y{suffix} must hold the target of each row, not a column's name.")
    table = as_table(X, types, conventions)
    y, lines = _checked_y(y, len(table), target.is_classifier), np.arange(len(table))
    if isinstance(target, Quantities):
        if y.size != len(y) * target.outputs:
            raise MoonletError(f"y{suffix} must have {target.outputs} column(s), as in training")
        return Labelled(table, y.reshape(len(y), -1), lines)
    labels, inverse = np.unique(y, return_inverse=True)
    numbers = [target.number_of(label) for label in labels]
    truth = np.array([UNSEEN if number is None else number for number in numbers])[inverse]
    texts = np.array([as_text(label) for label in labels], object)
    return Labelled(table, truth, lines, new_labels=texts[inverse] if None in numbers else None)


def executor_for(dataset: Dataset, n_jobs: int | None, has_checkpoint: bool) -> Executor:
    threads = Executor(n_jobs)
    if "distributed" not in sys.modules:
        return threads
    from moonlet.distributed.executors import ClusterExecutor, joblib_executor

    if client := getattr(dataset.stream, "client", None):
        return ClusterExecutor(client)
    # Neither a temporary file nor a checkpoint can be reached from another machine.
    return threads if dataset.stream or has_checkpoint else joblib_executor() or threads


def _roles(
    settings: Settings, names: Collection[str], y: Any = None, weight: Any = None, group: Any = None
) -> Roles:
    return Roles.resolve(
        names,
        [] if y is None else _listed(y),
        weight=weight,
        group=group,
        time=settings.time_column,
        ignore=settings.ignore or (),
        use=settings.use or (),
        text=settings.text or (),
        categorical=settings.categorical or (),
    )


def _names_columns(y: Any, table: Table) -> bool:
    """A list as long as the table holds its rows' labels, even if columns have those names."""
    if isinstance(y, list) and 0 < len(y) != len(table):
        return all(isinstance(name, str) and name in table.types for name in y)
    return isinstance(y, str)


def _listed(y: Any) -> list[Any]:
    return y if isinstance(y, list) and y else [y]


def _column_names(y: Any, *others: Any) -> list[str]:
    names = [*_listed(y), *(column for column in others if column is not None)]
    if not all(isinstance(name, str) for name in names):
        raise MoonletError(
            "When X is a path or holds its target, y, sample_weight and groups are the names of "
            'columns in it, as in fit("sales.csv", "price").'
        )
    return names


def _of_arrays(
    table: Table, y: Any, weights: Any, groups: Any, roles: Roles, task: Task
) -> Dataset:
    names, y = _target_names(y, table), _checked_y(y, len(table), task == "classification")
    if len(table) == 1:
        raise MoonletError("Training needs at least 2 rows, but X has only 1 sample.")
    if weights is not None:
        weights = check_weights(weights, len(table), np.dtype(float))[:, 0]
        if not weights.any():
            raise MoonletError("every sample weight is zero")
    target: Target
    if task == "classification":
        labels, truth = np.unique(y, return_inverse=True)
        target = Classes.fit(names[0], labels, np.bincount(truth, weights))
    else:
        truth = y.reshape(len(y), -1)
        target = Quantities.fit(names, truth, weights, y.ndim == 1)
    groups = None if groups is None else _group_numbers(groups, len(table))
    return Dataset.of_rows(
        Labelled(table, truth, np.arange(len(y)), weights, groups), target, roles
    )


def _checked_y(y: Any, rows: int, has_classes: bool) -> np.ndarray:
    if has_classes:
        y = _checked_labels(y)
    else:
        try:
            y = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        except ValueError as error:
            raise MoonletError(f"y must hold a finite number for each row: {error}") from None
    if len(y) != rows:
        raise MoonletError(f"X has {rows:,} rows, but y has {len(y):,}")
    return y


def _checked_labels(y: Any) -> np.ndarray:
    y = y.to_numpy() if hasattr(y, "iloc") else y  # Or pandas' Int64 would become floats.
    y = column_or_1d(y, warn=True)
    if y.dtype == object:
        distinct = set(y)
        if any(as_text(label) is None for label in distinct):
            raise MoonletError("y has missing labels: leave out those rows")
        if not any(isinstance(label, str) for label in distinct):
            y = np.array(y.tolist())
        else:  # Among text, the number 1 is the same label as "1".
            y = np.array([x if isinstance(x, str) else as_text(x) for x in y], object)
    check_array(y, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(y)
    return y


def _target_names(y: Any, table: Table) -> list[str]:
    """The names that `moonlet evaluate` looks for: those that `y` came with, if it has any."""
    shape = np.asarray(y).shape if not hasattr(y, "shape") else y.shape
    count = shape[1] if len(shape) > 1 else 1
    given = getattr(y, "columns", [getattr(y, "name", None)]) if len(shape) else []
    names = [name for name in given if isinstance(name, str) and name and name not in table.types]
    if len(set(names)) == count:
        return names
    stem = "target"
    while any(name.startswith(stem) for name in table.types):
        stem += "_"
    return [stem] if count == 1 else [f"{stem} {number + 1}" for number in range(count)]


def _group_numbers(groups: Any, rows: int) -> np.ndarray:
    labels = np.asarray(groups)
    if labels.shape != (rows,):
        raise MoonletError(f"groups must have shape ({rows},), not {labels.shape}")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, False, True)[1]
