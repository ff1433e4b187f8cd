"""Trained ramps as a table, for prediction. Their mixtures are straight between the ramps' ends.

So a value needs only its own piece's line, and not every ramp. A group of 32 pieces fits in two
registers, where AVX-512 finds a piece for each lane in one instruction. Other CPUs would gain
little, and keep to the layer's own kernel.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from moonlet.engine import (
    Lanes,
    Matrix,
    Work,
    allocate,
    blocks,
    fill,
    inline,
    item,
    kernel,
    maximum,
    minimum,
    round_up,
    where,
    zero,
)
from moonlet.engine.machine import INSTRUCTION_SET
from moonlet.engine.vocabulary import permute
from moonlet.layers.base import Layer, Signal, Wiring, Workspace
from moonlet.layers.number_embedding import MIXTURES, WIDTH, NumberEmbedding
from moonlet.layers.passing import pass_forward

_PIECES = 32
_ROWS = 1 + 2 * MIXTURES  # Of a group: where its pieces start, and then each mixture's lines.
_ROUNDING = 3e-7  # One ramp ends where the next starts, but for this.
_MOST_RAMPS = 256  # Making the table takes their square.


class RampTable(NamedTuple):
    lines: np.ndarray
    """`_ROWS` rows for each group: the starts, and for each mixture its values there and slopes."""
    groups: np.ndarray
    """For each column, its first group and the one past its last."""
    ends: np.ndarray
    """For each column, the values beyond which its mixtures are flat."""

    @staticmethod
    def suits(layer: Any) -> bool:
        is_ramps = isinstance(layer, NumberEmbedding) and layer.basis == "ramp"
        return INSTRUCTION_SET == "avx512" and is_ramps and layer.size <= _MOST_RAMPS

    @classmethod
    def of(cls, layer: Layer) -> Self:
        w, b = (layer.values(name).astype(float)[:, None] for name in ("frequency", "phase"))
        mixtures = layer.values("mixture").astype(float).reshape(len(w), MIXTURES, -1)
        knots, pieces = _knots(w[:, 0], b[:, 0])
        starts, reaches = knots[:, None, :-1], np.diff(knots)[:, None] / 2
        t = (starts + reaches).mT * w + b  # In the middle of each piece.
        slopes = (mixtures * w) @ (abs(t) <= 1).mT
        values = mixtures @ t.clip(-1, 1).mT - slopes * reaches
        by_group = np.hstack([starts, values, slopes]).reshape(len(w), _ROWS, -1, _PIECES)
        counts = np.maximum(-(-pieces // _PIECES), 1)
        used = by_group.swapaxes(1, 2)[np.arange(by_group.shape[2]) < counts[:, None]]
        lines = allocate(len(used) * _ROWS, _PIECES, np.dtype(np.float32))
        lines[:] = used.reshape(-1, _PIECES)
        groups = np.column_stack([counts.cumsum() - counts, counts.cumsum()])
        return cls(lines, groups, np.ascontiguousarray(knots[:, [0, -1]], np.float32))

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        """As the layer's forward pass."""
        x, columns = inputs.values, len(self.groups)
        h = space.buffer(len(x) + MIXTURES * columns)
        steps = [_forward(*self, x, h), pass_forward(x[columns:], h[WIDTH * columns :])]
        return Wiring(Signal(h), steps)


def _knots(w: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's distinct ends of ramps, and its number of pieces. The last end is repeated."""
    with np.errstate(all="ignore"):
        knots = np.hstack([(-1 - b) / w, (1 - b) / w]).astype(np.float32).astype(float)
    knots[~np.isfinite(knots)] = np.nan  # The ramp is unused. These sort last.
    knots.sort()
    knots[:, 1:][np.diff(knots) <= _ROUNDING * (1 + abs(knots[:, 1:]))] = np.nan
    knots.sort()
    pieces = np.maximum((~np.isnan(knots)).sum(axis=1) - 1, 0)
    places = np.arange(round_up(max(int(pieces.max()), 1), _PIECES) + 1)
    return np.nan_to_num(np.take_along_axis(knots, np.minimum(places, pieces[:, None]), 1)), pieces


@kernel
def _forward(work: Work, lines: Matrix, groups: Matrix, ends: Matrix, x: Matrix, h: Matrix) -> None:
    for column in range(groups.height):
        unit, low, high = WIDTH * column, item(ends, column, 0), item(ends, column, 1)
        for row in blocks(work, x):
            value = minimum(maximum(x[column, row], low), high)
            first = second = third = zero(x)
            for at in range(
                item(groups, column, 0) * _ROWS, item(groups, column, 1) * _ROWS, _ROWS
            ):
                piece = fill(value, 2.0**23)  # So that its lowest bits count from 0.
                for step in 16, 8, 4, 2, 1:
                    piece = where(_entry(lines, at, piece + step) <= value, piece + step, piece)
                past = value - _entry(lines, at, piece)
                first = where(past >= 0, _line(lines, at + 1, piece, past), first)
                second = where(past >= 0, _line(lines, at + 2, piece, past), second)
                third = where(past >= 0, _line(lines, at + 3, piece, past), third)
            h[unit, row], h[unit + 1, row] = x[column, row], first
            h[unit + 2, row], h[unit + 3, row] = second, third


@inline
def _entry(lines: Matrix, at: int, piece: Lanes) -> Lanes:
    return permute(lines[at, 0], lines[at, lines.lanes], piece)


@inline
def _line(lines: Matrix, at: int, piece: Lanes, past: Lanes) -> Lanes:
    return _entry(lines, at, piece) + past * _entry(lines, at + MIXTURES, piece)
