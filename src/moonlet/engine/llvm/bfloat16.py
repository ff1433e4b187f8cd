"""AVX-512's instructions for bfloat16: float32 rounded to its upper half, with 8 bits of precision.

Two such numbers fill the place of one float32, and are loaded, stored and transposed as if they
were one. The types here are LLVM 15's, which later versions translate.
"""

from llvmlite import ir

from moonlet.engine.llvm.lanes import shuffle
from moonlet.engine.llvm.primitives import I32, Code, call_llvm, primitive

_HALVES, _PAIRS = ir.VectorType(ir.IntType(16), 32), ir.VectorType(I32, 16)


def _rounded(code: Code, x: ir.Value, y: ir.Value) -> ir.Value:
    return call_llvm(code.builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _HALVES, y, x)


@primitive(lambda x, y: x)
def pair_neighbours(code: Code, x: ir.Value, y: ir.Value) -> ir.Value:
    """The pairs (x0, x1), (x2, x3) ... (y14, y15)."""
    return code.builder.bitcast(_rounded(code, x, y), x.type)


@primitive(lambda x, y: x)
def pair_lanes(code: Code, x: ir.Value, y: ir.Value) -> ir.Value:
    """The pairs (x0, y0), (x1, y1) ... (x15, y15)."""
    halves, picks = _rounded(code, x, y), [lane + side for lane in range(16) for side in (0, 16)]
    return code.builder.bitcast(shuffle(code.builder, halves, halves, picks), x.type)


def multiply_add_pairs(code: Code, x: ir.Value, y: ir.Value, sums: ir.Value) -> ir.Value:
    """Add both products of each lane's pairs to its sum, which is float32."""
    pairs = (code.builder.bitcast(value, _PAIRS) for value in (x, y))
    return call_llvm(code.builder, "llvm.x86.avx512bf16.dpbf16ps.512", sums.type, sums, *pairs)
