"""The forward pass, or the slopes of its outputs, on any number of rows, a block at a time."""

from collections import defaultdict
from copy import copy
from typing import Any, Literal

import numpy as np

from moonlet.engine import PickedRows, Port, Step, lanes_of
from moonlet.engine.compiling import WORK
from moonlet.engine.tape import Tape
from moonlet.engine.threads import allowed_threads
from moonlet.engine.transfer import flag_non_finite, flag_non_finite_picked, scatter_rows
from moonlet.errors import MoonletError
from moonlet.layers import NumberEmbedding
from moonlet.layers.base import Signal, Workspace
from moonlet.layers.dense import FEW_ROWS
from moonlet.network.circuit import wire_layers
from moonlet.network.data import check_inputs, convert, is_sparse, non_finite_error
from moonlet.network.feed import Feed, Layout, layout_of, wire_feeds
from moonlet.network.plan import MAX_TASKS, forward_cycles, plan_forward
from moonlet.network.slopes import backward_passes
from moonlet.network.stack import Stack

_FLOATS = np.dtype(np.float32), np.dtype(np.float64)
_THREAD_CYCLES = 200_000  # Less work than this is done before a helper has woken.
_SLAB_CELLS = 1 << 21  # Input that must be converted is converted this much at a time.
_FAMILIAR_ROWS = 256  # Up to here, the checks would cost a good share of the time.
_ROWS = WORK.names.index("rows")  # type: ignore[union-attr]

Wanted = Literal["values", "logits", "slopes"]
"""Logits leave out the last activation. Slopes are those of each output by each input."""


class _Predictor:
    """A tape for one layout of input, with buffers of its own. It serves one call at a time."""

    def __init__(
        self, stack: Stack, depth: int, wanted: Wanted, layout: Layout, few: bool, threads: int
    ) -> None:
        layers = list(stack.layers[:depth])
        if wanted == "slopes" and isinstance(layers[0], NumberEmbedding):
            raise MoonletError("input_gradient cannot pass back through a NumberEmbedding")
        if wanted == "logits":
            layers[-1] = copy(stack.last)
            layers[-1].activation = "identity"  # type: ignore[attr-defined]
        self.width = _width(stack, depth, wanted)
        self.plan = plan_forward(stack, FEW_ROWS if few else 1024, threads)
        self.feed, self.result = Feed(layout, Port(np.int32)), Port(stack.dtype)
        non_finite = np.zeros((1, 1), np.int64)

        def chunk() -> list[Step]:
            space = Workspace(stack.dtype, self.plan.capacity, backward=wanted == "slopes")
            (inputs,), steps = wire_feeds([self.feed], layers[0], space)
            slopes = space.deltas(stack.inputs)
            circuit = wire_layers(layers, Signal(inputs, slopes, kept=slopes), space)
            outputs = circuit.signals[-1].values
            steps += circuit.forward
            if slopes is None:
                steps.append(scatter_rows(outputs, self.result, 0))
            else:
                for output, backward in enumerate(backward_passes(stack, circuit, space.ones())):
                    steps += [*backward, scatter_rows(slopes, self.result, output * stack.inputs)]
            if isinstance(inputs, PickedRows):  # Last, when the rows are in cache.
                steps.append(flag_non_finite_picked(inputs, outputs, non_finite))
            elif layout.form != "sparse":
                steps.append(flag_non_finite(inputs, non_finite))
            return steps

        self.tape = Tape(self.plan.phases([chunk() for _ in range(threads)], lanes_of(stack.dtype)))
        self.batch = np.zeros(1, WORK)
        self.batch["last_phase"] = 1
        self.tape.run(self.batch, 1)
        # Memory views, as indexing an array would double the time for one row.
        self.words, self.non_finite = self.batch.view(np.int64).data, non_finite[0].data
        self.source_cell, self.result_cell = self.feed.ports[0].cell, self.result.cell

    def run(self, X: Any, result: np.ndarray) -> bool:
        """Fill `result`, and say whether the input was finite."""
        self.feed.connect(X)
        self.result.connect(result)
        self.words[_ROWS], self.non_finite[0] = len(result), 0
        self.tape.run(self.batch, self.tape.width)
        self.feed.clear()
        self.result.clear()
        return not self.non_finite[0]

    def run_few(self, X: np.ndarray, result: np.ndarray) -> bool:
        """The same for a few rows, where each line of Python costs as much as a layer."""
        self.source_cell.value, self.result_cell.value = id(X), id(result)
        self.words[_ROWS], self.non_finite[0] = len(X), 0
        self.tape.replay_alone()
        return not self.non_finite[0]


