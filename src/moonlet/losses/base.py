"""What every loss is: a rule for one output, summed over outputs and averaged over rows."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, ClassVar

import numpy as np

from moonlet.engine import (
    Lanes,
    Matrix,
    Step,
    Work,
    add_item,
    first_lanes,
    inline,
    kernel,
    my_blocks,
    total,
    where,
    zero,
)
from moonlet.pickling import PickledByName


@dataclass(frozen=True)
class Loss(PickledByName):
    """Subclasses are frozen dataclasses whose fields are floats."""

    by_name: ClassVar[dict[str, type["Loss"]]] = {}
    name: ClassVar[str]

    rule: ClassVar[Callable[..., tuple[Lanes, Lanes]]]
    """`rule(output, target, *fields)` gives the loss, and its slope with respect to the output."""

    activation: ClassVar[str | None] = None
    """The last activation, where the loss needs a certain one. The slope is then taken with
    respect to that activation's input: it is simpler, and does not vanish when outputs saturate."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Loss.by_name[cls.name] = cls

    def check_targets(self, targets: np.ndarray) -> None:
        """Raise for finite targets on which the loss is not defined."""

    def step(
        self,
        outputs: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        totals: np.ndarray,
        back: tuple[Any, ...],
    ) -> Step:
        """Total the loss, and write the deltas in `back`, (chain, kept, deltas), if any."""
        fields = tuple(map(float, astuple(self)))
        return weighted_total(
            _row_loss, (type(self).rule, fields, outputs, targets, *back), weights, totals
        )


@inline
def _row_loss(
    row: int,
    weight: Lanes,
    rule: Any,
    fields: Any,
    outputs: Matrix,
    targets: Matrix,
    chain: Any,
    kept: Matrix,
    deltas: Matrix,
) -> Lanes:
    sums = zero(outputs)
    for unit in range(outputs.height):
        value, slope = rule(outputs[unit, row], targets[unit, row], *fields)
        sums += value
        if deltas is not None:
            deltas[unit, row] = chain(slope * weight, kept[unit, row])
    return sums


@kernel
def weighted_total(
    work: Work, of_row: Any, arguments: tuple[Any, ...], weights: Matrix, totals: Matrix
) -> None:
    """Add the weighted sum of `of_row(row, weight in its batch, *arguments)` to `totals`.

    Padding gets weight zero. So its deltas are zero, and it reaches no gradient.
    """
    rows, scale, sums = work.rows, work.scale, zero(weights)
    for row in my_blocks(work, weights):
        weight = where(first_lanes(sums, rows - row), weights[0, row], 0)
        sums += weight * of_row(row, weight * scale, *arguments)
    add_item(totals, work.task, work.epoch, total(sums) * work.epoch_scale, True)
