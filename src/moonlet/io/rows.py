"""A batch of cells to typed rows, stopping at or counting whatever cannot be read."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from moonlet.data.convert import is_gap_column
from moonlet.data.frames import as_table
from moonlet.data.notes import new_words_among_numbers, words_among_numbers
from moonlet.data.schema.dates import DAY_AND_MONTH
from moonlet.data.schema.numbers import parse_durations, parse_numbers
from moonlet.data.spelling import MANY_LEVELS, lookalike_note
from moonlet.data.table import Conventions, Table, Types
from moonlet.errors import MoonletError
from moonlet.io import reading_notes as notes
from moonlet.io.columns import type_column
from moonlet.io.layout import CELLS, LINE, is_value
from moonlet.io.notes import kept_unproven_total
from moonlet.io.options import BadRows
from moonlet.io.sources import EXTRA, Source
from moonlet.io.totals import KnownLevels, Totals
from moonlet.notes import Note

POSITION = "\0position"  # a column for `FileBatch.positions`
Event = tuple[Callable[..., Note], *tuple[Any, ...]]  # a kind of note, and its first fields


@dataclass
class FileBatch:
    """Typed rows of a file: one batch, or all of them."""

    frame: pl.DataFrame  # Float64, String, Datetime and Time columns
    lines: np.ndarray  # where each row starts, from 1. In a folder, see `TableFile.at`.
    positions: np.ndarray  # from 0, among all rows below the header, the skipped ones too
    kept: pl.DataFrame  # the columns asked for with `keep`, as they were written
    types: Types
    conventions: Conventions
    spellings: Mapping[str, Collection[str]]  # as in `Table`

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: slice) -> "FileBatch":
        lines, positions = self.lines[rows], self.positions[rows]
        frame, kept = self.frame[rows], self.kept[rows]
        return replace(self, frame=frame, lines=lines, positions=positions, kept=kept)

    @cached_property
    def table(self) -> Table:
        return replace(as_table(self.frame, self.types, self.conventions), spellings=self.spellings)


class ReadingPass:
    """One pass over a table's batches, and what there is to say about it afterwards."""

    def __init__(
        self, bad_rows: BadRows, has_model: bool, keeps_blank_rows: bool, known: KnownLevels
    ) -> None:
        self.bad_rows, self.has_model, self.keeps_blank_rows = bad_rows, has_model, keeps_blank_rows
        self.position, self.totals = 0, Totals(known)
        self.counts: Counter[Event] = Counter()
        self.places: dict[Event, tuple[Source, list[int]]] = {}  # the first few
        self.levels: dict[str, set[str]] = defaultdict(set)
        self.types: Types = {}
        self.words: dict[str, list[str]] = {}  # the first few of each number column

    def notes(self) -> list[Note]:
        found = []
        for event, (source, lines) in self.places.items():
            (kind, *fields), count = event, self.counts[event]
            found.append(kind(*fields, count, source.at_first(lines, count)))
        of_words = new_words_among_numbers if self.has_model else words_among_numbers
        for name in self.types:
            found += lookalike_note(name, self.levels.get(name, ()))
            found += [of_words(name, self.words[name])] if name in self.words else []
        return found

    def data_rows(self, source: Source, cells: pl.DataFrame) -> pl.DataFrame:
        """Leave out blank rows, titles and totals, and deal with rows of the wrong length."""
        start, self.position = self.position, self.position + len(cells)
        cells = cells.hstack([pl.int_range(start, self.position, eager=True).alias(POSITION)])
        if cells[EXTRA].null_count() < len(cells):
            is_blank = (cells[EXTRA] == "blank row").fill_null(False)
            last = cells[POSITION].filter(cells[EXTRA].is_null()).last()
            trailing = is_blank if last is None else is_blank & (cells[POSITION] > last)
            is_data = cells[EXTRA].is_null()
            if known := self.totals.known.get(source.names[0]):
                labels = cells[:, 0].cast(pl.String).str.strip_chars()
                is_level = labels.is_in(list(known)).fill_null(False)
                is_data |= is_level & (cells[EXTRA] != "repeated header")
            if self.keeps_blank_rows:  # of empty cells: an empty line has the wrong length
                is_data |= is_blank & ~trailing & cells[CELLS].is_null()
            skipped = cells.select(EXTRA, LINE).filter(~is_data & ~trailing)
            for (label,), rows in skipped.group_by(EXTRA, maintain_order=True):
                self._count((notes.skipped_rows, label), source, rows[LINE])
            cells = cells.filter(is_data)

        ragged = cells[CELLS].is_not_null()
        if not ragged.any():
            return cells
        lines, width = cells[LINE].filter(ragged), len(source.names)
        if self.bad_rows == "stop":
            length = cells[CELLS].drop_nulls()[0]
            raise MoonletError(notes.wrong_length(source.at(lines[0]), length, width))
        if self.bad_rows == "skip":
            self._count((notes.rows_of_wrong_length, False), source, lines)
            return cells.filter(~ragged)
        self._count((notes.rows_of_wrong_length, True), source, lines)
        shifted = pl.col(CELLS) > width  # there is no telling which cell belongs where
        return cells.with_columns(pl.when(~shifted.fill_null(False)).then(pl.nth(range(width))))

    def typed(
        self,
        source: Source,
        cells: pl.DataFrame,
        columns: Mapping[str, str],
        types: Types,
        conventions: Conventions,
    ) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Sequence[str]]]:
        """Type each column from `cells[columns[name]]`.

        Gives the typed rows, the cells of those rows, and their `Table.spellings`.
        """
        typed, faults, levels, spellings, self.types = {}, {}, {}, {}, types
        by_name = dict(zip(cells.columns, cells.get_columns(), strict=True))
        floats = {name for name, dtype in cells.schema.items() if isinstance(dtype, pl.Float64)}
        for name, kind in types.items():
            theirs = columns.get(name, EXTRA)  # a column that was empty in training may be absent
            column = by_name[theirs] if theirs == name else by_name[theirs].alias(name)
            if kind == "date":
                column = source.as_dates(column)
            if kind == "number" and theirs in floats and not conventions.get("missing"):
                typed[name] = column
                continue
            # With `bad_rows` set to skip or keep, a word counts as an unreadable cell.
            words_are_new = not self.has_model or is_gap_column(name, conventions)
            takes_words = self.bad_rows == "stop" and words_are_new
            takes_words |= name in conventions.get("words", ())
            typed[name], unreadable, texts, found = type_column(
                column, kind, conventions, takes_words
            )
            if unreadable:
                faults[name] = unreadable
            if texts:
                spellings[name] = texts
            if kind == "category":
                levels[name] = list(found)
                if not self.has_model and len(self.levels[name]) < MANY_LEVELS:
                    self.levels[name].update(found)
            elif texts and words_are_new:
                self.words[name] = list(dict.fromkeys([*self.words.get(name, ()), *texts]))[:6]
                if not self.has_model and name not in conventions.setdefault("words", []):
                    conventions["words"].append(name)
        first, *others = typed.values()
        frame = first.to_frame().hstack(others)  # far quicker than the constructor, if wide
        if faults and self.bad_rows == "stop":
            name = min(faults, key=lambda name: faults[name][0])
            row = {key: cells[key][faults[name][0]] for key in (columns[name], LINE, POSITION)}
            raise self._unreadable(source, row, columns[name], types[name], conventions)
        skipped: dict[Event, list[int]] = {
            (notes.skipped_rows, "total"): self.totals.find(frame, types, levels)
        }
        if unproven := self.totals.unproven:
            self._count((kept_unproven_total,), source, cells[LINE].gather(unproven))
        if self.bad_rows == "skip":
            skipped[(notes.skipped_unreadable_rows,)] = sorted(set().union(*faults.values()))
        else:
            for name, rows in faults.items():
                self._count((notes.read_as_missing, name), source, cells[LINE].gather(list(rows)))
        if not any(skipped.values()):
            return frame, cells, spellings
        is_data = np.ones(len(cells), bool)
        for event, rows in skipped.items():
            if rows:
                self._count(event, source, cells[LINE].gather(rows))
                is_data[rows] = False
        return frame.filter(is_data), cells.filter(is_data), spellings

    def _unreadable(
        self, source: Source, row: dict[str, Any], name: str, kind: str, conventions: Conventions
    ) -> MoonletError:
        """The error for a cell: what it should have been, and the options that get past it."""
        cell, option = str(row[name]).strip(), "missing"
        readings = [parse_numbers([cell], decimal)[0] for decimal in ("point", "comma")]
        if kind == "number" and not np.isnan(readings).all():
            kind, option = f"number with a decimal {conventions.get('decimal', 'point')}", "decimal"
        elif kind == "time" and not (self.has_model or np.isnan(parse_durations([cell])[0])):
            option = "numeric"
        elif kind == "date" and re.match(DAY_AND_MONTH, cell) and "date_order" in conventions:
            kind, option = f"date with the {conventions['date_order']} first", "date_order"
        options = [option] if self.has_model else [option, "categorical"]
        if row[POSITION] == 0 and not (self.has_model or is_value(cell)):
            options.append("header_row")
        return MoonletError(notes.unreadable_cell(source.at(row[LINE]), name, cell, kind, options))

    def _count(self, event: Event, source: Source, lines: pl.Series) -> None:
        self.counts[event] += len(lines)
        first_source, first_lines = self.places.setdefault(event, (source, []))
        if source is first_source:
            first_lines[:] = sorted([*first_lines, *lines.head(5)])[:5]
