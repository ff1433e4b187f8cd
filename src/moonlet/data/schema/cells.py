"""What each cell of text could be, and which conventions it proves."""

import polars as pl

from moonlet.data.schema.dates import DATE, DAY_AND_MONTH, TIME, respell
from moonlet.data.schema.numbers import MARK, NUMBER, UNIT, plain, shown_decimal
from moonlet.data.spelling import MISSING, MISSING_VALUE

_TEXT, _KIND = pl.col("text"), pl.col("kind")


def describe_cells(text: pl.DataFrame, missing: list[str]) -> pl.DataFrame:
    """A row for each distinct cell of each String column. `missing` are the user's spellings.

    Returns
    -------
    name, text, count : the column, the cell, and how often it occurs there
    kind : "number", "date", "time", "word", "missing", or "dash", which is missing among values
    unit : what follows a number, such as kg
    decimal, date_order : the convention that the cell proves, if any
    two_numbers, two_dates : whether it reads differently in each convention
    first, second : the leading parts of a date such as 03/04/2024
    """
    stacked = text.unpivot(variable_name="\0", value_name="\0\0") if text.width else None
    stacked = pl.DataFrame(stacked, schema={"\0": pl.String, "\0\0": pl.String})
    cells = stacked.rename({"\0": "name", "\0\0": "text"}).lazy().drop_nulls()
    cells = cells.group_by("name", "text", maintain_order=True).len("count")
    cells = cells.with_columns(_TEXT.str.strip_chars(), bare=plain(_TEXT))
    bare, lower = pl.col("bare"), _TEXT.str.to_lowercase()
    is_number = pl.any_horizontal(bare.str.contains(form) for form in NUMBER.values())
    unit = _TEXT.str.extract_groups(UNIT).struct
    cells = cells.with_columns(unit=pl.when(~is_number).then(pl.coalesce(unit[0], unit[1])))
    without_unit = plain(_TEXT.str.strip_suffix(pl.col("unit")))
    cells = cells.with_columns(bare=pl.coalesce(without_unit, bare))
    odd = _TEXT.str.contains("[0-9].{4,}[0-9]|[0-9]{4}") & ~_TEXT.str.contains(DATE)
    known = cells.with_columns(is_number=is_number, odd=odd & ~is_number).collect()
    dated = _TEXT
    if known["odd"].any():  # respelling is slow
        dated = pl.coalesce(respell(pl.when("odd").then(_TEXT)), _TEXT)
    cells = known.lazy().with_columns(dated=dated)
    cells = cells.with_columns(
        kind=pl.when(lower.is_in(list(MISSING)) | _TEXT.is_in(missing))
        .then(pl.lit("missing"))
        .when(lower.is_in(list(MISSING_VALUE)))
        .then(pl.lit("dash"))
        .when("is_number")
        .then(pl.lit("number"))
        .when(pl.col("dated").str.contains(DATE))
        .then(pl.lit("date"))
        .when(bare.str.contains(TIME))
        .then(pl.lit("time"))
        .otherwise(pl.lit("word")),
        decimal=shown_decimal(bare),
        first=pl.col("dated").str.extract(DAY_AND_MONTH, 1).cast(pl.Int8),
        second=pl.col("dated").str.extract(DAY_AND_MONTH, 2).cast(pl.Int8),
    )
    first, second, is_date = pl.col("first"), pl.col("second"), _KIND == "date"
    marked = bare.str.contains(MARK)
    return cells.with_columns(
        unit=pl.when(_KIND == "number").then("unit"),
        two_numbers=(_KIND == "number") & marked & pl.col("decimal").is_null(),
        two_dates=is_date & (first != second),
        date_order=pl.when(is_date & (first > 12))
        .then(pl.lit("day"))
        .when(is_date & (second > 12))
        .then(pl.lit("month")),
    ).collect()
