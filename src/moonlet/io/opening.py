"""From a path, a folder or a stream to the sources in it, told apart by their content."""

import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from moonlet.errors import MoonletError
from moonlet.files import PathLike
from moonlet.io.delimited import TextFile
from moonlet.io.options import TABLE_SUFFIXES, ReadOptions
from moonlet.io.sources import ParquetFile, Source
from moonlet.modelfile import is_model

Input = PathLike | IO[bytes]


def name_of(file: Input) -> str:
    """What messages call the input."""
    if hasattr(file, "read"):
        return str(getattr(file, "name", "The file"))
    return "Standard input" if str(file) == "-" else str(file)


def open_sources(
    file: Input, name: str, options: ReadOptions, expected: Collection[str], decimal: str | None
) -> list[Source]:
    """Open each table file. `expected` and `decimal` are a model's columns and decimal mark."""

    def open_one(path: Path, name: str, partitions: dict[str, str]) -> Source:
        with path.open("rb") as stream:
            start = stream.read(64)
        if is_model(start):
            raise MoonletError(f"{name} is a Moonlet model, where a table was expected.")
        if start.startswith(b"\xd0\xcf\x11\xe0") or (
            start.startswith(b"PK") and _is_workbook(path)
        ):
            from moonlet.io.sheets import Sheet

            return Sheet(path, name, options, expected, decimal)
        if options.sheet is not None:
            raise MoonletError(f"{name} is not a workbook, so it has no sheet to choose.")
        if start.startswith(b"PAR1") and not start[4:8].decode("latin-1").isprintable():
            return ParquetFile(path, name, partitions)
        return TextFile(path, name, options, expected)

    def open_copy(stream: IO[bytes]) -> Source:
        """A stream can be read only once, and deciding may take more than one pass."""
        folder = tempfile.TemporaryDirectory(prefix="moonlet-")
        try:
            with (path := Path(folder.name, "input")).open("wb") as copy:
                while piece := stream.read(shutil.COPY_BUFSIZE):  # type: ignore[attr-defined]
                    copy.write(piece.encode() if isinstance(piece, str) else piece)
            source = open_one(path, name, {})
        except BaseException:
            folder.cleanup()
            raise
        weakref.finalize(source, folder.cleanup)
        return source

    try:
        if hasattr(file, "read"):
            return [open_copy(file)]  # type: ignore[arg-type]
        if str(file) == "-":
            return [open_copy(sys.stdin.buffer)]
        path = Path(file).expanduser()
        if path.is_dir():
            return [open_one(one, str(one), _partitions(one, path)) for one in _files_in(path)]
        if path.is_file():
            return [open_one(path, name, {})]
        with path.open("rb") as stream:
            return [open_copy(stream)]
    except OSError as error:
        raise MoonletError(f"Cannot read {name}: {error.strerror or error}.") from None


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False  # reading it as text reports the damage


def _files_in(folder: Path) -> list[Path]:
    """Table files at any depth, without hidden files and the likes of Spark's _temporary."""
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and TABLE_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes)
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise MoonletError(f"The folder {folder} holds no CSV, TSV, Parquet or Excel file.")
    return files


def _partitions(path: Path, folder: Path) -> dict[str, str]:
    pairs = [unquote(part).split("=", 1) for part in path.parent.relative_to(folder).parts]
    return {p[0]: p[1].replace("__HIVE_DEFAULT_PARTITION__", "") for p in pairs if len(p) == 2}
