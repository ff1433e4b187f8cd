"""The micro-kernel: a matrix product whose sums stay in registers until they are finished.

Registers have no run-time index, so the loops over a tile are Python loops that emit one
instruction per sum. Every sum runs over k in order, whichever tile it falls in.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from llvmlite import ir
from numba.core import cgutils, types

from moonlet.engine.llvm.lanes import LanesType, splat
from moonlet.engine.llvm.matrix import View
from moonlet.engine.llvm.primitives import I64, Code, call_llvm, primitive
from moonlet.engine.machine import DOT_TILES, TILES

Operand = Callable[[ir.Value, ir.Value], ir.Value]  # (i or j, k) -> lanes


@primitive(types.none)
def multiply(code: Code, a: ir.Value, b: ir.Value, *rest: ir.Value) -> None:
    """`multiply(a, b, i_range, j_range, depth, finish, context)`: a @ b, with lanes along j.

    Calls `finish(sums, i, j, *context)` with the `Lanes` sum over k < depth of
    `item(a, i, k) * b[k, j]`. Ranges are (first, last); j advances a whole `Lanes` at a time.
    """
    scalars, vectors = View(code, 0, a), View(code, 1, b)
    lanes = LanesType(vectors.dtype).count

    def left(i: ir.Value, k: ir.Value) -> ir.Value:
        return splat(code.builder, code.builder.load(scalars.address(i, k)), lanes)

    _emit_product(code, left, lambda j, k: vectors.load(k, j), TILES, lanes, 1, rest)


@primitive(types.none)
def dots(code: Code, a: ir.Value, b: ir.Value, *rest: ir.Value) -> None:
    """`dots(a, b, i_range, j_range, depth, finish, context)`: a @ b.T, with lanes along k.

    Calls `finish(sums, i, j, *context)` with `Lanes` whose `total` is the dot product of row i
    of `a` and row j of `b`. It suits results too narrow to fill the lanes. The rows are read up
    to a whole `Lanes`, so one side must be padded with zeros.
    """
    left, right = View(code, 0, a), View(code, 1, b)
    _emit_product(code, left.load, right.load, DOT_TILES, 1, LanesType(left.dtype).count, rest)


def _emit_product(
    code: Code,
    left: Operand,
    right: Operand,
    tiles: Mapping[int, Sequence[int]],
    j_step: int,
    k_step: int,
    arguments: Sequence[ir.Value],
) -> None:
    context, builder, signature = code
    i_range, j_range, depth, _, packed = arguments
    finish_context = cgutils.unpack_tuple(builder, packed, len(signature.args[6]))
    kind = LanesType(signature.args[0].dtype)
    finish_type, finish_args = (
        signature.args[5],
        (kind, types.int64, types.int64, *signature.args[6]),
    )
    finish_signature = finish_type.get_call_type(context.typing_context, finish_args, {})
    finish = context.get_function(finish_type, finish_signature)

    def emit_tile(rows: list[ir.Value], columns: list[ir.Value]) -> None:
        sums = [
            [cgutils.alloca_once_value(builder, kind.vector(None)) for _ in columns] for _ in rows
        ]
        with _loop(builder, cgutils.alloca_once_value(builder, I64(0)), depth, 1, k_step) as (k,):
            rights = [right(j, k) for j in columns]
            for i, row_sums in zip(rows, sums, strict=True):
                x = left(i, k)
                for y, slot in zip(rights, row_sums, strict=True):
                    name = f"llvm.fmuladd.{kind.suffix}"
                    builder.store(call_llvm(builder, name, x.type, x, y, builder.load(slot)), slot)
        for i, row_sums in zip(rows, sums, strict=True):
            for j, slot in zip(columns, row_sums, strict=True):
                finish(builder, (builder.load(slot), i, j, *finish_context))

    first_i, last_i = cgutils.unpack_tuple(builder, i_range)
    first_j, last_j = cgutils.unpack_tuple(builder, j_range)
    next_i = cgutils.alloca_once_value(builder, first_i)
    for height, widths in tiles.items():
        with _loop(builder, next_i, last_i, height, 1) as rows:
            next_j = cgutils.alloca_once_value(builder, first_j)
            for width in widths:
                with _loop(builder, next_j, last_j, width, j_step) as columns:
                    emit_tile(rows, columns)


@contextmanager
def _loop(
    builder: ir.IRBuilder, cursor: ir.Value, last: ir.Value, count: int, step: int
) -> Iterator[list[ir.Value]]:
    """Loop while `count` more indices, `step` apart, lie between the cursor and `last`."""
    test, body, done = (builder.append_basic_block(name) for name in ("test", "body", "done"))
    builder.branch(test)
    builder.position_at_end(test)
    indices = [
        builder.add(builder.load(cursor), I64(n * step), flags=["nsw"]) for n in range(count + 1)
    ]
    builder.cbranch(builder.icmp_signed("<", indices[-2], last), body, done)
    builder.position_at_end(body)
    yield indices[:-1]
    builder.store(indices[-1], cursor)
    builder.branch(test)
    builder.position_at_end(done)
