"""JSON records as rows: an array of objects, a single object, or JSON Lines."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from moonlet.data.limits import MAX_LINE_BYTES, check_width
from moonlet.data.names import literal
from moonlet.errors import MoonletError
from moonlet.io.blocks import Blocks
from moonlet.io.cell_text import cell_text, choose_decimal
from moonlet.io.sources import Source, with_row_numbers
from moonlet.notes import Note

BATCH_CELLS = 2_000_000  # records with few keys in common make a table far larger than their text
_FORMS = 'JSON is read as records: [{"a": 1}, {"a": 2}], a single record, or one on each line.'
_COMMENT = re.compile("(?://|#|```).*")  # or the fence around pasted Markdown
_BETWEEN_RECORDS = re.compile(rf"(?:[\s,\[\]]+|{_COMMENT.pattern})*")
Record = dict[str, Any]


def is_json(start: bytes) -> bool:
    """Whether a file's first bytes, in any encoding, open an object or an array of objects."""
    text = re.sub(rf"(?m)^{_COMMENT.pattern}", "", re.sub(rb"[^\t-~]", b"", start).decode())
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$', text))


class JsonFile(Source):
    """Any record may bring a new key, so opening the file reads it through once."""

    place = "record"

    def __init__(self, blocks: Blocks, decimal: str | None, trained_decimal: str | None) -> None:
        super().__init__(blocks.name)
        self.blocks, self.decimal, self._count = blocks, decimal, 0
        self._keys: dict[str, None] = {}
        self._nested: set[str] = set()
        for records in self._records():
            if not self.decimal:
                cells = (cell for record in records for cell in record.values())
                with self._refusing_bad_text():
                    self.decimal, self._notes = choose_decimal(cells, trained_decimal)
            self._count += len(records)
            for record in records:
                self._keys.update(dict.fromkeys(record))
                if not {list, dict}.isdisjoint(map(type, record.values())):
                    self._nested.update(k for k, v in record.items() if isinstance(v, list | dict))
            check_width(len(self._keys), self.name)
        if len(self._nested) == len(self._keys):
            raise MoonletError(f"{self.name} has no records of numbers or text. {_FORMS}")
        self.names = list(map(literal, self._keys))

    @property
    def notes(self) -> list[Note]:
        return self._notes + self.blocks.notes

    def describe(self) -> list[str]:
        return ["JSON", self.blocks.encoding or "utf-8"]

    def estimate_rows(self) -> int:
        return self._count

    def batches(self, plain: Collection[str]) -> Iterator[pl.DataFrame]:
        done, step = 0, max(1, BATCH_CELLS // len(self._keys))
        for records in self._records():
            for start in range(0, len(records), step):
                batch = records[start : start + step]
                pairs = zip(self.names, self._keys, strict=True)
                with self._refusing_bad_text():
                    frame = pl.DataFrame({name: self._column(key, batch) for name, key in pairs})
                yield with_row_numbers(frame, done + 1)
                done += len(batch)

    def _column(self, key: str, records: list[Record]) -> pl.Series:
        if key in self._nested:  # left out, as a Parquet file's lists are
            return pl.Series(dtype=pl.List(pl.String)).clear(len(records))
        cells, decimal = [record.get(key) for record in records], self.decimal or "point"
        if set(map(type, cells)) - {type(None)} == {float}:  # far quicker than by way of text
            return pl.Series(cells, dtype=pl.Float64).fill_nan(None)
        return pl.Series([cell_text(cell, decimal) or None for cell in cells], dtype=pl.String)

    @contextmanager
    def _refusing_bad_text(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise MoonletError(f"{self.name} has a \\u escape that is half a character.") from None

    def _records(self) -> Iterator[list[Record]]:
        """The records of each piece of text. They are parsed singly, so that memory stays flat."""
        parse, text, done, open_arrays = json.JSONDecoder().raw_decode, "", 0, 0
        for piece, is_last in self.blocks.decoded():
            text, at = text + piece.decode(), 0
            records: list[Record] = []
            while gap := _BETWEEN_RECORDS.match(text, at):
                if "[" in gap[0] or "]" in gap[0]:
                    brackets = _COMMENT.sub("", gap[0])
                    open_arrays += brackets.count("[") - brackets.count("]")
                if (at := gap.end()) == len(text):
                    break
                try:
                    record, at = parse(text, at)
                except (ValueError, RecursionError) as error:
                    if not is_last and len(text) - at < MAX_LINE_BYTES:
                        break  # the rest of the record may be in the next piece
                    where, reason = self.at(done + len(records) + 1), getattr(error, "msg", error)
                    raise MoonletError(f"{where} is not valid JSON: {reason}.") from None
                if not isinstance(record, dict):
                    where = self.at(done + len(records) + 1)
                    raise MoonletError(f"{where} is not an object. {_FORMS}")
                records.append(record)
            text, done = text[at:], done + len(records)
            if is_last and open_arrays:
                raise MoonletError(
                    f"{self.name} is cut short or damaged: its [ and ] do not match."
                )
            if records:
                yield records
