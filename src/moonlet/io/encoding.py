"""Which encoding a file's bytes are in."""

import codecs
import re
from contextlib import suppress
from itertools import islice

# A byte order mark, or else the NULs that UTF-16 puts beside each ASCII character.
_UNICODE_STARTS = {
    "utf-8-sig": rb"\xef\xbb\xbf",
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?:..){0,500}?(?:[\t-~]\0){3}",
    "utf-16-be": rb"(?:..){0,500}?(?:\0[\t-~]){3}",
}
# By these names browsers mean Windows' code pages, which have more characters than Python's.
_WINDOWS_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}
_CELL = re.compile(rb'[^,;\t\r\n"0-9]+')  # without digits, so that £1 and £2 count once
_ACCENT_IN_WORD = re.compile(rb"[a-z]{2}[\x80-\xff]|[\x80-\xff][a-z]{2}")
_MOST_CELLS, _ENOUGH_WORDS = 2000, 16


def detect_encoding(data: bytes) -> str:
    """Python's name for the encoding of `data`, which may end in the middle of a character."""
    for encoding, start in _UNICODE_STARTS.items():
        if re.match(start, data, re.DOTALL):
            return encoding
    with suppress(UnicodeError):
        codecs.utf_8_decode(data)
        return "utf-8"
    try:
        from chardetng_py import detect
    except ImportError:  # It has no wheel for some new Pythons: see pyproject.toml.
        return "cp1252"
    cells = _cells_beyond_ascii(data)
    # With few words to go by, the hint of a Western domain keeps £ and m³ from turning Polish.
    has_few_words = len(set(_ACCENT_IN_WORD.findall(cells))) < _ENOUGH_WORDS
    name = detect(cells, tld=b"de" if has_few_words else None)
    return codecs.lookup(_WINDOWS_NAMES.get(name, name)).name


def _cells_beyond_ascii(data: bytes) -> bytes:
    """The first of them, once each. The detector would take half a second over a whole block."""
    lines = (line for line in data.splitlines() if not line.isascii())
    cells = (cell for line in lines for cell in _CELL.findall(line) if not cell.isascii())
    return b"".join(cell + b" " for cell in dict.fromkeys(islice(cells, _MOST_CELLS)))
