"""What the engine needs to know about the CPU that it compiles for."""

import os
from contextlib import suppress

from llvmlite.binding import get_host_cpu_features, get_host_cpu_name, get_process_triple

LINE_BYTES = 64
"""A cache line, and one `Lanes`: 1 AVX-512 register, 2 of AVX2, 4 of NEON or SSE."""

PANEL_BYTES = 256 * 1024
"""How much of a product's streamed operand may be counted on to stay in the second-level cache."""

# Under emulation `platform.machine()` may name the hardware, and not what this process runs as.
IS_X86 = get_process_triple().startswith("x86_64")
IS_ARM = get_process_triple().startswith(("aarch64", "arm64"))

# Register tiles as {height: widths}, largest first. A tile keeps height x width `Lanes` of sums
# in registers. The first is the workhorse; the others finish the edges exactly, and flat ones
# are wide so that enough sums are in flight to hide the latency of a multiply-add.
_TILES = {
    "avx512": {6: (4, 3, 2, 1), 4: (4, 3, 1), 1: (8, 4, 3, 2, 1)},  # 32 registers of 64 bytes
    "avx": {6: (1,), 4: (1,), 1: (4, 2, 1)},  # 16 of 32
    "neon": {6: (1,), 4: (1,), 1: (4, 2, 1)},  # 32 of 16
    "sse": {2: (1,), 1: (2, 1)},  # 16 of 16
}


def _features() -> str:
    """Those that Numba compiles for, found without importing it."""
    if "NUMBA_CPU_FEATURES" in os.environ or os.environ.get("NUMBA_CPU_NAME") == "generic":
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    with suppress(RuntimeError):  # LLVM cannot tell on every system.
        found = str(get_host_cpu_features().flatten())
        return found.replace("+avx", "-avx") if os.environ.get("NUMBA_ENABLE_AVX") == "0" else found
    return ""


_FEATURES = _features().split(",")
CPU = get_process_triple(), get_host_cpu_name(), _FEATURES


def _instruction_set() -> str:
    if not IS_X86:
        return "neon"
    return "avx512" if "+avx512f" in _FEATURES else "avx" if "+avx" in _FEATURES else "sse"


# AMD's Zen 4 and 5 multiply bfloat16 at twice the rate of float32, and Intel's CPUs at half of it.
# Only AMD's have SSE4a.
HAS_FAST_BFLOAT16 = {"+avx512f", "+avx512bf16", "+sse4a"} <= set(_FEATURES)

INSTRUCTION_SET = _instruction_set()
TILES = _TILES[INSTRUCTION_SET]

# `dots` loads whole `Lanes` on both sides, so its tiles are small on every CPU.
DOT_TILES = (
    {8: (1,), 3: (3, 1), 2: (3, 1), 1: (4, 1)}
    if INSTRUCTION_SET == "avx512"
    else {4: (1,), 2: (2, 1), 1: (4, 1)}
)
