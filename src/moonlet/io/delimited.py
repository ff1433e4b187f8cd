"""CSV and its relatives: choosing the separator, and splitting blocks of text into cells."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import islice, starmap
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from moonlet.data.limits import check_width
from moonlet.errors import MoonletError
from moonlet.io.blocks import Blocks, count
from moonlet.io.layout import (
    CELLS,
    COMMENT_SIGNS,
    HEAD_ROWS,
    LINE,
    Row,
    find_layout,
    is_value,
    usual_width,
)
from moonlet.io.options import ReadOptions
from moonlet.io.sources import Grid
from moonlet.notes import Note

HEAD_BYTES = 200_000
_DASHED_ZERO = b" -   "  # as Excel's accounting formats write 0. Any other dash is a gap.
BLOCKS_AHEAD = 2  # split on other threads while a batch is typed and used


class Dialect(NamedTuple):
    name: str
    separator: str
    padding: str = ""  # a regular expression for a run of blanks that counts as one separator

    def squeeze(self, block: bytes) -> bytes:
        """Replace each run of padding with one separator."""
        if not self.padding:
            return block
        lines = pl.Series([block.decode()]).str.split("\n").explode().str.strip_chars(" \t")
        return lines.str.replace_all(self.padding, self.separator).str.join("\n").item().encode()


# In order of preference: a decimal comma or a comma in text is likelier than a stray tab.
DIALECTS = [
    Dialect("tab-separated", "\t"),
    Dialect("semicolon-separated", ";"),
    Dialect("comma-separated", ","),
    Dialect("bar-separated", "|"),
    Dialect("aligned with tabs", "\t", "\t{2,}"),
    Dialect("aligned with spaces", "\t", "[ \t]{2,}"),
    Dialect("space-separated", " ", "[ \t]{2,}|\t"),
]
ONE_COLUMN = Dialect("one column", "\x1f")


class TextFile(Grid):
    def __init__(self, blocks: Blocks, options: ReadOptions, expected: Collection[str]) -> None:
        super().__init__(name := blocks.name)
        self.blocks = blocks
        start = options.header_row or 1
        _, block = next(self._blocks_from(start), (start, b""))
        head = _head_of(block)
        self._check_is_table(head)
        if mark := options.separator:
            plain = [dialect for dialect in DIALECTS if dialect.separator == mark]
            self.dialect = plain[0] if plain else Dialect(f"separated by {mark!r}", mark)
        else:
            self.dialect = _choose_dialect(head)
        self.separator = mark = self.dialect.separator
        self._has_dashed_zeros = mark in ",;\t" and _DASHED_ZERO in block
        rows = {start + line: row for line, row in _split_head(head, self.dialect).items()}
        check_width(usual_width(list(rows.values())), name)
        try:
            layout = find_layout(rows, options.header_row, expected, name)
        except MoonletError:
            self._split_by_row(start, self.dialect.squeeze(head))  # a quote may be the real cause
            raise
        self.set_layout(layout)

    @property
    def notes(self) -> list[Note]:
        return self._notes + self.blocks.notes

    def describe(self) -> list[str]:
        return [self.dialect.name, self.blocks.encoding or "utf-8", self.describe_header()]

    def estimate_rows(self) -> int:
        return self.blocks.estimate_lines()

    def parts(self, size: int) -> list[Self]:
        parts = []
        for blocks in self.blocks.parts(size):
            parts.append(copy(self))
            parts[-1].blocks = blocks
        return parts

    def batches(self, plain: Collection[str]) -> Iterator[pl.DataFrame]:
        text: dict[str, pl.DataType] = {str(at): pl.String() for at in range(self.layout.width)}
        floats = {str(at): pl.Float64() for at, name in enumerate(self.names) if name in plain}

        def split(line: int, block: bytes) -> pl.DataFrame:
            if self._has_dashed_zeros:
                block = re.sub(rb"(?<![^,;\t\n])%b(?![^,;\t\n])" % _DASHED_ZERO, b"0", block)
            block = self.dialect.squeeze(block)
            frame = self._split_regular(line, block, text | floats) if floats else None
            if frame is None:
                frame = self._split_regular(line, block, text)
            if frame is None:
                frame = self._split_irregular(line, block, text)
            return self.finish(frame)

        blocks = self._blocks_from(self.layout.first_line)
        yield from starmap(split, islice(blocks, 1))  # type inference often needs no more
        with ThreadPoolExecutor(BLOCKS_AHEAD) as pool:
            coming = deque(pool.submit(split, *block) for block in islice(blocks, BLOCKS_AHEAD))
            while coming:
                coming.extend(pool.submit(split, *block) for block in islice(blocks, 1))
                yield coming.popleft().result()

    def _blocks_from(self, start: int) -> Iterator[tuple[int, bytes]]:
        for line, block in self.blocks:
            if line < start:
                block = b"".join(block.split(b"\n", start - line)[start - line :])
            if block:
                yield max(line, start), block

    def _split_regular(
        self, line: int, block: bytes, schema: dict[str, pl.DataType]
    ) -> pl.DataFrame | None:
        """Polars' reading of a block, or None unless every row is sure to be whole."""
        mark, quoted = self.dialect.separator, b'"' in block
        try:
            frame = pl.read_csv(block, has_header=False, separator=mark, schema=schema)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None

        # Only quoted cells can hold a separator or a line end. To search them all at once, they
        # are joined into one string, with a NUL before each.
        text = [cells for cells in frame if cells.dtype == pl.String] if quoted else []
        inside = "".join("\0" + cells.str.join("\0").item() for cells in text).encode()
        if b'"' in inside and re.search(rb'\0 +"', inside):
            return None  # Polars takes a quote that follows a space as text

        lines = np.arange(line, line + len(frame))
        if spare := count(block, "\n") + (block[-1:] != b"\n") - len(frame):
            found = (c.str.count_matches("\n", literal=True).fill_null(0).to_numpy() for c in text)
            breaks = sum(found, np.zeros(len(frame), np.int64))
            if breaks.sum() != spare:
                return None
            lines += breaks.cumsum() - breaks
        # Polars refuses a long row but pads a short or blank one, whose last cell is then null.
        lengths = pl.Series(CELLS, dtype=pl.Int64).clear(len(frame))
        if frame[:, -1].has_nulls():
            lacking = len(frame) * (frame.width - 1) - count(block, mark) + count(inside, mark)
            if lacking:
                empty = _empty_lines(block)
                if spare or lacking != len(empty) * (frame.width - 1):
                    return None
                lengths.scatter(empty, 0)
        return frame.hstack([pl.Series(LINE, lines), lengths])

    def _split_irregular(
        self, line: int, block: bytes, schema: dict[str, pl.DataType]
    ) -> pl.DataFrame:
        """Go through a block row by row, to tell which rows have the wrong length."""
        rows, width = self._split_by_row(line, block), len(schema)
        lengths: list[int | None] = []
        for row in rows.values():
            length = len(row)
            whole = length == width or (
                length >= self.layout.used and not "".join(row[width:]).strip()
            )
            lengths.append(None if whole else length)
            if length != width:
                row[:] = (row + [""] * width)[:width]
        frame = pl.DataFrame(list(rows.values()), schema, orient="row")
        return frame.with_columns(pl.Series(LINE, list(rows)), pl.Series(CELLS, lengths, pl.Int64))

    def _split_by_row(self, line: int, block: bytes) -> dict[int, Row]:
        rows, reader, start = {}, _reader(block, self.dialect, strict=True), line
        try:
            for row in reader:
                rows[line], line = row, start + reader.line_num
        except csv.Error as error:
            if "field limit" in str(error):
                raise self.cell_too_long(line) from None
            raise MoonletError(
                f"{self.at(line)}: a quote opens a cell but does not close it. Close it, or write "
                'a quote that is part of the text as "" within a quoted cell.'
            ) from None
        return rows

    def _check_is_table(self, head: bytes) -> None:
        start = head[:2000].lstrip()
        controls = len(re.findall(rb"[\x02-\x08\x0e-\x19]", start))
        if controls > 2 + len(start) / 100 or re.match(
            rb'(?i)%PDF|<[!?h][dxt]|\[?\s*\{\s*"', start
        ):
            raise MoonletError(f"{self.name} is not a table in CSV, JSON, Excel or Parquet format.")


