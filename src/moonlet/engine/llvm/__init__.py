"""What Numba's language lacks, added as LLVM instructions. Nothing outside touches LLVM."""
