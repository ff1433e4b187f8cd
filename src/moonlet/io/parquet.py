"""Parquet files, with Arrow's rarer types turned into numbers, dates or text."""

import base64
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Self

import polars as pl

from moonlet.data.limits import check_width
from moonlet.data.names import literal
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.sources import Source, with_row_numbers

_DAYS_OF_YEARS_1_TO_9999 = -719_162, 2_932_896
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_MICROSECONDS = {"D": 86_400e6, "h": 3_600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "us": 1}
_OLD_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us"}  # before pandas 2.2
# An offset such as +05:30 in a serialised Arrow schema, where a string follows its length.
_PART_HOUR_OFFSET = rb"\x06\0\0\0[-+]\d\d:(?!00)\d\d\0"


def open_parquet(path: Path, name: str, partitions: dict[str, str]) -> Source:
    with _reporting_damage(name):
        arrow_schema = pl.read_parquet_metadata(path.absolute()).get("ARROW:schema", "")
        if not re.search(_PART_HOUR_OFFSET, base64.b64decode(arrow_schema)):
            file = ParquetFile(path, name, partitions)
            if not any(getattr(dtype, "precision", 0) > 38 for dtype in file.dtypes):
                return file
        return PyArrowParquetFile(path, name, partitions)


class ParquetFile(Source):
    """`partitions` are the columns that folders such as year=2024 stand for."""

    place = "row"
    BATCH_CELLS, BATCH_TEXT_BYTES = 2_000_000, 16 << 20

    def __init__(self, path: Path, name: str, partitions: dict[str, str]) -> None:
        super().__init__(name)
        self.path = path.absolute()
        names, self.rows = self._open()
        check_width(len(names), name)
        self._stored_names = list(map(literal, names))
        self.partitions = {key: text for key, text in partitions.items() if key not in names}
        self.names = [*self._stored_names, *self.partitions]
        self._versions: list[str] | None = None  # decided by the first batch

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
        start = self.rows.start
        with _reporting_damage(self.name):
            for frame in self._frames(max(1000, self.BATCH_CELLS // max(len(self.names), 1))):
                frame.columns = self._stored_names
                frame = self._with_usual_types(frame).with_columns(
                    pl.lit(text).alias(key) for key, text in self.partitions.items()
                )
                yield with_row_numbers(frame, start + 1)
                start += len(frame)

    def _open(self) -> tuple[list[str], range]:
        self._scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        schema = self._scan.collect_schema()
        self.dtypes = schema.dtypes()
        return schema.names(), range(self._scan.select(pl.len()).collect().item())

    def _frames(self, step: int) -> Iterator[pl.DataFrame]:
        text = self._scan.select(pl.col(pl.String)).head(1000).collect()
        row_bytes = int(text.estimated_size()) // max(1, len(text))
        step = min(step, max(1000, self.BATCH_TEXT_BYTES // max(1, row_bytes)))
        for start in self.rows[::step]:
            yield self._scan.slice(start, min(step, self.rows.stop - start)).collect()

    def _with_usual_types(self, frame: pl.DataFrame) -> pl.DataFrame:
        # Polars 1.35 has no pl.Extension to compare with.
        frame = frame.with_columns(_unwrap(c) for c in frame if hasattr(c.dtype, "ext_name"))
        frame = _spell_impossible_dates(frame)
        if self._versions is None:
            self._versions = [cells.name for cells in frame if _holds_versions(cells)]
            if self._versions:
                self.add_note(notes.kept_versions_as_text(self._versions))
        return frame.with_columns(frame[name].cast(pl.Categorical) for name in self._versions)


class PyArrowParquetFile(ParquetFile):
    """For the types that Polars lacks: offsets such as +05:30, and decimals of over 38 digits."""

    def parts(self, size: int) -> list[Self]:
        return [self]

    def _open(self) -> tuple[list[str], range]:
        try:
            from pyarrow import parquet
        except ImportError:
            raise MoonletError(
                f"{self.name} has a time zone such as +05:30, or decimals of over 38 digits. "
                "Reading those needs PyArrow: pip install pyarrow"
            ) from None
        with parquet.ParquetFile(self.path) as file:
            return file.schema_arrow.names, range(file.metadata.num_rows)

    def _frames(self, step: int) -> Iterator[pl.DataFrame]:
        import pyarrow as pa
        from pyarrow import parquet

        with parquet.ParquetFile(self.path) as file:
            for batch in file.iter_batches(step):
                for at, field in enumerate(batch.schema):
                    if pa.types.is_decimal256(field.type):
                        batch = batch.set_column(at, field.name, batch[at].cast(pa.float64()))
                    elif getattr(field.type, "tz", None):
                        # Text keeps the offset, and is read as it would be in a CSV file.
                        batch = batch.set_column(at, field.name, batch[at].cast(pa.string()))
                yield pl.DataFrame(batch)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except MoonletError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        if "not supported by Polars" in reason:  # as a period is by version 1.35
            raise MoonletError(
                f"{name} has a type of column that Polars {pl.__version__} cannot read, such as "
                "pandas' periods. Upgrade it: pip install --upgrade polars"
            ) from None
        raise MoonletError(f"{name} is damaged Parquet, or cut short: {reason}") from None


def _unwrap(cells: pl.Series) -> pl.Series:
    """An extension type as what it stores, such as JSON as text. A period becomes its start."""
    dtype, stored = cells.dtype, cells.ext.storage()
    assert isinstance(dtype, pl.Extension)
    if dtype.ext_name() != "pandas.period":
        return stored
    frequency = json.loads(dtype.ext_metadata() or "{}").get("freq", "")
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    return stored.to_frame().select(_period_start(_OLD_UNITS.get(unit, unit), end)).to_series()


def _period_start(unit: str, end: str) -> pl.Expr:
    """pandas counts periods from 1970. `end` is the last month of a year, or day of a week."""
    count = pl.first()
    if months := {"Y": 12, "Q": 3, "M": 1}.get(unit):
        month = count * months + _MONTHS.index(end or "DEC") - 11
        return pl.date(1970 + month // 12, month % 12 + 1, 1).name.keep()
    if unit == "W":  # week 1 starts on Monday 29 December 1969, if weeks end on Sunday
        return (count * 7 - 10 + _WEEKDAYS.index(end or "SUN")).cast(pl.Date)
    if unit in _MICROSECONDS:
        return (count * int(_MICROSECONDS[unit])).cast(pl.Datetime("us"))
    return count


def _holds_versions(cells: pl.Series) -> bool:
    """Whether text has both the likes of 1.10 and of 1.2, which no one number format writes."""
    if cells.dtype != pl.String or not cells.head(20).str.contains(r"^[0-9]|^$").all():
        return False
    decimals = cells.str.extract(r"^[0-9]+\.([0-9]+)$")
    padded = decimals.filter(decimals.str.contains(".0$")).str.len_bytes()
    return bool(len(padded)) and (decimals.str.len_bytes() < padded.max()).any()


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
