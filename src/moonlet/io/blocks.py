"""A text file, compressed or not, as blocks of whole rows in UTF-8 with \\n line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np

from moonlet.data.limits import MAX_CELL_BYTES, MAX_LINE_BYTES, check_unpacked
from moonlet.errors import MoonletError
from moonlet.io import notes
from moonlet.io.encoding import detect_encoding
from moonlet.notes import Note

BLOCK_BYTES = 8 << 20
_WORD_NOT_IN_ASCII = re.compile(r"[A-Za-z]{0,20}[^\0-\x7f](?:[A-Za-z]|[^\0-\x7f]){0,20}")
_UNPACK_ERRORS = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def count(block: bytes, character: str) -> int:
    """As `bytes.count`, several times faster."""
    if character.encode() not in block:
        return 0
    codes, step = np.frombuffer(block, np.uint8), 1 << 18  # each step stays in the cache
    pieces = (codes[start : start + step] for start in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


class ByteRange(NamedTuple):
    """Whole rows of an uncompressed file, and the number of their first line."""

    start: int
    size: int
    line: int


class Blocks:
    """Yields (number of the first line, block). Each iteration reads the file afresh."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self.encoding = path.absolute(), name, encoding
        self._range: ByteRange | None = None
        self._line = 1  # of the block that is being read
        self.notes: list[Note] = []

    def start(self) -> bytes:
        """The first bytes, uncompressed but not decoded."""
        with self._open() as (_, stream):
            return stream.read(1024)

    def parts(self, size: int) -> list[Self]:
        """Split into byte ranges of about `size`. Compressed files and UTF-16 cannot be split."""
        ranges, start, line = [], 0, 1
        with self.path.open("rb") as file:
            is_wide = (self.encoding or "").startswith(("utf-16", "utf-32"))
            if is_wide or self._unpacker(file) is not file:
                return [self]
            while text := file.read(size):
                if not (end := _end_of_last_row(text) if len(text) == size else len(text)):
                    return [self]  # its lines end in \r alone
                self._detect_encoding(text[:end])  # here, so that all the parts agree
                ranges.append(ByteRange(start, end, line))
                start, line = (
                    file.seek(start + end),
                    line + count(text, "\n") - text.count(b"\n", end),
                )
        parts = [copy(self) for _ in ranges]
        for part, byte_range in zip(parts, ranges, strict=True):
            part._range = byte_range
        return parts

    def estimate_lines(self) -> int:
        """From the lines in the first block, and the share of the file that it took."""
        with self._open() as (file, stream):
            block = stream.read(BLOCK_BYTES)
            lines = max(count(block, "\n"), count(block, "\r"))
            return lines * self.path.stat().st_size // max(file.tell(), 1)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        self._line, rest = self._range.line if self._range else 1, b""
        for piece, is_last in self.decoded():
            rest += piece.removesuffix(b"\x1a") if is_last else piece  # DOS's end-of-file mark
            if b"\r" in rest:
                whole = len(rest) if is_last else len(rest.rstrip(b"\r"))  # \n may follow
                rest = _unix_line_ends(rest[:whole]) + rest[whole:]
            end = len(rest) if is_last else _end_of_last_row(rest)
            if len(rest) - end > MAX_LINE_BYTES:
                raise MoonletError(
                    f"{self.name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB."
                )
            if end:
                block, rest = rest[:end], rest[end:]
                yield self._line, block
                self._line += count(block, "\n")

    def decoded(self) -> Iterator[tuple[bytes, bool]]:
        """Pieces of UTF-8, which may end in the middle of a row, and whether each is the last."""
        decoder = None
        for piece, is_last in self._unpacked():
            self._detect_encoding(piece)
            if self.encoding:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    text = decoder.decode(piece, is_last)
                    piece = text.replace("\ufeff", "").replace("\0", "").encode()
                except UnicodeError as error:
                    line = self._line + piece.count(b"\n", 0, getattr(error, "start", 0))
                    where = f"{self.name}, line {line}"
                    raise MoonletError(notes.not_in_encoding(where, self.encoding)) from None
            yield piece, is_last

    def _detect_encoding(self, piece: bytes) -> None:
        """ASCII with no NUL reads the same in any encoding, so the choice waits for other bytes."""
        if self.encoding or (piece.isascii() and b"\0" not in piece):
            return
        self.encoding = detect_encoding(piece)
        if not self.encoding.startswith("utf") and not piece.isascii():
            first = int(np.argmax(np.frombuffer(piece, np.uint8) > 127))
            text = piece[max(first - 20, 0) : first + 100].decode(self.encoding, "replace")
            word = _WORD_NOT_IN_ASCII.findall(text)[0]
            self.notes.append(notes.guessed_encoding(self.name, self.encoding, word))

    def _unpacked(self) -> Iterator[tuple[bytes, bool]]:
        size, total = self.path.stat().st_size, 0
        with self._open() as (_, stream):
            while piece := stream.read(BLOCK_BYTES):
                piece += stream.readline(BLOCK_BYTES // 64)  # finish the line
                check_unpacked(total := total + len(piece), size, self.name)
                yield piece, not stream.peek(1)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], Any]]:
        """The file, and a stream of its uncompressed content."""
        try:
            with self.path.open("rb") as file, self._unpacker(file) as stream:
                yield file, stream
        except _UNPACK_ERRORS as error:
            raise MoonletError(f"{self.name} is damaged or cut short: {error}.") from None

    def _unpacker(self, file: IO[bytes]) -> Any:
        if self._range:
            file.seek(self._range.start)
            return io.BufferedReader(io.BytesIO(file.read(self._range.size)))
        start = file.read(10)
        file.seek(0)
        if start.startswith(b"\x1f\x8b"):
            return gzip.open(file)
        if start.startswith(b"BZh") and start.endswith(b"1AY&SY"):
            return bz2.open(file)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.open(file)
        if start.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            if len(files := [name for name in names if not name.endswith("/")]) != 1:
                raise MoonletError(f"{self.name} holds {len(files)} files. Unpack the one to read.")
            return archive.open(files[0])
        return file


def _unix_line_ends(text: bytes) -> bytes:
    # Python's csv module on Windows often writes \r\r\n.
    if count(text, "\r") != count(text, "\n"):
        text = text.replace(b"\r\r\n", b"\n")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _end_of_last_row(text: bytes) -> int:
    """The position after the last line end that is outside quotes."""
    last = end = text.rfind(b"\n") + 1
    quotes = count(text, '"') - text.count(b'"', end)
    while quotes % 2:
        start = text.rfind(b"\n", 0, end - 1) + 1
        quotes -= text.count(b'"', start, end)
        end = start
        if last - end > 4 * MAX_CELL_BYTES:
            return last  # too long for a cell, so the odd quote is an inch mark or a mistake
    return end
