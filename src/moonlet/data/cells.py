"""One column of any library as plain arrays: `read_cells`.

Of Polars, only methods that need no thread pool are called, since a forked process has none.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.data.table import LARGEST_EXACT, ColumnType
from moonlet.data.zones import name_of_zone
from moonlet.errors import MoonletError
from moonlet.notes import quoted

Column = Any  # a pandas or Polars series, an Arrow or NumPy array, a list, or `Cells`
Kind = Literal["number", "long integer", "date", "time", "text", "boolean", "category"]
_NUMBERS = (int, float, Decimal, np.integer, np.floating)
_FEW_ROWS, _PROBED_ROWS = 500, 2000


class Cells(NamedTuple):
    kind: Kind
    """What the column's dtype says, or the classes of its objects."""
    values: np.ndarray
    """float64 numbers, with durations in seconds; datetime64; or timedelta64 since midnight.
    If there are `texts`, each row's place among those, or -1 for missing."""
    texts: Sequence[str] | None = None
    zone: str = ""
    """Of dates that have one. Their `values` are in UTC."""

    @property
    def type(self) -> ColumnType | None:
        """The type that the dtype settles, or None for text."""
        if self.kind in ("long integer", "boolean", "category"):
            return "category"
        return None if self.kind == "text" else self.kind

    @property
    def is_blank(self) -> bool:
        if self.texts is not None:
            return not any(self.texts)
        return bool(np.isnan(self.values[:1]).all() and np.isnan(self.values).all())


def library_of(data: Any) -> str:
    kind = type(data)  # pandas is slow to say that an instance lacks an attribute.
    if kind is list or kind is np.ndarray:
        return ""
    if hasattr(kind, "iloc") and not hasattr(kind, "compute"):
        return "pandas"
    roots = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((root for root in roots if root in ("polars", "pyarrow")), "")


def read_cells(name: str, column: Column) -> Cells:
    """A column as the values that its dtype holds, or else as text."""
    if isinstance(column, Cells):
        return column
    read = _READERS.get(library_of(column), _from_numpy)
    if type(column) is not list:
        cells = read(name, column)
    elif (classes := set(map(type, column))) == {float}:
        cells = Cells("number", np.array(column))
    elif classes == {int} and max(map(abs, column)) <= LARGEST_EXACT:
        cells = Cells("number", np.array(column, np.float64))
    else:
        cells = None
    return cells or _from_objects(*_distinct(name, column))


def read_as_text(name: str, column: Column, kind: Kind = "text") -> Cells:
    """A column as text, whatever its dtype."""
    codes, values = _distinct(name, column.values if isinstance(column, Cells) else column)
    return Cells(kind, codes, _texts(values))


def _from_numpy(name: str, array: np.ndarray) -> Cells | None:
    kind = array.dtype.kind
    if kind == "c":
        raise MoonletError(f"Complex data not supported: column {quoted(name)}.")
    if kind == "M":
        return Cells("date", array.astype("M8[us]", copy=False))
    if kind == "m":
        exact = array if array.dtype == "m8[ns]" else array.astype("m8[us]")
        return Cells("number", exact / np.timedelta64(1, "s"))
    return _numbers(array, kind != "f") if kind in "fiu" else None


def _from_pandas(name: str, series: Any) -> Cells | None:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(name, series.values)
    if dtype.name == "category":
        return read_as_text(name, series, "category")
    if hasattr(dtype, "pyarrow_dtype"):
        return _from_arrow(name, series.array.__arrow_array__())
    if dtype.name.startswith("period"):
        return _from_numpy(name, series.array.to_timestamp().to_numpy())
    if dtype.kind == "M":
        return Cells("date", series.to_numpy("M8[us]"), zone=name_of_zone(dtype.tz))
    if dtype.kind in "fiu":
        return _numbers(series.to_numpy(np.float64, na_value=np.nan), dtype.kind != "f")
    return None


def _from_polars(name: str, series: Any) -> Cells | None:
    import polars as pl

    dtype = series.dtype
    if dtype.is_numeric():
        is_whole = dtype.is_integer() or getattr(dtype, "scale", None) == 0
        floats = series if isinstance(dtype, pl.Float64) else series.cast(pl.Float64)
        return _numbers(floats.to_numpy(), is_whole)
    if dtype == pl.Time:
        return Cells("time", series.cast(pl.Int64).cast(pl.Duration("ns")).to_numpy())
    if dtype.is_temporal():
        cells = _from_numpy(name, series.to_numpy())
        return cells and cells._replace(zone=getattr(dtype, "time_zone", None) or "")
    if dtype.is_nested() or dtype == pl.Binary:
        raise _not_one_value(name, f"it holds {dtype.base_type()} values")
    kinds: dict[Any, Kind] = {pl.String: "text", pl.Categorical: "category", pl.Enum: "category"}
    kind = kinds.get(dtype.base_type())
    return kind and read_as_text(name, series, kind)


def _from_arrow(name: str, array: Any) -> Cells | None:
    from pyarrow import types

    dtype = array.type
    if types.is_dictionary(dtype):
        return read_as_text(name, array, "category")
    if types.is_integer(dtype) or types.is_floating(dtype):
        return _numbers(array.to_numpy(zero_copy_only=False), types.is_integer(dtype))
    if types.is_timestamp(dtype) or types.is_date(dtype) or types.is_duration(dtype):
        cells = _from_numpy(name, array.to_numpy(zero_copy_only=False))
        return cells and cells._replace(zone=getattr(dtype, "tz", None) or "")
    return None


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}


