"""The operations that kernels are written in, by name. `llvm/` defines and documents each.

That package needs Numba, whose import takes longer than all the rest of a short command. With
these names in its place, a process whose kernels are all cached never imports it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

# These exist only in compiled code, as `LanesType` and `MatrixType`.
Lanes: TypeAlias = Any
Matrix: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Primitive:
    """Stands for the function `name` of a file in `llvm/`, or for what it makes of `arguments`."""

    file: str
    name: str
    arguments: tuple[Any, ...] | None = None

    def __call__(self, *operands: Any) -> Any:
        raise TypeError(f"{self.name} can be called only in a kernel")


by_precision = Primitive("lanes", "by_precision")
fill = Primitive("lanes", "fill")
first_lanes = Primitive("lanes", "first_lanes")
fraction_and_exponent = Primitive("lanes", "fraction_and_exponent")
low_bits_as_exponent = Primitive("lanes", "low_bits_as_exponent")
maximum = Primitive("lanes", "maximum")
minimum = Primitive("lanes", "minimum")
permute = Primitive("lanes", "permute")
sqrt = Primitive("lanes", "sqrt")
total = Primitive("lanes", "total")
uniform = Primitive("lanes", "uniform")
where = Primitive("lanes", "where")

corner = Primitive("matrix", "corner")
item = Primitive("matrix", "item")
set_item = Primitive("matrix", "set_item")
zero = Primitive("matrix", "zero")

load_part = Primitive("edges", "load_part")
transpose_tile = Primitive("edges", "transpose_tile")

dots = Primitive("products", "dots")
multiply = Primitive("products", "multiply")
multiply_pairs = Primitive("products", "multiply_pairs")

pair_lanes = Primitive("bfloat16", "pair_lanes")
pair_neighbours = Primitive("bfloat16", "pair_neighbours")

call = Primitive("control", "call")
pause = Primitive("control", "pause")
raise_flag = Primitive("control", "raise_flag")
read_flag = Primitive("control", "read_flag")
swap_float_mode = Primitive("control", "swap_float_mode")
trailing_zeros = Primitive("control", "trailing_zeros")
write_flag = Primitive("control", "write_flag")


def polynomial(
    series: list[float], domain: tuple[float, float], terms: tuple[int, int]
) -> Primitive:
    return Primitive("lanes", "polynomial", (series, domain, terms))


def compose(steps: Sequence[Any], result: int) -> Primitive:
    return Primitive("composing", "compose", (steps, result))
