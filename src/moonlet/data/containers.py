"""Frames, arrays, dicts and lists of rows as named columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from moonlet.data.cells import Cells, Column, library_of
from moonlet.data.convert import zone_of
from moonlet.data.limits import check_width
from moonlet.data.names import literal, positional_names
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.forking import check_polars_works, polars_works
from moonlet.notes import listing


class Columns(NamedTuple):
    names: list[str]
    rows: int
    column: Callable[[int], Column]
    """The column at a position. Taking one from a frame is slow, so only those needed are."""
    named: bool = True
    """False if the names are only positions."""
    matrix: Callable[[], np.ndarray | None] = lambda: None
    """All the columns as one array, if they are plain numbers."""


def columns_of(data: Any) -> Columns:
    if isinstance(data, str | PathLike):
        raise MoonletError(f"Expected a table, not a path: use moonlet.read_table({str(data)!r}).")
    if isinstance(data, Table):
        names = list(data.types)
        return Columns(names, len(data), lambda at: _of_table(data, names[at]), data.named)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        keys = dict.fromkeys(key for row in data for key in row)
        return _of_mapping({key: [row.get(key) for row in data] for key in keys})
    if isinstance(data, Mapping):
        return _of_mapping(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _of_mapping({name: data[name] for name in data.dtype.names})
    if hasattr(type(data), "toarray"):
        raise MoonletError("A sparse matrix is not supported as a table: pass X.toarray().")
    return (not isinstance(data, np.ndarray | list | tuple) and _of_frame(data)) or _of_array(data)


def _of_frame(data: Any) -> Columns | None:
    library = library_of(data)
    if library == "pandas" and data.ndim == 2:
        labels = data.columns.tolist()
        matrix = partial(_pandas_matrix, data)
        return Columns(_names(labels), len(data), lambda at: data[labels[at]], matrix=matrix)
    if library == "polars" and hasattr(data, "to_series"):
        matrix = partial(_polars_matrix, data)
        return Columns(_names(data.columns), len(data), data.to_series, matrix=matrix)
    if library == "pyarrow" and hasattr(data, "schema"):
        data = data.read_all() if hasattr(data, "read_all") else data
        return Columns(_names(data.schema.names), data.num_rows, data.column)

    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return None
    check_polars_works(f"A {type(data).__name__}")
    return _of_frame((frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars())


def _pandas_matrix(frame: Any) -> np.ndarray | None:
    return frame.to_numpy() if _are_plain(set(frame.dtypes.tolist())) else None


def _polars_matrix(frame: Any) -> np.ndarray | None:
    dtypes = set(frame.dtypes)  # NumPy has no 128-bit integers.
    are_plain = (d.is_float() or (d.is_integer() and "128" not in str(d)) for d in dtypes)
    return frame.to_numpy() if dtypes and all(are_plain) and polars_works() else None


def _of_mapping(data: Mapping[Any, Any]) -> Columns:
    columns = [_as_column(cells) for cells in data.values()]
    if len(lengths := set(map(len, columns))) > 1:
        raise MoonletError("The table's columns differ in length.")
    return Columns(_names(list(data)), lengths.pop() if lengths else 0, columns.__getitem__)


def _as_column(cells: Any) -> Column:
    """A column with a dtype keeps it. A single value is a column of one row."""
    if type(cells) is list:
        return cells
    if isinstance(cells, str | int | float):
        return [cells]
    if isinstance(cells, np.ndarray) and cells.ndim == 1:
        return _unmasked(cells)
    library = library_of(cells)
    if library and hasattr(cells, "__len__") and getattr(cells, "ndim", 1) == 1:
        return cells
    if hasattr(cells, "factorize"):  # an index or an array of pandas
        import pandas as pd

        return pd.Series(cells)
    return np.array(cells, object, ndmin=1).tolist()


def _of_array(data: Any) -> Columns:
    # A list goes through objects, because NumPy would turn [1.5, "a"] into two strings.
    array = np.asarray(_unmasked(data), dtype=object if isinstance(data, list | tuple) else None)
    if array.ndim != 2:
        raise MoonletError(
            f"Expected a 2D table with rows of equal length, but got shape {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    check_width(array.shape[1], "The table")
    if array.dtype == object and set(map(type, array.flat)) <= {float}:
        array = array.astype(np.float64)
    names, matrix = positional_names(array.shape[1]), array if _are_plain({array.dtype}) else None
    return Columns(names, len(array), lambda at: array[:, at], False, lambda: matrix)


def _of_table(table: Table, name: str) -> Column:
    kind, values = table.types[name], table.column(name)
    if kind == "category":
        return table.labels(name)
    if kind not in ("date", "time"):
        return values
    ticks = (values * 1e6).round().astype("m8[us]")
    if kind == "time":
        return Cells("time", ticks)
    return Cells("date", np.datetime64(0, "us") + ticks, zone=zone_of(name, table.conventions))


def _unmasked(data: Any) -> Any:
    if not isinstance(data, np.ma.MaskedArray):
        return data
    gap = np.array(None, data.dtype if data.dtype.kind in "fMm" else object)
    return np.where(data.mask, gap, data.data) if np.ma.is_masked(data) else data.data


def _names(labels: Sequence[Any]) -> list[str]:
    check_width(len(labels), "The table")
    names = [literal(str(label)) for label in labels]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise MoonletError(f"The table has more than one column named {listing(repeated)}.")
    return names


def _are_plain(dtypes: set[Any]) -> bool:
    return bool(dtypes) and all(isinstance(d, np.dtype) and d.kind in "fiu" for d in dtypes)
