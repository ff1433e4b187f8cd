"""A small network for each number column, which lets the next layer see sharp and wavy effects.

A column x has its own basis functions g, with frequencies w, phases b, and three mixtures A:

    forward    c[j] = g(w[j] * x + b[j]),  h = (x, A[0] . c, A[1] . c, A[2] . c)
    backward   delta_x = delta_h[0] + (sum over j of w[j] * db[j]),  for each row
    gradient   dA[k, j] = delta_h[1 + k] * c[j]
               db[j] = g'(w[j] * x + b[j]) * (sum over k of delta_h[1 + k] * A[k, j])
               dw[j] = x * db[j],  all summed over the rows
"""

import math
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count
from moonlet.engine import (
    Lanes,
    Matrix,
    Work,
    blocks,
    cos_and_sin,
    fill,
    first_lanes,
    inline,
    item,
    kernel,
    maximum,
    minimum,
    my_range,
    where,
    zero,
)
from moonlet.engine.buffers import padded_width
from moonlet.errors import MoonletError
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace, store_delta
from moonlet.layers.passing import gradients_of, pass_forward

MIXTURES = 3
WIDTH = 1 + MIXTURES
"""Outputs for each column."""


@inline
def wave(turns: Lanes) -> tuple[Lanes, Lanes]:
    """cos(2 pi turns), and its derivative."""
    cosine, sine = cos_and_sin(turns)
    return cosine, -math.tau * sine


@inline
def ramp(t: Lanes) -> tuple[Lanes, Lanes]:
    """t held between -1 and 1, and its derivative."""
    return maximum(minimum(t, 1), -1), where(abs(t) < 1, fill(t, 1), 0)


BASES = {"wave": wave, "ramp": ramp}


class NumberEmbedding(Layer):
    """Turn each of the first `columns` inputs into four outputs. The rest follow unchanged.

    Parameters
    ----------
    columns : int
    basis : "wave" or "ramp"
        Waves give RealMLP's periodic embedding (Holzmüller, Grinsztajn and Steinwart, 2024).
        Ramps laid end to end give a piecewise-linear one (Gorishniy, Rubachev and Babenko, 2022).
    size : int
        The number of basis functions for each column.
    """

    kind = "NumberEmbedding"

    def __init__(self, columns: int, basis: str = "wave", size: int = 16) -> None:
        self.columns, self.size = check_count("columns", columns), check_count("size", size)
        self.basis = check_choice("basis", basis, BASES)

    def settings(self) -> dict[str, Any]:
        return {"columns": self.columns, "basis": self.basis, "size": self.size}

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        if self.columns > inputs:
            raise MoonletError(f"{self!r} has only {inputs} inputs")
        stride = padded_width(self.size, dtype)
        return inputs + MIXTURES * self.columns, {
            "frequency": Parameter(self.columns, self.size, stride),
            "phase": Parameter(self.columns, self.size, stride),
            "mixture": Parameter(MIXTURES * self.columns, self.size, stride),
        }

    def initialize(self, random: np.random.RandomState) -> None:
        shape, bound = (self.columns, self.size), self.size**-0.5
        self.assign("frequency", random.standard_normal(shape))
        self.assign("phase", random.uniform(-0.5, 0.5, shape))
        self.assign("mixture", random.uniform(-bound, bound, (MIXTURES * shape[0], shape[1])))

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        outputs = Signal(space.buffer(self.outputs), space.deltas(self.outputs))
        x, h = inputs.values, outputs.values
        arguments = BASES[self.basis], *map(self.values, self.parameters), x
        forward = [_forward(*arguments, h)]
        if self.columns < self.inputs:
            forward.append(pass_forward(x[self.columns :], h[WIDTH * self.columns :]))
        if outputs.deltas is None:
            return Wiring(outputs, forward)
        gradients: tuple[Any, ...] = gradients_of(self, space)
        if self.parameters["frequency"].is_frozen and self.parameters["phase"].is_frozen:
            gradients = None, None, gradients[2]
        backward = [_gradient(*arguments, outputs.deltas, *gradients)]
        if inputs.deltas is not None:
            backward.append(_backward(*arguments, outputs.deltas, inputs.back))
        return Wiring(outputs, forward, backward)


