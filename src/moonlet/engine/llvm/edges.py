"""Loads that stop at the edge of a matrix, as users' arrays have no padding to run over into."""

from collections.abc import Callable

from llvmlite import ir
from numba.core import cgutils, types

from moonlet.engine.llvm.lanes import LanesType, lanes_below, shuffle
from moonlet.engine.llvm.matrix import MatrixValue
from moonlet.engine.llvm.primitives import I32, I64, Code, call_llvm, primitive


def _load_rows(
    view: MatrixValue, kind: LanesType, rows: list[ir.Value], j: ir.Value, count: ir.Value
) -> list[ir.Value]:
    """For each row, at most `count` numbers from column j on, as `kind`. The rest are 0."""
    builder = view.builder
    stored = ir.VectorType(LanesType(view.dtype).vector.element, kind.count)
    slots = [cgutils.alloca_once(builder, stored) for _ in rows]

    def load_all(load: Callable[[ir.Value], ir.Value]) -> None:
        for i, slot in zip(rows, slots, strict=True):
            builder.store(load(view.address(i, j, stored)), slot)

    with builder.if_else(builder.icmp_signed(">=", count, I64(kind.count))) as (whole, part):
        with whole:
            load_all(lambda pointer: builder.load(pointer, align=1))
        with part:
            name = f"llvm.masked.load.v{kind.count}f{view.dtype.bitwidth}.p0"
            rest = I32(1), lanes_below(builder, kind, count), stored(None)
            load_all(lambda pointer: call_llvm(builder, name, stored, pointer, *rest))
    convert = builder.fpext if view.dtype.bitwidth < kind.dtype.bitwidth else builder.fptrunc
    return [convert(builder.load(slot), kind.vector) for slot in slots]


@primitive(lambda like, *_: LanesType(like.dtype))
def load_part(
    code: Code, like: ir.Value, source: ir.Value, i: ir.Value, j: ir.Value, count: ir.Value
) -> ir.Value:
    """`source[i, j]` at the precision of `like`, but 0 after the first `count` numbers."""
    return _load_rows(MatrixValue(code, 1, source), code.signature.return_type, [i], j, count)[0]


@primitive(types.none)
def transpose_tile(code: Code, to: ir.Value, source: ir.Value, i: ir.Value, j: ir.Value) -> None:
    """Write the square of `Lanes` at `source[i, j]`, transposed, at `to[j, i]`.

    What lies past the source's width counts as 0.
    """
    builder, target, origin = code.builder, MatrixValue(code, 0, to), MatrixValue(code, 1, source)
    kind = LanesType(target.dtype)
    count, columns = kind.count, builder.sub(origin.fields.width, j)
    rows = _load_rows(origin, kind, [builder.add(i, I64(n)) for n in range(count)], j, columns)
    # Each round swaps the off-diagonal corners of every square of side 2 * step.
    for step in (1 << bit for bit in range(count.bit_length() - 1)):
        upper = [count + lane - step if lane & step else lane for lane in range(count)]
        lower = [count + lane if lane & step else lane + step for lane in range(count)]
        rows = [
            shuffle(builder, rows[row & ~step], rows[row | step], lower if row & step else upper)
            for row in range(count)
        ]
    for row in range(count):
        target.store(builder.add(j, I64(row)), i, rows[row])
