"""`Symbol`: a stand-in for an array. NumPy hands it each operation, which it records."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from moonlet.errors import MoonletError
from moonlet.expressions.operations import OPERATIONS

_LARGEST_MULTIPLIED_POWER = 16
_REDUCTIONS = {"sum", "mean", "average", "reduce"}


class UntraceableError(MoonletError):
    """Its message completes "The activation cannot be traced: ..."."""


class Symbol(NDArrayOperatorsMixin):
    """An argument, or an operation on symbols and floats."""

    _serials = count()

    def __init__(self, operation: str = "argument", *operands: "Symbol | float") -> None:
        self.operation, self.operands = operation, operands
        self.serial = next(self._serials)
        """Higher than that of any operand."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options and options["out"][0] is inputs[0]:  # As in `z *= 2`.
            del options["out"]
        if method != "__call__":
            _refuse(method, f"np.{ufunc.__name__}.{method}")
        return _record(ufunc.__name__, inputs, options)

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        return _record(function.__name__, inputs, options)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)

    def astype(self, dtype: Any) -> "Symbol":
        return self if np.dtype(dtype).kind == "f" else _refuse("astype", f"astype({dtype})")

    def __bool__(self) -> NoReturn:
        raise UntraceableError(
            "`if`, `and`, `or`, `max` and `min` look at one number, and it is given whole arrays. "
            "Use np.where, &, |, np.maximum or np.minimum"
        )

    def __float__(self) -> NoReturn:
        raise UntraceableError(
            "`float` and the `math` module take one number, and it is given whole arrays. Use "
            "NumPy's functions, such as np.exp"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse("array", "a conversion to an array")

    def __getitem__(self, *_: Any) -> NoReturn:
        _refuse("index", "indexing")

    __setitem__ = __getitem__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse(name, f".{name}")


def apply(operation: str, *operands: Any) -> Any:
    """Record one of `OPERATIONS`, unless its result is plain without it.

    Derivatives are full of terms times 0 or 1, and this is what keeps them short.
    """
    values = [x if isinstance(x, Symbol) else _as_constant(x) for x in operands]
    if not any(isinstance(x, Symbol) for x in values):
        with np.errstate(all="ignore"):
            return float(OPERATIONS[operation].in_numpy(*values))
    if operation in ("maximum", "minimum") and not isinstance(values[0], Symbol):
        values.reverse()  # Kernels pass on a NaN only from the first operand.
    match operation, *(x if isinstance(x, float) else None for x in values):
        case ("multiply", 0, _) | ("multiply", _, 0) | ("divide", 0, _):
            return 0.0
        case ("add", 0, _) | ("multiply", 1, _):
            return values[1]
        case ("add" | "subtract", _, 0) | ("multiply" | "divide", _, 1):
            return values[0]
        case (("maximum" | "minimum"), _, float(bound)) if math.isinf(bound):
            return values[0] if (bound < 0) == (operation == "maximum") else bound
        case (_, float(a), float(b), _, _):
            return values[2] if OPERATIONS[operation].in_numpy(a, b, 1, 0) else values[3]
        case (_, _, _, float(yes), float(no)) if yes == no:
            return yes
    return Symbol(operation, *values)


def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)), as a single operation."""
    return apply("sigmoid", x) if isinstance(x, Symbol) else OPERATIONS["sigmoid"].in_numpy(x)


def _as_constant(value: Any) -> float:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if not isinstance(value, Real):
        what = "an array of its own" if np.ndim(value) else repr(value)
        raise UntraceableError(f"it uses {what}, and its constants must be single numbers")
    return float(value)


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if isinstance(condition, Symbol) and condition.operation.startswith("if_"):
        a, b, *truths = condition.operands
        if not any(isinstance(truth, Symbol) for truth in truths):
            return apply(condition.operation, a, b, *(yes if truth else no for truth in truths))
    return apply("if_equal", condition, 0, no, yes)


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Symbol):
        exponent = _as_constant(exponent)
        if exponent < 0:
            return 1 / _power(base, -exponent)
        if exponent in (0, 0.5):
            return np.sqrt(base) if exponent else 1.0
        if exponent % 0.5 == 0 and exponent <= _LARGEST_MULTIPLIED_POWER:
            return base * _power(base, exponent - 1)
        if exponent % 1 == 0:  # The base may be negative, and then has no logarithm.
            size = _where(base == 0, 0, np.exp(exponent * np.log(abs(base))))
            return np.sign(base) * size if exponent % 2 else size
    return _where(base == 0, 0, np.exp(exponent * apply("log", base)))


def _clip(x: Any, a_min: Any = None, a_max: Any = None) -> Any:
    x = x if a_min is None else np.maximum(x, a_min)
    return x if a_max is None else np.minimum(x, a_max)


def _and(a: Any, b: Any) -> Any:
    return _where(a, _where(b, 1, 0), 0)


def _or(a: Any, b: Any) -> Any:
    return _where(a, 1, _where(b, 1, 0))


# NumPy's functions by name, in terms of `OPERATIONS`. A comparison gives 1 or 0.
_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: partial(apply, name) for name in ("add", "subtract", "multiply", "divide")},
    "negative": lambda x: -1 * x,
    "positive": lambda x: x,
    "absolute": partial(apply, "abs"),
    "less": lambda a, b: apply("if_less", a, b, 1, 0),
    "less_equal": lambda a, b: apply("if_at_most", a, b, 1, 0),
    "greater": lambda a, b: apply("if_less", b, a, 1, 0),
    "greater_equal": lambda a, b: apply("if_at_most", b, a, 1, 0),
    "equal": lambda a, b: apply("if_equal", a, b, 1, 0),
    "not_equal": lambda a, b: apply("if_equal", a, b, 0, 1),
    **dict.fromkeys(["bitwise_and", "logical_and"], _and),
    **dict.fromkeys(["bitwise_or", "logical_or"], _or),
    **dict.fromkeys(["invert", "logical_not"], lambda x: _where(x, 0, 1)),
    "expit": sigmoid,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(apply, name) for name in ("maximum", "minimum", "sqrt", "exp", "expm1")},
    **{name: partial(apply, name) for name in ("log", "log1p", "tanh", "sin", "cos")},
    "where": _where,
    "clip": _clip,
    "power": _power,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "fabs": abs,
    "sign": lambda x: _where(x > 0, 1, _where(x < 0, -1, 0)),
    "heaviside": lambda x, at_zero: _where(x > 0, 1, _where(x < 0, 0, at_zero)),
    "exp2": lambda x: np.exp(math.log(2) * x),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "sinh": lambda x: 0.5 * (np.expm1(x) - np.expm1(-x)),
    "cosh": lambda x: 0.5 * (np.exp(x) + np.exp(-x)),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "zeros_like": lambda x: 0.0,
    "ones_like": lambda x: 1.0,
}
TRACEABLE = (
    "+, -, *, /, **, comparisons, &, |, ~, scipy.special.expit, and NumPy's "
    f"{', '.join(sorted(['abs', *_FUNCTIONS]))}"
)


def _record(name: str, inputs: Any, options: dict[str, Any]) -> Any:
    function = _OPERATORS.get(name) or _FUNCTIONS.get(name) or _refuse(name, name)
    if name == "clip":
        options = {f"a_{key.removeprefix('a_')}": value for key, value in options.items()}
    elif options:
        _refuse(name, f"{name} with {next(iter(options))}=")
    return function(*inputs, **options)


def _refuse(name: str, spelled: str) -> NoReturn:
    if name in _REDUCTIONS:
        raise UntraceableError(
            f"it uses {spelled}, but must treat each number on its own. Moonlet itself sums a "
            "loss over the outputs, and averages it over the rows"
        )
    raise UntraceableError(f"it uses {spelled}. It may use {TRACEABLE}")
