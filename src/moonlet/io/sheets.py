"""Excel and OpenDocument workbooks: choosing a sheet, and turning its cells into text."""

import zipfile
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from moonlet.data.limits import MAX_WORKBOOK_BYTES, check_unpacked
from moonlet.data.names import fold
from moonlet.data.schema.numbers import MARK, NUMBER, plain, shown_decimal
from moonlet.data.spelling import as_text
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.layout import CELLS, HEAD_ROWS, LINE, find_layout
from moonlet.io.options import ReadOptions
from moonlet.io.sources import Grid
from moonlet.notes import listing, quoted


class Sheet(Grid):
    place = "row"

    def __init__(
        self,
        path: Path,
        name: str,
        options: ReadOptions,
        expected: Collection[str],
        trained_decimal: str | None,
    ) -> None:
        super().__init__(name)
        try:
            _check_size(path, name)
            with path.open("rb") as file:  # by content, whatever the extension says
                sheet = self._choose(CalamineWorkbook.from_filelike(file), options.sheet)
                rows = _filled_rows(sheet)
        except (MoonletError, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in calamine is not an Exception
            fault = "is damaged, locked with a password, or not a workbook"
            if "limit exceeded" in str(error):
                fault = "spans too many cells. Delete stray cells far from the table"
            raise MoonletError(f"{name} {fault}: {error}") from None
        self.sheet = sheet.name
        # Numbers stored as numbers are written out in the convention of those typed as text.
        self.decimal = options.decimal or self._typed_decimal(rows, trained_decimal or "point")
        first = sheet.start[0] + 1 if sheet.start else 1
        cells = [[self._text(cell) for cell in row] for row in rows]
        start = max(options.header_row or 0, first)
        head = dict(enumerate(cells[start - first :][:HEAD_ROWS], start))
        layout = find_layout(head, options.header_row, expected, f"{name} ({quoted(self.sheet)})")
        self.set_layout(layout)
        # What stands to the right of the last column is a remark: cells cannot shift in a sheet.
        layout.width = layout.used
        data = cells[layout.first_line - first :]
        if any(any(row[layout.used :]) for row in data):
            self.notes.append(notes.ignored_cells_to_the_right())
        frame = pl.DataFrame(
            [pl.Series(str(at), [row[at] for row in data], pl.String) for at in range(layout.used)]
        )
        lines = pl.int_range(layout.first_line, layout.first_line + len(data)).alias(LINE)
        self.frame = frame.with_columns(lines, pl.lit(None, pl.Int64).alias(CELLS))

    def describe(self) -> list[str]:
        return [f"sheet {quoted(self.sheet)}", self.describe_header()]

    def estimate_rows(self) -> int:
        return len(self.frame)

    def batches(self, plain: Collection[str]) -> Iterator[pl.DataFrame]:
        yield self.finish(self.frame)

    def _choose(self, book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
        def load(title: str) -> CalamineSheet:
            return book.get_sheet_by_name(title, load_merged_cells=True)

        titles = book.sheet_names
        if wanted is not None:
            by_position = {str(at): title for at, title in enumerate(titles, 1)}
            choices = by_position | {fold(title): title for title in titles}
            if fold(str(wanted)) not in choices:
                raise MoonletError(f"{self.name} has no sheet {wanted!r}, only {listing(titles)}.")
            return load(choices[fold(str(wanted))])
        sheets = [
            load(about.name)
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        ]
        if not (sheets := [sheet for sheet in sheets if sheet.start]):
            raise MoonletError(f"{self.name} is empty.")
        # The first that is not a cover page: those are small, or have a single column.
        sizes = [sheet.height * (sheet.width - 0.9) for sheet in sheets]
        chosen = next(s for s, size in zip(sheets, sizes, strict=True) if size >= max(sizes) / 5)
        if others := [sheet.name for sheet in sheets if sheet is not chosen]:
            self.notes.append(notes.chose_sheet(chosen.name, others))
        return chosen

    def _typed_decimal(self, rows: list[list[Any]], usual: str) -> str:
        texts = sorted({cell for row in rows for cell in row if type(cell) is str})
        cells = pl.DataFrame({"text": texts}, {"text": pl.String}).select(plain(pl.first()))
        shown = cells.select(shown_decimal(pl.first()).drop_nulls().mode().max()).item()
        doubtful = cells.filter(
            pl.first().str.contains(NUMBER[usual]), pl.first().str.contains(MARK)
        )
        if not shown and len(doubtful):
            self.notes.append(notes.assumed_decimal_in_sheet(doubtful.item(0, 0), usual))
        return shown or usual

    def _text(self, cell: Any) -> str:
        cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
        text = as_text(cell) or ""
        return text.replace(".", ",") if self.decimal == "comma" and type(cell) is float else text


def _filled_rows(sheet: CalamineSheet) -> list[list[Any]]:
    """The sheet's rows, with a cell that is merged downwards repeated in each of them."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges or ():
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _check_size(path: Path, name: str) -> None:
    """Refuse before calamine unpacks it. It has a limit of its own on a sheet's cells."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(unpacked, path.stat().st_size, name)
        if unpacked > MAX_WORKBOOK_BYTES:
            raise MoonletError(
                f"{name} unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB. "
                "Save it as CSV."
            )
