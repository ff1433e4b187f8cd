"""A function of `Lanes` from a list of steps, with no Python source in between."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import types

from moonlet.engine.llvm.lanes import LanesType, splat
from moonlet.engine.llvm.primitives import Code, Operation, primitive


def compose(steps: Sequence[Any], result: int) -> Operation:
    """Each step is a float, or a function of `Lanes` and the positions of its operands.

    The arguments have the first positions, and each step's value has the next. The first argument
    must be `Lanes`, and the others may be plain numbers.
    """

    @primitive(lambda first, *_: first)
    def composed(code: Code, *arguments: ir.Value) -> ir.Value:
        context, builder, signature = code
        lanes = signature.return_type

        def as_lanes(value: ir.Value, kind: types.Type) -> ir.Value:
            if isinstance(kind, LanesType):
                return value
            return splat(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)

        def call(function: Operation, *positions: int) -> ir.Value:
            kind = context.typing_context.resolve_value_type(function)
            typed = kind.get_call_type(context.typing_context, (lanes,) * len(positions), {})
            return context.get_function(kind, typed)(builder, [values[at] for at in positions])

        values = list(map(as_lanes, arguments, signature.args))
        for step in steps:
            is_constant = isinstance(step, float)
            values.append(
                as_lanes(ir.DoubleType()(step), types.float64) if is_constant else call(*step)
            )
        return values[result]

    return composed