class Predictors:
    """A network's predictors, made on demand and kept for later calls from any thread."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._idle: defaultdict[tuple[Any, ...], list[_Predictor]] = defaultdict(list)
        # The lists above again, by all that the checks would ask of a few rows that passed them.
        self._familiar: dict[tuple[Any, ...], list[_Predictor]] = {}
        piece = plan_forward(stack, 1024, 1).piece
        self._slab = min(8 * piece, max(1024, _SLAB_CELLS // stack.inputs))

    def run(self, X: Any, depth: int, wanted: Wanted, n_jobs: int | None) -> np.ndarray:
        """A row for each row of `X`, from the first `depth` layers."""
        if type(X) is not np.ndarray:
            return self._run_checked(check_inputs(self.stack, X), depth, wanted, n_jobs)
        try:
            idle = self._familiar[X.shape, X.strides, X.dtype, depth, wanted]
            predictor = idle.pop()
        except LookupError:
            return self._run_checked(check_inputs(self.stack, X), depth, wanted, n_jobs)
        result = np.empty((len(X), predictor.width), self.stack.dtype)
        is_finite = predictor.run_few(X, result)
        idle.append(predictor)
        if not is_finite:
            raise non_finite_error("X", X, self.stack.dtype)
        return result

    def _run_checked(self, X: Any, depth: int, wanted: Wanted, n_jobs: int | None) -> np.ndarray:
        stack, rows = self.stack, X.shape[0]
        passes = 1 + stack.outputs if wanted == "slopes" else 1
        repaid = min(passes * forward_cycles(stack, rows) // _THREAD_CYCLES, rows // 32, MAX_TASKS)
        threads = min(repaid, allowed_threads(n_jobs)) if repaid > 1 else 1
        result = np.empty((rows, _width(stack, depth, wanted)), stack.dtype)
        slab_rows = max(self._slab // passes, 32 * threads)
        for start in range(0, rows, slab_rows):
            place = slice(start, start + slab_rows)
            slab, layout = _readable(X if rows <= slab_rows else X[place])
            settings = depth, wanted, layout, rows <= FEW_ROWS, threads
            idle = self._idle[settings]
            try:
                predictor = idle.pop()
            except IndexError:
                predictor = _Predictor(stack, *settings)
            is_finite = predictor.run(slab, result[place])
            idle.append(predictor)
            if not is_finite:
                raise non_finite_error("X", slab, stack.dtype, start)
            if rows <= _FAMILIAR_ROWS and repaid <= 1 and slab is X and layout.form == "rows":
                self._familiar[X.shape, X.strides, X.dtype, depth, wanted] = idle
        return result


def _width(stack: Stack, depth: int, wanted: Wanted) -> int:
    return stack.layers[depth - 1].outputs * (stack.inputs if wanted == "slopes" else 1)


def _readable(X: Any) -> tuple[Any, Layout]:
    """The slab as kernels can read it: itself, if it holds floats by rows or by columns."""
    if is_sparse(X):
        return X, layout_of(X, True)
    size, (down, across) = X.itemsize, X.strides
    if X.dtype in _FLOATS and size in (down, across) and down % size == across % size == 0:
        return X, Layout("rows" if across == size else "columns", X.dtype, X.shape[1])
    return convert(X, _FLOATS[1]), Layout("rows", _FLOATS[1], X.shape[1])
