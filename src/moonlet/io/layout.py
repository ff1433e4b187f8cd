"""Where the header and the data are, among the titles, units and totals that people add."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from moonlet.data.names import fold
from moonlet.data.schema.dates import DATE, TIME
from moonlet.data.schema.numbers import NUMBER
from moonlet.data.spelling import MISSING_VALUE, tidy
from moonlet.errors import MoonletError

HEAD_ROWS = 200
LINE, CELLS = "\0line", "\0cells"  # extra columns: a row's place, and its length if that is wrong
COMMENT_SIGNS = "#", "% "  # of NumPy and of MATLAB
Row = list[str]

_VALUES = [re.compile(pattern) for pattern in (*NUMBER.values(), DATE, TIME)]
# Below a header: a unit, or a type as Orange and Toad files give it.
_UNIT_OR_TYPE = re.compile(
    r"(?i)[\[(].*[\])]|\S*[%°µμ²³^$€£¥]\S*|\w{1,4}/\w{1,4}|[kcmn]?(m[23]?|g|l|s|w|wh|v|a|j|pa|hz)"
    r"|[hdtk]|min|sec|deg ?[cf]?|bar|psi|ppm|rpm|mph|lbs?|ft|in|eur|usd|gbp|chf|pcs|count|percent"
    r"|(year|month|week|day|hour|minute|second|unit|degree|meter|metre|gram|dollar|euro)s?"
    r"|continuous|discrete|numeric|number|real|double|(float|int)[0-9]*|integer|string|date|time"
)
_NO_READING = re.compile(
    r"(?i)[<>] ?[0-9].*|(un|not |no ).*|n\.?/?d\.?|tb[acd]|pending|refused|withheld|error"
)


@dataclass
class Layout:
    header: Row | None  # cut or padded to `used`; a column with no name has ""
    header_line: int
    first_line: int  # of the data
    width: int  # cells in a row
    used: int  # the same, without unnamed empty columns at the end
    above: dict[int, Row]  # the rows above the data that are not blank, by line
    between: list[int]  # the lines of the rows between the header and the data
    name_lines: list[int]  # the header's, and that of a row that completes its names
    value_columns: list[int]  # those that mostly hold numbers, dates or times


@lru_cache(maxsize=20_000)
def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a time."""
    return len(cell) < 64 and any(pattern.match(cell) for pattern in _VALUES)


def usual_width(rows: Sequence[Row]) -> int:
    """The row length that accounts for most cells."""
    lengths = Counter(len(row) for row in rows if any(row))
    return max(lengths, key=lambda length: length * lengths[length], default=0)


