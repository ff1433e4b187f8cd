"""A batch of cells to typed rows, stopping at or counting whatever cannot be read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moonlet.errors import MoonletError
from moonlet.tables.convert import convert, convert_category
from moonlet.tables.layout import CELLS, LINE, is_value
from moonlet.tables.options import BadRows
from moonlet.tables.sources import EXTRA, Source
from moonlet.tables.spelling import MANY_LEVELS, lookalike_note, quoted
from moonlet.tables.table import Conventions, Table, Types, as_table

_WAYS_PAST = "--bad-rows skip (drop the row) or --bad-rows keep (read it as missing)"


@dataclass
class Rows:
    """Typed rows of a file: one batch, or all of them."""

    frame: pl.DataFrame  # Float64, String, Datetime and Time columns
    lines: np.ndarray  # where each row starts in its file, from 1
    kept: pl.DataFrame  # the columns asked for with `keep`, as they were written
    types: Types
    conventions: Conventions

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def table(self) -> Table:
        return as_table(self.frame, self.types, self.conventions)


class Pass:
    """One pass over a table's batches, and what there is to say about it afterwards."""

    def __init__(self, bad_rows: BadRows, has_model: bool) -> None:
        self.bad_rows, self.has_model = bad_rows, has_model
        self.counts: dict[str, int] = defaultdict(int)
        self.places: dict[str, list[str]] = defaultdict(list)
        self.levels: dict[str, set[str]] = defaultdict(set)

    def notes(self) -> list[str]:
        notes = []
        for what, total in self.counts.items():
            places = ", ".join(self.places[what]) + (", ..." if total > 5 else ".")
            notes.append(f"{what.replace('#', f'{total:,}', 1)}: {places}")
        for name, levels in self.levels.items():
            notes += lookalike_note(name, levels)
        return [note.replace("1 row(s)", "1 row").replace("row(s)", "rows") for note in notes]

    def data_rows(self, source: Source, cells: pl.DataFrame) -> pl.DataFrame:
        """Leave out blank rows, titles and totals, and deal with rows of the wrong length."""
        extra = cells[EXTRA]
        if extra.null_count() < len(cells):
            last = extra.is_null().arg_true().last() or 0
            for label in extra.drop_nulls().unique(maintain_order=True):
                counted = cells.head(last) if label == "blank" else cells  # type: ignore[arg-type]
                lines = counted[LINE].filter(counted[EXTRA] == label)
                self._count(f"Skipped # row(s), as {label}", source, lines)
            cells = cells.filter(extra.is_null())

        ragged = cells[CELLS].is_not_null()
        if not ragged.any():
            return cells
        lines, width = cells[LINE].filter(ragged), len(source.names)
        if self.bad_rows == "stop":
            raise MoonletError(
                f"{source.at(lines[0])} has {cells[CELLS].drop_nulls()[0]} cell(s), but the table "
                f"has {width} columns. Correct it, or use {_WAYS_PAST}."
            )
        if self.bad_rows == "skip":
            self._count("Skipped # row(s) of the wrong length", source, lines)
            return cells.filter(~ragged)
        self._count("Kept # row(s) of the wrong length", source, lines)
        shifted = pl.col(CELLS) > width  # there is no telling which cell belongs where
        return cells.with_columns(pl.when(~shifted.fill_null(False)).then(pl.nth(range(width))))

    def typed(
        self,
        source: Source,
        cells: pl.DataFrame,
        columns: Mapping[str, str],
        types: Types,
        conventions: Conventions,
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The typed columns, each made from `cells[columns[name]]`, and the cells of those rows."""
        typed, faults = [], {}
        for name, kind in types.items():
            column = cells[columns.get(name, EXTRA)].alias(name)  # an empty one may be absent
            if kind == "category":
                values, levels = convert_category(column, conventions)
                if not self.has_model and len(self.levels[name]) < MANY_LEVELS:
                    self.levels[name].update(levels)
            else:
                values, unreadable = convert(column, kind, conventions)
                if unreadable:
                    faults[name] = unreadable
            typed.append(values)
        frame = pl.DataFrame(typed)
        if faults and self.bad_rows == "stop":
            name = min(faults, key=lambda name: faults[name][0])
            row = faults[name][0]
            cell = str(cells[columns[name]][row])
            where = f"{source.at(cells[LINE][row])}, column {quoted(columns[name])}"
            advice = self._advice(cell, types[name], conventions)
            raise MoonletError(f"{where}: {quoted(cell)} is not a {types[name]}{advice}")
        if faults and self.bad_rows == "skip":
            bad = np.zeros(len(cells), bool)
            bad[np.concatenate(list(faults.values()))] = True
            self._count("Skipped # row(s) with an unreadable cell", source, cells[LINE].filter(bad))
            return frame.filter(~bad), cells.filter(~bad)
        for name, rows in faults.items():
            what = f"Read # row(s) of column {quoted(name)} as missing"
            self._count(what, source, cells[LINE].gather(rows))
        return frame, cells

    def _advice(self, cell: str, kind: str, conventions: Conventions) -> str:
        ways = ["--missing to name it as a missing value"]
        reason = ""
        if is_value(cell) and kind == "number":
            reason = f" with a decimal {conventions.get('decimal', 'point')}"
            ways = ["--decimal to set the decimal mark"]
        elif is_value(cell) and kind == "date" and "date_order" in conventions:
            reason = f" with the {conventions['date_order']} first"
            ways = ["--date-order to set the order"]
        if not self.has_model:
            ways.append("--categorical to read the column as categories")
        return f"{reason}. Correct it, or use {', '.join(ways)}, {_WAYS_PAST}."

    def _count(self, what: str, source: Source, lines: pl.Series) -> None:
        if len(lines):
            self.counts[what] += len(lines)
            first, *others = lines.head(5)
            self.places[what] = [*self.places[what], source.at(first), *map(str, others)][:5]
