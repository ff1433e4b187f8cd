"""Compiled kernels on disk. An entry is either right or ignored.

Numba's own cache watches only a function's own file, has no checksum, lets processes race for a
file name, and raises when it cannot write. Here a file is named by a hash of all that shapes its
code, and starts with a checksum. Any trouble with the disk just means compiling again.
"""

import hashlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import binding

from moonlet.engine.fingerprint import COMPILER, Known, UnknownValueError, fingerprint
from moonlet.engine.machine import CPU
from moonlet.files import write_atomically
from moonlet.notes import MoonletWarning

_CHECKSUM_BYTES = 32
# Numba's settings that change the code it makes.
_SETTINGS = "CPU_NAME", "OPT", "ENABLE_AVX", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DISABLE_JIT"
_known: Known = {}
_loaded: dict[str, int] = {}
_lock = threading.RLock()
_has_warned = False
if hasattr(os, "register_at_fork"):  # A child must not inherit a lock that another thread holds.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(name: str, source: Any, build: Callable[[str], Any]) -> int:
    """Where the machine code lies that `build(symbol)` would compile from `source`."""
    with _lock:
        try:
            symbol = _symbol_for(name, source, _known)
        except UnknownValueError:
            symbol = f"{name}_{len(_loaded)}"
            _loaded[symbol] = build(symbol).get_pointer_to_function(symbol)
        if symbol not in _loaded and (address := _load(symbol)):
            _loaded[symbol] = address
        if symbol not in _loaded:
            library = build(symbol)
            # If a global has changed in this process, the code may hold either of its values.
            if symbol == _symbol_for(name, source, {}):
                _save(symbol, library)
            _loaded[symbol] = library.get_pointer_to_function(symbol)
        return _loaded[symbol]


def _symbol_for(name: str, source: Any, known: Known) -> str:
    settings = [os.environ.get(f"NUMBA_{setting}") for setting in _SETTINGS]
    return f"{name}_{fingerprint([COMPILER, CPU, settings, source], known)[:24]}"


def _paths(symbol: str) -> Iterator[Path]:
    """In the folders that Numba would use, the preferred one first."""
    if folder := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(folder, "moonlet", symbol)
        return
    yield Path(__file__).parent / "__pycache__" / symbol
    from numba.misc.appdirs import user_cache_dir

    yield Path(user_cache_dir("numba", appauthor=False), "moonlet", symbol)


def _checksum(symbol: str, content: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + content).digest()


@cache
def _linker() -> binding.ExecutionEngine:
    """LLVM's own, so that loading needs no Numba."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(CPU[0]).create_target_machine(jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


def _load(symbol: str) -> int | None:
    for path in _paths(symbol):
        with suppress(OSError):
            entry = path.read_bytes()
            checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
            if checksum == _checksum(symbol, content):
                _linker().add_object_file(binding.ObjectFileRef.from_data(content))
                _linker().finalize_object()
                return int(_linker().get_function_address(symbol))
    return None


def _save(symbol: str, library: Any) -> None:
    """It uses Numba's internals, which a new release may change in any way."""
    global _has_warned
    try:
        if library.has_dynamic_globals:  # It holds addresses that only this process can use.
            return
        _, _, (content, _) = library.serialize_using_object_code()
        for path in _paths(symbol):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                return write_atomically(path, _checksum(symbol, content) + content)
    except Exception as error:
        if not _has_warned:
            _has_warned = True
            warnings.warn(
                f"Moonlet cannot cache its kernels with this Numba ({error!r}), so every run "
                "compiles them again. Upgrade Moonlet, or install an earlier Numba.",
                MoonletWarning,
                stacklevel=1,
            )
