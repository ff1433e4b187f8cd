"""Names and numbers as a person would write them, short enough for a plot or a page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from rich.cells import cell_len

_LARGE_NUMBERS = {"trillion": 1e12, "billion": 1e9, "million": 1e6}
_LEADING_CURRENCY = re.compile(r"[A-Z]{0,2}\$|[€£¥₹₩₺₪฿]")
_PLAIN_RANGE = 1e-5, 1e15  # Beyond it, numbers are written with an exponent.


def one_line(text: object, most: int) -> str:
    """Text with nothing invisible in it. A long one loses its middle, since ends often differ.

    `most` counts Latin letters. A Chinese character is as wide as two.
    """
    line = _printable(text)
    if cell_len(line) <= most:
        return line
    kept = max(4, most * len(line) // cell_len(line)) - 1
    return f"{line[: kept - kept // 3]}…{line[-(kept // 3) :]}"


def distinct_lines(texts: Iterable[object], most: int) -> list[str]:
    """`one_line` of each. Those that would then read alike keep the part in which they differ."""
    whole = [_printable(text) for text in texts]
    lines, alike = [one_line(text, most) for text in whole], defaultdict(list)
    for at, line in enumerate(lines):
        alike[line].append(at)
    for group in alike.values():
        names = [whole[at] for at in group]
        if len(set(names)) == 1:
            continue
        start = shared = _shared_length(names)
        while start and names[0][start - 1].isascii() and names[0][start - 1].isalnum():
            start -= 1  # Begin with a whole word or number, if it is a short one.
        start = max(start, shared - most // 4)
        head = _first(names[0][:start], most // 4)
        head += "…" * (len(head) < start)
        for at, name in zip(group, names, strict=True):
            rest = _first(name[start:], most - cell_len(head) - 1)
            lines[at] = head + rest + "…" * (start + len(rest) < len(name))
    totals, met = Counter(lines), Counter[str]()
    for at, line in enumerate(lines):
        met[line] += 1
        lines[at] += f" ({met[line]})" * (totals[line] > 1)
    return lines


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits: 0.0518, 51.8, 51,830 and 2.13 billion.

    A value that fewer digits give exactly is not padded with zeros.
    """
    if not _PLAIN_RANGE[0] <= abs(value) < _PLAIN_RANGE[1]:
        return f"{value:z.{digits}g}"
    if abs(value) >= 1e7:
        return in_words(float(f"{value:.{digits}g}"))
    decimals = _decimals(value, digits)
    is_exact = decimals and round(value, decimals) == value
    return in_words(value) if is_exact else f"{value:,.{decimals}f}"


def in_words(value: float) -> str:
    """A round number with no needless digit: 0.25, 2,500 and 2 billion."""
    for word, size in _LARGE_NUMBERS.items():
        if size <= abs(value) < _PLAIN_RANGE[1]:
            return f"{value / size:.10g} {word}"
    return f"{value:z,.10g}"


def like(value: float, scale: float) -> str:
    """`value` to the decimals that `number` gives `scale`, so that a column lines up."""
    if not _PLAIN_RANGE[0] <= scale < _PLAIN_RANGE[1] or not abs(value) < _PLAIN_RANGE[1]:
        return f"{value:z.6g}"
    return f"{value:z,.{_decimals(scale, 3)}f}"


def is_money(unit: str) -> bool:
    """Whether a unit is the sign of a currency, which stands before its number."""
    return bool(_LEADING_CURRENCY.fullmatch(unit))


def with_unit(figure: str, unit: str) -> str:
    """Such as $51.80, 12% and 3.5 kg."""
    if not is_money(unit):
        return f"{figure}{'' if unit in ('', '%') else ' '}{unit}"
    cents = "0" * bool(re.search(r"\.\d$", figure))
    return "-" * figure.startswith("-") + unit + figure.removeprefix("-") + cents


def _shared_length(texts: Sequence[str]) -> int:
    """How many first characters they all have in common."""
    first, last = min(texts), max(texts)
    return next((at for at, letter in enumerate(first) if letter != last[at]), len(first))


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - int(np.floor(np.log10(abs(value)))))


def _printable(text: object) -> str:
    return "".join(c if c.isprintable() else " " for c in str(text))


def _first(text: str, width: int) -> str:
    text = text[:width]
    while cell_len(text) > width:
        text = text[:-1]
    return text
