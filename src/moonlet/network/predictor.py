"""The forward pass, or the gradients of its outputs, on any number of rows, a block at a time."""

from collections import defaultdict
from copy import copy
from typing import Any, Literal

import numpy as np

from moonlet.engine import PickedRows, Port, Step, lanes_of
from moonlet.engine.compiling import WORK
from moonlet.engine.tape import Tape
from moonlet.engine.threads import allowed_threads
from moonlet.engine.transfer import flag_non_finite, flag_non_finite_picked, scatter_rows
from moonlet.layers.base import Signal, Workspace
from moonlet.layers.dense_kernels import FEW_ROWS
from moonlet.network.arrays import check_inputs, convert, is_sparse, non_finite_error
from moonlet.network.stack import Stack
from moonlet.network.wiring.feed import ArrayLayout, Feed, layout_of, wire_feeds
from moonlet.network.wiring.jacobian import backward_passes
from moonlet.network.wiring.layer_graph import wire_layers
from moonlet.network.wiring.plan import MAX_TASKS, forward_cycles, plan_forward

_FLOATS = np.dtype(np.float32), np.dtype(np.float64)
_THREAD_CYCLES = 200_000  # Less work than this is done before a helper has woken.
_SLAB_CELLS = 1 << 21  # Input that must be converted is converted this much at a time.
_FAST_PATH_ROWS = 256  # Up to here, the checks would cost a good share of the time.
_ROWS = WORK.names.index("rows")  # type: ignore[union-attr]

Wanted = Literal["values", "logits", "gradients"]
"""Logits leave out the last activation. Gradients are of each output by each input."""


class _Predictor:
    """A tape for one layout of input, with buffers of its own. It serves one call at a time."""

    def __init__(
        self, stack: Stack, depth: int, wanted: Wanted, layout: ArrayLayout, few: bool, threads: int
    ) -> None:
        layers = list(stack.layers[:depth])
        if wanted == "logits":
            layers[-1] = copy(stack.last)
            layers[-1].activation = "identity"  # type: ignore[attr-defined]
        self.width = _width(stack, depth, wanted)
        self.plan = plan_forward(stack, FEW_ROWS if few else 1024, threads)
        self.feed, self.result = Feed(layout, Port(np.int32)), Port(stack.dtype)
        non_finite = np.zeros((1, 1), np.int64)

        def chunk() -> list[Step]:
            space = Workspace(stack.dtype, self.plan.capacity, backward=wanted == "gradients")
            (inputs,), steps = wire_feeds([self.feed], layers[0], space)
            gradients = space.deltas(stack.inputs)
            graph = wire_layers(layers, Signal(inputs, gradients, kept=gradients), space)
            outputs = graph.signals[-1].values
            steps += graph.forward
            if gradients is None:
                steps.append(scatter_rows(outputs, self.result, 0))
            else:
                for output, backward in enumerate(backward_passes(stack, graph, space.ones())):
                    steps += [
                        *backward,
                        scatter_rows(gradients, self.result, output * stack.inputs),
                    ]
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
        # The same lists, keyed by the shape, strides and dtype of a small input that has passed
        # the checks. Another input with that key would pass too, so it skips them.
        self._fast_path: dict[tuple[Any, ...], list[_Predictor]] = {}
        piece = plan_forward(stack, 1024, 1).piece
        self._slab = min(8 * piece, max(1024, _SLAB_CELLS // stack.inputs))

    def run(self, X: Any, depth: int, wanted: Wanted, n_jobs: int | None) -> np.ndarray:
        """A row for each row of `X`, from the first `depth` layers."""
        if type(X) is not np.ndarray:
            return self._run_checked(check_inputs(self.stack, X), depth, wanted, n_jobs)
        try:
            idle = self._fast_path[X.shape, X.strides, X.dtype, depth, wanted]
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
        passes = 1 + stack.outputs if wanted == "gradients" else 1
        useful_threads = min(
            passes * forward_cycles(stack, rows) // _THREAD_CYCLES, rows // 32, MAX_TASKS
        )
        threads = min(useful_threads, allowed_threads(n_jobs)) if useful_threads > 1 else 1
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
            if (
                rows <= _FAST_PATH_ROWS
                and useful_threads <= 1
                and slab is X
                and layout.form == "rows"
            ):
                self._fast_path[X.shape, X.strides, X.dtype, depth, wanted] = idle
        return result


def _width(stack: Stack, depth: int, wanted: Wanted) -> int:
    return stack.layers[depth - 1].outputs * (stack.inputs if wanted == "gradients" else 1)


def _readable(X: Any) -> tuple[Any, ArrayLayout]:
    """The slab as kernels can read it: itself, if it holds floats by rows or by columns."""
    if is_sparse(X):
        return X, layout_of(X, True)
    size, (down, across) = X.itemsize, X.strides
    if X.dtype in _FLOATS and size in (down, across) and down % size == across % size == 0:
        return X, ArrayLayout("rows" if across == size else "columns", X.dtype, X.shape[1])
    return convert(X, _FLOATS[1]), ArrayLayout("rows", _FLOATS[1], X.shape[1])
