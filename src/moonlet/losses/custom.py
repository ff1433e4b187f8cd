"""A loss that its user wrote in NumPy."""

from dataclasses import dataclass
from typing import Any

from moonlet.expressions import Expression, as_expression, derivative_of
from moonlet.losses.base import Loss


def traced_loss(formula: Any) -> Expression:
    return as_expression("loss", formula, ["output", "target"])


@dataclass(frozen=True)
class CustomLoss(Loss):
    expression: Expression

    def fields(self) -> tuple[float, ...]:
        return ()

    def __call__(self, outputs: Any, targets: Any) -> Any:
        return self.expression(outputs, targets)

    def kernels(self) -> tuple[Any, Any]:
        return self.expression.for_kernels(), derivative_of(self.expression).for_kernels()
