"""Loads that stop at the edge of a matrix, as users' arrays have no padding to run over into."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from moonlet.engine.llvm.lanes import LanesType, lanes_below, shuffle
from moonlet.engine.llvm.matrix import MatrixValue
from moonlet.engine.llvm.primitives import I32, I64, Code, call_llvm, primitive
from moonlet.engine.machine import INSTRUCTION_SET

# AVX-512 shuffles a whole `Lanes` at full speed. Other CPUs do so only within 16 bytes.
_STRIPS = 1 if INSTRUCTION_SET == "avx512" else 4


def _load(view: MatrixValue, i: ir.Value, j: ir.Value, size: int, mask: Any) -> ir.Value:
    """`size` numbers from `[i, j]` on. Those outside the mask, if there is one, are 0."""
    builder, stored = view.builder, ir.VectorType(LanesType(view.dtype).vector.element, size)
    pointer = view.address(i, j, stored)
    if mask is None:
        return builder.load(pointer, align=1)
    name = f"llvm.masked.load.v{size}f{view.dtype.bitwidth}.p0"
    return call_llvm(builder, name, stored, pointer, I32(1), mask, stored(None))


def _converted(view: MatrixValue, numbers: ir.Value, kind: LanesType) -> ir.Value:
    is_wider = view.dtype.bitwidth < kind.dtype.bitwidth
    return (view.builder.fpext if is_wider else view.builder.fptrunc)(numbers, kind.vector)


@primitive(lambda like, *_: LanesType(like.dtype))
def load_part(
    code: Code, like: ir.Value, source: ir.Value, i: ir.Value, j: ir.Value, count: ir.Value
) -> ir.Value:
    """`source[i, j]` at the precision of `like`, but 0 after the first `count` numbers."""
    builder, view, kind = code.builder, MatrixValue(code, 1, source), code.signature.return_type
    slot = cgutils.alloca_once(builder, kind.vector)
    with builder.if_else(builder.icmp_signed(">=", count, I64(kind.count))) as branches:
        for branch, is_whole in zip(branches, (True, False), strict=True):
            with branch:
                mask = None if is_whole else lanes_below(builder, kind, count)
                builder.store(_converted(view, _load(view, i, j, kind.count, mask), kind), slot)
    return builder.load(slot)


@primitive(types.none)
def transpose_tile(code: Code, to: ir.Value, source: ir.Value, i: ir.Value, j: ir.Value) -> None:
    """Write the square of `Lanes` at `source[i, j]`, transposed, at `to[j, i]`.

    It goes in strips of columns, and ends with the one that passes the source's width, where the
    missing numbers count as 0.
    """
    builder, target, origin = code.builder, MatrixValue(code, 0, to), MatrixValue(code, 1, source)
    kind = LanesType(target.dtype)
    count, side = kind.count, kind.count // _STRIPS

    def joined(pieces: list[ir.Value]) -> ir.Value:
        if not (half := len(pieces) // 2):
            return pieces[0]
        picks = list(range(len(pieces) * side))
        return shuffle(builder, joined(pieces[:half]), joined(pieces[half:]), picks)

    def emit_strip(column: ir.Value, mask: Any) -> None:
        pieces = [_load(origin, builder.add(i, I64(n)), column, side, mask) for n in range(count)]
        rows = [_converted(origin, joined(pieces[n::side]), kind) for n in range(side)]
        # The rows now hold the strip's squares side by side. Each round swaps the off-diagonal
        # corners of every square of side 2 * step.
        for step in (1 << bit for bit in range(side.bit_length() - 1)):
            upper = [count + lane - step if lane & step else lane for lane in range(count)]
            lower = [count + lane if lane & step else lane + step for lane in range(count)]
            rows = [
                shuffle(builder, rows[n & ~step], rows[n | step], lower if n & step else upper)
                for n in range(side)
            ]
        for n, row in enumerate(rows):
            target.store(builder.add(column, I64(n)), i, row)

    columns = call_llvm(
        builder, "llvm.smin.i64", I64, builder.sub(origin.fields.width, j), I64(count)
    )
    rest = builder.and_(columns, I64(side - 1))
    end = builder.add(j, builder.sub(columns, rest))
    with cgutils.for_range_slice(builder, j, end, I64(side)) as (column, _):
        emit_strip(column, None)
    with builder.if_then(builder.icmp_signed(">", rest, I64(0))):
        mask = lanes_below(builder, kind, rest)
        emit_strip(end, shuffle(builder, mask, mask, list(range(side))))
