"""`Matrix`: how a kernel sees a NumPy array. Nothing here checks bounds.

`m[i, j]` is the `Lanes` that starts at row i and column j, and `item(m, i, j)` the single number
there. `m.height`, `m.width` and `m.lanes` give sizes. `Lanes` need contiguous rows, so
of `m` and `m.T` one may be read by `item` only.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from moonlet.engine.llvm.lanes import LanesType
from moonlet.engine.llvm.primitives import I64, Code, primitive, teach


class MatrixType(types.Type):
    def __init__(self, dtype: types.Number, picked: int | None = None) -> None:
        self.dtype = dtype
        self.picked = picked
        """The axis, if any, whose indices are first looked up in a list of picks."""
        super().__init__(f"Matrix({dtype}, {picked})")

    @property
    def transposed(self) -> "MatrixType":
        return MatrixType(self.dtype, None if self.picked is None else 1 - self.picked)


@register_model(MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager: Any, kind: MatrixType) -> None:
        sizes = [(name, types.int64) for name in ("height", "width", "down", "across")]
        pointers = [("data", types.CPointer(kind.dtype)), ("picks", types.CPointer(types.int64))]
        super().__init__(manager, kind, [*pointers, *sizes])


class MatrixValue:
    """A matrix while code is being emitted."""

    def __init__(self, code: Code, position: int, value: ir.Value) -> None:
        self.context, self.builder, kind = code.context, code.builder, code.signature.args[position]
        self.dtype, self.picked = kind.dtype, kind.picked
        self.fields = code.context.make_helper(code.builder, kind, value)

    def address(self, i: ir.Value, j: ir.Value, kind: ir.Type | None = None) -> ir.Value:
        builder, fields = self.builder, self.fields
        i, j = (
            builder.load(builder.gep(fields.picks, [index])) if axis == self.picked else index
            for axis, index in enumerate((i, j))
        )
        offset = builder.add(builder.mul(i, fields.down), builder.mul(j, fields.across))
        pointer = builder.gep(fields.data, [offset])
        return builder.bitcast(pointer, kind.as_pointer()) if kind else pointer

    def item(self, i: ir.Value, j: ir.Value, dtype: types.Number) -> ir.Value:
        number = self.builder.load(self.address(i, j), align=1)
        return self.context.cast(self.builder, number, self.dtype, dtype)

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


def picked_rows(
    context: Any, builder: ir.IRBuilder, kind: MatrixType, array: ir.Value, picks: ir.Value
) -> ir.Value:
    """The matrix whose column j is the row `picks[0, j]` of `array`. Both are `id()`s."""
    matrix = context.make_helper(builder, kind, from_ndarray(context, builder, kind, array))
    indices = MatrixType(types.int64)
    listed = context.make_helper(builder, indices, from_ndarray(context, builder, indices, picks))
    matrix.picks, matrix.height, matrix.width = listed.data, matrix.width, listed.width
    matrix.down, matrix.across = matrix.across, matrix.down
    return matrix._getvalue()


@infer_getattr
class _Attributes(AttributeTemplate):
    key = MatrixType

    def generic_resolve(self, kind: MatrixType, name: str) -> types.Type | None:
        if name in ("height", "width", "lanes"):
            return types.int64
        return kind.transposed if name == "T" else None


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
    return MatrixValue(code, 0, matrix).load(*cgutils.unpack_tuple(code.builder, index))


def _set(code: Code, matrix: ir.Value, index: ir.Value, lanes: ir.Value) -> None:
    i, j = cgutils.unpack_tuple(code.builder, index)
    MatrixValue(code, 0, matrix).store(i, j, lanes)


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
    return MatrixValue(code, 0, matrix).item(i, j, code.signature.return_type)


@primitive(types.none)
def set_item(code: Code, matrix: ir.Value, i: ir.Value, j: ir.Value, number: ir.Value) -> None:
    context, builder, signature = code
    view = MatrixValue(code, 0, matrix)
    builder.store(context.cast(builder, number, signature.args[3], view.dtype), view.address(i, j))


@primitive(lambda matrix, i, j: matrix)
def corner(code: Code, matrix: ir.Value, i: ir.Value, j: ir.Value) -> ir.Value:
    """`matrix[i:, j:]`, of a matrix whose rows are not picked."""
    view = MatrixValue(code, 0, matrix)
    rest = view.fields
    rest.data = view.address(i, j)
    rest.height, rest.width = code.builder.sub(rest.height, i), code.builder.sub(rest.width, j)
    return rest._getvalue()


@primitive(_lanes_of)
def zero(code: Code, matrix: ir.Value) -> ir.Value:
    """`Lanes` of zeros, at the matrix's precision."""
    return code.signature.return_type.vector(None)
