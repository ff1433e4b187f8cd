"""`@kernel` and `@inline`: from Python functions to steps that the tape can replay."""

import ctypes
import struct
import sys
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from moonlet.engine.cache import address_of

Function = TypeVar("Function", bound=Callable[..., Any])

Kind = Any
"""What a kernel is compiled for, per argument: `int`, `float`, ("array" | "port" | "picked",
dtype), ("tuple", *kinds), or a compile-time constant: None or an `inline` function."""

# It takes two pointers, as `bytes` or `c_void_p`. Declaring them would make each call slower.
_ENTRY = ctypes.CFUNCTYPE(None)  # Calls release the GIL.

WORK = np.dtype(
    [
        # Set for each batch, or each piece of a large one:
        ("first_phase", "i8"),  # The routine to run, as a range of the tape's phases.
        ("last_phase", "i8"),
        ("start", "i8"),  # The position of the first row in the order of rows.
        ("offset", "i8"),  # How far `start` lies into the batch.
        ("rows", "i8"),
        ("accumulate", "i8"),  # Add to the gradient, since earlier rows of the batch are in it.
        ("epoch", "i8"),  # Within this run: picks the order of rows, and the column of the totals.
        ("scale", "f8"),  # A row's weight in the mean over its batch.
        ("epoch_scale", "f8"),  # A row's weight in its epoch's totals: 1, so that counts are exact.
        ("step", "i8"),  # Updates made so far.
        ("rate", "f8"),
        ("decay", "f8"),
        ("penalty", "f8"),
        ("dropout", "f8"),  # A factor on every dropout rate.
        # Set by the tape for each task, which also narrows the rows to the task's:
        ("task", "i8"),
        ("part", "i8"),  # Tasks that share rows each do one of `parts` parts of a step.
        ("parts", "i8"),
    ]
)
"""The first argument of every kernel: which rows it is working on, and this step's settings."""


_inlined: list[Callable[..., Any]] = []


def inline(function: Function) -> Function:
    """Mark a function that kernels call, or take as a compile-time argument."""
    _inlined.append(function)
    return function


class Port:
    """A kernel argument whose array can be exchanged between runs, such as the user's data."""

    def __init__(self, dtype: np.dtype | type) -> None:
        self.dtype = np.dtype(dtype)
        self.cell = ctypes.c_int64()
        self._empty = np.empty((0, 0), dtype)
        self.clear()

    def connect(self, array: np.ndarray) -> None:
        """The caller vouches for a 2-D array of the port's dtype, with contiguous rows."""
        self.array = array
        self.cell.value = id(array)

    def clear(self) -> None:
        self.connect(self._empty)


class PickedRows(NamedTuple):
    """Rows of a port's array, left where they are. A kernel sees them as `[column, row]`."""

    source: Port
    picks: np.ndarray
    """One row of int64 row numbers."""


class Step:
    """A compiled kernel and the arguments to call it with, which it keeps alive."""

    __slots__ = ("address", "arguments", "entry", "words")

    def __init__(self, entry: Any, address: int, words: bytes, arguments: tuple[Any, ...]) -> None:
        self.entry, self.address, self.words, self.arguments = entry, address, words, arguments

    def run(self, rows: int = 0) -> None:
        """Run alone, outside any tape."""
        self.entry(_lone_work(rows), self.words)


@lru_cache(16)
def _lone_work(rows: int) -> bytes:
    work = np.zeros(1, WORK)
    work["rows"], work["parts"] = rows, 1
    return work.tobytes()


def kernel(function: Callable[..., None]) -> Callable[..., Step]:
    """Turn `function(work, *arguments)` into a maker of steps, called with the arguments alone.

    Arguments are 2-D arrays with contiguous rows, `Port`s or `PickedRows` (a kernel sees a
    `Matrix`), ints, floats, tuples, `inline` functions and None. A variant is compiled, on first
    use, for each combination of dtypes, functions and Nones; never for a shape.
    """
    variants: dict[tuple[Kind, ...], tuple[Any, int]] = {}

    @wraps(function)
    def make_step(*arguments: Any) -> Step:
        words: list[bytes] = []
        kinds = tuple([_pack(argument, words) for argument in arguments])
        if kinds not in variants:
            variants[kinds] = _compile(function, kinds)
        return Step(*variants[kinds], b"".join(words), arguments)

    return make_step


_INTEGER, _FLOAT = struct.Struct("q").pack, struct.Struct("d").pack


def _pack(argument: Any, words: list[bytes]) -> Kind:
    """Append the argument's run-time words, and return its compile-time kind."""
    if isinstance(argument, np.ndarray):
        assert argument.ndim == 2
        assert (
            argument.shape[1] <= 1 or not argument.size or argument.strides[1] == argument.itemsize
        )
        words.append(_INTEGER(id(argument)))
        return "array", argument.dtype
    if isinstance(argument, Port):
        words.append(_INTEGER(ctypes.addressof(argument.cell)))
        return "port", argument.dtype
    if isinstance(argument, int | np.integer):
        words.append(_INTEGER(argument))
        return int
    if isinstance(argument, float | np.floating):
        words.append(_FLOAT(argument))
        return float
    if isinstance(argument, tuple):
        members = [_pack(member, words) for member in argument]
        return ("picked", members[0][1]) if type(argument) is PickedRows else ("tuple", *members)
    return argument


def _compile(function: Callable[..., None], kinds: tuple[Kind, ...]) -> tuple[Any, int]:
    def build(symbol: str) -> Any:
        from moonlet.engine.llvm.entry import compile_entry

        _announce_long_wait()
        return compile_entry(function, WORK, kinds, symbol, _inlined)

    address = address_of(function.__name__, (function, kinds), build)
    return _ENTRY(address), address


_compile_starts: list[float] = []


def _announce_long_wait() -> None:
    """Say once, on a terminal, why a first run has been busy for over a second."""
    _compile_starts.append(time.monotonic())
    late = [start > _compile_starts[0] + 1 for start in _compile_starts]
    if sum(late) == 1 and sys.stderr is not None and sys.stderr.isatty():
        print("moonlet: compiling kernels for this CPU; later runs reuse them", file=sys.stderr)
