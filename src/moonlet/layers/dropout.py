"""Dropout: in training, silence a random share of the values and scale up the rest."""

from typing import Any

from moonlet.checks import check_number
from moonlet.engine import Matrix, Work, blocks, kernel, my_range, random_bits, uniform, where
from moonlet.layers.base import Layer, Signal, Wiring, Workspace, store_delta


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

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        if space.gradient is None or self.rate == 0:
            return Wiring(inputs, [])
        factors = space.buffer(self.outputs)
        outputs = Signal(
            space.buffer(self.outputs),
            None if inputs.deltas is None else space.buffer(self.outputs),
        )
        forward = _forward(self.rate, self.seed, inputs.values, factors, outputs.values)
        backward = (
            [] if inputs.deltas is None else [_backward(factors, outputs.deltas, inputs.back)]
        )
        return Wiring(outputs, [forward], backward)


@kernel
def _forward(work: Work, rate: float, seed: int, x: Matrix, factors: Matrix, h: Matrix) -> None:
    rate *= work.dropout
    step_key, offset, boost = random_bits(seed, work.step), work.offset, 1 / (1 - rate)
    for unit in my_range(work, x.height):
        key = random_bits(step_key, unit)
        for row in blocks(work, x):
            factor = where(uniform(x[unit, row], key, offset + row) < rate, 0, boost)
            factors[unit, row] = factor
            h[unit, row] = x[unit, row] * factor


@kernel
def _backward(work: Work, factors: Matrix, deltas: Matrix, back: tuple[Any, ...]) -> None:
    for unit in my_range(work, deltas.height):
        for row in blocks(work, deltas):
            store_delta(deltas[unit, row] * factors[unit, row], unit, row, *back)
