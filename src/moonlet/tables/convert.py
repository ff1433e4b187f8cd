"""One column of cells to the type that was decided for it."""

from typing import NamedTuple

import polars as pl

from moonlet.errors import MoonletError
from moonlet.tables.dates import parse_dates, parse_times
from moonlet.tables.numerals import parse_numbers
from moonlet.tables.spelling import MISSING_VALUE, quoted
from moonlet.tables.table import ColumnType, Conventions

DTYPES = {
    "number": pl.Float64(),
    "category": pl.String(),
    "date": pl.Datetime("us"),
    "time": pl.Time(),
    "empty": pl.Float64(),
}


class Converted(NamedTuple):
    values: pl.Series
    unreadable: list[int]  # rows that hold something, but not a value of this type


def stored_type(cells: pl.Series) -> ColumnType | None:
    """The type that a column's dtype settles, or None for text."""
    dtype = cells.dtype
    if dtype.is_numeric() or dtype == pl.Duration:
        return "number"
    if dtype.is_temporal():
        return "time" if dtype == pl.Time else "date"
    if dtype.is_nested() or dtype == pl.Binary:
        raise MoonletError(
            f"Column {quoted(cells.name)} holds {dtype.base_type()} values, but a cell must be "
            "one number, date or text."
        )
    return None if dtype == pl.String else "category"


def convert(cells: pl.Series, wanted: ColumnType, conventions: Conventions) -> Converted:
    """Make a number, date or time column, of the dtype in `DTYPES`, with null for missing."""
    if stored_type(cells) == wanted or (cells.dtype == pl.Boolean and wanted == "number"):
        return Converted(_standardize(cells, wanted), [])
    if wanted == "empty" or cells.null_count() == len(cells):
        return Converted(cells.clear().cast(pl.Null).cast(DTYPES[wanted]).clear(len(cells)), [])

    text = cells.cast(pl.String)
    if missing := conventions.get("missing"):
        text = text.set(text.is_in(missing), None)
    if wanted == "number":
        values = _numbers(text, conventions)
    elif wanted == "date":
        values = parse_dates(text.str.strip_chars(), conventions.get("date_order", "day"))
    else:
        values = parse_times(text.str.strip_chars())
    if values.null_count() == text.null_count():
        return Converted(_standardize(values, wanted), [])
    failed = (values.is_null() & text.is_not_null()).arg_true()
    blank = text.gather(failed).str.strip_chars().str.to_lowercase().is_in(list(MISSING_VALUE))
    return Converted(_standardize(values, wanted), failed.filter(~blank).to_list())


def _numbers(text: pl.Series, conventions: Conventions) -> pl.Series:
    unit = conventions.get("units", {}).get(text.name, "")
    values = parse_numbers(text, conventions.get("decimal", "point"), unit)
    if text.name in conventions.get("fractions", ()):
        return values.zip_with(~text.str.contains("%", literal=True), values / 100)
    return values


def _standardize(values: pl.Series, kind: ColumnType) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values if values.dtype == DTYPES[kind] else values.cast(DTYPES[kind])
