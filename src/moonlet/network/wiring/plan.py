"""How a batch is cut into tasks.

A training plan follows from the network and the batch size alone, never from the number of
threads: it fixes the order of every sum.
"""

from collections.abc import Sequence
from typing import NamedTuple

from moonlet.engine import Step, lanes_of, round_up
from moonlet.engine.tape import Phase
from moonlet.network.stack import Stack

MAX_TASKS = 16
# A task's work must outweigh waiting for the others, and sending its gradient to another core.
_TASK_CYCLES, _CYCLES_PER_LINE = 4000, 30
_PIECE_CYCLES = 30_000_000  # About 10 ms. Larger batches go in pieces, so that Ctrl-C works.
_BUFFER_BYTES = 40_000  # What a pass may touch and still stay near the first-level cache.


class Plan(NamedTuple):
    """Either several chunks or several parts, not both."""

    chunks: int
    """Ranges of the batch's rows. Each has its own buffers and gradient, and crosses all layers
    without waiting for another."""
    parts: int
    """Slices of every step, on shared buffers. For networks whose gradient is costly to copy."""
    capacity: int
    """Rows in a chunk's buffers. A longer chunk takes several passes."""
    piece: int
    """The most rows in one record of the tape."""

    @property
    def tasks(self) -> int:
        return self.chunks * self.parts

    def phases(self, steps_by_chunk: Sequence[Sequence[Step]], lanes: int) -> list[Phase]:
        if self.parts == 1:
            return [Phase(steps_by_chunk, self.capacity, lanes)]
        return [Phase([[step]] * self.parts) for step in steps_by_chunk[0]]


def forward_cycles(stack: Stack, rows: int) -> int:
    """Roughly, at two multiply-adds of `Lanes` a cycle. Training takes three times this."""
    return -(-rows // lanes_of(stack.dtype)) * (stack.count // 2 + 4 * stack.units)


def plan_training(stack: Stack, batch: int, sparse: bool) -> Plan:
    lanes = lanes_of(stack.dtype)
    cycles = 3 * forward_cycles(stack, batch)
    if stack.flat.nbytes > max(300_000, 0 if sparse else 4000 * batch):
        # Each piece reads all the weights and rewrites the whole gradient, so these are longer.
        capacity = min(batch, _piece(stack, 3, least=4 * lanes, cycles=5 * _PIECE_CYCLES))
        return Plan(1, _power_of_two(min(8, stack.flat.nbytes // 200_000 + 1)), capacity, capacity)
    worthwhile = cycles // (_TASK_CYCLES + _CYCLES_PER_LINE * len(stack.flat) // lanes)
    chunks = _power_of_two(min(MAX_TASKS, worthwhile, max(2, batch // 128), -(-batch // lanes)))
    rows = min(batch, round_up(-(-batch // chunks), lanes))
    capacity = _capacity(stack, rows, buffers=2)
    return Plan(chunks, 1, capacity, _piece(stack, 3, least=chunks * capacity))


def plan_forward(stack: Stack, rows: int, chunks: int) -> Plan:
    capacity = _capacity(stack, rows, buffers=1)
    return Plan(chunks, 1, capacity, _piece(stack, 1, least=chunks * capacity))


def _power_of_two(most: int) -> int:
    return 1 << max(1, most).bit_length() - 1


def _piece(stack: Stack, passes: int, least: int, cycles: int = _PIECE_CYCLES) -> int:
    return least * max(1, cycles // (passes * forward_cycles(stack, least)))


def _capacity(stack: Stack, rows: int, buffers: int) -> int:
    """Rows per pass: few enough to stay in cache, yet enough to repay reading all the weights."""
    grain = 4 * lanes_of(stack.dtype)  # The widest register tile.
    row_bytes = buffers * stack.units * stack.dtype.itemsize
    most = max(_BUFFER_BYTES // row_bytes, min(256, stack.flat.nbytes // row_bytes * 2), 2 * grain)
    passes = max(1, round(rows / most))
    return min(rows, round_up(-(-rows // passes), grain))
