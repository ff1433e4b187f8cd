"""Frames, arrays and lists to a `Table`, with the same result from every library."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.convert import DTYPES, category_keys, convert, is_blank, stored_type
from moonlet.data.limits import check_width
from moonlet.data.names import find_column, literal, match_columns, positional_names
from moonlet.data.notes import unreadable_in_frame
from moonlet.data.schema.inference import SchemaInference
from moonlet.data.spelling import MANY_LEVELS, as_text, lookalike_note
from moonlet.data.table import (
    ColumnType,
    Conventions,
    Table,
    Types,
    from_numbers,
    needs_no_conversion,
)
from moonlet.errors import MoonletError
from moonlet.notes import Note, listing, quoted

Column = Any  # a pandas or Polars series, or a one-dimensional array
_NUMBERS = (int, float, Decimal, np.integer, np.floating)


class _Named:
    """The columns of a dict, as arrays. A frame of them would take longer to make than to use."""

    def __init__(self, data: Mapping[Any, Any]) -> None:
        self.columns = [str(name) for name in data]
        self.arrays = [_as_array(cells) for cells in data.values()]
        if len(shapes := {array.shape for array in self.arrays}) > 1:
            raise MoonletError("The table's columns differ in length.")
        self.shape = shapes.pop()[0] if shapes else 0, len(self.arrays)

    def __len__(self) -> int:
        return self.shape[0]


def _as_array(cells: Any) -> np.ndarray:
    """Numbers if they are all floats or all modest ints, and otherwise objects."""
    array = np.array(cells, object, ndmin=1)
    classes = set(map(type, array))
    if classes == {int}:
        with suppress(OverflowError):
            return array.astype(np.int64)
    return array.astype(np.float64) if classes == {float} else array


def from_columns(
    data: Any, types: Types | None, trained: Conventions | None, categorical: Collection[Any]
) -> Table:
    """The general case of `as_table`."""
    data = _as_frame_or_array(data)
    names, named = _names(data)
    matched = dict(zip(names, names, strict=True))
    if types is not None:
        matched = match_columns(names, types, named)
    fixed: dict[str, ColumnType] = dict(types or {})
    fixed |= {find_column(name, matched): "category" for name in categorical}
    in_place = list(matched.values()) == names and len(fixed) in (0, len(names))
    if in_place and needs_no_conversion(fixed, trained) and _all_numbers(data):
        table = from_numbers(data if isinstance(data, np.ndarray) else data.to_numpy(), types)
        types = types or dict(zip(names, table.types.values(), strict=True))
        return replace(table, types=types, named=named, conventions=trained or Conventions())

    position = {name: at for at, name in enumerate(names)}
    columns = {name: _column(data, position[source]) for name, source in matched.items()}
    if types is None and not (columns and len(data)):
        raise MoonletError(f"The table is empty: it has {len(data)} rows and {len(names)} columns.")
    # Known categories and plain numbers need no Polars series, which would slow a few rows.
    no_codes = not (trained or {}).get("missing")
    plain = {
        n
        for n, c in columns.items()
        if no_codes and fixed.get(n) == "number" and _is_plain(c.dtype)
    }
    series = {
        name: _as_series(name, column)
        for name, column in columns.items()
        if fixed.get(name) not in ("category", "empty") and name not in plain
    }
    found, conventions, notes = _decide(series, fixed, trained)
    found = {name: fixed.get(name) or found[name] for name in types or names}

    numbers, codes, levels = [], [], {}
    for name, kind in found.items():
        if kind == "category":
            column_codes, levels[name] = _categories(name, columns[name], conventions)
            codes.append(column_codes)
            if types is None and len(levels[name]) < MANY_LEVELS:
                notes += lookalike_note(name, levels[name])
        elif kind == "empty":
            numbers.append(np.full(len(data), np.nan))
        elif name in plain:
            numbers.append(columns[name].values if _is_pandas(data) else columns[name])
        else:
            numbers.append(_numbers(series[name], kind, conventions, types is not None))
    number_block = np.array(numbers, np.float64).reshape(len(numbers), len(data)).T
    code_block = np.array(codes, np.int32).reshape(len(codes), len(data)).T
    return Table(found, number_block, code_block, levels, named, conventions, notes)


def _is_pandas(data: Any) -> bool:
    kind = type(data)  # pandas is slow to say that an instance lacks an attribute.
    return hasattr(kind, "iloc") and not hasattr(kind, "compute")


def _as_frame_or_array(data: Any) -> Any:
    """A `Table`, a pandas or Polars frame, `_Named` columns, or a two-dimensional array."""
    if isinstance(data, str | PathLike):
        raise MoonletError(f"Expected a table, not a path: use moonlet.read_table({str(data)!r}).")
    if isinstance(data, Table | pl.DataFrame) or (_is_pandas(data) and data.ndim == 2):
        return data
    if hasattr(data, "toarray"):
        raise MoonletError("A sparse matrix is not supported as a table: pass X.toarray().")
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        return _Named(data)
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals as nw

        _check_unique(getattr(data, "column_names", ()))
        frame = nw.from_native(data, pass_through=True)
        if isinstance(frame, nw.DataFrame | nw.LazyFrame):
            return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()
    if np.ma.is_masked(data):
        data = np.where(data.mask, None, data.data)
    # A list goes through objects, because NumPy would turn [1.5, "a"] into two strings.
    array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if array.ndim != 2:
        raise MoonletError(
            f"Expected a 2D table with rows of equal length, but got shape {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    if array.dtype == object and set(map(type, array.flat)) <= {float}:
        return array.astype(np.float64)
    return array


def _names(data: Any) -> tuple[list[str], bool]:
    """The column names, and whether they are more than positions."""
    if isinstance(data, Table):
        return list(data.types), data.named
    check_width(data.shape[1], "The table")
    if isinstance(data, np.ndarray):
        return positional_names(data.shape[1]), False
    given = data.columns.tolist() if _is_pandas(data) else data.columns
    names = [literal(str(name)) for name in given]
    _check_unique(names)
    return names, True


def _check_unique(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise MoonletError(f"The table has more than one column named {listing(repeated)}.")


def _all_numbers(data: Any) -> bool:
    if isinstance(data, Table | _Named):
        return False
    if isinstance(data, pl.DataFrame):
        kinds = set(data.dtypes)  # NumPy has no 128-bit integers
        plain = (d.is_float() or (d.is_integer() and "128" not in str(d)) for d in kinds)
        return bool(kinds) and all(plain)
    dtypes = {data.dtype} if isinstance(data, np.ndarray) else set(data.dtypes.tolist())
    return bool(dtypes) and all(map(_is_plain, dtypes))


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def _column(data: Any, at: int) -> Column:
    if isinstance(data, Table):
        name, kind = list(data.types.items())[at]
        if kind == "category":
            return data.labels(name)
        values = pl.Series(data.column(name), nan_to_null=True)
        ticks = {"date": 1e6, "time": 1e9}.get(kind)
        return (values * ticks).round().cast(pl.Int64).cast(DTYPES[kind]) if ticks else values
    if isinstance(data, pl.DataFrame):
        return data.to_series(at)
    if isinstance(data, _Named):
        return data.arrays[at]
    return data[:, at] if isinstance(data, np.ndarray) else data[data.columns[at]]


def _distinct(name: str, column: Column) -> tuple[np.ndarray, Sequence[Any] | np.ndarray]:
    """Each row's index among the distinct values (or -1 for missing), and those values."""
    try:
        if _is_pandas(column):
            codes, values = column.array.factorize()
            floats = values.dtype.kind == "f"  # tolist would spell a float32 0.1 with 17 digits
            return codes, list(values) if floats else values.tolist()
        if isinstance(column, pl.Series):
            if column.dtype == pl.String and len(column) > 500:
                values = column.drop_nulls().unique()
                codes = column.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
                return codes.to_numpy(), values.to_list()
            if column.dtype in (pl.Categorical, pl.Enum, pl.Boolean):
                return _distinct(name, column.cast(pl.String))
            column = column.to_numpy() if column.dtype.is_float() else column.to_list()
        if isinstance(column, np.ndarray) and column.dtype.kind in "fiubUSM":
            values, codes = np.unique(column, return_inverse=True)
            return codes, values
        index: dict[Any, int] = {}
        return np.array([index.setdefault(cell, len(index)) for cell in column], int), list(index)
    except TypeError as error:
        raise MoonletError(
            f"Column {quoted(name)}: a cell must be one number, date or text ({error})."
        ) from error


