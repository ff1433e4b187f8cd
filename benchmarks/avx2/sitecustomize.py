"""Hides AVX-512 from every library in the process, so that all run as they would on AVX2.

    PYTHONPATH=benchmarks/avx2 python benchmarks/speed.py

The libraries' own switches will not do: XLA's leaves its matrix products on AVX-512, and ONNX
Runtime has none. So Linux is asked to trap the CPUID instruction, by which they all find out, and
a handler answers it. That needs `cpuid_fault` among the flags in /proc/cpuinfo.
"""

import ctypes
import signal
import sys

from llvmlite import binding

ARCH_PRCTL, SET_CPUID, SA_SIGINFO, SA_RESTART = 158, 0x1012, 4, 0x10000000
# For each register that CPUID fills: its place in a `ucontext_t`, in words, and the bits that
# stand for AVX-512, AVX10 and AMX in subleaves 0 and 1 of leaf 7.
REGISTERS = {
    "eax": (18, 0, 0x20),
    "ebx": (16, 0xDC230000, 0),
    "ecx": (19, 0x5842, 0),
    "edx": (17, 0x3C0010C, 0x80000),
}
ANSWERS = "".join(
    f"""
  %{name} = extractvalue {{i64, i64, i64, i64}} %answer, {number}
  %{name}.first = select i1 %is.first, i64 {~first}, i64 {~second}
  %{name}.mask = select i1 %is.features, i64 %{name}.first, i64 -1
  %{name}.told = and i64 %{name}, %{name}.mask
  %{name}.place = getelementptr i64, ptr %context, i64 {place}
  store i64 %{name}.told, ptr %{name}.place"""
    for number, (name, (place, first, second)) in enumerate(REGISTERS.items())
)
HANDLER = f"""
declare i64 @syscall(i64, ...)
declare ptr @signal(i32, ptr)

define void @handler(i32 %number, ptr %info, ptr %context) {{
  %counter = getelementptr i64, ptr %context, i64 21
  %address = load ptr, ptr %counter
  %instruction = load i16, ptr %address, align 1
  %is.cpuid = icmp eq i16 %instruction, u0xA20F
  br i1 %is.cpuid, label %cpuid, label %crash
crash:
  call ptr @signal(i32 %number, ptr null)
  ret void
cpuid:
  %leaf.place = getelementptr i64, ptr %context, i64 18
  %subleaf.place = getelementptr i64, ptr %context, i64 19
  %leaf = load i32, ptr %leaf.place
  %subleaf = load i32, ptr %subleaf.place
  call i64 (i64, ...) @syscall(i64 {ARCH_PRCTL}, i64 {SET_CPUID}, i64 1)
  %answer = call {{i64, i64, i64, i64}} asm sideeffect "cpuid",
      "={{ax}},={{bx}},={{cx}},={{dx}},{{ax}},{{cx}}"(i32 %leaf, i32 %subleaf)
  call i64 (i64, ...) @syscall(i64 {ARCH_PRCTL}, i64 {SET_CPUID}, i64 0)
  %is.features = icmp eq i32 %leaf, 7
  %is.first = icmp eq i32 %subleaf, 0
  {ANSWERS}
  %next = getelementptr i8, ptr %address, i64 2
  store ptr %next, ptr %counter
  ret void
}}
"""

binding.initialize_native_target()
binding.initialize_native_asmprinter()
binding.initialize_native_asmparser()
machine = binding.Target.from_default_triple().create_target_machine()
engine = binding.create_mcjit_compiler(binding.parse_assembly(HANDLER), machine)
action = (ctypes.c_uint64 * 19)()  # A `struct sigaction`: handler, 16 words of mask, flags.
action[0], action[17] = engine.get_function_address("handler"), SA_SIGINFO | SA_RESTART
engine.detach()  # The handler must outlive Python's own clean-up.
libc = ctypes.CDLL(None)
if libc.sigaction(signal.SIGSEGV, action, None) or libc.syscall(ARCH_PRCTL, SET_CPUID, 0):
    sys.exit("This CPU or kernel cannot trap CPUID")
