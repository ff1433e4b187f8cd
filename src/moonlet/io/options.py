"""What a person can say about a file when it does not speak for itself."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from moonlet.errors import MoonletError
from moonlet.io import notes

DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day", "month", "year"]
BadRows = Literal["stop", "skip", "keep"]
TABLE_SUFFIXES = {  # the files that are read in a folder
    *(".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
}


def table_suffix(path: Path) -> str:
    """The suffix that tells a file's format: .csv for a.csv.gz, but .bak for a.csv.bak."""
    is_compressed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip")
    return (Path(path.stem) if is_compressed else path).suffix.lower()


@dataclass
class ReadOptions:
    """Settings that overrule what would be decided from the file. See docs/files.md.

    Attributes
    ----------
    sheet : the name of a workbook's sheet, or its position from 1
    separator : one character, "tab" or "space"
    encoding : any of Python's text encodings
    header_row : the line that holds the column names, from 1; 0 if there is none
    decimal : "point" or "comma"
    date_order : whether "day", "month" or "year" comes first in 01/02/03
    missing : further spellings of a missing value
    categorical : columns that are categories whatever they look like
    numeric : columns that are numbers whatever they look like
    bad_rows : at a ragged row or an unreadable cell, "stop"; "skip" the row; or "keep" the row
        with what cannot be read as missing
    """

    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    bad_rows: BadRows = "stop"

    def __post_init__(self) -> None:
        lists = map(_as_list, (self.missing, self.categorical, self.numeric))
        self.missing, self.categorical, self.numeric = lists
        for name, kind in (
            ("decimal", DecimalMark),
            ("date_order", DateOrder),
            ("bad_rows", BadRows),
        ):
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise MoonletError(notes.not_a_choice(name, str(value), list(get_args(kind))))
        if self.separator is not None:
            mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
                raise MoonletError(f"A separator is one character, tab or space, not {mark!r}.")
            self.separator = mark
        if self.header_row is not None and self.header_row < 0:
            raise MoonletError("The header row is a line number from 1, or 0 for no header.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)  # also refuses codecs that are not for text
            except (LookupError, ValueError):
                raise MoonletError(f"There is no text encoding {self.encoding!r}.") from None
            self.encoding = codecs.lookup(self.encoding).name


def _as_list(values: Sequence[str] | str | None) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values or ()]
