"""Steps on buffers as a function of arrays, which any thread may call."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from struct import Struct
from typing import Any

import numpy as np

from moonlet.engine.buffers import allocate, lanes_of, round_up
from moonlet.engine.compiling import WORK, PickedRows, Port, Step
from moonlet.engine.tape import Phase, Tape
from moonlet.engine.threads import allowed_threads
from moonlet.engine.transfer import copy_columns, gather_rows, pick_rows, scatter_rows

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_LANES = lanes_of(SINGLE)
_FEW_ROWS = 4  # Up to here, steps may prefer kernels that spend nothing on padding.
_BLOCK_ROWS = 128  # Enough to repay reading all the weights.
_BLOCK_CELLS = 1 << 16  # Of the inputs. A wider table has shorter blocks, which stay in cache.
_THREAD_CYCLES = 200_000  # Less work than this is done before a helper has woken.
_SLAB_CYCLES = 100_000_000  # For each thread. Python, and so Ctrl-C, has a turn after each slab.
_SLAB_CELLS = 1 << 20  # Likewise, since a slab may have to be copied.
_MOST_THREADS = 16

Wired = tuple[np.ndarray, list[Step]]
"""A `[unit, row]` buffer, and the steps that fill it."""


@dataclass(frozen=True)
class SomeColumns:
    """`array[:, places]`, which a `Call` copies only a slab at a time."""

    array: np.ndarray
    places: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.array), len(self.places)

    def __getitem__(self, rows: slice) -> np.ndarray:
        is_all = np.array_equal(self.places, np.arange(self.array.shape[1]))
        return self.array[rows] if is_all else self.array[rows][:, self.places]


class Call:
    """The function that `wire` lays out, when it is given a buffer for each input.

    `inputs` has the width and dtype of each of these, and `result` those of the one it returns.
    A tape serves one call at a time, and is kept for later ones. No lock guards the idle ones, so a
    fork cannot leave one held.
    """

    def __init__(
        self,
        wire: Callable[..., Wired],
        inputs: Sequence[tuple[int, np.dtype]],
        result: tuple[int, np.dtype],
        row_cycles: int,
    ) -> None:
        self.wire, self.inputs, self.result, self._row_cycles = wire, inputs, result, row_cycles
        self.width = sum(width for width, _ in inputs)
        self._idle: defaultdict[tuple[Any, ...], list[_ArrayTape]] = defaultdict(list)
        self._idle_for_row: list[_RowTape] = []

    def __call__(
        self, arrays: Sequence[np.ndarray | SomeColumns], n_jobs: int | None
    ) -> np.ndarray:
        """A row of the result for each row of the arrays."""
        rows = arrays[0].shape[0]
        assert [array.shape for array in arrays] == [(rows, width) for width, _ in self.inputs]
        useful_threads = min(rows * self._row_cycles // _THREAD_CYCLES, rows // 32, _MOST_THREADS)
        threads = min(useful_threads, allowed_threads(n_jobs)) if useful_threads > 1 else 1
        fitting = min(_SLAB_CYCLES // self._row_cycles, _SLAB_CELLS // self.width)
        slab_rows = threads * round_up(fitting + 1, _BLOCK_ROWS)
        result = np.empty((rows, self.result[0]), self.result[1])
        for start in range(0, rows, slab_rows):
            place = slice(start, start + slab_rows)
            slabs, layouts = zip(*(_readable(array[place]) for array in arrays), strict=True)
            settings = layouts, rows <= _FEW_ROWS, threads
            idle = self._idle[settings]
            try:
                tape = idle.pop()
            except IndexError:
                tape = _ArrayTape(self, *settings)
            tape.run(slabs, result[place])
            idle.append(tape)
        return result

    def for_row(self, values: Sequence[float]) -> np.ndarray:
        """The result for one row, from the values of all the inputs, one after another."""
        try:
            tape = self._idle_for_row.pop()
        except IndexError:
            tape = _RowTape(self)
        try:
            tape.pack(tape.values, 0, *values)
            tape.replay()
            return tape.result.copy()
        finally:
            self._idle_for_row.append(tape)


def _readable(array: np.ndarray) -> tuple[np.ndarray, tuple[bool, np.dtype]]:
    """Floats with contiguous rows; whether those rows are the array's columns; and their dtype."""
    size, (down, across) = array.itemsize, array.strides
    is_aligned = size in (down, across) and down % size == across % size == 0
    if not (array.dtype in (SINGLE, DOUBLE) and is_aligned):
        array, across, size = np.array(array, DOUBLE, order="C"), 0, 0
    return (array, (False, array.dtype)) if across == size else (array.T, (True, array.dtype))


def _tape_of(tasks: list[list[Step]], capacity: int) -> tuple[Tape, np.ndarray]:
    batch = np.zeros(1, WORK)
    batch["last_phase"] = 1
    return Tape([Phase(tasks, capacity, _LANES)]), batch


class _ArrayTape:
    """It reads arrays of one layout where they lie, a block at a time."""

    def __init__(
        self, call: Call, layouts: Sequence[tuple[bool, np.dtype]], few: bool, threads: int
    ) -> None:
        fitting = round_up(_BLOCK_CELLS // call.width + 1, 4 * _LANES)
        capacity = _FEW_ROWS if few else min(fitting, _BLOCK_ROWS)
        self._ports, self._result = [Port(dtype) for _, dtype in layouts], Port(call.result[1])

        def task() -> list[Step]:
            picks = allocate(1, round_up(capacity, _LANES), np.dtype(np.int64))
            buffers = [allocate(width, capacity, dtype) for width, dtype in call.inputs]
            copying = [
                copy_columns(port, to) if by_columns else gather_rows(PickedRows(port, picks), to)
                for port, to, (by_columns, _) in zip(self._ports, buffers, layouts, strict=True)
                if len(to)
            ]
            result, steps = call.wire(*buffers)
            picking = pick_rows(Port(np.int32), picks, _LANES)
            return [picking, *copying, *steps, scatter_rows(result, self._result, 0)]

        self._tape, self._batch = _tape_of([task() for _ in range(threads)], capacity)

    def run(self, arrays: Sequence[np.ndarray], result: np.ndarray) -> None:
        ports = [*self._ports, self._result]
        for port, array in zip(ports, [*arrays, result], strict=True):
            port.connect(array)
        self._batch["rows"] = len(result)
        self._tape.run(self._batch, self._tape.width)
        for port in ports:
            port.clear()


class _RowTape:
    """It has its own row and result, since each line of Python costs as much as a layer."""

    def __init__(self, call: Call) -> None:
        starts = list(accumulate((width for width, _ in call.inputs), initial=0))
        row, self.result = np.zeros((starts[-1], 1)), np.zeros((1, call.result[0]), call.result[1])
        self.values, self.pack = row.data.cast("B"), Struct(f"{len(row)}d").pack_into
        buffers = [allocate(width, 1, dtype) for width, dtype in call.inputs]
        copying = [
            copy_columns(row[start : start + len(to)], to)
            for start, to in zip(starts, buffers, strict=False)
        ]
        result, steps = call.wire(*buffers)
        self._tape, batch = _tape_of([[*copying, *steps, scatter_rows(result, self.result, 0)]], 1)
        batch["rows"] = 1
        self._tape.run(batch, 1)
        self.replay = self._tape.replay_alone
