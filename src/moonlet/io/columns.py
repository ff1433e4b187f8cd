"""One column of a batch to its type. Polars casts the plain cells, and `convert` the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from moonlet.data.convert import category_keys, convert, missing_codes, zone_of
from moonlet.data.spelling import MANY_LEVELS
from moonlet.data.table import ColumnType, Conventions
from moonlet.data.words import tags_in

_MAY_CHANGE = r"(?i)^$|^[?#<(\\ ]|^n.{1,3}$| $|[^ -~]"  # what is padded, missing or not ASCII


class TypedColumn(NamedTuple):
    values: pl.Series
    """Float64, String, Datetime or Time, with null for missing. A zoned date is in UTC."""
    unreadable: Sequence[int] = ()
    spellings: Sequence[str] = ()
    """As in `Table.spellings`."""
    levels: Sequence[str] = ()
    """Of a category, unless it has many."""


def type_column(
    cells: pl.Series, wanted: ColumnType, conventions: Conventions, takes_words: bool
) -> TypedColumn:
    name = cells.name
    if wanted == "category":
        return _category(cells, conventions)
    if wanted == "empty":
        return TypedColumn(pl.Series(name, dtype=pl.Float64).clear(len(cells)))
    if wanted == "number":
        return _numbers(cells, conventions, takes_words)
    values, unreadable, _ = convert(name, cells, wanted, conventions, takes_words)
    if wanted == "time":
        nanoseconds = pl.Series(name, values.astype("m8[ns]")).cast(pl.Int64)
        return TypedColumn(nanoseconds.cast(pl.Time), unreadable)
    dates = pl.Series(name, values)
    is_zoned = "time_zones" in conventions and zone_of(name, conventions)
    return TypedColumn(dates.dt.replace_time_zone("UTC") if is_zoned else dates, unreadable)


def cast_plain_numbers(cells: pl.Series, conventions: Conventions) -> pl.Series:
    """Float64, with null for text that is more than digits, a sign and the decimal mark."""
    if cells.dtype == pl.String and conventions.get("decimal") == "comma":
        # A point now separates thousands, so it must make the cast fail.
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() and cells.str.contains("^ | $").any():
        return cells.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers


def _numbers(cells: pl.Series, conventions: Conventions, takes_words: bool) -> TypedColumn:
    if cells.dtype == pl.String or cells.dtype.is_numeric():
        values = cast_plain_numbers(cells, conventions)
    else:
        values = pl.Series(cells.name, dtype=pl.Float64).clear(len(cells))
    if conventions.get("missing"):  # `convert` knows them, so it gets their rows too.
        is_missing = values.is_in(missing_codes(conventions).tolist())
        if cells.dtype == pl.String:
            is_missing |= cells.is_in(conventions["missing"])
        values = values.set(is_missing.fill_null(False), None)
    if values.null_count() == cells.null_count():
        return TypedColumn(values)
    rest = (values.is_null() & cells.is_not_null()).arg_true()
    numbers, unreadable, words = convert(
        cells.name, cells.gather(rest), "number", conventions, takes_words
    )
    is_filled = ~np.isnan(numbers) | (tags_in(numbers) >= 0)
    values = values.scatter(rest.filter(is_filled), pl.Series(numbers[is_filled]))
    return TypedColumn(values, rest.to_numpy()[list(unreadable)].tolist(), words)


def _category(cells: pl.Series, conventions: Conventions) -> TypedColumn:
    if not cells.dtype.is_numeric() and not cells.dtype.is_temporal():
        cells = cells.cast(pl.String)
    distinct, spellings = cells.drop_nulls().unique(), []
    many = len(distinct) > MANY_LEVELS and cells.dtype == pl.String
    if many and not conventions.get("missing"):  # Most levels are the text itself: skip those.
        distinct = distinct.filter(distinct.str.contains(_MAY_CHANGE))
    values = distinct.to_numpy() if cells.dtype.is_float() else distinct.to_list()
    keys = pl.Series(category_keys(cells.name, values, conventions), dtype=pl.String)
    if cells.dtype != pl.String:
        cells = cells.replace_strict(distinct, keys, default=None, return_dtype=pl.String)
    elif (changed := keys.ne_missing(distinct)).any():
        spellings = [text for text in distinct.filter(changed).to_list() if text]
        cells = cells.replace(distinct.filter(changed), keys.filter(changed))
    return TypedColumn(cells, (), spellings, [] if many else keys.drop_nulls().to_list())
