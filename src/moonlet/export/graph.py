"""The language in which a forward computation is described: vectors, for one row of data.

Arithmetic on a `Vector` computes nothing; it records a step. Numbers and arrays among the operands
become constants of the vector's dtype.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from moonlet.errors import MoonletError
from moonlet.features.text.terms import Alphabet

BOOL, INT, TEXT = np.dtype(bool), np.dtype(np.int64), np.dtype(object)
FLOAT, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_TESTS = ("greater", "equal", "isnan")


@dataclass(eq=False)
class Vector:
    """`width` values of one dtype, which follow from the `operands`."""

    width: int
    dtype: np.dtype
    operands: Sequence["Vector"]
    serial: int = field(default_factory=count().__next__, init=False)
    """Higher than that of any operand."""
    note: str = field(default="", init=False)
    """See `step`."""

    __array_ufunc__ = None  # So that `array * vector` comes to `__rmul__`.

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.width}, {self.dtype})"

    def __add__(self, other: Any) -> "Vector":
        return each("add", self, other)

    def __sub__(self, other: Any) -> "Vector":
        return each("subtract", self, other)

    def __rsub__(self, other: Any) -> "Vector":
        return each("subtract", other, self)

    def __mul__(self, other: Any) -> "Vector":
        return each("multiply", self, other)

    def __truediv__(self, other: Any) -> "Vector":
        return each("divide", self, other)

    def __gt__(self, other: Any) -> "Vector":
        return each("greater", self, other)

    def __getitem__(self, places: slice | np.ndarray) -> "Vector":
        return _pick([self], np.arange(self.width)[places])

    def astype(self, dtype: np.dtype) -> "Vector":
        return self if dtype == self.dtype else Each(self.width, dtype, [self], "cast")

    __radd__, __rmul__ = __add__, __mul__


@dataclass(eq=False, repr=False)
class Input(Vector):
    name: str


@dataclass(eq=False, repr=False)
class Constant(Vector):
    values: np.ndarray
    """One value for all places, of shape (), or one for each."""


@dataclass(eq=False, repr=False)
class Each(Vector):
    """A function of the operands, place by place."""

    function: str


@dataclass(eq=False, repr=False)
class Pick(Vector):
    """`concatenate(operands)[places]`"""

    places: np.ndarray


class Repeat(Vector):
    """Each value of the operand, several times in a row."""


@dataclass(eq=False, repr=False)
class Rows(Vector):
    """`table[operand].ravel()`"""

    table: np.ndarray


@dataclass(eq=False, repr=False)
class Product(Vector):
    """`concatenate(operands) @ weights + bias`, where the weights are block-diagonal."""

    weights: np.ndarray
    """Of shape (blocks, inputs of a block, outputs of a block)."""
    bias: np.ndarray | None


class Softmax(Vector):
    """exp(z) / sum of exp(z)"""


class Argmax(Vector):
    """The first place of the operand's largest value."""


@dataclass(eq=False, repr=False)
class Codes(Vector):
    """For each of these places of the operand, its text's number in a mapping, or a default."""

    places: np.ndarray
    mappings: Sequence[Mapping[str, int]]
    defaults: Sequence[int]


@dataclass(eq=False, repr=False)
class Terms(Vector):
    """For the text at one place of the operand: the sum of the `weights` of its distinct terms that
    are among the `hashes`, and then the code of the whole text, or else the default."""

    place: int
    alphabet: Alphabet
    hashes: np.ndarray
    weights: np.ndarray
    wholes: np.ndarray
    codes: np.ndarray
    default: int


@dataclass(eq=False, repr=False)
class Find(Vector):
    """The place of the operand's one whole number among the sorted keys, or else their count."""

    keys: np.ndarray


def each(function: str, *operands: Any) -> Vector:
    """Apply add, subtract, multiply, divide, maximum, minimum, greater, equal, isnan, where, exp,
    log, sigmoid, tanh, sin, cos, sqrt or rint. Only `where` takes a BOOL, as its first operand."""
    like = next(x for x in reversed(operands) if isinstance(x, Vector))
    vectors = [x if isinstance(x, Vector) else constant(x, like) for x in operands]
    return Each(like.width, BOOL if function in _TESTS else like.dtype, vectors, function)