def _as_series(name: str, column: Column) -> pl.Series:
    """A Polars series with the dtype that the values deserve, or String if they are mixed."""
    if isinstance(column, pl.Series) and column.dtype != pl.Object:
        return column.alias(name)
    kind = getattr(column.dtype, "kind", "O")
    if kind == "c":
        raise MoonletError(f"Complex data not supported: column {quoted(name)}.")
    if isinstance(column.dtype, np.dtype) and kind in "fiub":
        array = np.asarray(column)
        plain = array.dtype.isnative and array.dtype.char not in "eg"
        return pl.Series(name, array if plain else array.astype(np.float64))
    if kind in "fiu":
        return pl.Series(name, column.to_numpy(np.float64, na_value=np.nan))
    if kind in "Mm" and "pyarrow" not in str(column.dtype):
        dtype = "datetime64[us]" if kind == "M" else "timedelta64[us]"
        return pl.Series(
            name, column.to_numpy(dtype) if _is_pandas(column) else column.astype(dtype)
        )

    codes, values = _distinct(name, column)
    texts = [as_text(value) for value in values]
    values = [None if text is None else value for value, text in zip(values, texts, strict=True)]
    classes = set(map(type, values)) - {type(None)}
    if str(column.dtype) == "category":
        distinct = pl.Series(name, [*texts, None], pl.Categorical)
    elif classes <= {bool, np.bool_}:
        distinct = pl.Series(name, [*(text and text == "true" for text in texts), None], pl.Boolean)
    elif classes == {int} and max(map(len, filter(None, texts))) < 38:  # long IDs stay exact
        distinct = pl.Series(name, [*values, None], pl.Int128)
    elif all(issubclass(cls, _NUMBERS) for cls in classes):
        distinct = pl.Series(name, np.array([*values, None], np.float64))
    elif all(issubclass(cls, timedelta) for cls in classes):
        distinct = pl.Series(name, [*values, None], pl.Duration("us"))
    else:
        distinct = pl.Series(name, [*texts, None], pl.String)
    return distinct.gather(codes)  # -1 takes the None at the end


