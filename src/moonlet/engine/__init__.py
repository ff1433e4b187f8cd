"""The machinery that runs kernels. It knows nothing of layers, losses or optimisers.

This module lists the vocabulary in which kernels are written.
"""

from moonlet.engine.buffers import allocate, lanes_of, round_up
from moonlet.engine.compiling import PickedRows, Port, Step, inline, kernel
from moonlet.engine.functions import (
    cos,
    cos_and_sin,
    exp,
    expm1,
    log,
    log1p,
    log_of_any,
    sigmoid,
    sin,
    tanh,
)
from moonlet.engine.llvm.composing import compose
from moonlet.engine.llvm.lanes import (
    Lanes,
    by_precision,
    fill,
    first_lanes,
    maximum,
    minimum,
    sqrt,
    total,
    uniform,
    where,
)
from moonlet.engine.llvm.matrix import Matrix, item, set_item, zero
from moonlet.engine.llvm.products import dots, multiply
from moonlet.engine.work import Work, add_item, blocks, my_blocks, my_range, random_bits, share

__all__ = [
    "Lanes",
    "Matrix",
    "PickedRows",
    "Port",
    "Step",
    "Work",
    "add_item",
    "allocate",
    "blocks",
    "by_precision",
    "compose",
    "cos",
    "cos_and_sin",
    "dots",
    "exp",
    "expm1",
    "fill",
    "first_lanes",
    "inline",
    "item",
    "kernel",
    "lanes_of",
    "log",
    "log1p",
    "log_of_any",
    "maximum",
    "minimum",
    "multiply",
    "my_blocks",
    "my_range",
    "random_bits",
    "round_up",
    "set_item",
    "share",
    "sigmoid",
    "sin",
    "sqrt",
    "tanh",
    "total",
    "uniform",
    "where",
    "zero",
]