def _numbers(array: np.ndarray, are_whole: bool) -> Cells:
    values = array.astype(np.float64, copy=False)
    is_long = are_whole and (abs(values) > LARGEST_EXACT).any()
    return Cells("long integer" if is_long else "number", values)


def _from_objects(codes: np.ndarray, distinct: Sequence[Any]) -> Cells:
    classes = set(map(type, distinct))
    if classes <= {str, np.str_}:
        return Cells("text", codes, distinct)
    if classes == {float}:  # The commonest case, which needs no text for each value.
        return Cells("number", np.array([*distinct, np.nan])[codes])
    texts = _texts(distinct)
    values = [value if text else None for value, text in zip(distinct, texts, strict=True)]
    classes = set(map(type, values)) - {type(None)}

    def all_are(*kinds: type) -> bool:
        return all(issubclass(each, kinds) for each in classes)

    if classes and all_are(bool, np.bool_):
        return Cells("boolean", codes, texts)
    if classes and all_are(timedelta, np.timedelta64):
        return Cells(
            "number", (np.array([*values, None], "m8[us]") / np.timedelta64(1, "s"))[codes]
        )
    if all_are(*_NUMBERS):
        are_whole = not classes & {float, np.float64} and "." not in "".join(texts)
        with suppress(OverflowError):  # An integer of hundreds of digits is read as text.
            return _numbers(np.array([*values, None], np.float64)[codes], are_whole)
    zones = (value.tzinfo for value in values if isinstance(value, datetime) and value.tzinfo)
    if zone := next(zones, None):
        return Cells("text", codes, texts, name_of_zone(zone))
    if all_are(date, np.datetime64):
        return Cells("date", np.array([*values, None], "M8[us]")[codes])
    return Cells("text", codes, texts)


def _texts(values: Sequence[Any]) -> list[str]:
    """Text stays as it was written, and a missing value is empty."""
    return [value if type(value) is str else as_text(value) or "" for value in values]


def _distinct(name: str, column: Column) -> tuple[np.ndarray, Sequence[Any]]:
    """Each row's place among the distinct values, or -1 for missing, and those values."""
    library = library_of(column)
    try:
        if library == "pandas" and hasattr(column.dtype, "pyarrow_dtype"):
            return _distinct_arrow(name, column.array.__arrow_array__())
        if library == "pandas":
            codes, values = column.array.factorize()
            floats = values.dtype.kind == "f"  # tolist would spell a float32 0.1 with 17 digits
            return codes, list(values) if floats else values.tolist()
        if library == "polars":
            if column.dtype.is_float():
                return _distinct(name, column.to_numpy())
            if len(column) > _FEW_ROWS and (found := _distinct_polars(column)):
                return found
            column = column.to_list()
        elif library == "pyarrow":
            return _distinct_arrow(name, column)
        if isinstance(column, np.ndarray) and column.dtype.kind in "fiubUSMm":
            values, codes = np.unique(column, return_inverse=True)
            return codes, list(values)
        index: dict[Any, int] = {None: -1}
        codes = np.array([index.setdefault(cell, len(index) - 1) for cell in column], np.intp)
        return codes, list(index)[1:]
    except TypeError as error:
        raise _not_one_value(name, str(error)) from error


def _distinct_polars(series: Any) -> tuple[np.ndarray, list[Any]] | None:
    import polars as pl

    if series.dtype == pl.Boolean:
        truths = series.drop_nulls().unique().sort().to_list()
        places = series.cast(pl.Int8) - (truths == [True])
        return places.fill_null(-1).to_numpy().astype(np.intp), truths
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    text = series.cast(pl.String)
    present = text.drop_nulls()
    probe = present.gather(np.arange(0, len(present), 1 + len(present) // _PROBED_ROWS))
    if len(probe.unique()) > 0.99 * len(probe):  # Finding the few repeats would save nothing.
        is_present = text.is_not_null().to_numpy()
        return np.where(is_present, is_present.cumsum() - 1, -1), present.to_list()
    values = present.unique()
    codes = text.cast(pl.Enum(values)).to_physical().cast(pl.Float64).to_numpy()
    return np.nan_to_num(codes, nan=-1).astype(np.intp), values.to_list()


def _distinct_arrow(name: str, array: Any) -> tuple[np.ndarray, Sequence[Any]]:
    import pyarrow as pa

    if pa.types.is_floating(array.type):
        return _distinct(name, array.to_numpy(zero_copy_only=False))
    if array.type not in (pa.string(), pa.large_string()) and not pa.types.is_dictionary(
        array.type
    ):
        return _distinct(name, array.to_pylist())
    encoded = pa.chunked_array(array if hasattr(array, "chunks") else [array])
    encoded = encoded.dictionary_encode().combine_chunks()
    codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    is_used = np.bincount(codes + 1, minlength=len(encoded.dictionary) + 1)[1:] > 0
    places = np.append(is_used.cumsum() - 1, -1)  # A dictionary may have values that no row has.
    return places[codes], encoded.dictionary.filter(is_used).to_pylist()


def _not_one_value(name: str, reason: str) -> MoonletError:
    return MoonletError(
        f"Column {quoted(name)}: a cell must be one number, date or text ({reason})."
    )
