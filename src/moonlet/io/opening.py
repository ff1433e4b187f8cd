"""From a path, a folder or a stream to the sources in it, told apart by their content."""

import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

from moonlet.errors import MoonletError
from moonlet.files import PathLike
from moonlet.io import notes
from moonlet.io.blocks import Blocks
from moonlet.io.delimited import TextFile
from moonlet.io.folders import list_folder
from moonlet.io.options import ReadOptions
from moonlet.io.parquet import open_parquet
from moonlet.io.records import JsonFile, is_json
from moonlet.io.sources import Source
from moonlet.modelfile import is_model

Input = PathLike | IO[bytes]
_URL = re.compile("[A-Za-z][A-Za-z0-9+.-]+:[/\\\\]")  # a Path keeps one slash, and C: is a drive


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
            return open_parquet(path, name, partitions)
        blocks = Blocks(path, name, options.encoding)
        if not options.separator and is_json(blocks.start()):
            return JsonFile(blocks, options.decimal, decimal)
        return TextFile(blocks, options, expected)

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
            files, left_out = list_folder(path)
            sources = [open_one(one, str(one), partitions) for one, partitions in files.items()]
            if left_out:
                sources[0].add_note(notes.left_out_files(name, len(left_out), left_out[:3]))
            return sources
        if path.is_file():
            return [open_one(path, name, {})]
        if _URL.match(str(file)):
            raise MoonletError(
                f"{name} is a URL, and only local files are read. Download it first."
            )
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
