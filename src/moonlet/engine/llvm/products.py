"""The micro-kernel: a matrix product whose sums stay in registers until they are finished.

Registers have no run-time index, so the loops over a tile are Python loops that emit one
instruction per sum. Every sum runs over k in order, whichever tile it falls in.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from llvmlite import ir
from numba.core import cgutils, types

from moonlet.engine.llvm.bfloat16 import multiply_add_pairs
from moonlet.engine.llvm.lanes import LanesType, splat
from moonlet.engine.llvm.matrix import MatrixValue
from moonlet.engine.llvm.primitives import I32, I64, Code, Operation, call_llvm, primitive
from moonlet.engine.machine import DOT_TILES, PANEL_BYTES, TILES

Operand = Callable[[ir.Value, ir.Value], ir.Value]  # (i or j, k) -> lanes


@primitive(types.none)
def multiply(code: Code, a: ir.Value, b: ir.Value, *rest: ir.Value) -> None:
    """`multiply(a, b, i_range, j_range, depth, finish, context)`: a @ b, with lanes along j.

    Calls `finish(sums, i, j, *context)` with the `Lanes` sum over k < depth of
    `item(a, i, k) * b[k, j]`. Ranges are (first, last); j advances a whole `Lanes` at a time.
    """
    _emit_multiply(code, a, b, _multiply_add, rest)


@primitive(types.none)
def multiply_pairs(code: Code, a: ir.Value, b: ir.Value, *rest: ir.Value) -> None:
    """As `multiply`, where each cell of `a` and `b` is a pair of bfloat16, for two values of k."""
    _emit_multiply(code, a, b, multiply_add_pairs, rest)


@primitive(types.none)
def dots(code: Code, a: ir.Value, b: ir.Value, *rest: ir.Value) -> None:
    """`dots(a, b, i_range, j_range, depth, finish, context)`: a @ b.T, with lanes along k.

    Calls `finish(sums, i, j, *context)` with `Lanes` whose `total` is the dot product of row i
    of `a` and row j of `b`. It suits results too narrow to fill the lanes. The rows are read up
    to a whole `Lanes`, so one side must be padded with zeros.
    """
    left, right = MatrixValue(code, 0, a), MatrixValue(code, 1, b)
    lanes = LanesType(left.dtype).count
    _emit_product(code, left.load, right.load, _multiply_add, DOT_TILES, 1, lanes, rest)


def _multiply_add(code: Code, x: ir.Value, y: ir.Value, sums: ir.Value) -> ir.Value:
    name = f"llvm.fmuladd.{LanesType(code.signature.args[1].dtype).suffix}"
    return call_llvm(code.builder, name, x.type, x, y, sums)


def _emit_multiply(
    code: Code, a: ir.Value, b: ir.Value, multiply_add: Operation, rest: Sequence[ir.Value]
) -> None:
    scalars, vectors = MatrixValue(code, 0, a), MatrixValue(code, 1, b)
    lanes = LanesType(vectors.dtype).count

    def left(i: ir.Value, k: ir.Value) -> ir.Value:
        return splat(code.builder, scalars.item(i, k, vectors.dtype), lanes)

    _emit_product(code, left, lambda j, k: vectors.load(k, j), multiply_add, TILES, lanes, 1, rest)


def _emit_product(
    code: Code,
    left: Operand,
    right: Operand,
    multiply_add: Operation,
    tiles: Mapping[int, Sequence[int]],
    j_step: int,
    k_step: int,
    arguments: Sequence[ir.Value],
) -> None:
    context, builder, signature = code
    i_range, j_range, depth, _, packed = arguments
    finish_context = cgutils.unpack_tuple(builder, packed, len(signature.args[6]))
    kind = LanesType(signature.args[1].dtype)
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
                    builder.store(multiply_add(code, x, y, builder.load(slot)), slot)
        for i, row_sums in zip(rows, sums, strict=True):
            for j, slot in zip(columns, row_sums, strict=True):
                finish(builder, (builder.load(slot), i, j, *finish_context))

    first_i, last_i = cgutils.unpack_tuple(builder, i_range)
    first_j, last_j = cgutils.unpack_tuple(builder, j_range)
    ends = _ends_of_tiles(builder, list(tiles), first_i, last_i)
    panel = _panel_width(builder, depth, kind, j_step)
    with cgutils.for_range_slice(builder, first_j, last_j, panel) as (start, _):
        end = call_llvm(builder, "llvm.smin.i64", I64, builder.add(start, panel), last_j)
        next_i = cgutils.alloca_once_value(builder, first_i)
        for (height, widths), end_i in zip(tiles.items(), ends, strict=True):
            with _loop(builder, next_i, end_i, height, 1) as rows:
                next_j = cgutils.alloca_once_value(builder, start)
                for width in widths:
                    with _loop(builder, next_j, end, width, j_step) as columns:
                        emit_tile(rows, columns)


def _ends_of_tiles(
    builder: ir.IRBuilder, heights: list[int], first: ir.Value, last: ir.Value
) -> list[ir.Value]:
    """Where each height's tiles must end. Flat ones are slow, so 8 goes as 4 + 4, not 6 + 1 + 1."""
    if heights[:2] != [6, 4]:
        return [last] * len(heights)
    rest = builder.srem(builder.sub(last, first), I64(6))
    is_two_or_three = builder.icmp_signed("==", builder.lshr(rest, I64(1)), I64(1))
    tall_end = builder.select(is_two_or_three, builder.sub(last, I64(6)), last)
    return [tall_end] + [last] * (len(heights) - 1)


def _panel_width(builder: ir.IRBuilder, depth: ir.Value, kind: LanesType, j_step: int) -> ir.Value:
    """How many j to finish for every i before moving on, so that their part of b stays in cache."""
    grain = 4 * j_step  # The widest of the tall tiles.
    most_depth = I32(PANEL_BYTES // (grain * kind.dtype.bitwidth // 8))
    grains = builder.udiv(most_depth, builder.or_(builder.trunc(depth, I32), I32(1)))
    return builder.mul(builder.add(builder.zext(grains, I64), I64(1)), I64(grain))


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
