"""From a NumPy function, or from its description in a model file, to an `Expression`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from moonlet.errors import MoonletError
from moonlet.expressions.expression import Expression
from moonlet.expressions.operations import OPERATIONS
from moonlet.expressions.symbols import TRACEABLE, Symbol, UntraceableError, apply

MAX_STEPS = 100  # A kernel holds dozens of copies of its activation, and all must be compiled.
SAMPLES = np.array([0, 0.01, -0.01, 0.3, -0.3, 0.9, -0.9, 1.7, -1.7, 4.1, -4.1, 9.3, -9.3])
"""Where a user's function is tried."""


def trace(function: Callable[..., Any], arguments: Sequence[str]) -> Expression:
    """Call `function` once, on symbols, and keep the steps that its result needs."""
    symbols = [Symbol() for _ in arguments]
    result = apply("multiply", function(*symbols), 1)  # Now it is a symbol or a float.
    positions = {symbol.serial: at for at, symbol in enumerate(symbols)}
    steps: dict[tuple[Any, ...], int] = {}

    def add(*step: Any) -> int:
        return steps.setdefault(step, len(symbols) + len(steps))  # Equal steps are done once.

    def position_of(value: Symbol | float) -> int:
        if isinstance(value, Symbol):
            return positions[value.serial]
        if not math.isfinite(value):
            raise UntraceableError(f"it uses {value}, and its constants must be finite")
        return add("constant", value)

    for symbol in _operations_behind(result):
        positions[symbol.serial] = add(symbol.operation, *map(position_of, symbol.operands))
    last = position_of(result)
    return Expression(tuple(arguments), tuple(steps), last)


def replay(expression: Expression, *arguments: Any) -> Any:
    """Call an expression inside a function that is being traced, step for step."""
    return expression.evaluate(apply, arguments)


def _operations_behind(result: Symbol | float) -> list[Symbol]:
    """Each after its operands."""
    found: dict[int, Symbol] = {}
    waiting = [result]
    while waiting:
        if isinstance(x := waiting.pop(), Symbol) and x.operands and x.serial not in found:
            found[x.serial] = x
            waiting += x.operands
    return [found[serial] for serial in sorted(found)]


def as_expression(role: str, given: Any, arguments: Sequence[str]) -> Expression:
    """A user's function, an `Expression` or its description, checked. `role` is for messages."""
    try:
        if isinstance(given, Mapping):
            given = _read(given, arguments)
        if isinstance(given, Expression) and len(given.arguments) == len(arguments):
            expression = trace(lambda *symbols: replay(given, *symbols), arguments)
        else:
            expression = _trace_and_compare(given, arguments)
        if not expression.uses(arguments[0]):
            raise UntraceableError(f"its result does not depend on {arguments[0]}")
        if len(expression.steps) > MAX_STEPS:
            raise UntraceableError(f"it has over {MAX_STEPS} operations and constants")
    except UntraceableError as error:
        raise MoonletError(f"the {role} cannot be traced: {error}") from None
    return expression


def _trace_and_compare(function: Callable[..., Any], arguments: Sequence[str]) -> Expression:
    """Tracing sees one call, so it would miss a random number or a test of the argument's type."""
    grids = np.meshgrid(SAMPLES, *[SAMPLES[1:]] * (len(arguments) - 1))
    try:
        expression = trace(function, arguments)
        with np.errstate(all="ignore"):
            ours, theirs = expression(*grids), function(*map(np.copy, grids))
            differs = np.isfinite(theirs) & ~(abs(ours - theirs) <= 1e-9 + 1e-6 * np.abs(theirs))
    except UntraceableError:
        raise
    except Exception as error:  # A user's function can fail in any way.
        raise UntraceableError(
            f"called with ({', '.join(arguments)}), it raised {error!r}. It may use {TRACEABLE}"
        ) from error
    if np.any(differs):
        raise UntraceableError(
            f"on arrays it gives other values than {expression!r}. It must give the same result "
            "on every call, and compute with numbers, not with True and False"
        )
    return expression


def _read(description: Mapping[str, Any], arguments: Sequence[str]) -> Expression:
    """The inverse of `Expression.describe`. It trusts nothing."""

    def is_position(value: Any, count: int) -> bool:
        return type(value) is int and 0 <= value < count

    def is_sound(step: Any, earlier: int) -> bool:
        match step:
            case ["constant", float()]:
                return True
            case [str(name), *operands] if name in OPERATIONS:
                is_whole = len(operands) == OPERATIONS[name].operands
                return is_whole and all(is_position(at, earlier) for at in operands)
        return False

    steps, result = description.get("steps"), description.get("result")
    if not (
        isinstance(steps, list)
        and len(steps) <= MAX_STEPS
        and all(is_sound(step, at) for at, step in enumerate(steps, len(arguments)))
        and is_position(result, len(arguments) + len(steps))
    ):
        raise UntraceableError("it is neither a function nor a sound list of steps")
    return Expression(tuple(arguments), tuple(map(tuple, steps)), description["result"])
