"""What every loss is: a formula for one output, summed over outputs and averaged over rows."""

import dataclasses
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache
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
from moonlet.expressions import derivative_of, trace
from moonlet.pickling import PickledByName


@dataclass(frozen=True)
class Loss(PickledByName):
    """Subclasses are frozen dataclasses whose fields are floats."""

    by_name: ClassVar[dict[str, type["Loss"]]] = {}
    name: ClassVar[str] = "a loss of your own"

    formula: ClassVar[Callable[..., Any]]
    """`formula(output, target, *fields)` in NumPy. Its kernel and its derivative follow."""

    activation: ClassVar[str | None] = None
    """The last activation, where the loss needs a certain one."""

    delta_formula: ClassVar[Callable[..., Any]]
    """With an `activation`, the derivative with respect to that activation's input. It is simpler
    than what the chain rule would give, and does not vanish when outputs saturate."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Loss.by_name[cls.name] = cls

    @property
    def aims_at(self) -> float | None:
        """The quantile of the targets that minimises it, or None for their mean."""
        return None

    def fields(self) -> tuple[float, ...]:
        return tuple(map(float, astuple(self)))

    def __call__(self, outputs: Any, targets: Any) -> Any:
        """The loss of each output, in NumPy."""
        return type(self).formula(outputs, targets, *self.fields())

    def kernels(self) -> tuple[Any, Any]:
        """`value(output, target, *fields)` and `derivative(value, output, target, *fields)`."""
        return _kernels_of(type(self))  # type: ignore[arg-type]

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
        arguments = *self.kernels(), self.fields(), outputs, targets, *back
        return weighted_total(_row_loss, arguments, weights, totals)


@cache
def _kernels_of(kind: type[Loss]) -> tuple[Any, Any]:
    names = ["output", "target", *(field.name for field in dataclasses.fields(kind))]
    value = trace(kind.formula, names)
    if kind.activation is None:
        return value.for_kernels(), derivative_of(value).for_kernels()
    delta = trace(lambda _, *arguments: kind.delta_formula(*arguments), ["value", *names])
    return value.for_kernels(), delta.for_kernels()


@inline
def _row_loss(
    row: int,
    weight: Lanes,
    value_of: Any,
    delta_of: Any,
    fields: Any,
    outputs: Matrix,
    targets: Matrix,
    chain: Any,
    kept: Matrix,
    deltas: Matrix,
) -> Lanes:
    sums = zero(outputs)
    for unit in range(outputs.height):
        output, target = outputs[unit, row], targets[unit, row]
        value = value_of(output, target, *fields)
        sums += value
        if deltas is not None:
            delta = where(weight > 0, delta_of(value, output, target, *fields), 0)
            deltas[unit, row] = chain(delta * weight, kept[unit, row])
    return sums


@kernel
def weighted_total(
    work: Work, of_row: Any, arguments: tuple[Any, ...], weights: Matrix, totals: Matrix
) -> None:
    """Add the weighted sum of `of_row(row, weight in its batch, *arguments)` to `totals`.

    Padding gets weight zero. Such rows add nothing and their deltas are zero, even where the loss
    is not defined on them.
    """
    rows, scale, sums = work.rows, work.scale, zero(weights)
    for row in my_blocks(work, weights):
        weight = where(first_lanes(sums, rows - row), weights[0, row], 0)
        sums += weight * where(weight > 0, of_row(row, weight * scale, *arguments), 0)
    add_item(totals, work.task, work.epoch, total(sums) * work.epoch_scale, True)
