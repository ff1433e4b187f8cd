"""`read_table`: a whole file as a Polars frame, from which `as_table` gives the file's table."""

import math
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.schema.numbers import MULTIPLIER, unit_key
from moonlet.data.spelling import as_text
from moonlet.data.table import LARGEST_EXACT
from moonlet.data.words import tag_of, tags_in
from moonlet.io.opening import Input
from moonlet.io.options import ReadOptions
from moonlet.io.reading import ReadingWarning, TableFile
from moonlet.io.rows import FileBatch
from moonlet.notes import warn


def read_table(file: Input, **options: Any) -> pl.DataFrame:
    """Read a CSV, JSON, Excel or Parquet file, or a folder of them, as the command line does.

    The separator, header, encoding, conventions and column types are worked out from the file.
    An ambiguous or broken file raises `MoonletError`, and a row is never dropped, nor a
    convention assumed, without a `ReadingWarning`.

    Parameters
    ----------
    file : path or open binary file
    **options
        Any of `sheet`, `separator`, `encoding`, `header_row`, `decimal`, `date_order`, `missing`,
        `categorical`, `numeric` and `bad_rows`, as the command line's options: see docs/files.md.

    Returns
    -------
    polars.DataFrame
        Columns of Int64, Float64, String, Categorical, Date, Datetime or Time; null is missing.
        Numbers with words among them stay String, as the estimators learn from both.

    Examples
    --------
    >>> import io
    >>> read_table(io.BytesIO(b"city;price\\nOslo;1.234,5\\n")).rows()
    [('Oslo', 1234.5)]
    """
    table = TableFile(file, ReadOptions(**options))
    rows = table.read()
    warn(table.notes, ReadingWarning)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        columns = pool.map(lambda cells: _natural(cells, rows, table), rows.frame)
    return pl.DataFrame({column.name: column for column in columns})


def _natural(column: pl.Series, rows: FileBatch, file: TableFile) -> pl.Series:
    """A column in the dtype that a person expects, and that keeps what a model needs of it."""
    name = column.name
    if column.dtype == pl.String:
        return column.cast(pl.Categorical) if name in file.declared else column
    if zone := file.conventions["time_zones"].get(name):
        return column if zone[0] in "+-" else column.dt.convert_time_zone(zone)
    if column.dtype == pl.Datetime:
        return column.cast(pl.Date) if (column.dt.truncate("1d") == column).all() else column
    if column.dtype != pl.Float64:
        return column
    unit, words = file.conventions["units"].get(name, ""), rows.spellings.get(name, ())
    if name not in file.declared and (words or MULTIPLIER.fullmatch(unit_key(unit))):
        return _as_text(column, unit, words)
    if words:  # The user asked for numbers. The words stay in them as tagged NaN.
        return column
    if math.isnan(column.sum()):
        column = column.fill_nan(None)
    if any(value % 1 for value in column.head(20) if value is not None):
        return column
    whole = column.cast(pl.Int64, strict=False)
    is_exact = whole.eq_missing(column).all() and (column.abs() <= LARGEST_EXACT).all()
    return whole if is_exact else column


def _as_text(column: pl.Series, unit: str, words: Collection[str]) -> pl.Series:
    """Numbers written with a decimal point and their unit, and the words among them."""
    word_of = {tag_of(word): word for word in sorted(words)}
    bits, places = np.unique(column.to_numpy().view(np.int64), return_inverse=True)
    values = bits.view(np.float64)
    texts = [
        word_of.get(tag) if math.isnan(value) else f"{as_text(value)} {unit}".rstrip()
        for value, tag in zip(values.tolist(), tags_in(values).tolist(), strict=True)
    ]
    return pl.Series(column.name, texts, pl.String).gather(places)
