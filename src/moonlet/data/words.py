"""Words among numbers, such as >20 or unknown, held as tagged missing values.

A word is a NaN whose spare bits are a hash of its text, as in Stata and R's haven. It is copied,
sampled and sent to workers with the numbers around it, and whatever does not look at the tag sees
a missing number. Only the encoder looks.
"""

import zlib

import numpy as np

from moonlet.data.spelling import tidy

TAGGED_NAN = 0x7FF8_0001  # The upper half of the bits; the lower half is the tag.


def tag_of(word: str) -> int:
    """A number below 2^32, the same in every process and for every letter case."""
    return zlib.crc32(tidy(word).casefold().encode(errors="replace"))


def as_missing(words: list[str]) -> np.ndarray:
    """The tagged NaN for each word."""
    return np.array([TAGGED_NAN << 32 | tag_of(word) for word in words], np.int64).view(np.float64)


def tags_in(values: np.ndarray) -> np.ndarray:
    """Each value's tag, or -1 if it is not a word."""
    bits = np.asarray(values, np.float64).view(np.int64)
    return np.where(bits >> 32 == TAGGED_NAN, bits & 0xFFFF_FFFF, -1)