def _decide(
    series: Mapping[str, pl.Series], fixed: Types, trained: Conventions | None
) -> tuple[dict[str, ColumnType], Conventions, list[Note]]:
    found: dict[str, ColumnType] = {}
    text = {}
    for name, cells in series.items():
        kind = stored_type(cells)
        if kind is None or (kind == "category" and name in fixed):
            text[name] = cells.cast(pl.String)
        elif name not in fixed:
            found[name] = "empty" if is_blank(cells) else kind
    if not text:
        return found, (trained or Conventions()).copy(), []
    frame = pl.DataFrame(text)
    inference = SchemaInference(frame, fixed, {}, trained)
    if names := inference.open_columns():
        inference.add(pl.DataFrame({name: text[name] for name in names}))
    return found | inference.types, inference.conventions(), inference.notes


def _categories(
    name: str, column: Column, conventions: Conventions
) -> tuple[np.ndarray, list[str]]:
    codes, values = _distinct(name, column)
    keys = category_keys(name, values, conventions)
    levels = sorted({key for key in keys if key is not None})
    index: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    return np.array([*(index.get(key, -1) for key in keys), -1], np.int32)[codes], levels


def _numbers(
    cells: pl.Series, kind: ColumnType, conventions: Conventions, has_model: bool
) -> np.ndarray:
    values, unreadable = convert(cells, kind, conventions)
    if unreadable:
        row = unreadable[0]
        raise MoonletError(unreadable_in_frame(cells.name, kind, row, str(cells[row]), has_model))
    if kind == "number":
        return values.to_numpy()
    return values.to_physical().to_numpy() / (1e6 if kind == "date" else 1e9)
