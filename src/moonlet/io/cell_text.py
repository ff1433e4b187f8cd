"""Typed cells of a workbook or JSON file as text, so that they are read as a CSV file's are."""

from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

import polars as pl

from moonlet.data.schema.numbers import MARK, NUMBER, plain, shown_decimal
from moonlet.data.spelling import as_text
from moonlet.io import notes
from moonlet.notes import Note


class Percent(Decimal):
    """A number as its cell shows it before a % sign: 12 for 12%."""


def choose_decimal(cells: Iterable[Any], usual: str) -> tuple[str, list[Note]]:
    """The decimal mark of the numbers that were typed as text, or else `usual`."""
    texts = sorted({cell for cell in cells if type(cell) is str})
    frame = pl.DataFrame({"text": texts}, {"text": pl.String}).select(plain(pl.first()))
    if shown := frame.select(shown_decimal(pl.first()).drop_nulls().mode().max()).item():
        return shown, []
    doubtful = frame.filter(pl.first().str.contains(NUMBER[usual]), pl.first().str.contains(MARK))
    return usual, [notes.assumed_decimal_in_text(cell, usual) for cell in doubtful["text"].head(1)]


def cell_text(cell: Any, decimal: str) -> str:
    """Numbers are written with the file's decimal mark, to agree with those typed as text."""
    if type(cell) is float:
        text = repr(cell).removesuffix(".0") if abs(cell) < 1e16 else as_text(cell) or ""
    elif type(cell) is Percent:
        text = f"{cell:f}%"
    elif type(cell) is timedelta:
        return cell_text(cell.total_seconds(), decimal)
    else:
        return as_text(cell) or ""
    return text.replace(".", ",") if decimal == "comma" else text
