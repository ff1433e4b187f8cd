"""Dates and times as people write them: 2024-01-31, 31/1/24, Jan 31, 2024 and 9:30 PM."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from moonlet.data.schema.shapes import digits_by_layout, plain, whole_numbers

FIRST_SHORT_YEAR = 1950  # as in Excel

# English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTH_NAMES = [
    "jan january januar jänner jän janvier janv enero ene janeiro gennaio gen januari",
    "feb february februar février févr febrero fevereiro fev febbraio februari",
    "mar march märz mär mrz mars marzo março maart mrt",
    "apr april avril avr abril abr aprile",
    "may mai mayo maio maggio mag mei",
    "jun june juni juin junio junho giugno giu",
    "jul july juli juillet juil julio julho luglio lug",
    "aug august août agosto ago augustus",
    "sep september sept septembre septiembre setembro settembre set",
    "oct october oktober okt octobre octubre outubro out ottobre ott",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre déc diciembre dic dezembro dicembre",
]
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONE_HOURS = {"CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONE_HOURS |= {"PST": -8, "PDT": -7}

_MONTH = rf"(?:de )?(?:{'|'.join(_MONTHS)})\.?(?: de)?"
_DAY, _YEAR, _LONG_YEAR = "[0-3]?[0-9]", "(?:[12][0-9]{3}|[0-9]{2})", "[12][0-9]{3}"
_NTH = "(?:st|nd|rd|th)"
# Each form, with the field of each run of digits. The table's date order says what a, b and c are.
_FORMS = {
    rf"[1-9][0-9]{{3}}(?:[-/年]|\. ?)[01]?[0-9](?:[-/月]|\. ?){_DAY}[日.]?": "Ymd",
    f"{_DAY}[-/]{_DAY}[-/]{_YEAR}": "abc",
    rf"{_DAY}\. ?{_DAY}\. ?{_LONG_YEAR}|[0-3][0-9]\.[0-3][0-9]\.[0-9]{{2}}": "abc",  # not 1.2.10
    rf"{_DAY}(?:\.|{_NTH})?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}": "dY",
    f"{_MONTH}[-/ ]{_DAY}{_NTH}?,?[-/ ]{_YEAR}": "dY",
    f"{_LONG_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY}": "Yd",
    f"{_MONTH}(?:[- ]{_LONG_YEAR}|-[0-9]{{2}})": "Y",  # Excel writes Jan-24
    f"(?:0?[1-9]|1[0-2])/{_LONG_YEAR}": "mY",
    f"{_LONG_YEAR}-(?:0[1-9]|1[0-2])": "Ym",
}
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = (
    r"((?:[01]?[0-9]|2[0-3])(?::[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,12})?)?|(?:\.[0-5][0-9]){2}))"
    r"(?: ?([ap])(?:m|\. ?m\.))?"
)
_ZONE = (
    rf"(?: ?(z|utc|gmt|{'|'.join(_ZONE_HOURS)}"
    "|(?:utc|gmt)[-+][0-9]|(?:utc|gmt)?[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
DATE = f"(?i)^(?:{_WEEKDAY})?({'|'.join(_FORMS)})(?:(?:t|,? +|:){_CLOCK}{_ZONE})?$"
TIME = f"(?i)^{_CLOCK}$"
DAY_AND_MONTH = "^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.]"
_DATE = re.compile(DATE)

# Year, month, day, hour, minute, second, microsecond, and the hours and minutes of the zone.
_FIELDS = "YmdHMSfzZ"
_ORDERS = {"day": "dmY", "month": "mdY", "year": "Ymd"}
_SERIAL_DAYS = 30_000, 60_000  # a spreadsheet's, 1982 to 2064; those of R and SAS are smaller
_NOT_A_DATE = np.datetime64("NaT", "us")


class DateLayout(NamedTuple):
    """How the cells of one shape read as dates."""

    runs: list[tuple[str, int]]
    """The field and length of each run of digits."""
    month: int = 1
    """If no digits give it."""
    half_day: str = ""
    """The a of am or the p of pm."""
    zone_sign: int = 0
    """1 east of Greenwich, -1 west of it, and 0 if there is no zone."""
    zone_hours: int = 0
    """Of a zone that is given by name."""


class Dates(NamedTuple):
    clock: np.ndarray
    """datetime64 as written, whatever the zone. NaT is not a date."""
    offsets: np.ndarray
    """Minutes ahead of UTC, or NaN where no zone is written."""


@lru_cache(maxsize=4096)
def date_layout(shape: str) -> DateLayout | None:
    shape = unicodedata.normalize("NFC", plain(shape)).lower()
    if shape == "1" * 8:
        return DateLayout([("Y", 4), ("m", 2), ("d", 2)])
    if not (match := _DATE.fullmatch(shape)):
        return None
    date, clock, half_day, zone = match.groups("")
    form = next(form for form in _FORMS if re.fullmatch(form, date, re.IGNORECASE))
    runs = [
        (field, len(run))
        for fields, part in ((_FORMS[form], date), ("HMSf", clock), ("zZ", zone))
        for field, run in zip(
            fields, re.findall("11?" if part is zone else "1+", part), strict=False
        )
    ]
    month = next((_MONTHS[w] for w in re.findall(r"[^\W\d]+", date) if w in _MONTHS), 1)
    zone_sign = -1 if "-" in zone else int(bool(zone))
    return DateLayout(runs, month, half_day, zone_sign, _ZONE_HOURS.get(zone.upper(), 0))


def parse_dates(cells: Sequence[str], order: str, first_year: int = FIRST_SHORT_YEAR) -> Dates:
    """Years of two digits lie in the hundred years from `first_year`."""
    fields = np.zeros((len(_FIELDS), len(cells)), np.int64)
    zone_signs = np.full(len(cells), np.nan)
    for layout, rows, digits in digits_by_layout(cells, date_layout):
        for field, values in _read_fields(layout, digits, order, first_year).items():
            fields[_FIELDS.index(field), rows] = values
        zone_signs[rows] = layout.zone_sign or np.nan
    year, month, day, hour, minute, second, microsecond, zone_hours, zone_minutes = fields
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    clock = days.astype("M8[us]") + ((hour * 3600 + minute * 60 + second) * 10**6 + microsecond)
    is_date = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (days < months + 1)
    is_date &= (hour <= 23) & (minute <= 59) & (second <= 59) & (zone_hours <= 23)
    clock[~is_date] = _NOT_A_DATE
    return Dates(clock, zone_signs * (60 * zone_hours + zone_minutes))


def _read_fields(
    layout: DateLayout, digits: np.ndarray, order: str, first_year: int
) -> dict[str, np.ndarray | int]:
    if order == "year" and ("c", 4) in layout.runs:
        order = "day"
    meaning = dict(zip("abc", _ORDERS[order], strict=True))
    fields: dict[str, np.ndarray | int] = {"m": layout.month, "d": 1, "z": layout.zone_hours}
    start = 0
    for letter, length in layout.runs:
        field, values = (
            meaning.get(letter, letter),
            whole_numbers(digits[:, start : start + length]),
        )
        if field == "Y" and length <= 2:
            values = first_year + (values - first_year) % 100
        elif field == "Y" and len(layout.runs) == 2 and "m" in dict(layout.runs):
            values[(values < 1900) | (values >= 2100)] = 0  # 1234-05 is a code
        elif field == "H" and layout.half_day:
            values = np.where(values > 12, 24, values % 12 + 12 * (layout.half_day == "p"))
        elif field == "f":
            values = values * 10**6 // 10**length
        fields[field], start = values, start + length
    return fields


def parse_serial_dates(days: np.ndarray) -> np.ndarray:
    """A spreadsheet's counts of days to datetime64, with NaT for other numbers."""
    is_date = (days >= _SERIAL_DAYS[0]) & (days < _SERIAL_DAYS[1])
    seconds = (np.where(is_date, days, 0) * 86400).round().astype("m8[s]")
    return np.where(is_date, np.datetime64("1899-12-30", "us") + seconds, _NOT_A_DATE)


