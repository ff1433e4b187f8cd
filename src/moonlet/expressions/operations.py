"""The operations that expressions are made of. Their names are written into model files."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from moonlet import engine
from moonlet.engine import Lanes, inline


class Operation(NamedTuple):
    spelling: str
    """In Python, with a {} for each operand."""
    in_numpy: Callable[..., Any]
    in_kernels: Callable[..., Lanes]
    derivative: Callable[..., Any]
    """In NumPy, of the result y, the operands, and the operands' derivatives."""

    @property
    def operands(self) -> int:
        return self.spelling.count("{")


@inline
def _if_less(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return engine.where(a < b, yes, no)


@inline
def _if_at_most(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return engine.where(a <= b, yes, no)


@inline
def _if_equal(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return engine.where(a == b, yes, no)


def _choice(sign: str, holds: Callable[..., Any], in_kernels: Callable[..., Lanes]) -> Operation:
    """A comparison and the `np.where` that it decides, as one: so every value is a number."""
    return Operation(
        "np.where({0} " + sign + " {1}, {2}, {3})",
        lambda a, b, yes, no: np.where(holds(a, b), yes, no),
        in_kernels,
        lambda y, a, b, yes, no, da, db, dyes, dno: np.where(holds(a, b), dyes, dno),
    )


def _of_the_larger(a: Any, b: Any, da: Any, db: Any) -> Any:
    """At a tie it is the mean, which is right where a smooth function is made of two pieces."""
    return np.where(a > b, da, np.where(a < b, db, 0.5 * (da + db)))


OPERATIONS = {
    "add": Operation("({0} + {1})", np.add, operator.add, lambda y, a, b, da, db: da + db),
    "subtract": Operation(
        "({0} - {1})", np.subtract, operator.sub, lambda y, a, b, da, db: da - db
    ),
    "multiply": Operation(
        "({0} * {1})", np.multiply, operator.mul, lambda y, a, b, da, db: da * b + a * db
    ),
    "divide": Operation(
        "({0} / {1})", np.divide, operator.truediv, lambda y, a, b, da, db: (da - y * db) / b
    ),
    "maximum": Operation(
        "np.maximum({0}, {1})",
        np.maximum,
        engine.maximum,
        lambda y, a, b, da, db: _of_the_larger(a, b, da, db),
    ),
    "minimum": Operation(
        "np.minimum({0}, {1})",
        np.minimum,
        engine.minimum,
        lambda y, a, b, da, db: _of_the_larger(b, a, da, db),
    ),
    "abs": Operation("np.abs({0})", np.abs, abs, lambda y, x, dx: np.sign(x) * dx),
    # At 0 its derivative is infinite, and would end training: 0 stands in.
    "sqrt": Operation(
        "np.sqrt({0})", np.sqrt, engine.sqrt, lambda y, x, dx: np.where(y == 0, 0, 0.5 * dx / y)
    ),
    "exp": Operation("np.exp({0})", np.exp, engine.exp, lambda y, x, dx: y * dx),
    "expm1": Operation("np.expm1({0})", np.expm1, engine.expm1, lambda y, x, dx: (y + 1) * dx),
    "log": Operation("np.log({0})", np.log, engine.log_of_any, lambda y, x, dx: dx / x),
    "log1p": Operation("np.log1p({0})", np.log1p, engine.log1p, lambda y, x, dx: dx / (1 + x)),
    "tanh": Operation("np.tanh({0})", np.tanh, engine.tanh, lambda y, x, dx: (1 - y * y) * dx),
    "sigmoid": Operation(
        "expit({0})",
        lambda x: np.exp(-np.logaddexp(0, -x)),
        engine.sigmoid,
        lambda y, x, dx: (y - y * y) * dx,
    ),
    "sin": Operation("np.sin({0})", np.sin, engine.sin, lambda y, x, dx: np.cos(x) * dx),
    "cos": Operation("np.cos({0})", np.cos, engine.cos, lambda y, x, dx: -np.sin(x) * dx),
    "if_less": _choice("<", np.less, _if_less),
    "if_at_most": _choice("<=", np.less_equal, _if_at_most),
    "if_equal": _choice("==", np.equal, _if_equal),
}
