"""The derivative of an expression, by the chain rule, as another expression."""

from typing import Any

from moonlet.expressions.expression import Expression
from moonlet.expressions.operations import OPERATIONS
from moonlet.expressions.symbols import apply
from moonlet.expressions.tracing import trace


def derivative_of(expression: Expression) -> Expression:
    """With respect to the first argument. It takes the expression's "value" before the others.

    Where it needs only that value, as for tanh, training need not keep anything else.
    """

    def derivative(value: Any, *arguments: Any) -> Any:
        values, derivatives = list(arguments), [1.0] + [0.0] * (len(arguments) - 1)
        for name, *rest in expression.steps:
            if name == "constant":
                y, dy = rest[0], 0.0
            else:
                operands, changes = ([of[at] for at in rest] for of in (values, derivatives))
                y = value if len(values) == expression.result else apply(name, *operands)
                dy = OPERATIONS[name].derivative(y, *operands, *changes)
            values.append(y)
            derivatives.append(dy)
        return derivatives[expression.result]

    return trace(derivative, ["value", *expression.arguments])
