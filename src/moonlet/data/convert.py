"""One column of cells to the type that was decided for it, for frames and files alike."""

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from moonlet.data import words
from moonlet.data.cells import Cells, Column, read_as_text, read_cells
from moonlet.data.schema.dates import FIRST_SHORT_YEAR, parse_dates, parse_serial_dates, parse_times
from moonlet.data.schema.numbers import CURRENCY, parse_numbers
from moonlet.data.spelling import MISSING_VALUE, YES_AND_NO, category_key, tidy
from moonlet.data.table import ColumnType, Conventions
from moonlet.data.zones import clock_to_utc, utc_to_clock

_TWO_NUMBERS = re.compile(r"(?=.*[.,])-?[0-9][0-9.,]*\s+-?[0-9][0-9.,]*")  # such as 14.6 9
_STARTS_AS_NUMBER = re.compile(rf"[-+( ]*{CURRENCY}?[-+ .,]*[0-9]")  # such as 12 lb, or 1O0


class Converted(NamedTuple):
    values: np.ndarray
    """float64, datetime64, or timedelta64 since midnight. NaN and NaT are missing."""
    unreadable: Sequence[int] = ()
    """Rows that hold something, but not a value of this type."""
    words: Sequence[str] = ()
    """Those found among numbers, the commonest first."""


def category_keys(name: str, values: Iterable[Any], conventions: Conventions) -> list[str | None]:
    """The level that each value stands for, or None if it is missing."""
    na_is_code = name in conventions.get("na_is_code", [name])
    return [category_key(value, na_is_code, conventions.get("missing", ())) for value in values]


def missing_codes(conventions: Conventions) -> np.ndarray:
    """The user's spellings of a missing value that are numbers, such as -999."""
    codes = parse_numbers(conventions.get("missing", []), "point")
    return codes[~np.isnan(codes)]


def convert(
    name: str,
    column: Column,
    wanted: ColumnType,
    conventions: Conventions,
    takes_words: bool,
    cells: Cells | None = None,
) -> Converted:
    """Make a number, date or time column. `cells` is `read_cells` of it, if that is at hand."""
    cells = cells or read_cells(name, column)
    if cells.kind == wanted == "date":
        converted = Converted(_stored_dates(name, cells, conventions))
    elif cells.kind == wanted or (cells.kind, wanted) == ("long integer", "number"):
        converted = Converted(cells.values)
    else:
        cells = read_as_text(name, column) if cells.texts is None else cells
        converted = _from_text(name, cells, wanted, conventions, takes_words)
    if wanted == "number" and conventions.get("missing"):
        is_code = np.isin(converted.values, missing_codes(conventions))
        return converted._replace(values=np.where(is_code, np.nan, converted.values))
    return converted


def _from_text(
    name: str, cells: Cells, wanted: ColumnType, conventions: Conventions, takes_words: bool
) -> Converted:
    texts, missing = cells.texts or [], conventions.get("missing", ())
    if missing:
        texts = ["" if text.strip() in missing else text for text in texts]
    values = _parse(name, texts, wanted, conventions)
    failed = {
        at: text
        for at in np.isnan(values).nonzero()[0].tolist()
        if (text := tidy(texts[at])).lower() not in MISSING_VALUE
    }
    found: list[str] = []
    if failed and wanted == "number":
        if cells.kind == "boolean" or name in conventions.get("binary", ()):
            for at in [at for at, text in failed.items() if text.lower() in YES_AND_NO]:
                values[at] = YES_AND_NO[failed.pop(at).lower()]
        if takes_words:
            places = _places_of_words(name, failed, conventions)
            counts = np.bincount(cells.values + 1, minlength=len(texts) + 1)[1:]
            places.sort(key=lambda at: (-counts[at], failed[at]))
            found = [failed.pop(at) for at in places]
            values[places] = words.as_missing(found)
    unreadable = np.isin(cells.values, list(failed)).nonzero()[0].tolist() if failed else []
    gap = np.array([None], values.dtype)  # for the rows whose place is -1
    found = list(dict.fromkeys(found))
    return Converted(np.concatenate([values, gap])[cells.values], unreadable, found)


def is_gap_column(name: str, conventions: Conventions) -> bool:
    """Whether a model that met no word in this column reads one as a missing number."""
    return name in conventions.get("gaps", ()) and name not in conventions.get("words", ())


def _places_of_words(name: str, failed: dict[int, str], conventions: Conventions) -> list[int]:
    """All but the cells that put others in doubt: another decimal mark, or a lost separator.

    Where a word is only a gap, a number in an unknown form is none either, as it would be lost.
    """
    if is_gap_column(name, conventions):
        failed = {at: text for at, text in failed.items() if not _STARTS_AS_NUMBER.match(text)}
    other = "point" if conventions.get("decimal") == "comma" else "comma"
    numbers = parse_numbers(
        list(failed.values()), other, conventions.get("units", {}).get(name, "")
    )
    rest = compress(failed.items(), np.isnan(numbers))
    return [at for at, text in rest if not _TWO_NUMBERS.fullmatch(text)]


def _parse(
    name: str, texts: Sequence[str], wanted: ColumnType, conventions: Conventions
) -> np.ndarray:
    if wanted == "time":
        return parse_times([text.strip() for text in texts])
    if wanted == "date":
        return _parse_dates(name, texts, conventions)
    decimal, unit = conventions.get("decimal", "point"), conventions.get("units", {}).get(name, "")
    return parse_numbers(texts, decimal, unit, name in conventions.get("fractions", ()))


def _parse_dates(name: str, texts: Sequence[str], conventions: Conventions) -> np.ndarray:
    first_year = int(conventions.get("centuries", {}).get(name, FIRST_SHORT_YEAR))
    clock, offsets = parse_dates(texts, conventions.get("date_order", "day"), first_year)
    if len(failed := np.isnat(clock).nonzero()[0]):  # Dates that lost their format are numbers.
        clock[failed] = parse_serial_dates(parse_numbers([texts[at] for at in failed], "point"))
    if not (zone := zone_of(name, conventions)):
        return clock
    is_bare = np.isnan(offsets)
    times = clock - np.where(is_bare, 0, offsets).astype("m8[m]")
    if is_bare.any():
        times[is_bare] = clock_to_utc(clock[is_bare], zone)
    return times


def _stored_dates(name: str, cells: Cells, conventions: Conventions) -> np.ndarray:
    zone = zone_of(name, conventions)
    if zone and not cells.zone:
        return clock_to_utc(cells.values, zone)
    return utc_to_clock(cells.values, cells.zone) if cells.zone and not zone else cells.values


def zone_of(name: str, conventions: Conventions) -> str:
    """The zone of a date column's bare times. If it has none, its times are as clocks show them."""
    return conventions["time_zones"].get(name, "") if "time_zones" in conventions else "UTC"
