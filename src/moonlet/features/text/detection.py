"""Which columns of categories are better read as text. The target has no say in it."""

import re
from collections.abc import Sequence

import numpy as np

from moonlet.features.categorical import FEW_LEVELS, LEAST_ROWS

_MANY_LEVELS = 100
_SMALL_LEVEL = 10  # Rows, which tell less about a name than its words do.
_LOOKED_AT, _LOOKED_INTO = 500, 200  # Levels, and characters of each.
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])")
_BREAK = re.compile(r"[\s,;|]")
# The scripts from Devanagari to Myanmar, whose vowel signs are no letters to `re`, Khmer, kana and
# Chinese characters. Most of them have no spaces.
_UNSPACED = re.compile("[\u0900-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")


def is_text(counts: np.ndarray, levels: Sequence[str], rows: float) -> bool:
    """Whether it is free text or messy names. `counts` has the rows of each level.

    `rows` is the number with a value, which is more than their sum if the rarest are not listed.
    """
    met = np.flatnonzero(counts)
    if len(met) <= FEW_LEVELS:
        return False
    is_mostly_rare = counts[counts >= LEAST_ROWS].sum() < 0.5 * rows
    has_many = len(met) > _MANY_LEVELS
    if not (is_mostly_rare or (has_many and counts[counts >= _SMALL_LEVEL].sum() < 0.95 * rows)):
        return False
    some = met[:: -(-len(met) // _LOOKED_AT)]
    return bool(np.mean([_has_words(levels[at][:_LOOKED_INTO]) for at in some]) > 0.3)


def _has_words(text: str) -> bool:
    """Whether there are several, as in no code, hash or address."""
    is_spaced = _BREAK.search(text) is not None and len(_WORD.findall(text)) > 1
    return is_spaced or len(_UNSPACED.findall(text)) > 4
