"""A model's answers for a Dask DataFrame: lazy, and partition by partition."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd

from moonlet.distributed.frames import as_inputs


def by_partition(answer: Callable[[Any], np.ndarray], X: Any, columns: Sequence[Any]) -> Any:
    """A Series if `answer` gives one value a row, or else a DataFrame. Either has X's index."""
    frame = as_inputs(X)
    meta = _labelled(frame._meta, answer, columns)  # A missing column is refused here, at once.
    shared = dask.delayed(answer, name=f"model-{uuid.uuid4().hex}", traverse=False)
    return frame.map_partitions(_labelled, shared, list(columns), meta=meta)


def _labelled(
    partition: pd.DataFrame, answer: Callable[[Any], np.ndarray], columns: Sequence[Any]
) -> pd.Series | pd.DataFrame:
    values = answer(partition)
    if values.ndim == 1:
        # pandas cannot infer the type of an empty partition.
        kind = "str" if values.dtype.kind in "OU" else None
        return pd.Series(values, partition.index, kind, name="prediction")
    return pd.DataFrame(values.reshape(len(values), len(columns)), partition.index, columns)
