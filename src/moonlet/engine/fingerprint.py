"""A hash of all that shapes a function's machine code: its bytecode, and every value that it names.

It is taken from the code in memory, and not from files, so it holds for a function defined
anywhere, and for files that have changed since they were imported. Comments and line numbers are
not part of it.
"""

import hashlib
import sys
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pkgutil import iter_modules
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numpy as np

from moonlet.engine import llvm
from moonlet.engine.vocabulary import Primitive

# Their versions stand for their code, and llvmlite's for Numba's: they are released together.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_PLAIN = bool, int, float, complex, str, bytes, type(None), type(...), np.generic, np.dtype
Known = dict[FunctionType, str]


class UnknownValueError(Exception):
    """The function names a value that cannot be hashed, so its machine code must not be cached."""


def fingerprint(value: Any, known: Known) -> str:
    """`known` holds the functions hashed so far, and gains those met here."""
    return hashlib.sha256(_text_of(value, known).encode()).hexdigest()


def _text_of(value: Any, known: Known, attributes: Collection[str] = ()) -> str:
    """Of a module, only the `attributes` count."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, tuple | list):
        members = [_text_of(member, known, attributes) for member in value]
        return f"{getattr(value, '_fields', '')}({','.join(members)})"
    if isinstance(value, Primitive):  # `COMPILER` covers its code.
        return _text_of(list(vars(value).values()), known)
    if isinstance(value, frozenset):
        return repr(sorted(_text_of(member, known) for member in value))
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, value.tobytes()))
    if isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_varnames, value.co_argcount
        return repr(parts) + _text_of(value.co_consts, known)
    if isinstance(value, ModuleType):
        if _is_library(value.__name__):
            return value.__name__
        names = [name for name in attributes if name in vars(value)]
        # Modules may hold each other, so each name is followed only once.
        return repr(
            [_text_of(vars(value)[n], known, [a for a in attributes if a != n]) for n in names]
        )
    if isinstance(value, np.ufunc):
        return value.__name__
    home = getattr(value, "__module__", None) or ""
    if _is_library(home) and hasattr(value, "__qualname__"):
        return f"{home}.{value.__qualname__}"
    if isinstance(value, FunctionType):
        if value not in known:
            try:
                known[value] = value.__qualname__  # For a function that names itself.
                known[value] = fingerprint(_parts_of(value, known), known)
            except BaseException:
                known.clear()
                raise
        return known[value]
    raise UnknownValueError(repr(value))


def _parts_of(function: FunctionType, known: Known) -> tuple[Any, ...]:
    code, cells = function.__code__, [cell.cell_contents for cell in function.__closure__ or ()]
    if function.__module__.startswith(llvm.__name__):  # `COMPILER` covers its code.
        return function.__module__, function.__qualname__, cells
    names = list(dict.fromkeys(_names_in(code)))
    named = [function.__globals__.get(name) for name in names]
    defaults = function.__defaults__, list((function.__kwdefaults__ or {}).items())
    return code, defaults, _text_of(named + cells, known, names)


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that it reads, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _compiler_fingerprint() -> str:
    modules = ["moonlet.engine.machine", "moonlet.engine.compiling"]
    modules += [found.name for found in iter_modules(llvm.__path__, f"{llvm.__name__}.")]
    specs: list[Any] = [find_spec(name) for name in sorted(modules)]
    versions = sys.version, llvmlite.__version__, np.__version__
    return fingerprint([versions, [spec.loader.get_code(spec.name) for spec in specs]], {})


COMPILER = _compiler_fingerprint()
"""Covers what a kernel reaches without naming it, such as the meaning of `+` for `Lanes`."""
