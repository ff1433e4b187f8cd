"""One file of any format as batches of named cells, before any typing."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from itertools import accumulate, islice, repeat
from operator import or_
from pathlib import Path
from typing import Self

import polars as pl

from moonlet.data.limits import MAX_CELL_BYTES, check_width
from moonlet.data.names import literal, positional_names
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.layout import CELLS, LINE, Layout, is_value
from moonlet.io.non_data_rows import label_extra_rows
from moonlet.io.totals import label_footer
from moonlet.notes import Note

EXTRA = "\0extra"  # a column that says what a row is, if it is not data
_DAYS_OF_YEARS_1_TO_9999 = -719_162, 2_932_896


class Source:
    """A file whose columns are known. A subclass supplies the rows."""

    place = "line"  # what messages call a position in this kind of file
    separator: str | None = None
    decimal: str | None = None  # set by a format that knows it
    skipped_below_header = 0  # rows, such as units

    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.unnamed: list[str] = []  # those of `names` that are only positions
        self.notes: list[Note] = []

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
            self.notes.append(notes.numbered_columns(repeated))
            self.names = _numbered(self.names)
        self.skipped_below_header = len(layout.between)
        if skipped := sorted({*layout.above, *layout.between} - {*layout.name_lines}):
            where = self.at_first(skipped, len(skipped))
            self.notes.append(notes.skipped_above_data(where))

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
        frame = frame.hstack([label_footer(frame, labels).alias(EXTRA)])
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


class ParquetFile(Source):
    """Parquet, with the columns that a folder such as year=2024 stands for."""

    place = "row"
    BATCH_CELLS = 2_000_000

    def __init__(self, path: Path, name: str, partitions: dict[str, str]) -> None:
        super().__init__(name)
        self.scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        try:
            self.names = self._own = list(map(literal, self.scan.collect_schema()))
            self.rows = range(self.scan.select(pl.len()).collect().item())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._damaged(error) from None
        check_width(len(self.names), name)
        self.partitions = {key: text for key, text in partitions.items() if key not in self.names}
        self.names = [*self.names, *self.partitions]

    def describe(self) -> list[str]:
        return ["Parquet"]

    def estimate_rows(self) -> int:
        return len(self.rows)

    def parts(self, size: int) -> list[Self]:
        parts, step = [], max(1, size // (8 * len(self.names)))
        for start in range(0, len(self.rows), step):
            parts.append(copy(self))
            parts[-1].rows = self.rows[start : start + step]
        return parts

    def batches(self, plain: Collection[str]) -> Iterator[pl.DataFrame]:
        step = max(1000, self.BATCH_CELLS // max(len(self.names), 1))
        for start in self.rows[::step]:
            try:
                frame = self.scan.slice(start, min(step, self.rows.stop - start)).collect()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise self._damaged(error) from None
            frame.columns = self._own
            frame = _spell_impossible_dates(frame)
            yield frame.with_columns(
                *(pl.lit(text).alias(key) for key, text in self.partitions.items()),
                pl.int_range(start + 1, start + 1 + len(frame)).alias(LINE),
                pl.lit(None, pl.Int64).alias(CELLS),
                pl.lit(None, pl.String).alias(EXTRA),
            )

    def _damaged(self, error: BaseException) -> MoonletError:
        reason = str(error).partition("\n")[0]
        return MoonletError(f"{self.name} is damaged Parquet, or cut short: {reason}")


def _spell_impossible_dates(frame: pl.DataFrame) -> pl.DataFrame:
    """Databases store "infinity" as a date on which Polars panics. As text, it is a stray word."""
    for name, dtype in frame.schema.items():
        if dtype in (pl.Date, pl.Datetime):
            possible = frame[name].cast(pl.Date).to_physical().is_between(*_DAYS_OF_YEARS_1_TO_9999)
            if not possible.all():
                text = pl.when(possible).then(name).cast(pl.String)
                frame = frame.with_columns(
                    pl.when(~possible).then(pl.lit("out of range")).otherwise(text).alias(name)
                )
    return frame
