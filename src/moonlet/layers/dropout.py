"""Dropout: in training, silence a random share of the values and scale up the rest."""

from typing import Any

from moonlet.checks import check_number
from moonlet.engine import (
    Lanes,
    Matrix,
    Work,
    blocks,
    inline,
    kernel,
    my_range,
    random_bits,
    uniform,
    where,
)
from moonlet.layers.base import Layer, Signal, Wiring, Workspace, store_delta

Chance = tuple[float, int]  # The rate and the seed.


class Dropout(Layer):
    """In training, set each value to zero with probability `rate`, and divide the rest by 1 - rate.

    The choice depends only on the network's seed, the step, the row and the unit, so a seed
    repeats a run at any thread count. Prediction and validation pass values through unchanged.

    Examples
    --------
    >>> from moonlet import Dense, Dropout, Network
    >>> net = Network(20, [Dense(64, "relu"), Dropout(0.2), Dense(1)])
    """

    kind = "Dropout"

    def __init__(self, rate: float) -> None:
        self.rate = check_number("the dropout rate", rate, below=1)

    def settings(self) -> dict[str, Any]:
        return {"rate": self.rate}

    def chance(self, space: Workspace) -> Chance | None:
        """What kernels need in order to drop values, or None if none are dropped."""
        return None if space.gradient is None or self.rate == 0 else (self.rate, self.seed)

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        if (chance := self.chance(space)) is None:
            return Wiring(inputs, [])
        factors = space.buffer(self.outputs)
        outputs = Signal(
            space.buffer(self.outputs),
            None if inputs.deltas is None else space.buffer(self.outputs),
        )
        forward = _forward(chance, inputs.values, factors, outputs.values)
        backward = (
            [] if inputs.deltas is None else [_backward(factors, outputs.deltas, inputs.back)]
        )
        return Wiring(outputs, [forward], backward)


@inline
def draw_for(work: Work, chance: Chance, unit: int) -> tuple[int, float, float]:
    """The last arguments of `factor_of`, for one unit in this step."""
    rate = chance[0] * work.dropout
    return random_bits(random_bits(chance[1], work.step), unit) + work.offset, rate, 1 / (1 - rate)


@inline
def factor_of(like: Lanes, row: int, key: int, rate: float, boost: float) -> Lanes:
    return where(uniform(like, key, row) < rate, 0, boost)


@kernel
def _forward(work: Work, chance: Chance, x: Matrix, factors: Matrix, h: Matrix) -> None:
    for unit in my_range(work, x.height):
        draw = draw_for(work, chance, unit)
        for row in blocks(work, x):
            factor = factor_of(x[unit, row], row, *draw)
            factors[unit, row] = factor
            h[unit, row] = x[unit, row] * factor


@kernel
def _backward(work: Work, factors: Matrix, deltas: Matrix, back: tuple[Any, ...]) -> None:
    for unit in my_range(work, deltas.height):
        for row in blocks(work, deltas):
            store_delta(deltas[unit, row] * factors[unit, row], unit, row, *back)
