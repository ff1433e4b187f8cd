"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 %, 12 kg, (12) and 30:00:00."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from moonlet.data.schema.shapes import digits_by_layout, plain, whole_numbers

# These patterns are for both Python's and Polars' regular expressions.
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿¢]|EUR|USD|GBP|CHF|JPY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|CNY|BRL"
    r"|MXN|ZAR|kr\.?|Rs\.?|zł|Kč)"
)
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '\u2019][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    whole = grouped + (f"|{lakhs}" if thousands == "," else "")
    digits = rf"(?:(?:{whole}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+){_EXPONENT}"
    before, after = rf"(?:{CURRENCY} ?)?", rf"(?: ?(?:{CURRENCY}|%))?"
    signed = rf"(?:[-+] ?{before}|{before}[-+]?){digits}{after}"
    accounting = rf"{before}(?:\({before}{digits}{after}\)|{digits}-){after}"
    return rf"^(?:{signed}|{accounting}|[-+]?(?i:inf|infinity))$"


NUMBER = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_NUMBER = {decimal: re.compile(pattern) for decimal, pattern in NUMBER.items()}
_DASHED_ZERO = re.compile(rf"{CURRENCY} *-|- *{CURRENCY}")  # in Excel's accounting formats
_SIGN = re.compile(f"{CURRENCY}|%$")
_LETTER = r"(?:[^\W\d_]|°)"
# A unit has digits only as m2, ft3 and l/100 km do: 5 ft 11 is two numbers.
_UNIT = rf'(?:{_LETTER}|")(?:[^0-9]|(?<=[mt])1$|(?<=/)111){{0,20}}'
_SUFFIX = re.compile(rf"(.*[0-9])(?<!/111)( ?{_UNIT})")
# Other letters after a number, as in 12B or 5 or more, are a unit only if the user says so.
_USUAL_UNIT = re.compile(
    rf" (?:sq\.? ?)?{_LETTER}(?:{_LETTER}|/){{0,7}}\.?|°[CF]?|[km]?g|[kcm]m|ml|lbs?"
    r"| (?:[kc]?m|ft)1| [A-Za-z]{1,3}/111 ?km|cc|b?hp|mph|km/h|kWh?|sqft"
)
MULTIPLIER = re.compile(r"k|M|B|MM|(?i:mn|bn|mio|mrd|tsd|thousand|[mb]illion|lakhs?|crores?|cr|dr)")
"""Units that change a number's size or sign: 12 k is not 12."""
MAYBE_MULTIPLIER = re.compile(rf"{MULTIPLIER.pattern}|(?i:k|m|mm|b|t|s|h)")
"""Beside bare numbers these count too: m may be million, S and H German debit and credit."""
DURATION = "seconds"
"""The unit of a column of durations."""
_DURATION = re.compile(r"(-?)(?:(1{1,6}) days?,? \+?)?(1{1,9}):(11):(11)(?:\.(1{1,9}))?")


class NumberLayout(NamedTuple):
    """How the cells of one shape read as numbers."""

    templates: dict[str, str]
    """For each decimal mark that fits, the shape as Python would write it: ($1,111) is -1111."""
    grouped: set[str]
    """The decimal marks under which it has thousands separators, and so cannot start with 0."""
    sign: str
    """A currency or %."""
    unit: str
    is_usual_unit: bool


@lru_cache(maxsize=4096)
def number_layout(shape: str) -> NumberLayout | None:
    shape, suffix = plain(shape), ""
    if _DASHED_ZERO.fullmatch(shape):
        return NumberLayout(dict.fromkeys(NUMBER, "0"), set(), "", "", True)
    marks = [decimal for decimal, pattern in _NUMBER.items() if pattern.match(shape)]
    if not marks and (match := _SUFFIX.fullmatch(shape)):
        shape, suffix = match.groups()
        marks = [decimal for decimal, pattern in _NUMBER.items() if pattern.match(shape)]
    if not marks:
        return None
    size = re.sub(rf"{CURRENCY}|[()%]", "", shape).strip("-+ ")
    minus = "-" if re.search(r"(?:^|[^eE])-|\(", shape) else ""
    templates, grouped = {}, set()
    for decimal in marks:
        thousands = "," if decimal == "point" else "."
        bare = re.sub(f"[{thousands} '\u2019]", "", size)
        templates[decimal] = minus + bare.replace(",", ".")
        if bare != size:
            grouped.add(decimal)
    sign = _SIGN.search(shape)
    is_usual = not suffix or bool(_USUAL_UNIT.fullmatch(suffix))
    return NumberLayout(templates, grouped, sign[0] if sign else "", suffix.strip(), is_usual)


def unit_key(unit: str) -> str:
    """One spelling for mi and mi., and for year and years. Digits are 1, as in a shape."""
    unit = re.sub("[0-9]", "1", unit.removesuffix("."))
    return unit.removesuffix("s") if len(unit) > 3 else unit


def parse_numbers(
    cells: Sequence[str], decimal: str, unit: str = "", percent_as_fraction: bool = False
) -> np.ndarray:
    """Text to float64, with NaN for what is not a number with this decimal mark and unit."""
    text = "".join(cells)
    if "_" not in text and (decimal == "point" or "." not in text):  # Python reads 1_000.
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    values = parse_durations(cells) if unit == DURATION else np.full(len(cells), np.nan)
    for layout, rows, digits in digits_by_layout(cells, number_layout):
        if decimal in layout.templates and unit_key(layout.unit) in ("", unit_key(unit)):
            numbers = _fill(layout.templates[decimal], digits)
            if decimal in layout.grouped:
                numbers[digits[:, 0] == 0] = np.nan
            values[rows] = numbers / 100 if percent_as_fraction and layout.sign == "%" else numbers
    return values


def _fill(template: str, digits: np.ndarray) -> np.ndarray:
    """Put each row of digits in the template's place for them, and read the result.

    Any further digits are those of a unit.
    """
    characters = np.frombuffer(template.encode(), np.uint8)
    text = np.tile(characters, (len(digits), 1))
    text[:, characters == ord("1")] = digits[:, : template.count("1")] + ord("0")
    with np.errstate(over="ignore"):
        return text.view(f"S{len(characters)}")[:, 0].astype(np.float64)


def parse_durations(cells: Sequence[str]) -> np.ndarray:
    """Text such as 30:00:00 or 1 day, 6:00:00 to seconds, with NaN for anything else."""
    values = np.full(len(cells), np.nan)
    for match, rows, digits in digits_by_layout(cells, _DURATION.fullmatch):
        minus, *runs = match.groups("")
        parts = np.split(digits, np.cumsum([len(run) for run in runs[:-1]]), axis=1)
        days, hours, minutes, seconds, fraction = map(whole_numbers, parts)
        clock = 3600 * hours + 60 * minutes + seconds + fraction / 10 ** len(runs[-1])
        clock[(minutes > 59) | (seconds > 59)] = np.nan
        sign = -1 if minus else 1
        # In Python's "-1 day, 23:00:00", only the days are negative.
        values[rows] = sign * 86400 * days + clock if runs[0] else sign * clock
    return values
