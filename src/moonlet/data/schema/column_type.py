"""The type of one text column, from the kinds of cell that it has."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from moonlet.data.table import ColumnType

_KINDS: tuple[ColumnType, ...] = ("number", "date", "time")
_FEW_VALUES = 10
# As a number, it would lose its leading zeros or its last digits.
_DIGIT_CODE = re.compile("0[0-9]{2,}|-?(?:9[0-9]{15}|[0-9]{17,})")
# V56, E878.1 or 85123A, but not 12K or 5M.
_LETTER_CODE = re.compile("[A-Z]{1,3}[-/ ]?[0-9][0-9A-Z.]*|[0-9]+[AC-JLN-Z]")
_LIKE_A_VALUE = re.compile("^[-+<>~]? ?[0-9][^A-Za-z]|[0-9][.,:][0-9]")


class Inferred(NamedTuple):
    type: ColumnType
    reason: str = ""
    """For a category that looks like numbers or dates, why: see `notes.read_as_categories`."""


def infer_type(cells: Mapping[str, list[str]], has_dashes: bool) -> Inferred:
    """`cells` are those of each kind."""
    if not any(cells.values()):
        return Inferred("category" if has_dashes else "empty")
    kind = max(_KINDS, key=lambda kind: len(cells[kind]))
    values = cells[kind]
    words = [cell for other, some in cells.items() if other != kind for cell in some]
    if words and not _are_strays(words, values):
        if sum(len(cells[kind]) for kind in _KINDS) >= max(len(cells["word"]), 1):
            return Inferred("category", "mixed")
        distinct = set(cells["word"])
        is_unknown_form = len(distinct) > 20 and _share(_LIKE_A_VALUE, distinct) > 0.9
        return Inferred("category", "unknown form" if is_unknown_form else "")
    if kind == "number" and _are_codes(values, words):
        return Inferred("category", "codes")
    return Inferred(kind)


def _are_strays(words: list[str], values: list[str]) -> bool:
    """Whether the words are rare or few enough to leave the column to its values."""
    distinct_words, distinct_values = len(set(words)), len(set(values))
    if distinct_values <= _FEW_VALUES and len(words) > max(2 * distinct_words, len(values) / 100):
        return False  # a few codes that all recur, such as 1, 2 and 3+
    are_few = distinct_values >= 2 and distinct_words <= max(1, distinct_values / 4)
    return len(words) <= len(values) / 10 or are_few


def _are_codes(numbers: list[str], words: list[str]) -> bool:
    if len(distinct := set(words)) > 1 and _share(_LETTER_CODE, distinct, whole=True) > 0.5:
        return True
    are_whole = all(number.removeprefix("-").isdecimal() for number in numbers)
    return are_whole and any(map(_DIGIT_CODE.fullmatch, numbers))


def _share(pattern: re.Pattern[str], cells: set[str], whole: bool = False) -> float:
    return sum(map(bool, map(pattern.fullmatch if whole else pattern.search, cells))) / len(cells)