def clip(x: Vector, low: Any, high: Any) -> Vector:
    x = x if np.all(np.isneginf(low)) else each("maximum", x, low)
    return x if np.all(np.isposinf(high)) else each("minimum", x, high)


def join(*parts: Vector) -> Vector:
    return _pick(parts, np.arange(sum(part.width for part in parts)))


def repeat(x: Vector, times: int) -> Vector:
    return Repeat(x.width * times, x.dtype, [x])


def rows(table: np.ndarray, index: Vector, dtype: np.dtype) -> Vector:
    return Rows(index.width * table.shape[1], dtype, [index], _stored(table, dtype))


def product(x: Vector, weights: np.ndarray, bias: np.ndarray | None = None) -> Vector:
    """`x @ weights + bias`. A scaling or reordering of `x` moves into the weights."""
    if isinstance(x, Each) and x.function == "multiply":
        unscaled, factors = x.operands
        if isinstance(factors, Constant):
            x, weights = unscaled, weights * factors.values.reshape(-1, 1)
    parts: Sequence[Vector] = [x]
    if isinstance(x, Pick) and is_whole(np.sort(x.places), x.operands):
        parts, weights = x.operands, weights[np.argsort(x.places)]
    bias = None if bias is None else _stored(bias, x.dtype)
    return Product(weights.shape[1], x.dtype, parts, _stored(weights[None], x.dtype), bias)


def block_product(x: Vector, blocks: np.ndarray) -> Vector:
    """Cut `x` into equal pieces, and multiply each by its own matrix."""
    return Product(len(blocks) * blocks.shape[2], x.dtype, [x], _stored(blocks, x.dtype), None)


def softmax(z: Vector) -> Vector:
    return Softmax(z.width, z.dtype, [z])


def argmax(x: Vector) -> Vector:
    return Argmax(1, INT, [x])


def step(note: str, x: Vector) -> Vector:
    """Mark `x` as a step of its own, which C computes at once and heads with the note."""
    x.note = x.note or note
    return x


def in_order(results: Iterable[Vector]) -> list[Vector]:
    """The results and all that they follow from, each after its operands."""
    found, waiting = set(), list(results)
    while waiting:
        if (vector := waiting.pop()) not in found:
            found.add(vector)
            waiting += vector.operands
    return sorted(found, key=lambda vector: vector.serial)


def is_whole(places: np.ndarray, parts: Sequence[Vector]) -> bool:
    """Whether the places are all those of the parts, in order."""
    return np.array_equal(places, np.arange(sum(part.width for part in parts)))


def locate(places: np.ndarray, parts: Sequence[Vector]) -> tuple[np.ndarray, np.ndarray]:
    """For each place in the concatenated parts, the number of its part and its place in that."""
    starts = np.cumsum([0, *(part.width for part in parts)])
    owners = np.searchsorted(starts, places, side="right") - 1
    return owners, places - starts[owners]


def _pick(parts: Sequence[Vector], places: np.ndarray) -> Vector:
    """A pick from picks becomes one pick from their operands, so that values move only once."""
    starts: dict[Vector, int] = {}
    moved = []
    for part in parts:
        sources = part.operands if isinstance(part, Pick) else [part]
        for source in sources:
            starts.setdefault(source, sum(known.width for known in starts))
        new = np.concatenate([starts[source] + np.arange(source.width) for source in sources])
        moved.append(new[part.places] if isinstance(part, Pick) else new)
    owners, within = locate(np.concatenate(moved)[places], list(starts))
    numbers, owners = np.unique(owners, return_inverse=True)
    used = [list(starts)[number] for number in numbers]
    places = np.cumsum([0, *(source.width for source in used)])[owners] + within
    if len(used) == 1 and is_whole(places, used):
        return used[0]
    if not used:
        return Pick(0, parts[0].dtype, parts[:1], places)
    return Pick(len(places), parts[0].dtype, used, places)


def constant(values: Any, like: Vector) -> Constant:
    values = _stored(values, like.dtype).ravel()
    is_uniform = (values == values[0]).all()
    return Constant(like.width, like.dtype, [], values[:1].reshape(()) if is_uniform else values)


def _stored(values: Any, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):
        stored = np.array(values, dtype, order="C")
    if (np.isinf(stored) != np.isinf(values)).any():
        raise MoonletError(f"The model holds a number that is too large for {dtype}.")
    return stored
