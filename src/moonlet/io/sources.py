"""One file of any format as batches of named cells, before any typing."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice, repeat
from operator import or_
from typing import Self

import polars as pl

from moonlet.data.limits import MAX_CELL_BYTES, check_width
from moonlet.data.names import literal, positional_names
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.layout import CELLS, LINE, Layout, is_value
from moonlet.io.non_data_rows import label_extra_rows, label_footer
from moonlet.notes import Note

EXTRA = "\0extra"  # a column that says what a row is, if it is not data


def with_row_numbers(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    """Add `LINE`, `CELLS` and `EXTRA` to rows that are all whole, and all data."""
    return frame.with_columns(
        pl.int_range(first, first + len(frame)).alias(LINE),
        pl.lit(None, pl.Int64).alias(CELLS),
        pl.lit(None, pl.String).alias(EXTRA),
    )


class Source:
    """A file whose columns are known. A subclass supplies the rows."""

    place = "line"  # what messages call a position in this kind of file
    separator: str | None = None
    decimal: str | None = None  # set by a format that knows it
    stores_fractions = False  # whether other programs read this format's 12% as 0.12
    skipped_below_header = 0  # rows, such as units

    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.unnamed: list[str] = []  # those of `names` that are only positions
        self._notes: list[Note] = []

    @property
    def notes(self) -> list[Note]:
        """Complete once the rows have been read."""
        return self._notes

    def add_note(self, note: Note) -> None:
        self._notes.append(note)

    def describe(self) -> list[str]:
        """The format, in a few phrases."""
        raise NotImplementedError

    def batches(self, plain: Collection[str]) -> Iterator[pl.DataFrame]:
        """Frames of `names`, `LINE`, `CELLS` and `EXTRA`. Columns in `plain` may come as floats."""
        raise NotImplementedError

    def estimate_rows(self) -> int:
        """Roughly, without reading them all."""
        raise NotImplementedError

    def parts(self, size: int) -> list[Self]:
        """Sources for runs of the rows, each of about `size` bytes, if the format allows that."""
        return [self]

    def as_dates(self, cells: pl.Series) -> pl.Series:
        """A column that is to be read as dates, with any serial numbers counted from 1900."""
        return cells

    def at(self, *lines: int | str) -> str:
        """A place for a message: "sales.csv, line 3" or "sales.csv, lines 3, 7"."""
        return f"{self.name}, {self.place}{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"

    def at_first(self, lines: Sequence[int], total: int) -> str:
        return self.at(*lines[:5], *["..."] * (total > 5))


class Grid(Source):
    """A text file or a sheet: rows of cells, of which one may be the header."""

    def set_layout(self, layout: Layout) -> None:
        check_width(layout.used, self.name)
        self.layout, self.names = layout, positional_names(layout.used)
        header = [literal(" ".join(c.splitlines())) for c in layout.header or [""] * layout.used]
        self.unnamed = [name for name, cell in zip(self.names, header, strict=True) if not cell]
        self.names = [cell or name for name, cell in zip(self.names, header, strict=True)]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            self.add_note(notes.numbered_columns(repeated))
            self.names = _numbered(self.names)
        self.skipped_below_header = len(layout.between)
        if skipped := sorted({*layout.above, *layout.between} - {*layout.name_lines}):
            where = self.at_first(skipped, len(skipped))
            self.add_note(notes.skipped_above_data(where))

    def describe_header(self) -> str:
        line = self.layout.header_line
        return f"header on {self.place} {line}" if line else "no header"

    def finish(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Name a frame of `layout.width` columns, `LINE` and `CELLS`, and label its extra rows."""
        columns = frame.get_columns()[:-2]
        for cells in columns:
            may_be_long = cells.estimated_size() > MAX_CELL_BYTES and cells.dtype == pl.String
            if may_be_long and (too_long := cells.str.len_bytes() > MAX_CELL_BYTES).any():
                raise self.cell_too_long(frame[LINE].filter(too_long)[0])
        spare = frame.columns[self.layout.used : -2]
        if not spare and self._every_row_has_a_number(columns):
            labels = pl.Series(dtype=pl.String).clear(len(frame))
        else:
            trimmed = pl.col(pl.String).str.strip_chars()
            frame = frame.with_columns(pl.when(trimmed != "").then(trimmed))
            if spare:
                overflows = pl.any_horizontal(pl.col(spare).is_not_null())
                length = pl.coalesce(CELLS, pl.when(overflows).then(self.layout.width))
                frame = frame.with_columns(length.alias(CELLS))
            labels = label_extra_rows(frame, self.layout)
            frame = frame.drop(spare) if spare else frame
        labels = label_footer(frame, labels, self.layout).alias(EXTRA)
        # Cells go on as they were written, since an export must know those spellings.
        first, *others = columns[: self.layout.used]
        frame = first.to_frame().hstack([*others, frame[LINE], frame[CELLS], labels])
        frame.columns = [*self.names, LINE, CELLS, EXTRA]
        return frame

    def _every_row_has_a_number(self, columns: list[pl.Series]) -> bool:
        """A shortcut: if so, no row is blank, a note or a repeated header."""
        pairs = zip(columns, self.layout.header or repeat(""), strict=False)
        named = (
            cells for cells, name in pairs if not is_value(name)
        )  # a header such as 2024 is one
        found = (cells.cast(pl.Float64, strict=False).is_not_null() for cells in islice(named, 30))
        return any(rows.all() for rows in accumulate(found, or_))

    def cell_too_long(self, line: int) -> MoonletError:
        return MoonletError(
            f"{self.at(line)}: a cell is longer than the limit of {MAX_CELL_BYTES:,} bytes. "
            "Is a quote left open?"
        )


def _numbered(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    counts: Counter[str] = Counter()
    for name in names:
        unique = name
        while unique in taken:
            counts[name] += 1
            unique = f"{name} ({counts[name] + 1})"
        taken[unique] = None
    return list(taken)