def _empty_lines(block: bytes) -> np.ndarray:
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) == 1)


def _head_of(block: bytes) -> bytes:
    """The first lines: fewer if they are long."""
    end = 0
    for number in range(HEAD_ROWS):
        end = block.find(b"\n", end) + 1 or len(block)
        if end > HEAD_BYTES and number > 8:
            break
    return block[:end]


def _reader(block: bytes, dialect: Dialect, strict: bool) -> "csv.Reader":  # type: ignore[name-defined]
    text, mark = block.decode(), dialect.separator
    if mark != " " and '" ' in text:  # strict reading refuses spaces after a closing quote
        text = re.sub(rf'(?m)(?<!")" +(?={re.escape(mark)}|$)', '"', text)
    return csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, strict=strict)


def _split_head(head: bytes, dialect: Dialect) -> dict[int, Row]:
    """Rows by their line, from 0. Faults are left for the full reading to report."""
    rows, line = {}, 0
    reader = _reader(dialect.squeeze(head), dialect, strict=False)
    try:
        for row in islice(reader, HEAD_ROWS):
            rows[line], line = row, reader.line_num
    except csv.Error:
        rows[line] = ["\N{HORIZONTAL ELLIPSIS}"]
    return rows


def _choose_dialect(head: bytes) -> Dialect:
    """The dialect that gives the most rows of one length, and then the most numbers."""
    best, best_score = ONE_COLUMN, (0.0, 0.0)
    for dialect in DIALECTS:
        marks = " \t" if dialect.padding else dialect.separator
        if not any(mark.encode() in head for mark in marks):
            continue
        rows = [row for row in _split_head(head, dialect).values() if "".join(row).strip()]
        rows = [row for row in rows if not row[0].startswith(COMMENT_SIGNS)] or rows
        width = usual_width(rows)
        regular = [row for row in rows if len(row) == width]
        if width < 2:
            continue
        cells = [cell.strip() for row in regular[-10:] for cell in row[:30]]
        share, values = len(regular) / len(rows), sum(map(is_value, cells)) / len(cells)
        if _is_one_column(rows, dialect, share):
            continue
        # Spaces are in all sorts of text, so they must do clearly better than a real separator.
        if dialect.padding and best is not ONE_COLUMN and not best.padding:
            aligned = b"  " in head and best.separator == "\t" and values > best_score[1]
            if not aligned and (dialect.separator == " " or best.separator != "\t"):
                share -= 0.3
        if (share, values) > best_score:
            best, best_score = dialect, (share, values)
    return best


def _is_one_column(rows: list[Row], dialect: Dialect, share: float) -> bool:
    """Whether the would-be separators are only the spaces or decimal commas of single cells."""
    if len(rows[0]) > 1:
        return False
    if dialect.separator == ",":
        return all(is_value(",".join(row)) for row in rows[1:])
    return dialect.separator == " " and (share < 0.7 or usual_width(rows) <= 3)
