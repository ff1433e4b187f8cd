"""`TableFile`: the one path from a file to typed rows, in batches or all at once."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl

from moonlet.data.names import find_columns, match_columns
from moonlet.data.notes import ambiguous_cell
from moonlet.data.schema.inference import AmbiguityError, SchemaInference
from moonlet.data.stored import add_stored_columns
from moonlet.data.table import ColumnType, Conventions, Types, merge_spellings
from moonlet.errors import MoonletError
from moonlet.forking import check_polars_works
from moonlet.io import reading_notes as notes
from moonlet.io.layout import LINE
from moonlet.io.opening import Input, name_of, open_sources
from moonlet.io.options import ReadOptions
from moonlet.io.rows import POSITION, FileBatch, ReadingPass
from moonlet.io.sampling import add_evidence, describe_numbers, sample_columns
from moonlet.io.sources import Source
from moonlet.io.totals import KnownLevels
from moonlet.notes import MoonletWarning, Note, listing

_LINES_OF_A_FILE = 2**40  # In a folder, each file's `lines` start this much above the last's.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__|__null_dask_index__")


class ReadingWarning(MoonletWarning):
    """Something that `read_table` skipped or assumed."""


class TableFile:
    """A table in a file, a folder of files or a stream, with everything about it decided.

    Opening it reads the first batch, and more only while some column is empty or ambiguous.

    Parameters
    ----------
    file : a path, "-" for standard input, or an open binary file
    options : what the user said about the file
    types, conventions : the training table's. The rows then have just these columns, in this order.
    keep : columns to carry along as text, by name or position
    use, ignore : columns to read even if they are a saved index; others to read as empty
    name : what messages call the file
    keeps_blank_rows : whether a row of empty cells, above other rows, is a row of missing values
    levels : a model's categories. A row with one of them is never taken for a total or a note.

    Attributes
    ----------
    names : every column in the file
    types : the type of each column that is read
    conventions : to be stored with a model
    declared : the columns that are categories although they look like numbers or dates

    Examples
    --------
    >>> file = TableFile("big.csv")  # doctest: +SKIP
    >>> sum(len(rows.table) for rows in file.batches())  # doctest: +SKIP
    """

    def __init__(
        self,
        file: Input,
        options: ReadOptions | None = None,
        *,
        types: Types | None = None,
        conventions: Conventions | None = None,
        keep: Sequence[str] = (),
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        name: str | None = None,
        keeps_blank_rows: bool = False,
        levels: KnownLevels | None = None,
    ) -> None:
        check_polars_works("A file")
        self.name, self.options = name or name_of(file), options or ReadOptions()
        self._new_pass = partial(
            ReadingPass, self.options.bad_rows, types is not None, keeps_blank_rows, levels or {}
        )
        trained = None if types is None else conventions or Conventions()
        expected, decimal = list(types or ()), (trained or {}).get("decimal")
        self._sources = open_sources(file, self.name, self.options, expected, decimal)
        self._first_file = 0  # in a part of a folder, the number of the part's file
        self._notes: list[Note] = []
        self._plain: set[str] = set()  # columns that Polars can parse as floats straight away
        self._name_columns(types, trained)
        self._keep, self._use = find_columns(keep, self.names), find_columns(use, self.names)
        self.ignored = [name for name in find_columns(ignore, self.names) if name not in self._use]
        self._decide(types, trained)

    @property
    def summary(self) -> str:
        """The format in one line, such as "comma-separated, utf-8, header on line 1"."""
        parts = self._sources[0].describe()
        if len(self._sources) > 1:
            parts.insert(0, f"{len(self._sources)} files")
        if self.conventions.get("decimal") == "comma":
            parts.append("decimal comma")
        if order := self.conventions.get("date_order"):
            parts.append(f"{order} first in dates")
        return ", ".join(parts)

    @property
    def notes(self) -> list[Note]:
        """What was assumed or skipped, for people. Complete once the rows have been read."""
        of_format = [note for source in self._sources for note in source.notes]
        return of_format[:10] + self._notes + self._pass.notes()

    def at(self, line: int) -> str:
        """One of `FileBatch.lines`, for a message."""
        number, line = divmod(int(line), _LINES_OF_A_FILE)
        return self._sources[number - self._first_file].at(line)

    def batches(self) -> Iterator[FileBatch]:
        """The rows in order, a few megabytes at a time. Each call starts from the top."""
        for source, all_cells in self._cells():
            frame, cells, spellings = self._pass.typed(
                source, all_cells, self._columns, self.types, self.conventions
            )
            texts = (cells[name].cast(pl.String).str.strip_chars() for name in self._keep)
            kept = pl.DataFrame({text.name: text.set(text == "", None) for text in texts})
            if len(cells):
                number = self._first_file + self._sources.index(source)
                lines = cells[LINE].cast(pl.Int64).to_numpy() + number * _LINES_OF_A_FILE
                places = lines, cells[POSITION].to_numpy()
                yield FileBatch(frame, *places, kept, self.types, self.conventions, spellings)

    def estimate_rows(self) -> int:
        """Roughly, without reading them all."""
        return sum(source.estimate_rows() for source in self._sources)

    def parts(self, size: int = 64 << 20) -> list[Self]:
        """Runs of the rows, each of about `size` bytes, which other processes can read."""
        parts = []
        for number, source in enumerate(self._sources, self._first_file):
            for stretch in source.parts(size):
                parts.append(part := copy(self))
                part._sources, part._renames = [stretch], {stretch: self._renames.get(source, {})}
                part._pass, part._first_file = self._new_pass(), number
        return parts

    def read(self) -> FileBatch:
        """All the batches together."""
        if not (batches := list(self.batches())):
            raise MoonletError(f"{self.name} has no rows that can be read.")
        return FileBatch(
            pl.concat([rows.frame for rows in batches], rechunk=False),
            np.concatenate([rows.lines for rows in batches]),
            np.concatenate([rows.positions for rows in batches]),
            pl.concat([rows.kept for rows in batches]),
            self.types,
            self.conventions,
            merge_spellings(rows.spellings for rows in batches),
        )

    def _name_columns(self, types: Types | None, trained: Conventions | None) -> None:
        """Give the columns of all sources the same names: a model's, if the file has none."""
        first = self._sources[0]
        if types is not None and first.unnamed == first.names:
            known = (trained or {}).get("columns", [])
            if len(known) != len(first.names):
                known = list(match_columns(first.names, types, False, self.name))
            first.names, first.unnamed = list(known), []
        self.names = list(first.names)
        self._renames = {}
        for source in self._sources[1:]:
            named = source.unnamed != source.names
            found = match_columns(source.names, dict.fromkeys(self.names, ""), named, source.name)
            if extra := set(source.names).difference(found.values()):
                raise MoonletError(f"{source.name} has {listing(extra)}, unlike {first.name}.")
            self._renames[source] = {theirs: ours for ours, theirs in found.items()}

    def _cells(self) -> Iterator[tuple[Source, pl.DataFrame]]:
        check_polars_works("A file")
        self._pass = self._new_pass()
        for source in self._sources:
            self._pass.position += source.skipped_below_header
            renames = self._renames.get(source, {})
            plain = {name for name in source.names if renames.get(name, name) in self._plain}
            for batch in source.batches(plain):
                if len(cells := self._pass.data_rows(source, batch)):
                    if renames:
                        cells.columns = [renames.get(name, name) for name in cells.columns]
                    yield source, cells

    def _decide(self, types: Types | None, trained: Conventions | None) -> None:
        batches = (cells for _, cells in self._cells())
        if (first := next(batches, None)) is None:
            raise MoonletError(f"{self.name} has no rows of data.")
        fixed: dict[str, ColumnType]
        if types is None:
            fixed = dict.fromkeys(find_columns(self.options.categorical, self.names), "category")
            fixed |= dict.fromkeys(find_columns(self.options.numeric, self.names), "number")
            fixed |= dict.fromkeys(self.ignored, "empty")
            self._columns = {name: name for name in self._worth_reading(first, fixed)}
        else:
            fixed = dict(types)
            self._columns = match_columns(self.names, types, True, self.name)

        stored, sample = sample_columns(first, self._columns)
        source = self._sources[0]
        if trained and source.stores_fractions and "fractions" not in trained:
            small = [name for name, size in trained.get("sizes", {}).items() if size <= 1]
            trained = trained | Conventions(fractions=small)
        given = Conventions(missing=list(self.options.missing))
        if decimal := self.options.decimal or source.decimal:
            given["decimal"] = decimal
        if self.options.date_order:
            given["date_order"] = self.options.date_order
        inference = SchemaInference(sample, fixed, given, trained, source.separator)
        add_evidence(inference, chain([first], batches), self._columns)
        try:
            found, self.conventions = add_stored_columns(inference, stored)
        except AmbiguityError as error:
            raise self._with_line(error.args[0]) from None
        self._notes += inference.notes
        lost = [name for name in inference.blank_columns if types and types[name] != "empty"]
        if lost and len(first) > 2:
            self._notes.append(notes.file_has_no_values(self.name, lost))
        self.types: Types = {
            name: fixed.get(name) or found[name] for name in types or self._columns
        }
        strings = [self._columns[name] for name, kind in self.types.items() if kind == "category"]
        self.text_bytes = first[strings].estimated_size() / len(first)
        """Of the categories and texts in a row, to judge by the first batch."""
        self.declared = {*inference.reasons, *fixed, *(n for n in stored if found[n] == "category")}
        if types is None:
            self._drop_unnamed_empty_columns()
        numbers = {n: first[self._columns[n]] for n, kind in self.types.items() if kind == "number"}
        plain, sizes = describe_numbers(numbers, self.conventions)
        self._plain = {self._columns[name] for name in plain}.difference(self._keep)
        self.conventions.update(sizes if trained is None else {})
        self.conventions["columns"] = self.names

    def _worth_reading(self, first: pl.DataFrame, fixed: Types) -> list[str]:
        """The columns, without a saved index or cells that hold lists or bytes."""
        source, unwanted = self._sources[0], {}
        for name in self.names:
            column = first.get_column(name)
            if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary):
                unwanted[name] = notes.left_out_nested(name, str(column.dtype.base_type()))
            leads = name == self.names[0] and name in source.unnamed != source.names
            if (leads or _INDEX_NAME.fullmatch(name)) and name not in (*fixed, *self._use):
                counts = column.cast(pl.String).str.strip_chars().cast(pl.Int64, strict=False)
                is_stacked = counts.head(3).to_list() == [0, 1, 2]  # as pandas' concat leaves it
                if not counts.has_nulls() and (is_stacked or counts.is_unique().all()):
                    unwanted[name] = notes.left_out_index(name)
        self._notes += unwanted.values()
        if len(unwanted) == len(self.names):
            raise MoonletError(f"{self.name} has no column of numbers, dates or text.")
        return [name for name in self.names if name not in unwanted]

    def _drop_unnamed_empty_columns(self) -> None:
        source = self._sources[0]
        unnamed = set(source.unnamed if source.unnamed != source.names else ())
        unnamed -= {*self._use, *self.ignored}
        self.types = {n: t for n, t in self.types.items() if t != "empty" or n not in unnamed}

    def _with_line(self, ambiguity: Note) -> MoonletError:
        """The error for an ambiguous cell, with the place where the file first has that cell."""
        name, where = self._columns[ambiguity.fields["column"]], self.name
        for source, cells in self._cells():
            is_it = cells[name].cast(pl.String).str.strip_chars() == ambiguity.fields["cell"]
            if is_it.any():
                where = source.at(cells[LINE].filter(is_it)[0])
                break
        place: dict[str, Any] = {"where": where, "column": name}
        return MoonletError(ambiguous_cell(**ambiguity.fields | place))
