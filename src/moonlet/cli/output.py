"""Results go to standard output; notes, errors and progress to standard error.

Users' text is never taken as Rich markup, and its control characters are spelled out.
"""

import io
import json
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from moonlet.notes import COMMAND_LINE, Note
from moonlet.progress import progress_bar

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """One line that cannot move the cursor, change colours or reorder what follows."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


@contextmanager
def standard_streams() -> Iterator[None]:
    """Make standard output and error take any text, and make every lost byte an error."""
    out = sys.stdout
    # Under PYTHONUNBUFFERED a write to a full disk may stop part-way, in silence. A buffer tries
    # the rest, and so meets the error.
    if isinstance(out, io.TextIOWrapper) and isinstance(out.buffer, io.RawIOBase):
        buffer = io.BufferedWriter(io.FileIO(out.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, out.encoding, line_buffering=True)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # an ASCII terminal must not stop a command
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
    except OSError as error:
        complain(f"Error: {error}")
        raise SystemExit(1) from None
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # it has been reported, and would be again as Python exits
            _discard(sys.stdout)


def command_line() -> str:
    """The running command, as it could be typed again."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["moonlet", *sys.argv[1:]])


def say(line: str = "") -> None:
    """Print one line of a result."""
    _print(printable(line), sys.stdout)


def complain(line: str) -> None:
    _print(printable(line), sys.stderr)


def worded(notes: Iterable[Note | str]) -> list[str]:
    return [note if isinstance(note, str) else note.text(COMMAND_LINE) for note in notes]


def show_notes(notes: Iterable[Note | str]) -> None:
    for text in worded(notes):
        complain(f"Note: {text}")


def show_json(result: Any) -> None:
    """Print strict JSON: NumPy values become plain ones, and NaN and infinities null."""
    _print(json.dumps(_plain(result), indent=2), sys.stdout)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print columns, a row to a line. `align` has "<" or ">" for each; the default is "<"."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align.ljust(len(widths), "<"), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        _print("  ".join(cells).rstrip(), sys.stdout)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show a bar, only on a terminal. Call what this gives with the share that is done, 0 to 1."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    with progress_bar(printable(label), stays=False) as advance:
        yield advance


def _print(text: str, stream: TextIO) -> None:
    """The work goes on when nobody is reading: `moonlet train | head -1` still saves its model."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        _discard(stream)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _plain(value: Any) -> Any:
    if isinstance(value, Note):
        return value.text(COMMAND_LINE)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
