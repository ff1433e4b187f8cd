"""A text's terms: its words, pairs of words, and pieces of three and four characters.

Each character becomes a symbol of the column's `Alphabet`, a run of spaces becomes one, and a space
is put at either end. A word is a run of letters and digits, or one symbol that stands alone, such
as a comma or a Chinese character. A term is known only by its hash, a sum of symbols times factors.

export/c_terms.py and export/onnx_terms.py compute the same hashes, and saved models hold them.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from moonlet.engine import Matrix, Work, inline, item, kernel, set_item
from moonlet.features.categorical import LEAST_ROWS

SPACE = ord(" ")
ALONE = 1 << 21
"""Added to the symbols that are words by themselves. It is also that of any unknown character."""
MASK = (1 << 31) - 1
"""Hashes have 31 bits, so that the products of two fit ONNX's int64."""
_RANDOM = np.random.RandomState(0).randint(1 << 31, size=70, dtype=np.int64) | 1
BY_PLACE = _RANDOM[:64]
"""The factors for the symbols of a word or of a whole text. A longer one starts over."""
OF_PIECE, OF_PAIR = tuple(_RANDOM[64:68].tolist()), tuple(_RANDOM[68:].tolist())

_ALWAYS = [*range(128), 0x85, 0xA0, 0x1680, *range(0x2000, 0x200C), 0x2028, 0x2029, 0x202F]
_ALWAYS += [0x205F, 0x3000, 0xFEFF]  # ASCII, and every kind of space.
_SLAB_CHARACTERS = 1 << 16  # Split at a time, so that the hashes stay in cache.


class Terms(NamedTuple):
    """Of several texts. One has `hashes[starts[text] : starts[text + 1]]`, with repeats."""

    hashes: np.ndarray
    starts: np.ndarray
    wholes: np.ndarray
    """A hash of each whole text. That of a blank one is 0."""


@dataclass(frozen=True)
class Alphabet:
    """Sorted code points and their symbols. A model has its own, as Unicode's tables change."""

    characters: np.ndarray
    symbols: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str], rows: np.ndarray) -> Self:
        """The characters that enough rows have, in either case. `rows` counts each text's."""
        characters, ends = _code_points(texts)
        beyond_ascii = np.flatnonzero(characters > 127)
        owners = np.searchsorted(ends, beyond_ascii, side="right")
        met, counts = count_rows(characters[beyond_ascii], owners, rows)
        common = "".join(map(chr, met[counts >= LEAST_ROWS]))
        known = sorted({*_ALWAYS, *map(ord, common + common.upper() + common.lower())})
        return cls(np.array(known, np.int32), np.array([_symbol(chr(c)) for c in known], np.int32))

    def split(self, texts: Sequence[str]) -> Terms:
        characters, ends = _code_points(texts)
        hashes = np.empty((1, 4 * (len(characters) + len(texts))), np.int32)
        starts, wholes = np.zeros((2, 1, len(texts) + 1), np.int64)
        tables = self._symbol_of, BY_PLACE[None]
        _split(characters[None], ends[None], *tables, hashes, starts, wholes).run(len(texts))
        return Terms(hashes[0, : starts[0, -1]], starts[0], wholes[0, :-1])

    @cached_property
    def _symbol_of(self) -> np.ndarray:
        """By code point. The last entry serves all higher ones."""
        table = np.full((1, self.characters[-1] + 2), ALONE, np.int32)
        table[0, self.characters] = self.symbols
        return table


def slabs(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of the texts that are best split at once."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= _SLAB_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, size = end, 0


def count_rows(
    values: np.ndarray, owners: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and how many rows have each. `owners` are places in `rows`."""
    pairs = np.sort(values.astype(np.int64) << 32 | owners)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    firsts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1))
    return pairs[firsts] >> 32, np.add.reduceat(rows[pairs & 0xFFFFFFFF], firsts)


def _code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Those of all the texts, and where each text ends."""
    joined = "".join(texts).encode("utf-32-le", errors="surrogatepass")
    return np.frombuffer(joined, np.int32), np.fromiter(map(len, texts), np.int64).cumsum()


def _symbol(character: str) -> int:
    """Capitals and wide forms share that of the plain small letter."""
    kind = unicodedata.category(character)
    if kind[0] == "Z" or kind == "Cc" or character in "\u200b\ufeff":
        return SPACE
    plain = unicodedata.normalize("NFKC", character).casefold()
    plain = plain if len(plain) == 1 else character.lower()[0]
    is_letter = kind[0] in "LMN" and unicodedata.east_asian_width(plain) != "W"
    return ord(plain) + ALONE * (not is_letter)


@inline
def _append(hashes: Matrix, count: int, first: int, second: int) -> int:
    set_item(hashes, 0, count, first & MASK)
    set_item(hashes, 0, count + 1, second & MASK)
    return count + 2


@kernel
def _split(
    work: Work,
    characters: Matrix,
    ends: Matrix,
    symbol_of: Matrix,
    by_place: Matrix,
    hashes: Matrix,
    starts: Matrix,
    wholes: Matrix,
) -> None:
    """Each character and each text's end adds at most four hashes."""
    start = count = 0
    for text in range(work.rows):
        end = item(ends, 0, text)
        a, b, c = 0, 0, SPACE  # The three symbols before this one.
        word = letters = last_word = whole = place = 0
        for at in range(start, end + 1):
            character = item(characters, 0, at) if at < end else SPACE
            symbol = item(symbol_of, 0, min(character, symbol_of.width - 1))
            if symbol == SPACE and c == SPACE:
                continue
            if c != SPACE and (symbol == SPACE or symbol >= ALONE or c >= ALONE):
                count = _append(hashes, count, word, last_word * OF_PAIR[0] + word * OF_PAIR[1])
                last_word, word, letters = word, 0, 0
            if symbol != SPACE:
                word = (word + symbol * item(by_place, 0, letters % len(BY_PLACE))) & MASK
                letters += 1
            piece = b * OF_PIECE[1] + c * OF_PIECE[2] + symbol * OF_PIECE[3]
            count = _append(hashes, count, piece, piece + a * OF_PIECE[0])
            whole = (whole + symbol * item(by_place, 0, place % len(BY_PLACE))) & MASK
            a, b, c, place = b, c, symbol, place + 1
        set_item(starts, 0, text + 1, count)
        set_item(wholes, 0, text, whole)
        start = end
