"""Compiled kernels on disk, in Numba's cache folders, made safe to rely on.

Left alone, Numba watches only a function's own file, lets two signatures race for one file name,
and raises when it cannot write. Here a file's name is a hash of all that shapes its code, so a
file is either right or absent, and any trouble with the disk just means compiling again.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType

from numba.core import config
from numba.core.caching import make_library_cache
from numba.core.codegen import CodeLibrary
from numba.core.registry import cpu_target

_LibraryCache = make_library_cache("kernel")
_PACKAGE = Path(__file__).parents[1]
_KERNEL_ROOMS = ("engine", "layers", "losses", "optimizers")


@cache
def _engine_hash() -> bytes:
    """Covers what any kernel may inline, the compile options, and the CPU."""
    digest = hashlib.sha256()
    for room in _KERNEL_ROOMS:
        for path in sorted((_PACKAGE / room).rglob("*.py")):
            digest.update(path.read_bytes())
    target = cpu_target.target_context.codegen().magic_tuple(), config.OPT
    return digest.digest() + repr(target).encode()


def symbol_for(function: Callable[..., None], variant: str) -> str:
    """A name that changes whenever this variant's machine code could."""
    identity = f"{function.__module__}.{function.__qualname__}{variant}".encode()
    source = Path(inspect.getfile(function)).read_bytes()
    digest = hashlib.sha256(_engine_hash() + identity + source).hexdigest()
    return f"{function.__name__}_{digest[:24]}"


def load_or_compile(
    function: Callable[..., None], symbol: str, build: Callable[[], CodeLibrary]
) -> CodeLibrary:
    # Numba names its files after the function, and picks the folder by the function's file.
    stand_in = FunctionType(function.__code__, {})
    stand_in.__qualname__ = symbol
    disk = None
    with suppress(Exception):  # No writable folder, or a damaged pickle, which can raise anything.
        disk = _LibraryCache(stand_in)
        # The public `load_overload` first imports all of Numba's compiler, which takes longer
        # than loading every kernel.
        if library := disk._load_overload(symbol, cpu_target.target_context):
            return library
    library = build()
    library.enable_object_caching()
    library.finalize()
    if disk is not None:
        with suppress(OSError):
            disk.flush()  # Replaces a damaged index.
            disk.save_overload(symbol, library)
    return library
