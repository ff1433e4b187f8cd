"""What the tape needs besides arithmetic: calls by address, atomic flags, the rounding mode."""

from llvmlite import ir
from numba.core import cgutils, types

from moonlet.engine.llvm.matrix import MatrixValue
from moonlet.engine.llvm.primitives import I32, I64, Code, call_llvm, primitive
from moonlet.engine.machine import IS_ARM, IS_X86


@primitive(types.none)
def call(code: Code, address: ir.Value, *args: ir.Value) -> None:
    """Call the C function at `address`."""
    kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    code.builder.call(code.builder.inttoptr(address, kind.as_pointer()), args)


@primitive(types.int64)
def read_flag(code: Code, flags: ir.Value, i: ir.Value) -> ir.Value:
    """Read `flags[i, 0]`, and with it all that its writer stored before."""
    return code.builder.load_atomic(MatrixValue(code, 0, flags).address(i, I64(0)), "acquire", 8)


@primitive(types.none)
def write_flag(code: Code, flags: ir.Value, i: ir.Value, value: ir.Value) -> None:
    code.builder.store_atomic(value, MatrixValue(code, 0, flags).address(i, I64(0)), "release", 8)


@primitive(types.boolean)
def raise_flag(code: Code, flags: ir.Value, i: ir.Value, value: ir.Value) -> ir.Value:
    """Raise `flags[i, 0]` to `value`. Of all the threads that try, one is told True."""
    before = code.builder.atomic_rmw(
        "max", MatrixValue(code, 0, flags).address(i, I64(0)), value, "monotonic"
    )
    return code.builder.icmp_signed("<", before, value)


@primitive(types.int64)
def trailing_zeros(code: Code, bits: ir.Value) -> ir.Value:
    """The position of the lowest bit that is set."""
    return code.builder.cttz(bits, cgutils.false_bit)


@primitive(types.none)
def pause(code: Code) -> None:
    """Tell the core that this loop only waits."""
    if IS_X86:
        call_llvm(code.builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif IS_ARM:
        call_llvm(code.builder, "llvm.aarch64.isb", ir.VoidType(), I32(15))


@primitive(types.int64)
def swap_float_mode(code: Code, keep: ir.Value, add: ir.Value) -> ir.Value:
    """Set this thread's mode bits to `mode & keep | add`, and return them as they were.

    Only x86 needs it: there, arithmetic on subnormal numbers can be a hundred times slower.
    """
    if not IS_X86:
        return I64(0)
    builder = code.builder
    slot = cgutils.alloca_once(builder, I32)
    address = builder.bitcast(slot, cgutils.voidptr_t)  # LLVM 15 checks the pointer's type.
    call_llvm(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), address)
    mode = builder.zext(builder.load(slot), I64)
    builder.store(builder.trunc(builder.or_(builder.and_(mode, keep), add), I32), slot)
    call_llvm(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), address)
    return mode
