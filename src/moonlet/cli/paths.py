"""Output paths: checked before any work, and never the same as an input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from moonlet.errors import MoonletError
from moonlet.files import PathLike, atomic_open, check_writable
from moonlet.io.options import TABLE_SUFFIXES, table_suffix


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that cannot be written, or would replace an input or each other.

    None, and "-" for standard output, are passed over. An input may be a folder, or "-".
    """
    sources = [source for source in inputs if source is not None]
    seen = set()
    for output in outputs:
        if output is None or str(output) == "-":
            continue
        if any(_is_part_of(Path(output), source) for source in sources):
            raise MoonletError(f"Cannot write {output}: it is an input, or in an input folder.")
        if os.path.realpath(output) in seen:
            raise MoonletError(f"Cannot write two outputs to {output}.")
        seen.add(os.path.realpath(output))
        check_writable(output)


def check_not_tables(*outputs: str | None) -> None:
    """A model or report named like a table is a slip, which could replace someone's data."""
    for output in outputs:
        if output and (suffix := Path(output).suffix.lower()) in TABLE_SUFFIXES:
            raise MoonletError(
                f"Cannot write {output}: {suffix} is for tables, and this is not one."
            )


def is_same_file(one: PathLike, other: PathLike) -> bool:
    with suppress(OSError, ValueError):
        return one == other or Path(one).samefile(other)
    return False


def unused_path(path: PathLike) -> Path:
    """`path` if nothing is there, and otherwise the first free of name-2.ext, name-3.ext, ..."""
    path = Path(path)
    numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(choice for choice in numbered if not os.path.lexists(choice))


@contextmanager
def open_output(path: PathLike | None) -> Iterator[IO[bytes]]:
    """A file that is written atomically, or standard output for None or "-"."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with atomic_open(path) as file:
            yield file


def _is_part_of(output: Path, source: PathLike) -> bool:
    with suppress(OSError, ValueError):  # what does not exist cannot be overwritten
        if str(source) == "-":  # as in: moonlet predict model - --out a.csv < a.csv
            return output.is_file() and os.path.samestat(output.stat(), os.fstat(0))
        source = Path(source).expanduser()
        if source.is_dir():  # a new table in there would be read as data next time
            is_table = table_suffix(output) in TABLE_SUFFIXES
            return is_table and output.resolve().is_relative_to(source.resolve())
        return output.is_file() and is_same_file(output, source)
    return False
