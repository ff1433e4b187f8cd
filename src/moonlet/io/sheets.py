"""Excel and OpenDocument workbooks: choosing a sheet, and turning its cells into text."""

import zipfile
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from moonlet.data.limits import MAX_WORKBOOK_BYTES, check_unpacked
from moonlet.data.names import fold
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.cell_formats import NO_RESULT, Workbook, open_workbook, unmark
from moonlet.io.cell_text import cell_text, choose_decimal
from moonlet.io.layout import CELLS, HEAD_ROWS, LINE, find_layout
from moonlet.io.options import ReadOptions
from moonlet.io.sources import Grid
from moonlet.notes import listing, quoted

_DAYS_FROM_1900_TO_1904 = 1462


class Sheet(Grid):
    place = "row"
    stores_fractions = True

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
            book = open_workbook(path)
            book.content.seek(0)
            calamine = CalamineWorkbook.from_filelike(book.content)
            sheet = self._choose(calamine, options.sheet, book.merged_cells is None)
            self.sheet, first = sheet.name, sheet.start[0] + 1 if sheet.start else 1
            rows = self._rows(sheet, book)
        except (MoonletError, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in calamine is not an Exception
            fault = "is damaged, locked with a password, or not a workbook"
            if "limit exceeded" in str(error):
                fault = "spans too many cells. Delete stray cells far from the table"
            raise MoonletError(f"{name} {fault}: {error}") from None
        self._starts_in_1904 = book.starts_in_1904
        if book.has_unread_formats:
            self.add_note(notes.formats_not_read(name))
        decimal: str | None = options.decimal
        if not decimal:
            decimal, assumed = choose_decimal(chain.from_iterable(rows), trained_decimal)
            self._notes += assumed
        self.decimal = decimal
        cells = [[cell_text(cell, decimal) for cell in row] for row in rows]
        start = max(options.header_row or 0, first)
        head = dict(enumerate(cells[start - first :][:HEAD_ROWS], start))
        layout = find_layout(head, options.header_row, expected, f"{name} ({quoted(self.sheet)})")
        self.set_layout(layout)
        # What stands to the right of the last column is a remark: cells cannot shift in a sheet.
        layout.width = layout.used
        data = cells[layout.first_line - first :]
        if any(any(row[layout.used :]) for row in data):
            self.add_note(notes.ignored_cells_to_the_right())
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

    def as_dates(self, cells: pl.Series) -> pl.Series:
        if not self._starts_in_1904:
            return cells
        text = pl.first().cast(pl.String)
        is_serial = text.str.contains("^[0-9]{5}([.,][0-9]+)?$")
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False) + _DAYS_FROM_1900_TO_1904
        shifted = pl.when(is_serial).then(days.cast(pl.String)).otherwise(text)
        return cells.to_frame().select(shifted).to_series()

    def _choose(
        self, book: CalamineWorkbook, wanted: str | int | None, load_merged_cells: bool
    ) -> CalamineSheet:
        def load(title: str) -> CalamineSheet:
            return book.get_sheet_by_name(title, load_merged_cells=load_merged_cells)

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
            self.add_note(notes.chose_sheet(chosen.name, others))
        return chosen

    def _rows(self, sheet: CalamineSheet, book: Workbook) -> list[list[Any]]:
        """The sheet's cells, with one that is merged downwards repeated in each of its rows."""
        rows: list[list[Any]] = sheet.to_python()
        top, left = sheet.start or (0, 0)
        for (at, column), marked in book.percent_cells.get(sheet.name, {}).items():
            rows[at - top][column - left] = marked
        if book.has_markers:
            if lines := [at for at, row in enumerate(rows, top + 1) if NO_RESULT in row]:
                count = sum(row.count(NO_RESULT) for row in rows)
                where = self.at_first(lines, len(lines))
                self.add_note(notes.formulas_without_results(count, where))
            rows = [[unmark(cell) if type(cell) is str else cell for cell in row] for row in rows]
        merged = book.merged_cells
        spans = sheet.merged_cell_ranges if merged is None else merged.get(sheet.name, [])
        for (first, column), (last, last_column) in spans:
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
