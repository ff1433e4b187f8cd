"""Compile a kernel behind the one C signature that the tape calls: `entry(work, arguments)`.

`arguments` points to 64-bit words, one for each argument that is not fixed at compile time.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype
from numba.core import compiler, config, types
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable, typeof_impl

from moonlet.engine.llvm.matrix import MatrixType, from_ndarray, picked_rows
from moonlet.engine.llvm.primitives import I64
from moonlet.engine.vocabulary import Primitive
from moonlet.errors import MoonletError

Kind = Any  # See `compiling.Kind`.

_OPTIONS = {
    "error_model": "numpy",  # Python's checks for division by zero would cost most of the time.
    "_nrt": False,  # Without Numba's runtime a kernel cannot allocate.
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_register_inlined = cache(register_jitable(**_OPTIONS))


@cache
def _definition_of(name: Primitive) -> Any:
    found = getattr(import_module(f"moonlet.engine.llvm.{name.file}"), name.name)
    found = found if name.arguments is None else found(*name.arguments)
    cpu_target.target_context.refresh()
    return found


@typeof_impl.register(Primitive)
def _type_of(name: Primitive, _: Any) -> types.Type:
    return cpu_target.typing_context.resolve_value_type(_definition_of(name))


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes so many objects that the collector would take a sixth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@global_compiler_lock
@_no_garbage_collection()
def compile_entry(
    function: Callable[..., None],
    work: np.dtype,
    kinds: Sequence[Kind],
    symbol: str,
    inlined: Sequence[Callable[..., Any]],
) -> CodeLibrary:
    """The kernel's machine code. It may call the `inlined` functions."""
    if config.DISABLE_JIT:
        raise MoonletError(
            "NUMBA_DISABLE_JIT is set, but Moonlet's kernels run only when compiled: unset it"
        )
    for each in inlined:
        _register_inlined(each)
    context = cpu_target.target_context
    context.refresh()  # Registers our primitives and `inline` functions.
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), {**_OPTIONS, "nopython": True})
    flags.no_compile = True  # Optimise once, after the entry has been added.
    arg_types = (from_dtype(work), *map(_numba_type, kinds))
    library = context.codegen().create_library(symbol)
    library._optimize_functions = lambda module: None  # The pass over the whole does it all again.
    body = compiler.compile_extra(
        cpu_target.typing_context, context, function, arg_types, types.none, flags, {}, library
    )

    module = body.library.create_ir_module(symbol)
    parameters = [context.get_value_type(arg_types[0]), I64.as_pointer()]
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), parameters), symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = (builder.load(builder.gep(entry.args[1], [I64(i)])) for i in count())
    args = [entry.args[0], *(_unpack(context, builder, kind, words) for kind in kinds)]
    callee = context.declare_function(module, body.fndesc)
    context.call_conv.call_function(builder, callee, types.none, arg_types, args)
    builder.ret_void()
    body.library.add_ir_module(module)
    # With the entry as its only caller, the body is inlined and then dropped.
    body.library.get_function(body.fndesc.llvm_func_name).linkage = "internal"
    body.library.enable_object_caching()
    body.library.finalize()
    return body.library


def _numba_type(kind: Kind) -> types.Type:
    match kind:
        case ("array" | "port", dtype):
            return MatrixType(from_dtype(dtype))
        case ("picked", dtype):
            return MatrixType(from_dtype(dtype), picked=1)
        case ("tuple", *members):
            return types.Tuple([_numba_type(member) for member in members])
    example = kind() if kind is int or kind is float else kind
    return cpu_target.typing_context.resolve_value_type(example)


def _unpack(context: Any, builder: ir.IRBuilder, kind: Kind, words: Iterator[ir.Value]) -> ir.Value:
    def connected() -> ir.Value:
        return builder.load(builder.inttoptr(next(words), I64.as_pointer()))

    match kind:
        case ("array", _):
            return from_ndarray(context, builder, _numba_type(kind), next(words))
        case ("port", _):
            return from_ndarray(context, builder, _numba_type(kind), connected())
        case ("picked", _):
            return picked_rows(context, builder, _numba_type(kind), connected(), next(words))
        case ("tuple", *members):
            values = [_unpack(context, builder, member, words) for member in members]
            return context.make_tuple(builder, _numba_type(kind), values)
    if kind is int or kind is float:
        return builder.bitcast(next(words), context.get_value_type(_numba_type(kind)))
    return context.get_dummy_value()
