"""Where generated C keeps its numbers: constants in flash, and vectors on the stack."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moonlet.export import c_text, graph
from moonlet.export.graph import DOUBLE, INT, Each, Vector
from moonlet.tabular.compact.quantization import as_whole_numbers

POINTER_BYTES = 8
ALIGNMENT = 32
"""Compilers may start any array at a multiple of this."""
_WHOLE_TYPES = {"int8": "signed char", "int16": "short", "int32": "int"}


class Constants:
    """The constant arrays of a header. Equal ones are stored once."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self.bytes = prefix, 0
        self._names: dict[tuple[np.dtype, bytes], str] = {}
        self._contents: dict[str, np.ndarray | str] = {}  # By declaration.

    def array(self, values: np.ndarray) -> str:
        """The name of a flat array with these values."""
        key = values.dtype, values.tobytes()
        if key not in self._names:
            c_type = c_text.TYPES[values.dtype]
            if values.dtype == INT:
                least = next(t for t in _WHOLE_TYPES if np.abs(values).max() <= np.iinfo(t).max)
                values, c_type = values.astype(least), _WHOLE_TYPES[least]
            self._names[key] = self._define(c_type, values, values.size, values.nbytes)
        return self._names[key]

    def weights(self, groups: np.ndarray) -> tuple[str, np.ndarray | None]:
        """As `array`. Quantised weights are stored as whole numbers, with a step for each row."""
        whole, steps = as_whole_numbers(groups) or (groups, None)
        return self.array(whole), steps

    def strings(self, texts: Sequence[str]) -> str:
        size = sum(POINTER_BYTES + len(c_text.c_bytes(text)) + 1 for text in texts)
        return self._define("char *const", c_text.strings(texts, 4), len(texts), size)

    @property
    def definitions(self) -> list[str]:
        literals = dict(self._contents)
        by_dtype: dict[np.dtype, dict[str, np.ndarray]] = defaultdict(dict)
        for declaration, content in self._contents.items():
            if isinstance(content, np.ndarray):
                by_dtype[content.dtype][declaration] = content
        for arrays in by_dtype.values():
            literals.update(zip(arrays, c_text.numbers(list(arrays.values())), strict=True))
        return [f"{declaration} = {{\n{text}\n}};" for declaration, text in literals.items()]

    def _define(self, c_type: str, content: np.ndarray | str, count: int, size: int) -> str:
        name = f"{self.prefix}_c{len(self._contents)}"
        self._contents[f"static const {c_type} {name}[{count}]"] = content
        self.bytes += size + ALIGNMENT
        return name


@dataclass
class Array:
    """A local array. It serves one vector after another."""

    name: str
    dtype: np.dtype
    width: int = 0
    busy_until: int = -1

    @property
    def bytes(self) -> int:
        return self.width * (8 if self.dtype == DOUBLE else 4)


def is_view(vector: Vector) -> bool:
    """Whether reading it is reading something else at another place."""
    is_single_pick = isinstance(vector, graph.Pick) and len(vector.operands) == 1
    return is_single_pick or isinstance(vector, graph.Repeat | graph.Rows)


def plan(results: Sequence[Vector]) -> dict[Vector, Array]:
    """The vectors that need an array, in order, with theirs.

    Views need none, and nor does a formula that only one loop reads: it is computed right there.
    """
    order = graph.in_order(results)
    # For each vector, the loops that read it: the serial of what they compute, and their number.
    readers: dict[Vector, set[tuple[int, int]]] = defaultdict(set)
    for number, result in enumerate(results):
        readers[result].add((order[-1].serial + 1, number))
    stored, jumbled = [], set()  # The latter are not read place by place.
    for vector in reversed(order):
        if isinstance(vector, graph.Input | graph.Constant):
            continue
        is_shared = len(readers[vector]) > 1 or vector in jumbled
        is_inline = isinstance(vector, Each) and not is_shared and not vector.note
        if is_own_loop := not (is_inline or is_view(vector)):
            stored.append(vector)
        for number, operand in enumerate(vector.operands):
            loop = vector.serial, 0 if isinstance(vector, Each) else number
            readers[operand] |= {loop} if is_own_loop else readers[vector]
            if not isinstance(vector, Each | graph.Product):
                jumbled.add(operand)

    arrays: list[Array] = []
    homes = {}
    for vector in reversed(stored):
        free = [a for a in arrays if a.dtype == vector.dtype and a.busy_until < vector.serial]
        if not free:
            free = [Array(f"h{len(arrays)}", vector.dtype)]
            arrays += free
        # The one that has to grow least, and of those the smallest.
        array = homes[vector] = min(free, key=lambda a: (max(vector.width - a.width, 0), a.width))
        array.width, array.busy_until = max(array.width, vector.width), max(readers[vector])[0]
    return homes
