"""Dates and times as people write them: 2024-01-31, 31/1/24, Jan 31, 2024 and 9:30 PM."""

import re

import numpy as np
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
DAY_AND_MONTH = "^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.]"
FIRST_SHORT_YEAR = 1950  # as in Excel

# German, French, Spanish, Portuguese, Italian and Dutch, and what strptime does not know.
_OTHER_MONTHS = {
    "Jan": "januar|jänner|jän|janvier|janv|enero|ene|janeiro|gennaio|gen|januari",
    "Feb": "februar|février|févr|febrero|fevereiro|fev|febbraio|februari",
    "Mar": "märz|mär|mrz|mars|marzo|março|maart|mrt",
    "Apr": "avril|avr|abril|abr|aprile",
    "May": "mai|mayo|maio|maggio|mag|mei",
    "Jun": "juni|juin|junio|junho|giugno|giu",
    "Jul": "juli|juillet|juil|julio|julho|luglio|lug",
    "Aug": "août|agosto|ago|augustus",
    "Sep": "sept|septembre|septiembre|setembro|settembre|set",
    "Oct": "oktober|okt|octobre|octubre|outubro|out|ottobre|ott",
    "Nov": "novembre|noviembre|novembro",
    "Dec": "dezember|dez|décembre|déc|diciembre|dic|dezembro|dicembre",
}
_ZONE_HOURS = {"CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONE_HOURS |= {"PST": -8, "PDT": -7}
_RESPELLINGS = {
    rf"(?i)([0-9]){_NTH}\b": "$1",
    **{
        rf"(?i)(?:\bde )?\b(?:{names})\b\.?(?: de)?": month
        for month, names in _OTHER_MONTHS.items()
    },
    r"^([0-9]{4})(?:年|\. ?)([0-9]{1,2})(?:月|\. ?)([0-9]{1,2})[日.]?": "$1-$2-$3",
    r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])$": "$1-$2-$3",
    r"(?i)([ap])\. ?m\.": "${1}m",
    r"(:[0-9]{2}:[0-9]{2}),": "$1.",
    r"([A-Za-z]{3}[0-9]{4}):": "$1 ",  # SAS
    r"(?:GMT|UTC)([-+])([0-9])\b": "${1}0$2",
    r"(?:GMT|UTC)([-+])": "$1",
    **{f" {zone}$": f" {hours:+03}" for zone, hours in _ZONE_HOURS.items()},
}


def respell(text: pl.Expr) -> pl.Expr:
    """Dates of other languages and programs in one of the forms of `DATE`."""
    # A spreadsheet's count of days from 1982 to 2064. Those of R and SAS are smaller.
    days = pl.when(text.str.contains(r"^[3-5][0-9]{4}(\.[0-9]+)?$")).then(text).cast(pl.Float64)
    serial = pl.datetime(1899, 12, 30) + pl.duration(seconds=(days * 86400).round().cast(pl.Int64))
    text = pl.coalesce(serial.dt.to_string("%F %T"), text.str.normalize("NFKC"))
    for pattern, replacement in _RESPELLINGS.items():
        text = text.str.replace(pattern, replacement)
    return text


def parse_dates(cells: pl.Series, order: str, first_year: int = FIRST_SHORT_YEAR) -> pl.Series:
    """Text to Datetime (in UTC if it has a zone), with null for what is not a date.

    Years of two digits lie in the hundred years from `first_year`.
    """
    values = _parse_forms(cells, order, first_year)
    if values.null_count() > cells.null_count():
        failed = (values.is_null() & cells.str.contains("[0-9]")).arg_true()
        if len(failed):
            rest = cells.gather(failed).to_frame("text").select(respell(pl.first())).to_series()
            values.scatter(failed, _parse_forms(rest, order, first_year))
    return values


def first_short_year(cells: pl.Series, order: str) -> int:
    """Where a column's century starts, so that birth years 38 and 85 are 47 years apart."""
    years = np.unique(parse_dates(cells, order).dt.year().drop_nulls().to_numpy())
    years = years[(years > 1850) & (years < 2150)]  # unlike 9999, which stands for never
    if not len(years):
        return FIRST_SHORT_YEAR
    if not cells.str.contains("[12][0-9]{3}").any() and years[-1] - years[0] > 80:
        gaps = np.diff(years, prepend=years[-1] - 100)  # a century turns at the widest
        years = np.where(years >= years[gaps.argmax()], years - 100, years)
        years += 100 * (years.min() + years.max() < 2 * 1950)
    if years.min() >= FIRST_SHORT_YEAR and years.max() < FIRST_SHORT_YEAR + 100:
        return FIRST_SHORT_YEAR
    return int(years.min() + years.max() + 1) // 2 - 50


def _parse_forms(cells: pl.Series, order: str, first_year: int) -> pl.Series:
    values = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    rest = cells.drop_nulls()
    tried: set[str] = set()
    # Most columns have one format, which the first cell shows. Each round takes up another.
    while len(rest):
        spec = _format_of(rest[0], order)
        if spec and spec not in tried:
            tried.add(spec)
            values = values.fill_null(_parse(cells, spec, first_year))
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


def _parse(cells: pl.Series, spec: str, first_year: int) -> pl.Series:
    text = pl.col("text")
    if spec.endswith("%p"):
        text = text.str.to_uppercase()
    value = text.str.to_datetime(spec, time_unit="us", strict=False, cache=False)
    if spec.endswith("%#z"):
        value = value.dt.replace_time_zone(None)
    if "%y" in spec:
        centuries = (value.dt.year() - first_year) // 100
        value = value.dt.offset_by(pl.format("{}y", -100 * centuries))
    # %Y would take the 24 of 3/4/24 as the year 24.
    checked = pl.when(value >= pl.datetime(1000, 1, 1)).then(value)
    return cells.to_frame("text").lazy().select(checked).collect().to_series()


def _format_of(cell: str, order: str) -> str | None:
    """The strptime format of one cell."""
    if not (match := re.match(DATE, cell, re.ASCII)) or re.search(f"(?i)[0-9]{_NTH}", cell):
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
