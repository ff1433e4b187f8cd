"""`Matrix`: how a kernel sees a NumPy array. Nothing here checks bounds.

`m[i, j]` is the `Lanes` that starts at row i and column j, and `item(m, i, j)` the single number
there. `m.height`, `m.width` and `m.lanes` give sizes. `m.T` may be read by `item` only.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from moonlet.engine.llvm.lanes import LanesType, lanes_below, shuffle
from moonlet.engine.llvm.primitives import I32, I64, Code, call_llvm, primitive, teach

Matrix: TypeAlias = Any  # Exists only in compiled code, as `MatrixType`.


class MatrixType(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Matrix({dtype})")


@register_model(MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager: Any, kind: MatrixType) -> None:
        sizes = [(name, types.int64) for name in ("height", "width", "down", "across")]
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), *sizes])


class View:
    """A matrix while code is being emitted."""

    def __init__(self, code: Code, position: int, value: ir.Value) -> None:
        self.builder = code.builder
        self.dtype = code.signature.args[position].dtype
        self.fields = code.context.make_helper(code.builder, code.signature.args[position], value)

    def address(self, i: ir.Value, j: ir.Value, kind: ir.Type | None = None) -> ir.Value:
        builder, fields = self.builder, self.fields
        offset = builder.add(builder.mul(i, fields.down), builder.mul(j, fields.across))
        pointer = builder.gep(fields.data, [offset])
        return builder.bitcast(pointer, kind.as_pointer()) if kind else pointer

    def load(self, i: ir.Value, j: ir.Value) -> ir.Value:
        # A user's array may start anywhere, so promise no alignment.
        return self.builder.load(self.address(i, j, LanesType(self.dtype).vector), align=1)

    def store(self, i: ir.Value, j: ir.Value, lanes: ir.Value) -> None:
        self.builder.store(lanes, self.address(i, j, lanes.type), align=1)


def from_ndarray(
    context: Any, builder: ir.IRBuilder, kind: MatrixType, array: ir.Value
) -> ir.Value:
    """The matrix for the 2-D ndarray whose `id()` is `array`. Its rows must be contiguous.

    This reads the fields that NumPy's C interface fixes: data, rank, shape and strides. Handing
    an array to a kernel then costs Python nothing, which matters when predicting one row.
    """

    def word(address: ir.Value, index: int) -> ir.Value:
        return builder.load(builder.gep(builder.inttoptr(address, I64.as_pointer()), [I64(index)]))

    header = object.__basicsize__ // 8
    data, shape, strides = (word(array, header + index) for index in (0, 2, 3))
    matrix = context.make_helper(builder, kind)
    matrix.data = builder.inttoptr(data, matrix.data.type)
    matrix.height, matrix.width = word(shape, 0), word(shape, 1)
    matrix.down = builder.sdiv(word(strides, 0), I64(kind.dtype.bitwidth // 8))
    matrix.across = I64(1)
    return matrix._getvalue()


@infer_getattr
class _Attributes(AttributeTemplate):
    key = MatrixType

    def generic_resolve(self, kind: MatrixType, name: str) -> types.Type | None:
        return {"T": kind, "height": types.int64, "width": types.int64, "lanes": types.int64}.get(
            name
        )


@lower_getattr_generic(MatrixType)
def _attribute(
    context: Any, builder: ir.IRBuilder, kind: MatrixType, value: ir.Value, name: str
) -> ir.Value:
    if name == "lanes":
        return I64(LanesType(kind.dtype).count)
    m = context.make_helper(builder, kind, value)
    if name != "T":
        return getattr(m, name)
    m.height, m.width, m.down, m.across = m.width, m.height, m.across, m.down
    return m._getvalue()


def _get(code: Code, matrix: ir.Value, index: ir.Value) -> ir.Value:
    return View(code, 0, matrix).load(*cgutils.unpack_tuple(code.builder, index))


def _set(code: Code, matrix: ir.Value, index: ir.Value, lanes: ir.Value) -> None:
    i, j = cgutils.unpack_tuple(code.builder, index)
    View(code, 0, matrix).store(i, j, lanes)


def _lanes_of(matrix: types.Type, *_: types.Type) -> LanesType | None:
    return LanesType(matrix.dtype) if isinstance(matrix, MatrixType) else None


teach(operator.getitem, _lanes_of, _get, (MatrixType, types.BaseTuple))
teach(
    operator.setitem,
    lambda matrix, index, value: types.none if value == _lanes_of(matrix) else None,
    _set,
    (MatrixType, types.BaseTuple, LanesType),
)


@primitive(lambda matrix, i, j: matrix.dtype if matrix.dtype in types.real_domain else types.int64)
def item(code: Code, matrix: ir.Value, i: ir.Value, j: ir.Value) -> ir.Value:
    """The number at `[i, j]`. Integers are widened, since every index is an int64."""
    context, builder, signature = code
    view = View(code, 0, matrix)
    return context.cast(
        builder, builder.load(view.address(i, j), align=1), view.dtype, signature.return_type
    )


@primitive(types.none)
def set_item(code: Code, matrix: ir.Value, i: ir.Value, j: ir.Value, number: ir.Value) -> None:
    context, builder, signature = code
    view = View(code, 0, matrix)
    builder.store(context.cast(builder, number, signature.args[3], view.dtype), view.address(i, j))


@primitive(_lanes_of)
def zero(code: Code, matrix: ir.Value) -> ir.Value:
    """`Lanes` of zeros, at the matrix's precision."""
    return code.signature.return_type.vector(None)


