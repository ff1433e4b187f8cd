"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 %, (12) and 12-."""

import re

import polars as pl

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
MARK = "[0-9][.,][0-9]"
UNIT = r"[0-9](?: ([\p{L}°][\p{L}°/²³]{0,7})|(°[CF]?|[km]?g|[kcm]m|ml|lbs?))$"
# A 12 k or a 12 DR is not the same as a 12 beside it.
FACTOR = r"(?i)^(?:k|m|mm|mn|b|bn|t|mio|mrd|tsd|thousand|[mb]illion|lakhs?|crores?|cr|dr|s|h)$"
_DASHED_ZERO = rf"^(?:{CURRENCY} *-|- *{CURRENCY})$"  # in Excel's accounting formats


def plain(text: pl.Expr) -> pl.Expr:
    """Text with full-width digits, typographic minus signs and thin spaces as ASCII."""
    text = text.str.normalize("NFKC").str.strip_chars().str.replace("^[\u2212\u2013]", "-")
    return text.str.replace(_DASHED_ZERO, "0")


def shown_decimal(text: pl.Expr) -> pl.Expr:
    """The decimal mark that a cell proves, or null: 1,5 proves a comma, and 1,500 nothing."""
    point, comma = text.str.contains(NUMBER["point"]), text.str.contains(NUMBER["comma"])
    return pl.when(point & ~comma).then(pl.lit("point")).when(comma & ~point).then(pl.lit("comma"))


def parse_numbers(cells: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Text to Float64, with null for what is not a number in this convention."""
    simple, unit = cells, "" if re.fullmatch(CURRENCY, unit) else unit
    if decimal == "comma":  # a point now separates thousands, which only the second step reads
        simple = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = simple.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values

    rest = (values.is_null() & cells.is_not_null()).arg_true()
    text = pl.col("text")
    digits = text.str.replace_all(rf"{CURRENCY}|^[-+]|[-()% '\u2019]$|[() '\u2019%]", "")
    digits = digits.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    size = digits.str.strip_chars("-+").str.replace(",", ".", literal=True)
    sign = pl.when(text.str.contains(r"(?:^|[^eE])-|\(")).then(-1.0).otherwise(1.0)
    value = sign * size.cast(pl.Float64, strict=False)
    dressed = pl.DataFrame({"text": cells.gather(rest)}).select(
        plain(text.str.strip_chars().str.strip_suffix(unit) if unit else text)
    )
    parsed = dressed.select(pl.when(text.str.contains(NUMBER[decimal])).then(value))
    return values.scatter(rest, parsed.to_series())
