"""How to teach Numba a new operation: a rule for its type, and the instructions to emit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, Signature, infer_global

Operation = Callable[..., Any]
I32, I64 = ir.IntType(32), ir.IntType(64)


class Code(NamedTuple):
    """Where an operation is being emitted, and with which Numba types."""

    context: Any
    builder: ir.IRBuilder
    signature: Signature


def teach(
    function: Operation, result: Operation, emit: Operation, *patterns: Sequence[Any]
) -> None:
    """In kernels, `function(*args)` has type `result(*types)` and runs `emit(code, *values)`.

    `result` returns None for arguments that are not ours. `patterns` are the argument types
    to claim where `function` has other meanings too.
    """

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Sequence[types.Type], kws: dict[str, Any]) -> Signature | None:
            returned = result(*args)
            return None if returned is None else returned(*args)

    def lower(context: Any, builder: ir.IRBuilder, signature: Signature, args: Any) -> ir.Value:
        value = emit(Code(context, builder, signature), *args)
        return context.get_dummy_value() if value is None else value

    infer_global(function, types.Function(Template))
    for pattern in patterns or [[types.VarArg(types.Any)]]:
        lower_builtin(function, *pattern)(lower)


def primitive(result: Operation | types.Type) -> Callable[[Operation], Operation]:
    """Make `emit(code, *values)` a function that kernels call with just the values."""

    def register(emit: Operation) -> Operation:
        teach(emit, (lambda *_: result) if isinstance(result, types.Type) else result, emit)
        return emit

    return register


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