@primitive(_lanes_of)
def load_part(
    code: Code, like: ir.Value, source: ir.Value, i: ir.Value, j: ir.Value, count: ir.Value
) -> ir.Value:
    """`source[i, j]` at the precision of `like`, reading at most `count` numbers; the rest are 0.

    For users' arrays, which have no padding to run over into.
    """
    builder, kind, view = code.builder, code.signature.return_type, View(code, 1, source)
    stored = ir.VectorType(LanesType(view.dtype).vector.element, kind.count)
    pointer, slot = view.address(i, j, stored), cgutils.alloca_once(builder, stored)
    with builder.if_else(builder.icmp_signed(">=", count, I64(kind.count))) as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=1), slot)
        with part:
            name = f"llvm.masked.load.v{kind.count}f{view.dtype.bitwidth}.p0"
            mask = lanes_below(builder, kind, count)
            builder.store(
                call_llvm(builder, name, stored, pointer, I32(1), mask, stored(None)), slot
            )
    convert = builder.fpext if view.dtype.bitwidth < kind.dtype.bitwidth else builder.fptrunc
    return convert(builder.load(slot), kind.vector)


@primitive(types.none)
def prefetch(code: Code, matrix: ir.Value, i: ir.Value, j: ir.Value) -> None:
    """Ask for the cache line at `[i, j]`, which will soon be read."""
    pointer = View(code, 0, matrix).address(i, j, ir.IntType(8))
    call_llvm(code.builder, "llvm.prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))


@primitive(types.none)
def transpose_tile(
    code: Code,
    to: ir.Value,
    to_i: ir.Value,
    to_j: ir.Value,
    source: ir.Value,
    i: ir.Value,
    j: ir.Value,
) -> None:
    """Write the square of `Lanes` at `source[i, j]`, transposed, at `to[to_i, to_j]`."""
    builder, target, origin = code.builder, View(code, 0, to), View(code, 3, source)
    count = LanesType(origin.dtype).count
    rows = [origin.load(builder.add(i, I64(row)), j) for row in range(count)]
    # Each round swaps the off-diagonal corners of every square of side 2 * step.
    for step in (1 << bit for bit in range(count.bit_length() - 1)):
        upper = [count + lane - step if lane & step else lane for lane in range(count)]
        lower = [count + lane if lane & step else lane + step for lane in range(count)]
        rows = [
            shuffle(builder, rows[row & ~step], rows[row | step], lower if row & step else upper)
            for row in range(count)
        ]
    for row in range(count):
        target.store(builder.add(to_i, I64(row)), to_j, rows[row])
