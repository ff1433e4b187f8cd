"""Compiled kernels on disk. An entry is either right or ignored.

Numba's own cache watches only a function's own file, has no checksum, lets processes race for a
file name, and raises when it cannot write. Here a file is named by a hash of all that shapes its
code, and starts with a checksum. Any trouble with the disk just means compiling again.
"""

import hashlib
import marshal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.codegen import CodeLibrary
from numba.core.registry import cpu_target

from moonlet.engine.fingerprint import COMPILER, Known, UnknownValueError, fingerprint
from moonlet.files import write_atomically
from moonlet.notes import MoonletWarning

_CHECKSUM_BYTES = 32
_known: Known = {}
_loaded: dict[str, int] = {}
_has_warned = False


def address_of(name: str, source: Any, build: Callable[[str], CodeLibrary]) -> int:
    """Where the machine code lies that `build(symbol)` would compile from `source`."""
    try:
        symbol = _symbol_for(name, source, _known)
    except UnknownValueError:
        symbol = f"{name}_{len(_loaded)}"
        _loaded[symbol] = build(symbol).get_pointer_to_function(symbol)
    if symbol not in _loaded:
        library = _load(symbol)
        if library is None:
            library = build(symbol)
            library.enable_object_caching()
            library.finalize()
            # If a global has changed in this process, the code may hold either of its values.
            if symbol == _symbol_for(name, source, {}):
                _save(symbol, library)
        _loaded[symbol] = library.get_pointer_to_function(symbol)
    return _loaded[symbol]


def _symbol_for(name: str, source: Any, known: Known) -> str:
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return f"{name}_{fingerprint([COMPILER, cpu, repr(config.OPT), source], known)[:24]}"


def _paths(symbol: str) -> Iterator[Path]:
    """In the folders that Numba would use, the preferred one first."""
    if config.CACHE_DIR:
        yield Path(config.CACHE_DIR, "moonlet", symbol)
        return
    yield Path(__file__).parent / "__pycache__" / symbol
    from numba.misc.appdirs import user_cache_dir

    yield Path(user_cache_dir("numba", appauthor=False), "moonlet", symbol)


def _checksum(symbol: str, content: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + content).digest()


def _load(symbol: str) -> CodeLibrary | None:
    with _warning_of_failure():
        for path in _paths(symbol):
            with suppress(OSError):
                entry = path.read_bytes()
                checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                if checksum == _checksum(symbol, content):
                    codegen = cpu_target.target_context.codegen()
                    return codegen.unserialize_library(marshal.loads(content))
    return None


def _save(symbol: str, library: CodeLibrary) -> None:
    with _warning_of_failure():
        if library.has_dynamic_globals:  # It holds addresses that only this process can use.
            return
        content = marshal.dumps(library.serialize_using_object_code())
        for path in _paths(symbol):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                return write_atomically(path, _checksum(symbol, content) + content)


@contextmanager
def _warning_of_failure() -> Iterator[None]:
    """Loading and saving use Numba's internals, which a new release may change in any way."""
    global _has_warned
    try:
        yield
    except Exception as error:
        if not _has_warned:
            _has_warned = True
            warnings.warn(
                f"Moonlet cannot cache its kernels with Numba {numba.__version__} ({error!r}), so "
                "every run compiles them again. Upgrade Moonlet, or install an earlier Numba.",
                MoonletWarning,
                stacklevel=1,
            )
