"""What gradient optimisers share: one pass that sums the chunks' gradients and takes the step."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from moonlet.checks import check_number
from moonlet.engine import Matrix, Work, add_item, kernel, share, total, zero
from moonlet.engine.marks import next_marked
from moonlet.engine.work import divide
from moonlet.errors import MoonletError
from moonlet.optimizers.schedules import Schedule

DECAY_TURNS = 32


@dataclass(frozen=True)
class Optimizer(ABC):
    """Settings only. The network keeps the moments, so one optimiser may serve many networks."""

    kind: ClassVar[str]
    """Its name in model files, which must never change."""
    moments: ClassVar[int]
    """How many running averages the rule keeps for each parameter."""

    learning_rate: float
    _: KW_ONLY
    weight_decay: float = 0.0
    schedule: Schedule | None = None

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay)
        if self.schedule is not None and not callable(self.schedule):
            raise MoonletError(
                f"schedule must be a function such as CosineDecay(), not {self.schedule!r}"
            )

    @abstractmethod
    def rule(self) -> tuple[Any, tuple[float, ...]]:
        """`rule(gradient, rate, moments, i, *settings)`, giving the change, and its settings."""

    def correction(self, steps: np.ndarray) -> np.ndarray | float:
        """A factor on the rate of the update that follows `steps` earlier ones."""
        return 1.0


@kernel
def update(
    work: Work,
    rule: Any,
    settings: tuple[float, ...],
    factors: tuple[float, float],
    values: Matrix,
    gradients: Matrix,
    moments: Matrix,
    marks: Matrix,
    penalties: Matrix,
) -> None:
    """Update a slice of the flat parameters, and total their L2 penalty as it was before.

    `factors` scale the rate and the decay. `gradients` has a row for each chunk, and so have
    the `marks`, if any, of the only lines to update.
    """
    rate, penalty = work.rate * factors[0], work.penalty * factors[1]
    shrink, squares = 1 - work.decay * factors[1], zero(values)
    first, last = share(work, values.width, values.lanes)
    if marks is not None:  # Every line decays, but in its turn, and for all the steps between.
        factor, shrink = shrink**DECAY_TURNS, 1.0
        start, end = divide(last - first, values.lanes, work.step % DECAY_TURNS, DECAY_TURNS)
        for i in range(first + start, first + end, values.lanes):
            values[0, i] *= factor
    i = next_marked(marks, first, last, values.lanes)
    while i < last:
        value, gradient = values[0, i], gradients[0, i]
        for chunk in range(1, gradients.height):
            gradient += gradients[chunk, i]
        squares += value * value
        change = rule(gradient + penalty * value, rate, moments, i, *settings)
        values[0, i] = shrink * value + change
        i = next_marked(marks, i + values.lanes, last, values.lanes)
    if penalty:
        rows = work.offset + work.rows  # Like the loss, it counts once for each row of the batch.
        add_item(penalties, work.task, work.epoch, 0.5 * penalty * total(squares) * rows, True)