def find_layout(
    head: dict[int, Row], header_row: int | None, expected: Collection[str], name: str
) -> Layout:
    """Lay out a table from its first rows, by line. `expected` are a model's column names."""
    head = {line: [tidy(cell) for cell in row] for line, row in head.items()}
    filled = {line: row for line, row in head.items() if any(row)}
    if header_row and header_row not in filled:
        raise MoonletError(f"{name} has no column names on line {header_row}.")
    if not filled:
        raise MoonletError(f"{name} is empty.")
    body = _Body(list(filled.values()))
    at = _find_header(filled, body, expected) if header_row is None else header_row
    if not (below := [line for line in filled if line > at]):
        raise MoonletError(f"{name} has a header but no rows of data.")
    skipped = 0
    while skipped < len(below) - 1 and header_row != 0:
        row = filled[below[skipped]]
        if not (skipped < 3 and body.is_units(row, skipped > 0) if at else body.is_title(row)):
            break
        skipped += 1
    first = below[skipped]
    while expected and at and head.get(first - 1) and first - 1 not in filled:
        first -= 1  # a row of empty cells may be a case to predict
    rows = [filled[line] for line in below[skipped:]]
    header, name_lines = _align(filled[at], rows) if at else None, [at]
    between = [line for line in head if 0 < at < line < first]
    for line in at - 1, *between[:1]:
        if header and (joined := _join(header, filled.get(line, []), is_above=line < at)):
            header, name_lines = joined, [at, line]
            break
    width = max(usual_width(rows), _length(header or []))
    used = _length(header) if header else max(_length(row[:width]) for row in rows)
    if header and len(header) >= width:  # columns with data and a blank name
        used = max(used, sorted(_length(row[:width]) for row in rows)[len(rows) // 2])
    above = {line: row for line, row in filled.items() if line < first}
    header, width = header and header[:used], max(width, used)
    return Layout(header, at, first, width, used, above, between, name_lines, body.value_columns)


def _join(header: Row, other: Row, is_above: bool) -> Row | None:
    """Names from two rows, such as Sales over Q1 and Q2, where one leaves them blank or alike."""
    if len(other) != len(header) or sum(cell[:1].isalnum() for cell in other) < 2:
        return None
    counts, joined, group = Counter(header), [], ""
    for name, beside in zip(header, other, strict=True):
        upper, lower = (beside, name) if is_above else (name, beside)
        group = upper or (lower and group)  # a merged cell has its text in its first column
        both = " ".join(dict.fromkeys([group, lower])).strip()
        joined.append(name if name and counts[name] == 1 else both)
    return joined if len({*joined} - {""}) > len({*header} - {""}) else None


def _length(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def _align(header: Row, rows: Sequence[Row]) -> Row:
    """Allow for a comment sign, and for R's row names, which have no cell in the header."""
    width = usual_width(rows)
    if header[0] in ("#", "%") and len(header) == width + 1:
        return header[1:]
    if len(header) == width - 1 and all(_length(row) for row in rows):
        labels = [row[0] for row in rows]
        counted = labels in ([str(at + start) for at in range(len(rows))] for start in (0, 1))
        named = len(set(labels)) == len(labels) > 2 and not any(map(is_value, labels))
        if (counted or named) and 2 * sum(_length(row) == width for row in rows) > len(rows):
            return ["", *header]
    return [header[0].removeprefix("# "), *header[1:]]


class _Body:
    """What the data rows look like, judged by the later half of the first rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.width = usual_width(rows)
        regular = [row for row in rows if len(row) == self.width]
        self.rows = regular[len(regular) // 2 :][-40:]
        self.typical = sorted(sum(map(bool, row)) for row in self.rows)[len(self.rows) // 2]
        self.value_columns: list[int] = []
        self.text_columns: list[int] = []
        for at in sorted({*range(self.width)[:50], *range(self.width)[-50:]}):
            if cells := [row[at] for row in self.rows if row[at].lower() not in MISSING_VALUE]:
                mostly_values = 2 * sum(map(is_value, cells)) >= len(cells)
                (self.value_columns if mostly_values else self.text_columns).append(at)

    def is_title(self, row: Row) -> bool:
        sparse = 2 * sum(map(bool, row)) <= self.typical or len(row) < self.width
        return sparse and not self._values(row) and not self._recurring(row)

    def is_units(self, row: Row, follows_units: bool) -> bool:
        """Whether a row just below the header describes the columns, and so is not data."""
        if all(set(cell) <= set("-=:+") for cell in row) and "---" in "".join(row):
            return True  # a rule, as Markdown and databases draw
        if self._values(row) or self._recurring(row) or not self.value_columns:
            return False
        words = {at: row[at] for at in self.value_columns if at < len(row)}
        words = {at: word for at, word in words.items() if word.lower() not in MISSING_VALUE}
        if words and all(map(_UNIT_OR_TYPE.fullmatch, words.values())):
            return not any(self._recurs(row, at) for at in words)
        if any(_NO_READING.fullmatch(word) or self._recurs(row, at) for at, word in words.items()):
            return False
        # Other words are names if they differ, as in a second header. Answers tend to be alike.
        has_text = any(row[at][:1].isalnum() for at in self.text_columns if at < len(row))
        return follows_units or len(set(words.values())) >= (3 if has_text else 2)

    def is_header(self, row: Row) -> bool:
        lengths = len(row), len(row) - (row[0] in ("#", "%"))
        if row[0].startswith(COMMENT_SIGNS) and self.width not in lengths:
            return False
        # pandas leaves the index's name blank, and names columns 0, 1, 2 by default.
        has_index = not row[0] and len(row) == self.width > 1 and all(r[0] for r in self.rows)
        if has_index and row[1:] == [str(at) for at in range(self.width - 1)]:
            return True
        filled = sum(map(bool, row)) + (has_index and self.width == 2)
        if 2 * filled <= self.typical or 2 * self._recurring(row) > len(row):
            return False
        values, words = self._values(row), self._words(row)
        if values:
            is_axis = _is_axis(values) and not all(map(_is_axis, map(self._values, self.rows)))
            return words > len(values) or (is_axis and not self._recurring(row))
        if has_index and all(row[1:]) and not self._recurring(row):
            return True  # The index may be the only column of values.
        return bool(words) or not (self.value_columns or self._recurring(row) > 1)

    def has_data(self, row: Row, header: Row) -> bool:
        """Whether numbers that could be names, such as 0, 1, 2, have a full header above."""
        return bool(self._values(row)) and sum(map(bool, header)) >= max(2, self.width - 1)

    def _values(self, row: Row) -> list[str]:
        return [row[at] for at in self.value_columns if at < len(row) and is_value(row[at])]

    def _words(self, row: Row) -> int:
        cells = [row[at] for at in self.value_columns if at < len(row)]
        return sum(cell.lower() not in MISSING_VALUE and not is_value(cell) for cell in cells)

    def _recurring(self, row: Row) -> int:
        """How many of the row's texts are also in other rows of their column."""
        return sum(self._recurs(row, at) for at in self.text_columns if at < len(row) and row[at])

    def _recurs(self, row: Row, at: int) -> bool:
        return any(other[at] == row[at] and other != row for other in self.rows)


def _is_axis(values: list[str]) -> bool:
    """Whether values are column names: pandas' 0, 1, 2, years, dates or wavelengths in order."""
    if len(values) > 2 and all(re.match(DATE, cell) for cell in values):
        return True
    if not values or not all(re.fullmatch("[0-9]+([.,][0-9]+)?", cell) for cell in values):
        return False
    numbers = [float(cell.replace(",", ".")) for cell in values[:50]]
    steps = {after - before for before, after in pairwise(numbers)} or {0}
    counted = steps == {1} and numbers[0] == 0 and len(numbers) > 2
    years = min(numbers) >= 1900 and max(numbers) <= 2100 and steps in ({1}, {-1}, {5}, {10})
    least, most = sorted(map(abs, (min(steps), max(steps))))
    even = len(numbers) >= 20 and min(steps) * max(steps) > 0 and most < 2 * least
    return counted or years or even


def _find_header(filled: dict[int, Row], body: _Body, expected: Collection[str]) -> int:
    """The header's line, or 0 if there is none."""
    wanted = set(map(fold, expected))
    for line, row in list(filled.items())[:30] if wanted else ():
        if 2 * len(wanted.intersection(map(fold, row))) > len(wanted):
            return line
    # A later row replaces the best so far if it has more names: titles have fewer.
    best, best_names, fullest = 0, 0, 0
    for line, row in filled.items():
        cells = [cell for cell in row if cell]
        follows_blank, precedes_blank = line - 1 not in filled, line + 1 not in filled
        # Export details ("Date, today") fill as many cells as the header of two columns does.
        afresh = follows_blank and not precedes_blank and line < 12 and len(cells) == 2
        improves = len(cells) > fullest or len(set(cells)) > best_names > 0 or afresh
        if best and (line - best >= 12 or row == filled[best] or body.has_data(row, filled[best])):
            improves = False
        if improves and body.is_header(row):
            best, best_names = line, len(set(cells))
        if not row[0].startswith("#") or best == line:
            fullest = max(fullest, len(cells))
        is_data = len(cells) >= body.typical and not body.is_header(row)
        if best and is_data and not (follows_blank or precedes_blank):
            break
    return best
