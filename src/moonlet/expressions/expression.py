"""`Expression`: a formula as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from moonlet.engine import Lanes, compose
from moonlet.expressions.operations import OPERATIONS
from moonlet.pickling import PickledByName

_LONGEST_TEXT = 200  # A value that is used twice is spelled twice, so text can grow exponentially.


@dataclass(frozen=True, repr=False)
class Expression(PickledByName):
    """What Moonlet keeps of an activation or a loss that you wrote in NumPy. It holds no code.

    It can be called like the function that it came from, and used in its place.

    Examples
    --------
    >>> import numpy as np
    >>> from moonlet import Dense
    >>> activation = Dense(8, lambda z: z * np.tanh(z)).activation
    >>> activation
    lambda z: z * np.tanh(z)
    >>> activation.steps
    (('tanh', 0), ('multiply', 0, 1))
    >>> activation(np.array([0.0, 10.0])).round(3).tolist()
    [0.0, 10.0]
    """

    arguments: tuple[str, ...]
    steps: tuple[tuple[Any, ...], ...]
    """Each is ("constant", number), or an operation and its operands' positions. The arguments
    have the first positions, and each step's value has the next."""
    result: int

    def evaluate(self, apply: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        """The result, where `apply(operation, *operands)` does each step. Constants are floats."""
        values = list(arguments)
        for name, *rest in self.steps:
            values.append(
                rest[0] if name == "constant" else apply(name, *(values[at] for at in rest))
            )
        return values[self.result]

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.arguments):
            raise TypeError(f"{self!r} takes {len(self.arguments)}, not {len(arguments)} arguments")
        return self.evaluate(lambda name, *values: OPERATIONS[name].in_numpy(*values), arguments)

    def __repr__(self) -> str:
        def spell(name: str, *operands: Any) -> str:
            spelling = OPERATIONS[name].spelling
            text = spelling.format(*(operands if spelling[0] == "(" else map(_bare, operands)))
            return text if len(text) <= _LONGEST_TEXT else "(...)"

        return f"lambda {', '.join(self.arguments)}: {_bare(self.evaluate(spell, self.arguments))}"

    def uses(self, argument: str) -> bool:
        position = self.arguments.index(argument)
        return position == self.result or any(
            position in rest for name, *rest in self.steps if name != "constant"
        )

    def describe(self) -> dict[str, Any]:
        """As JSON values, which `as_expression` takes back."""
        return {"steps": [list(step) for step in self.steps], "result": self.result}

    def for_kernels(self) -> Callable[..., Lanes]:
        """The same function of `Lanes`, to be given to a kernel."""
        return _for_kernels(self)


@cache  # Kernels are compiled for each function, so equal expressions must give the same one.
def _for_kernels(expression: Expression) -> Callable[..., Lanes]:
    steps = [
        rest[0] if name == "constant" else (OPERATIONS[name].in_kernels, *rest)
        for name, *rest in expression.steps
    ]
    return compose(steps, expression.result)


def _bare(operand: Any) -> str:
    """Without its outermost brackets."""
    return text[1:-1] if (text := str(operand))[0] == "(" else text