def parse_times(cells: Sequence[str]) -> np.ndarray:
    """Text to timedelta64 since midnight, with NaT for what is not a time of day."""
    dates = parse_dates([f"1970-01-01T{cell}" for cell in cells], "year")
    return dates.clock - np.datetime64(0, "us")


def unordered_parts(cells: Sequence[str]) -> np.ndarray:
    """The three numbers of each date such as 03/04/2024, as a row. Other cells get zeros."""
    parts = np.zeros((len(cells), 3), np.int64)
    for layout, rows, digits in digits_by_layout(cells, date_layout):
        if layout.runs[0][0] == "a":
            runs = np.split(digits, np.cumsum([length for _, length in layout.runs[:3]]), axis=1)
            parts[rows] = np.column_stack([whole_numbers(run) for run in runs[:3]])
    return parts


def first_short_year(dates: np.ndarray, are_all_short: bool = False) -> int:
    """Where a column's century starts, so that birth years 38 and 85 are 47 years apart.

    With `are_all_short`, the dates were written with two-digit years, so their century is open.
    """
    dates = dates[(dates > np.datetime64("1851")) & (dates < np.datetime64("2150"))]  # not 9999
    if not len(dates):
        return FIRST_SHORT_YEAR
    dates = dates if are_all_short else np.array([dates.min(), dates.max()])
    years = np.unique(dates.astype("M8[Y]").astype(np.int64)) + 1970
    if are_all_short and years[-1] - years[0] > 80:
        gaps = np.diff(years, prepend=years[-1] - 100)  # The century turns at the widest gap.
        years = np.where(years >= years[gaps.argmax()], years - 100, years)
        years += 100 * (years.min() + years.max() < 2 * FIRST_SHORT_YEAR)
    if years.min() >= FIRST_SHORT_YEAR and years.max() < FIRST_SHORT_YEAR + 100:
        return FIRST_SHORT_YEAR
    return int(years.min() + years.max() + 1) // 2 - 50