# `_forward` and `_gradient` add two terms at a time, as each addition must wait for the last.
# An odd count ends on padding, where mixtures and deltas are zero.


@kernel
def _forward(
    work: Work, basis: Any, w: Matrix, b: Matrix, mixture: Matrix, x: Matrix, h: Matrix
) -> None:
    for column in my_range(work, w.height):
        k, unit = MIXTURES * column, WIDTH * column
        for row in blocks(work, x):
            value = x[column, row]
            first = second = third = zero(x)
            for j in range(0, w.width, 2):
                c, _ = basis(item(w, column, j) * value + item(b, column, j))
                d, _ = basis(item(w, column, j + 1) * value + item(b, column, j + 1))
                first += item(mixture, k, j) * c + item(mixture, k, j + 1) * d
                second += item(mixture, k + 1, j) * c + item(mixture, k + 1, j + 1) * d
                third += item(mixture, k + 2, j) * c + item(mixture, k + 2, j + 1) * d
            h[unit, row], h[unit + 1, row] = value, first
            h[unit + 2, row], h[unit + 3, row] = second, third


@kernel
def _backward(
    work: Work,
    basis: Any,
    w: Matrix,
    b: Matrix,
    mixture: Matrix,
    x: Matrix,
    deltas: Matrix,
    back: tuple[Any, ...],
) -> None:
    for column in my_range(work, x.height):
        k, unit = MIXTURES * column, column + MIXTURES * min(column, w.height)
        for row in blocks(work, x):
            delta = deltas[unit, row]
            for j in range(w.width if column < w.height else 0):
                _, derivative = basis(item(w, column, j) * x[column, row] + item(b, column, j))
                mixed = zero(x)
                for m in range(MIXTURES):
                    mixed += deltas[unit + 1 + m, row] * item(mixture, k + m, j)
                delta += item(w, column, j) * derivative * mixed
            store_delta(delta, column, row, *back)


@kernel
def _gradient(
    work: Work,
    basis: Any,
    w: Matrix,
    b: Matrix,
    mixture: Matrix,
    x: Matrix,
    deltas: Matrix,
    to_w: Matrix,
    to_b: Matrix,
    to_mixture: Matrix,
) -> None:
    """Here the lanes run along the basis functions, so that no sum has to cross them."""
    for column in my_range(work, w.height):
        k = MIXTURES * column
        for j in range(0, w.width, w.lanes):
            mixtures = mixture[k, j], mixture[k + 1, j], mixture[k + 2, j]
            given = basis, w[column, j], b[column, j], mixtures, x, deltas, column
            dw = db = first = second = third = zero(x)
            for row in range(0, work.rows, 2):
                p, q = _gradients_in_row(row, *given), _gradients_in_row(row + 1, *given)
                dw, db = dw + (p[0] + q[0]), db + (p[1] + q[1])
                first += p[2] + q[2]
                second += p[3] + q[3]
                third += p[4] + q[4]
            if to_w is not None:  # Otherwise the compiler drops all that leads to these two.
                _add(work, to_w, column, j, dw)
                _add(work, to_b, column, j, db)
            _add(work, to_mixture, k, j, first)
            _add(work, to_mixture, k + 1, j, second)
            _add(work, to_mixture, k + 2, j, third)


@inline
def _gradients_in_row(
    row: int,
    basis: Any,
    w: Lanes,
    b: Lanes,
    mixtures: tuple[Lanes, ...],
    x: Matrix,
    deltas: Matrix,
    column: int,
) -> tuple[Lanes, ...]:
    """Of the frequencies, the phases and the three mixtures."""
    value, unit = item(x, column, row), WIDTH * column
    c, derivative = basis(w * value + b)
    d1, d2 = item(deltas, unit + 1, row), item(deltas, unit + 2, row)
    d3 = item(deltas, unit + 3, row)
    db = derivative * (d1 * mixtures[0] + d2 * mixtures[1] + d3 * mixtures[2])
    return db * value, db, d1 * c, d2 * c, d3 * c


@inline
def _add(work: Work, to: Matrix, i: int, j: int, sums: Lanes) -> None:
    sums = where(first_lanes(sums, to.width - j), sums, 0)  # The padding must stay zero.
    to[i, j] = to[i, j] + sums if work.accumulate else sums
