"""Numbers and users' text as C source, in plain ASCII."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np
import polars as pl

from moonlet.export.graph import BOOL, DOUBLE, FLOAT, INT, TEXT
from moonlet.export.program import encoded

TYPES = {FLOAT: "float", DOUBLE: "double", INT: "int", BOOL: "int", TEXT: "char *const"}
# What could end a string or a comment, start a trigraph, or depend on the compiler's locale.
_UNSAFE = re.compile(rb'[^ -~]|["\\]|(?<=\?)\?|(?<=/)\*|\*(?=/)')
_SUFFIXES = {FLOAT: "f"}
_WORDS = {"inf": "INFINITY", "-inf": "-INFINITY", "NaN": "NAN"}


def c_bytes(text: str) -> bytes:
    """UTF-8, but with NUL as C0 80, so that it does not end the string."""
    return encoded(text).replace(b"\0", b"\xc0\x80")


def string(text: str) -> str:
    """A string literal that is also safe inside a comment."""
    return '"' + _UNSAFE.sub(lambda match: b"\\%03o" % match[0][0], c_bytes(text)).decode() + '"'


def word(text: str) -> str:
    """What the text has of letters and digits, joined by single underscores."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[A-Za-z0-9]+", plain))


def numbers(values: np.ndarray) -> pl.Series:
    """The shortest literals that give back these very values."""
    texts = pl.Series(values.ravel()).cast(pl.String)
    suffix = _SUFFIXES.get(values.dtype, "")
    if np.isfinite(values).all():
        return texts + suffix
    return texts.replace_strict(_WORDS, default=texts + suffix)


def listing(items: pl.Series, per_line: int) -> str:
    """The lines between the braces of an array."""
    is_last = np.arange(1, len(items) + 1) % per_line == 0
    ends = pl.Series([", ", ",\n    "]).gather(is_last.astype(np.uint32))
    return "    " + (items + ends).str.join("").item().rstrip(", \n")


def comment(paragraphs: Iterable[str]) -> str:
    """A block comment. A paragraph that starts with a space keeps its lines."""
    blocks = (p if p.startswith(" ") else textwrap.fill(p, 92) for p in paragraphs if p)
    lines = "\n\n".join(blocks).split("\n")
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */"
