"""One spelling for each category, and the spellings of a missing value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from moonlet.data.notes import similar_levels
from moonlet.notes import Note

# In lower case. The second set is missing only among numbers and dates: "none" is a fine category.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "(null)", "(blank)"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
    | {"#calc!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nombre!", "#n/d", "#n/b"}
    | {"#valore!", "#waarde!", "#deel/0!", "#valor!", "#¡valor!", "#¡div/0!", "#¡ref!"}
)
MISSING_VALUE = (
    MISSING
    | {"none", "nil", "nat", "missing", "-nan", "-nan(ind)", "0000-00-00", "0000-00-00 00:00:00"}
    | {"-", "--", "---", "\u2013", "—", ".", "..", "...", "…", ":"}
)
UNSEEN = -2
MANY_LEVELS = 10_000  # beyond this, spellings are not compared with each other

_PADDING = " \t\r\n\0\u200b\ufeff"
_TRUTHS = {  # as Excel writes them in several languages
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar"], 0),
    **dict.fromkeys(["true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], 1),
}
YES_AND_NO = _TRUTHS | {"0": 0, "no": 0, "n": 0, "1": 1, "yes": 1, "y": 1}
"""In lower case. They are one pair only in a column that has both, as N may also be north."""
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,30}([.,][0-9]{0,30})?")


def tidy(text: str) -> str:
    """Text without what nobody sees: padding, no-break spaces and the way accents are stored."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.strip().strip(_PADDING)


def as_text(value: Any) -> str | None:
    """The one spelling of a value from any library: 1 and 1.0 are both "1". None is missing."""
    if isinstance(value, str):
        return tidy(str(value))
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e18:
        return str(int(value))
    if isinstance(value, bytes):
        return tidy(value.decode(errors="backslashreplace"))
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if type(value).__name__ == "Period":
        value = value.start_time
    return str(value).removesuffix(" 00:00:00")


def category_key(value: Any, na_is_code: bool = False, missing: Collection[str] = ()) -> str | None:
    """The level of a category that `value` stands for, or None if it is missing."""
    text = as_text(value)
    if text is None or text in missing:
        return None
    if text.lower() in MISSING and text not in ("Na", "Nan"):  # sodium, and a name
        return text if na_is_code and text.lower() == "na" else None
    return text


def match_levels(levels: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Translate a column's codes to a model's, as ``match_levels(levels, known)[codes]``.

    A level that is not among `known` takes the only known one that looks like it (OSLO and Oslo,
    7 and 007, true and yes), and otherwise becomes `UNSEEN`. Missing stays -1.
    """
    return KnownLevels(known).match(levels)


class KnownLevels:
    """`match_levels` for many calls, each of which would otherwise go through every known level."""

    def __init__(self, known: Sequence[str]) -> None:
        self._index = dict(zip(known, range(len(known)), strict=True))

    def __contains__(self, level: str) -> bool:
        return level in self._index

    @cached_property
    def _by_look(self) -> dict[object, int]:
        groups = _group_by_look(self._index).items()
        by_look = {look: self._index[alike[0]] for look, alike in groups if len(alike) == 1}
        truths: dict[int, list[int]] = defaultdict(list)
        for level, code in self._index.items():
            if level.lower() in YES_AND_NO:
                truths[YES_AND_NO[level.lower()]].append(code)
        has_other_numbers = any(
            isinstance(look, Decimal) and look not in (0, 1) for look in by_look
        )
        if len(truths) == 2 and not has_other_numbers:
            for text, truth in YES_AND_NO.items():
                by_look.setdefault(_look(text), truths[truth][0])
        return by_look

    def match(self, levels: Sequence[str]) -> np.ndarray:
        index = self._index
        codes = [
            index[level] if level in index else self._by_look.get(_look(level), UNSEEN)
            for level in levels
        ]
        return np.array([*codes, -1], np.int32)


def lookalike_note(name: str, levels: Iterable[str]) -> list[Note]:
    """Point out levels that may be one category typed in two ways. They are never merged."""
    groups = [group for group in _group_by_look(sorted(levels)).values() if len(group) > 1]
    return [similar_levels(name, [group[:3] for group in groups[:3]])] if groups else []


def _group_by_look(levels: Iterable[str]) -> dict[object, list[str]]:
    groups = defaultdict(list)
    for level in levels:
        groups[_look(level)].append(level)
    return groups


def _look(level: str) -> object:
    text = unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return _TRUTHS.get(text, text)
