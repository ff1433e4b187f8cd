"""One column of cells to the type that was decided for it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from moonlet.data.schema.dates import FIRST_SHORT_YEAR, parse_dates, parse_times
from moonlet.data.schema.numbers import parse_numbers
from moonlet.data.spelling import MANY_LEVELS, MISSING_VALUE, category_key
from moonlet.data.table import ColumnType, Conventions
from moonlet.errors import MoonletError
from moonlet.notes import quoted

DTYPES = {
    "number": pl.Float64(),
    "category": pl.String(),
    "date": pl.Datetime("us"),
    "time": pl.Time(),
    "empty": pl.Float64(),
}
_MAY_CHANGE = r"(?i)^$|^[?#<(\\ ]|^n.{1,3}$| $|[^ -~]"  # what is padded, missing or not ASCII


class Converted(NamedTuple):
    values: pl.Series
    unreadable: list[int]  # rows that hold something, but not a value of this type


def stored_type(cells: pl.Series) -> ColumnType | None:
    """The type that a column's dtype settles, or None for text."""
    dtype = cells.dtype
    if isinstance(dtype, pl.String):
        return None
    if dtype.is_numeric() or dtype == pl.Duration:
        return "number"
    if dtype.is_temporal():
        return "time" if dtype == pl.Time else "date"
    if dtype.is_nested() or dtype == pl.Binary:
        raise MoonletError(
            f"Column {quoted(cells.name)} holds {dtype.base_type()} values, but a cell must be "
            "one number, date or text."
        )
    return "category"


def is_blank(cells: pl.Series) -> bool:
    return cells.null_count() == len(cells) or (cells.dtype.is_float() and cells.is_nan().all())


def category_keys(name: str, values: Iterable[Any], conventions: Conventions) -> list[str | None]:
    # With no convention to go by, as for a categorical dtype, NA is what the user called it.
    na_is_code = name in conventions.get("na_is_code", [name])
    return [category_key(value, na_is_code, conventions.get("missing", ())) for value in values]


def convert_category(cells: pl.Series, conventions: Conventions) -> tuple[pl.Series, list[str]]:
    """Make a String column of category keys from cells. Also gives the keys, unless many."""
    if not cells.dtype.is_numeric() and not cells.dtype.is_temporal():
        cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    many = len(distinct) > MANY_LEVELS and cells.dtype == pl.String
    if many and not conventions.get("missing"):  # most keys are the text itself: skip those
        distinct = distinct.filter(distinct.str.contains(_MAY_CHANGE))
    values = distinct.to_numpy() if cells.dtype.is_float() else distinct.to_list()
    keys = pl.Series(category_keys(cells.name, values, conventions), dtype=pl.String)
    if cells.dtype != pl.String:
        cells = cells.replace_strict(distinct, keys, default=None, return_dtype=pl.String)
    elif (changed := keys.ne_missing(distinct)).any():
        cells = cells.replace(distinct.filter(changed), keys.filter(changed))
    return cells, [] if many else keys.drop_nulls().to_list()


def convert(cells: pl.Series, wanted: ColumnType, conventions: Conventions) -> Converted:
    """Make a number, date or time column, of the dtype in `DTYPES`, with null for missing."""
    missing = conventions.get("missing", [])
    values, unreadable = cells, []
    if wanted == "empty" or cells.null_count() == len(cells):
        values = pl.Series(cells.name, dtype=DTYPES[wanted]).clear(len(cells))
    elif stored_type(cells) != wanted and (cells.dtype, wanted) != (pl.Boolean, "number"):
        text = cells.cast(pl.String)
        text = text.set(text.str.strip_chars().is_in(missing), None) if missing else text
        values = _parse(text, wanted, conventions)
        if values.null_count() > text.null_count():
            failed = (values.is_null() & text.is_not_null()).arg_true()
            spelled = text.gather(failed).str.strip_chars().str.to_lowercase()
            unreadable = failed.filter(~spelled.is_in(list(MISSING_VALUE))).to_list()
    values = _standardize(values, wanted)
    if missing and wanted == "number":  # a code such as -999, however it is written
        codes = parse_numbers(pl.Series(missing), "point").drop_nulls().to_list()
        values = values.set(values.is_in(codes), None)
    return Converted(values, unreadable)


def _parse(text: pl.Series, wanted: ColumnType, conventions: Conventions) -> pl.Series:
    if wanted == "date":
        first_year = int(conventions.get("centuries", {}).get(text.name, FIRST_SHORT_YEAR))
        return parse_dates(text.str.strip_chars(), conventions.get("date_order", "day"), first_year)
    if wanted == "time":
        return parse_times(text.str.strip_chars())
    unit = conventions.get("units", {}).get(text.name, "")
    values = parse_numbers(text, conventions.get("decimal", "point"), unit)
    if text.name in conventions.get("fractions", ()):
        return values.zip_with(~text.str.contains("%", literal=True), values / 100)
    if text.name in conventions.get("hundredths", ()):
        return values * 100
    return values


def _standardize(values: pl.Series, kind: ColumnType) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values if values.dtype == DTYPES[kind] else values.cast(DTYPES[kind])
