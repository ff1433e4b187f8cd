"""A Dask DataFrame as a `Dataset`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import get_client

from moonlet.data.frames import as_table
from moonlet.data.names import find_column, positional_names
from moonlet.data.notes import words_among_numbers
from moonlet.data.table import Conventions, Table
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.roles import Roles
from moonlet.dataset.sharding import Stream
from moonlet.dataset.spill import LocalStream
from moonlet.distributed.cluster import ClusterStream
from moonlet.errors import MoonletError
from moonlet.features.target import Classes, Task
from moonlet.notes import Column, Note

_GLIMPSE_CELLS = 500_000
_BATCH_CELLS = 2_000_000
_PRESENT = "\0present"


def dataset_of_frame(
    X: Any,
    columns: Mapping[str, Any],
    categorical: Collection[Column],
    resolve: Callable[..., Roles],
    task: Task,
) -> Dataset:
    """`columns` has "y", "sample_weight" and "groups": each a name in X, or a Dask Series.

    `resolve` is given all the names, and then these three as names.
    """
    frame, added = as_inputs(X).rename(columns=str), {}
    categorical = [find_column(column, frame.columns) for column in categorical]

    def name_of(column: Any, argument: str) -> Any:
        names = column if isinstance(column, list) else [column]
        if column is None or all(isinstance(name, str) for name in names):
            return column
        if not hasattr(column, "__dask_graph__"):
            raise MoonletError(
                f"When X is a Dask DataFrame, {argument} must be a Dask Series or a column's name."
            )
        if (column := as_frame(column)).ndim == 2:
            return [name_of(column[name], argument) for name in column.columns]
        name = column.name if isinstance(column.name, str) else None
        name = name or ("target" if argument == "y" else argument)
        while name in frame.columns or name in added:
            name += "_"
        added[name] = column
        return name

    names = [name_of(column, argument) for argument, column in columns.items()]
    frame = side_by_side(frame, added)
    roles, named = resolve(list(frame.columns), *names), not hasattr(X, "chunks")
    if task == "regression":
        return Dataset.of_stream(_stream_of(frame, categorical, named), roles, task)
    labels = frame[target := roles.targets[0]]
    if (dtype := labels.dtype) == "category":  # Until Dask has seen the values, it assumes text.
        dtype = labels.cat.as_known().dtype.categories.dtype
    frame = frame.astype({target: float}) if dtype.kind == "f" else frame
    stream = _stream_of(frame, [*categorical, *[target] * (dtype.kind != "f")], named)
    return _with_labels_as(dtype, Dataset.of_stream(stream, roles, task))


def _with_labels_as(dtype: Any, dataset: Dataset) -> Dataset:
    """With classes of y's own type, which a table does not keep, and in that type's order."""
    target, sample = dataset.target, dataset.sample
    assert isinstance(target, Classes)
    if dtype.kind not in "biuf":
        return dataset
    labels = target.labels == "true" if dtype.kind == "b" else target.labels
    labels = labels.astype(getattr(dtype, "numpy_dtype", dtype))
    order = labels.argsort()
    target = replace(target, labels=labels[order], shares=target.shares[order])
    return replace(
        dataset, target=target, sample=replace(sample, truth=order.argsort()[sample.truth])
    )


class FramePartition:
    """Dask's partitions, typed like `schema`. Those still delayed are computed one at a time."""

    def __init__(self, frames: Sequence[Any], schema: Table) -> None:
        self.frames, self.schema = frames, schema
        self._with_words: dict[str, None] = {}

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]:
        types, step = self.schema.types, max(1000, _BATCH_CELLS // len(self.schema.types))
        # These rows are for training, so words that the schema's sample missed are no fault.
        numbers = [name for name, kind in types.items() if kind == "number"]
        conventions = self.schema.conventions | Conventions(words=numbers)
        for frame in self.frames:
            frame = frame if isinstance(frame, pd.DataFrame) else frame.compute()
            for start in range(0, len(frame), step):
                table = as_table(frame.iloc[start : start + step], types, conventions)
                self._with_words |= dict.fromkeys(n for n in table.spellings if n in numbers)
                yield replace(table, named=self.schema.named), start + np.arange(len(table))

    @property
    def notes(self) -> Sequence[Note]:
        late = (name for name in self._with_words if name not in self.schema.spellings)
        columns = map(self.schema.reference, late)
        return [*self.schema.notes, *(words_among_numbers(column, []) for column in columns)]


def as_frame(data: Any) -> Any:
    """A Dask DataFrame or Series as it is, or one from a Dask array."""
    if isinstance(data, dd.DataFrame | dd.Series):
        return data
    if not hasattr(data, "chunks") or data.ndim not in (1, 2):
        raise MoonletError(
            f"Expected a Dask DataFrame, Series or array, not {type(data).__name__}."
        )
    return dd.from_dask_array(data, positional_names(data.shape[1]) if data.ndim == 2 else None)


def as_inputs(X: Any) -> dd.DataFrame:
    if (frame := as_frame(X)).ndim != 2:
        raise MoonletError("Expected a table, but X is one column: pass X.to_frame().")
    return frame


def side_by_side(frame: dd.DataFrame, columns: Mapping[str, dd.Series]) -> dd.DataFrame:
    """The frame with more columns. Dask pairs rows by index, and a row left single is an error."""
    if not columns:
        return frame
    parts = [frame, *(column.to_frame(name) for name, column in columns.items())]
    marks = [f"{_PRESENT} {at}" for at in range(len(parts))]
    parts = [part.assign(**{mark: 1.0}) for part, mark in zip(parts, marks, strict=True)]
    if not all(part.known_divisions for part in parts):
        if any(part.npartitions != frame.npartitions for part in parts):
            raise _unpaired()
        parts = [part.clear_divisions() for part in parts]
    whole = dd.concat(parts, axis=1, ignore_unknown_divisions=True)
    return whole.map_partitions(_paired, marks, meta=whole._meta.drop(columns=marks))


def _stream_of(frame: dd.DataFrame, categorical: Collection[Column], named: bool) -> Stream:
    """On the current client's cluster or, if there is none, on this machine."""
    partitions = frame.to_delayed()
    rows = max(1, _GLIMPSE_CELLS // (len(partitions) * len(frame.columns)))
    glimpses = dask.compute(*(dask.delayed(_glimpse)(part, rows) for part in partitions))
    declared = [name for name, dtype in frame.dtypes.items() if dtype == "category"]
    schema = as_table(pd.concat(glimpses), categorical=[*categorical, *declared])
    schema = replace(schema.take(np.arange(0)), levels={}, named=named)
    try:
        client = get_client()
    except ValueError:
        return LocalStream(FramePartition(partitions, schema))
    schema = dask.delayed(schema, traverse=False)
    return ClusterStream(
        client, [dask.delayed(FramePartition)([part], schema) for part in partitions]
    )


def _glimpse(partition: pd.DataFrame, count: int) -> pd.DataFrame:
    """Enough to type the columns: rows from all over, and each column's first that has a value."""
    if len(partition) <= count:
        return partition
    spread = np.linspace(0, len(partition) - 1, count).astype(int)
    return partition.iloc[np.union1d(spread, partition.notna().to_numpy().argmax(axis=0))]


def _paired(partition: pd.DataFrame, marks: list[str]) -> pd.DataFrame:
    if partition[marks].isna().any(axis=None):
        raise _unpaired()
    return partition.drop(columns=marks)


def _unpaired() -> MoonletError:
    return MoonletError(
        "The rows of X and y, or of their weights or groups, do not pair up: they need the same "
        "index and partitions. Take them from one Dask DataFrame."
    )
