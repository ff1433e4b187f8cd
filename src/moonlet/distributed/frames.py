"""A Dask DataFrame as sources of typed rows, one for each partition."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import get_client

from moonlet.data.frames import as_table
from moonlet.data.names import positional_names
from moonlet.data.table import Table
from moonlet.distributed.cluster import ClusterStream
from moonlet.errors import MoonletError
from moonlet.notes import Note
from moonlet.tabular.streaming.fitting import Stream
from moonlet.tabular.streaming.local import LocalStream

_GLIMPSE_CELLS = 500_000
_BATCH_CELLS = 2_000_000
_PRESENT = "\0present"


class FrameSource:
    """Partitions, typed like `model`. Those that are still delayed are computed one at a time."""

    def __init__(self, partitions: Sequence[Any], model: Table) -> None:
        self.partitions, self.model = partitions, model

    def __iter__(self) -> Iterator[tuple[Table, np.ndarray]]:
        types, step = self.model.types, max(1000, _BATCH_CELLS // len(self.model.types))
        for partition in self.partitions:
            frame = partition if isinstance(partition, pd.DataFrame) else partition.compute()
            for start in range(0, len(frame), step):
                table = as_table(frame.iloc[start : start + step], types, self.model.conventions)
                yield replace(table, named=self.model.named), start + np.arange(len(table))

    @property
    def notes(self) -> list[Note]:
        return []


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


def stream_of(frame: dd.DataFrame, categorical: Collection[str], named: bool) -> Stream:
    """On the current client's cluster or, if there is none, on this machine."""
    partitions = frame.to_delayed()
    rows = max(1, _GLIMPSE_CELLS // (len(partitions) * len(frame.columns)))
    glimpses = dask.compute(*(dask.delayed(_glimpse)(part, rows) for part in partitions))
    declared = [name for name, dtype in frame.dtypes.items() if dtype == "category"]
    model = as_table(pd.concat(glimpses), categorical=[*categorical, *declared])
    model = replace(model.take(np.arange(0)), levels={}, named=named)
    try:
        client = get_client()
    except ValueError:
        return LocalStream(FrameSource(partitions, model))
    model = dask.delayed(model, traverse=False)
    return ClusterStream(client, [dask.delayed(FrameSource)([part], model) for part in partitions])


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
