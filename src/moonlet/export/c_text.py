"""Numbers and users' text as C source, in plain ASCII."""

import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from moonlet.export.graph import BOOL, DOUBLE, FLOAT, INT, TEXT
from moonlet.export.program import encoded
from moonlet.forking import polars_works

TYPES = {FLOAT: "float", DOUBLE: "double", INT: "int", BOOL: "int", TEXT: "char *const"}
# What could end a string or a comment, start a trigraph, or depend on the compiler's locale.
_UNSAFE = re.compile(rb'[^ -~]|["\\]|(?<=\?)\?|(?<=/)\*|\*(?=/)')
_SUFFIXES = {FLOAT: "f"}
_PER_LINE = {FLOAT: 6, DOUBLE: 4}
_WORDS = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}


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


def number(value: np.ndarray) -> str:
    """The shortest literal that gives back this very value."""
    text = str(value[()])
    return _WORDS.get(text, text + _SUFFIXES.get(value.dtype, ""))


def numbers(arrays: Sequence[np.ndarray]) -> list[str]:
    """For each array of one dtype, such literals with commas between them.

    Polars writes them all in one call, since a call costs as much as 5,000 numbers.
    """
    values, written = np.concatenate(arrays, axis=None), io.BytesIO()
    suffix, per_line = _SUFFIXES.get(values.dtype, ""), _PER_LINE.get(values.dtype, 12)
    if polars_works():
        frame = pl.Series(values).to_frame()
        frame.write_csv(written, include_header=False, line_terminator=f"{suffix}, ")
    else:  # in a forked process
        written.write("".join(f"{number(np.asarray(value))}, " for value in values).encode())
    characters = np.frombuffer(written.getbuffer(), np.uint8)
    spaces, start, texts = np.flatnonzero(characters == ord(" ")), 0, []
    for own in np.split(spaces, np.cumsum([array.size for array in arrays[:-1]], dtype=int)):
        characters[own[per_line - 1 :: per_line]] = ord("\n")
        texts.append(str(characters[start : own[-1] - 1].data, "ascii"))
        start = own[-1] + 1
    if np.isfinite(values).all():
        return texts
    return [t.replace(f"inf{suffix}", "INFINITY").replace(f"NaN{suffix}", "NAN") for t in texts]


def strings(texts: Sequence[str], per_line: int) -> str:
    """String literals, with commas between them."""
    lines = (texts[at : at + per_line] for at in range(0, len(texts), per_line))
    return ",\n".join(", ".join(map(string, line)) for line in lines)


def comment(paragraphs: Iterable[str]) -> str:
    """A block comment. A paragraph that starts with a space keeps its lines."""
    blocks = (p if p.startswith(" ") else textwrap.fill(p, 92) for p in paragraphs if p)
    lines = "\n\n".join(blocks).split("\n")
    return "/* " + "\n".join(f" * {line}".rstrip() for line in lines)[3:] + "\n */"
