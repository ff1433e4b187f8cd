"""`Lanes`: one quantity for a block of rows, held in vector registers.

Arithmetic and comparisons work lane by lane, and a plain number stands for that number in every
lane. So a kernel reads as the formula for one row, and one source serves float32 and float64.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from moonlet.engine.llvm.primitives import I32, I64, Code, Operation, call_llvm, primitive, teach
from moonlet.engine.machine import LINE_BYTES

CONTRACT = ("contract",)  # Fuse multiply with add, and take no other liberty: NaN stays NaN.


class _VectorType(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.count = 8 * LINE_BYTES // dtype.bitwidth
        super().__init__(f"{type(self).__name__}({dtype})")

    @property
    def vector(self) -> ir.VectorType:
        number = ir.FloatType() if self.dtype == types.float32 else ir.DoubleType()
        return ir.VectorType(number, self.count)

    @property
    def integers(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(self.dtype.bitwidth), self.count)

    @property
    def suffix(self) -> str:
        """How LLVM's function names spell this vector."""
        return f"v{self.count}f{self.dtype.bitwidth}"


class LanesType(_VectorType):
    """A cache line of numbers."""


class MaskType(_VectorType):
    """The result of comparing `Lanes`: a truth value per lane."""


@register_model(LanesType)
@register_model(MaskType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        truths = ir.VectorType(ir.IntType(1), kind.count)
        super().__init__(manager, kind, truths if isinstance(kind, MaskType) else kind.vector)


def shuffle(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(x, y, ir.VectorType(I32, len(picks))(picks))


def splat(builder: ir.IRBuilder, scalar: ir.Value, count: int) -> ir.Value:
    one = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, I32(0))
    return shuffle(builder, one, one, [0] * count)


def lanes_below(builder: ir.IRBuilder, kind: _VectorType, count: ir.Value) -> ir.Value:
    """A mask of the first `count` lanes, for any int64 `count`."""
    count = call_llvm(builder, "llvm.smin.i64", I64, count, I64(kind.count))
    if kind.dtype == types.float32:
        count = builder.trunc(count, I32)
    numbers = kind.integers(list(range(kind.count)))
    return builder.icmp_signed("<", numbers, splat(builder, count, kind.count))


def _lanes_among(*args: types.Type) -> LanesType | None:
    return next((LanesType(arg.dtype) for arg in args if isinstance(arg, _VectorType)), None)


def _vectors(code: Code, values: tuple[ir.Value, ...]) -> list[ir.Value]:
    """The arguments, with plain numbers rounded to the lanes' precision and spread over them."""
    context, builder, signature = code
    lanes = _lanes_among(*signature.args)
    assert lanes is not None
    return [
        value
        if isinstance(kind, _VectorType)
        else splat(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)
        for value, kind in zip(values, signature.args, strict=True)
    ]


def _mask_among(*args: types.Type) -> MaskType | None:
    lanes = _lanes_among(*args)
    return lanes and MaskType(lanes.dtype)


def _teach_binary(function: Operation, result: Operation, emit: Operation) -> None:
    def on_vectors(code: Code, *values: ir.Value) -> ir.Value:
        return emit(code.builder, *_vectors(code, values))

    teach(function, result, on_vectors, (LanesType, types.Any), (types.Number, LanesType))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in getattr(operator, _name), getattr(operator, "i" + _name):
        _teach_binary(
            _function,
            _lanes_among,
            lambda b, x, y, i=_instruction: getattr(b, i)(x, y, "", CONTRACT),
        )
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _teach_binary(
        getattr(operator, _name), _mask_among, lambda b, x, y, s=_symbol: b.fcmp_ordered(s, x, y)
    )


def _call_on_lanes(code: Code, name: str, x: ir.Value) -> ir.Value:
    return call_llvm(code.builder, f"llvm.{name}.{code.signature.args[0].suffix}", x.type, x)


teach(operator.neg, _lanes_among, lambda code, x: code.builder.fneg(x), [LanesType])
teach(abs, _lanes_among, lambda code, x: _call_on_lanes(code, "fabs", x), [LanesType])


@primitive(_lanes_among)
def sqrt(code: Code, x: ir.Value) -> ir.Value:
    return _call_on_lanes(code, "sqrt", x)


@primitive(_lanes_among)
def where(code: Code, *mask_yes_no: ir.Value) -> ir.Value:
    """`where(mask, yes, no)`, as in NumPy."""
    return code.builder.select(*_vectors(code, mask_yes_no))


def _bounded(code: Code, beyond: str, values: tuple[ir.Value, ...]) -> ir.Value:
    x, bound = _vectors(code, values)
    return code.builder.select(code.builder.fcmp_ordered(beyond, x, bound), bound, x)


@primitive(_lanes_among)
def maximum(code: Code, *x_and_floor: ir.Value) -> ir.Value:
    """`maximum(x, floor)`. A NaN in `x` stays, so that divergence shows."""
    return _bounded(code, "<", x_and_floor)


@primitive(_lanes_among)
def minimum(code: Code, *x_and_ceiling: ir.Value) -> ir.Value:
    """`minimum(x, ceiling)`. A NaN in `x` stays."""
    return _bounded(code, ">", x_and_ceiling)


@primitive(_lanes_among)
def fill(code: Code, *like_and_number: ir.Value) -> ir.Value:
    """`fill(like, number)`: the number in every lane, at the precision of `like`."""
    return _vectors(code, like_and_number)[1]


@primitive(_mask_among)
def first_lanes(code: Code, like: ir.Value, count: ir.Value) -> ir.Value:
    """A mask of the first `count` lanes: those that hold rows and not padding."""
    return lanes_below(code.builder, code.signature.args[0], count)


@primitive(lambda like, single, double: types.unliteral(single))
def by_precision(code: Code, like: ir.Value, single: ir.Value, double: ir.Value) -> ir.Value:
    """`single` where `like` holds float32, and `double` where it holds float64."""
    return single if code.signature.args[0].dtype == types.float32 else double


@primitive(lambda x: x.dtype)
def total(code: Code, x: ir.Value) -> ir.Value:
    """The sum over lanes, taken by halves: always in the same order."""
    builder = code.builder
    while (half := x.type.count // 2) > 0:
        low, high = (shuffle(builder, x, x, list(range(i, i + half))) for i in (0, half))
        x = builder.fadd(low, high)
    return builder.extract_element(x, I32(0))


@primitive(_lanes_among)
def permute(code: Code, low: ir.Value, high: ir.Value, places: ir.Value) -> ir.Value:
    """Of the 32 float32 in `low` and `high`, those that the lowest 5 bits of `places` name.

    Only AVX-512 has it.
    """
    bits = code.builder.bitcast(places, code.signature.args[0].integers)
    return call_llvm(code.builder, "llvm.x86.avx512.vpermi2var.ps.512", low.type, low, bits, high)


def _float_format(kind: LanesType) -> tuple[int, int]:
    """The number of fraction bits, and the bias of the exponent."""
    info = np.finfo(str(kind.dtype))
    return info.nmant, info.maxexp - 1


@primitive(_lanes_among)
def low_bits_as_exponent(code: Code, x: ir.Value) -> ir.Value:
    """2 ** n, where the lowest bits of `x` hold n plus the exponent's bias."""
    builder, kind = code.builder, code.signature.args[0]
    shift = kind.integers([_float_format(kind)[0]] * kind.count)
    return builder.bitcast(builder.shl(builder.bitcast(x, kind.integers), shift), x.type)


@primitive(lambda x: types.UniTuple(x, 2))
def fraction_and_exponent(code: Code, x: ir.Value) -> ir.Value:
    """Split a positive normal `x` as fraction * 2 ** exponent, with the fraction in [1, 2)."""
    context, builder, signature = code
    kind = signature.args[0]
    width, bias = _float_format(kind)

    def each(number: int) -> ir.Value:
        return kind.integers([number] * kind.count)

    bits = builder.bitcast(x, kind.integers)
    fraction = builder.or_(builder.and_(bits, each((1 << width) - 1)), each(bias << width))
    exponent = builder.sub(builder.lshr(bits, each(width)), each(bias))
    parts = builder.bitcast(fraction, x.type), builder.sitofp(exponent, x.type)
    return context.make_tuple(builder, signature.return_type, parts)


@primitive(_lanes_among)
def uniform(code: Code, like: ir.Value, key: ir.Value, first: ir.Value) -> ir.Value:
    """Numbers in [0, 1): a hash of a random int64 `key` and of `first` plus the lane's number."""
    builder, count = code.builder, like.type.count
    words = ir.VectorType(I32, count)

    def spread(value: ir.Value) -> ir.Value:
        return splat(builder, builder.trunc(value, I32), count)

    x = builder.add(spread(builder.add(key, first)), words(list(range(count))))
    for multiplier in 0x7FEB352D, 0x846CA68B:  # Chris Wellons's `lowbias32` constants.
        x = builder.mul(
            builder.xor(x, builder.lshr(x, words([16] * count))), words([multiplier] * count)
        )
    top = builder.sitofp(builder.lshr(x, words([8] * count)), like.type)
    return builder.fmul(top, like.type([2.0**-24] * count))


def polynomial(
    series: list[float], domain: tuple[float, float], terms: tuple[int, int]
) -> Operation:
    """A function of `Lanes` that follows a power series over `domain` with few terms.

    `terms` gives their number for float32 and for float64. The series is shortened in the
    Chebyshev basis, which spreads the error evenly over the domain.
    """

    @primitive(_lanes_among)
    def evaluate(code: Code, x: ir.Value) -> ir.Value:
        builder, kind = code.builder, code.signature.args[0]
        chebyshev = np.polynomial.Polynomial(series).convert(domain, np.polynomial.Chebyshev)
        short = chebyshev.truncate(terms[kind.dtype == types.float64])
        coefficients = short.convert(kind=np.polynomial.Polynomial).coef.tolist()
        value, *rest = (x.type([c] * kind.count) for c in reversed(coefficients))
        for coefficient in rest:
            value = builder.fadd(builder.fmul(value, x, "", CONTRACT), coefficient, "", CONTRACT)
        return value

    return evaluate
