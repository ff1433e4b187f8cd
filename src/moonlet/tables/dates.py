"""Dates and times as people write them: 2024-01-31, 31/1/24, Jan 31, 2024 and 9:30 PM."""

import re

import polars as pl

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_DAY, _YEAR = "[0-3]?[0-9]", "(?:[12][0-9]{3}|[0-9]{2})"
_NTH = "(?:st|nd|rd|th)"
# Each form with the order of its fields. None stands for the file's own order.
_FORMS = {
    f"[1-9][0-9]{{3}}[-/.][01]?[0-9][-/.]{_DAY}": "Ymd",
    f"{_DAY}[-/]{_DAY}[-/]{_YEAR}": None,
    rf"{_DAY}\. ?{_DAY}\. ?[12][0-9]{{3}}|[0-3][0-9]\.[0-3][0-9]\.[0-9]{{2}}": None,  # not 1.2.10
    rf"{_DAY}(?:\.|{_NTH})?[-/ ]?{_MONTH}[.,]?[-/ ]?{_YEAR}": "dBY",
    rf"{_MONTH}\.?[-/ ]{_DAY}{_NTH}?,?[-/ ]{_YEAR}": "BdY",
    f"[12][0-9]{{3}}[-/ ]{_MONTH}[-/ ]{_DAY}": "YBd",
    f"{_MONTH}(?:[- ][12][0-9]{{3}}|-[0-9]{{2}})": "BY",  # Excel writes Jan-24
    "(?:0?[1-9]|1[0-2])/(?:19|20)[0-9]{2}": "mY",
    "(?:19|20)[0-9]{2}-(?:0[1-9]|1[0-2])": "Ym",
}
_ORDERS = {"day": "dmY", "month": "mdY", "year": "Ymd"}
_CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](?:\.[0-9]+)?)?( ?[ap]m)?"
_ZONE = "( ?(?:z|utc|gmt|[-+][0-9]{2}(?::?[0-9]{2})?))?"

# These patterns are for both Python's and Polars' regular expressions.
DATE = f"(?i)^({_WEEKDAY})?({'|'.join(_FORMS)})(?:(t|,? +){_CLOCK}{_ZONE})?$"
TIME = f"(?i)^{_CLOCK}$"
_WORDY = rf"(?i)([0-9]){_NTH}\b|\b(sep)t\b"  # 3rd and Sept, which strptime does not know
DAY_AND_MONTH = "^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.]"


def parse_dates(cells: pl.Series, order: str) -> pl.Series:
    """Text to Datetime (in UTC if it has a zone), with null for what is not a date."""
    values = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    rest = cells.drop_nulls()
    tried: set[str] = set()
    # Most columns have one format, which the first cell shows. Each round takes up another.
    while len(rest):
        if re.search(_WORDY, rest[0]) and _WORDY not in tried:
            tried.add(_WORDY)
            cells, rest = (text.str.replace_all(_WORDY, "$1$2") for text in (cells, rest))
        spec = _format_of(rest[0], order)
        if spec and spec not in tried:
            tried.add(spec)
            values = values.fill_null(_parse(cells, spec))
            if values.null_count() == cells.null_count():
                break
            rest = cells.filter(values.is_null()).drop_nulls()
        else:
            shapes = rest.str.replace_all("[0-9]", "0")
            rest = rest.filter((shapes != shapes[0]) & rest.str.contains(DATE))
    return values


def parse_times(cells: pl.Series) -> pl.Series:
    """Text to Time, with null for what is not a time of day."""
    return parse_dates("1970-01-01 " + cells, "year").dt.time().alias(cells.name)


def _parse(cells: pl.Series, spec: str) -> pl.Series:
    text = pl.col("text")
    if spec.endswith("%p"):
        text = text.str.to_uppercase()
    value = text.str.to_datetime(spec, time_unit="us", strict=False, cache=False)
    if spec.endswith("%#z"):
        value = value.dt.replace_time_zone(None)
    if "%y" in spec:  # 1950 to 2049, as in Excel
        value = pl.when(value.dt.year() >= 2050).then(value.dt.offset_by("-100y")).otherwise(value)
    # %Y would take the 24 of 3/4/24 as the year 24.
    checked = pl.when(value >= pl.datetime(1000, 1, 1)).then(value)
    return cells.to_frame("text").lazy().select(checked).collect().to_series()


def _format_of(cell: str, order: str) -> str | None:
    """The strptime format of one cell."""
    if not (match := re.match(DATE, cell, re.ASCII)):
        return None
    weekday, date, gap, seconds, half, zone = match.groups("")
    form = next(form for form in _FORMS if re.fullmatch(form, date, re.IGNORECASE))
    short_year = not re.search("[0-9]{4}", date)
    fields = iter(_FORMS[form] or _ORDERS[order if short_year or order != "year" else "day"])
    spec = re.sub("[0-9]+|[A-Za-z]+", lambda _: "%" + next(fields), date)
    spec = re.sub("[A-Za-z]+", "%A", weekday) + (spec.replace("%Y", "%y") if short_year else spec)
    if gap:
        spec += gap + ("%I:%M" if half else "%H:%M")
        spec += ":%S%.f" if "." in seconds else ":%S" if seconds else ""
        spec += half[:-2] + "%p" if half else ""
        spec += re.sub("[-+].*", "%#z", zone)
    return spec
