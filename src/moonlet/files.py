"""Writing files so that a failure or a kill never damages what was there before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from moonlet.errors import MoonletError

PathLike = str | os.PathLike[str]


class WriteError(MoonletError, OSError):
    """A file that could not be written. Whatever was at its path is untouched."""


@contextmanager
def atomic_open(path: PathLike) -> Iterator[IO[bytes]]:
    """Give a binary file that takes the place of `path` only if the block ends without error."""
    with _explained(path):
        if _is_stream(path):
            with Path(path).open("wb") as stream:
                yield stream
            return
        with _draft(path) as (draft, target):
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Replace `path` by `content` (text as UTF-8), completely or not at all."""
    with atomic_open(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_writable(path: PathLike) -> None:
    """Raise the error that writing to `path` would, without changing it."""
    with _explained(path):
        if not _is_stream(path):
            with _draft(path):
                pass


def _is_stream(path: PathLike) -> bool:
    """A pipe or a device such as /dev/null, which must be written to and never replaced."""
    return Path(path).is_fifo() or Path(path).is_char_device()


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """An empty file beside the target, since a rename is atomic only within one file system."""
    target = Path(os.path.realpath(path))  # write through a link, and keep the link
    if target.is_dir():
        raise OSError("it is a folder")
    if not target.parent.is_dir():
        raise OSError(f"there is no folder {Path(path).parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError("it is read-only")
    draft = target.with_name(f".moonlet-{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(exist_ok=False)  # unlike tempfile's 0600, this obeys the umask
        with suppress(OSError):  # no earlier file, or a file system with no permissions
            shutil.copymode(target, draft)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, WriteError):
        raise
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from error
