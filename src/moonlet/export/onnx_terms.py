"""`Terms` as ONNX nodes, with the hashes of features/text/terms.py.

No standard operator takes a string apart, so a text comes as UTF-8 bytes, padded with zeros. The
characters of all the rows are laid end to end, and each carries the number of its row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from moonlet.export.graph import FLOAT, INT, Terms
from moonlet.features.text.terms import ALONE, BY_PLACE, MASK, OF_PAIR, OF_PIECE, SPACE


@dataclass(frozen=True)
class Tensor:
    """A named tensor, whose operators add nodes. `add` is `Nodes.add`."""

    add: Callable[..., str]
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.node(operator, self, *others, **attributes)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """A node in the same graph. An input that is no tensor becomes a constant."""
        named = (x.name if isinstance(x, Tensor) else np.asarray(x) for x in inputs)
        return Tensor(self.add, self.add(operator, *named, **attributes))

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __floordiv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __mod__(self, other: Any) -> "Tensor":
        return self.apply("Mod", other)

    def __ge__(self, other: Any) -> "Tensor":
        return self.apply("GreaterOrEqual", other)

    def __and__(self, other: Any) -> "Tensor":
        return self.apply("And", other)

    def __or__(self, other: Any) -> "Tensor":
        return self.apply("Or", other)

    def __invert__(self) -> "Tensor":
        return self.apply("Not")

    def __getitem__(self, places: Any) -> "Tensor":
        return self.apply("Gather", places)

    def equals(self, other: Any) -> "Tensor":
        return self.apply("Equal", other)

    def where(self, yes: Any, no: Any) -> "Tensor":
        return self.apply("Where", yes, no)

    def nonzero(self) -> "Tensor":
        """The first index of each place that is true."""
        return self.apply("NonZero")[0]

    def shifted(self, steps: int = 1) -> "Tensor":
        """What stands this many places earlier, and -1 at the start."""
        return self.node("Concat", [-1] * steps, self, axis=0).apply("Slice", [0], [-steps])

    def mapped(self, keys: np.ndarray, values: np.ndarray, default: int) -> "Tensor":
        mapping = {"keys_int64s": keys.tolist(), "values_int64s": values.tolist()}
        return self.apply("LabelEncoder", domain="ai.onnx.ml", default_int64=default, **mapping)

    def summed(self, owners: "Tensor", shape: "Tensor", dtype: np.dtype = INT) -> "Tensor":
        """A tensor of this shape, to whose rows these values are added."""
        zeros = shape.apply("ConstantOfShape", value=numpy_helper.from_array(np.zeros(1, dtype)))
        return zeros.apply("ScatterElements", owners, self, reduction="add")


def term_sums(add: Callable[..., str], text: str, terms: Terms) -> str:
    data = Tensor(add, text)
    count, known = data.apply("Shape", end=1), len(terms.hashes)
    symbols, rows = _symbols(data, terms)
    is_first = ~rows.equals(rows.shifted())  # The space before a row's text starts no term.
    own = (~is_first).nonzero()
    a, b, c = (_earlier(symbols, rows, steps)[own] for steps in (3, 2, 1))
    places = own - is_first.nonzero()[rows[own]] - 1
    symbols, rows = symbols[own], rows[own]

    wholes = _by_place(symbols, places).summed(rows, count) % (MASK + 1)
    pieces = b * OF_PIECE[1] + c * OF_PIECE[2] + symbols * OF_PIECE[3]
    words, word_rows = _words(symbols, c, rows)
    pairs = _earlier(words, word_rows) * OF_PAIR[0] + words * OF_PAIR[1]
    hashes = pieces.apply("Concat", pieces + a * OF_PIECE[0], words, pairs, axis=0) % (MASK + 1)
    rows = rows.apply("Concat", rows, word_rows, word_rows, axis=0)

    found = hashes.mapped(terms.hashes, np.arange(known), -1)
    cells = (rows * known + found)[(found >= 0).nonzero()].apply("Unique")
    weights = data.node("Gather", terms.weights, cells % known)
    owners = (cells // known).apply("Unsqueeze", [1]).apply("Expand", weights.apply("Shape"))
    sums = weights.summed(owners, count.apply("Concat", terms.weights.shape[1:], axis=0), FLOAT)
    codes = wholes.mapped(terms.wholes, terms.codes, terms.default).apply("Unsqueeze", [1])
    return sums.apply("Concat", codes.apply("Cast", to=TensorProto.FLOAT), axis=1).name


def _symbols(data: Tensor, terms: Terms) -> tuple[Tensor, Tensor]:
    """Those of all the texts, with one space around each and for each run; and their rows."""
    data = data.apply("Pad", [0, 1, 0, 4])  # Zeros are spaces, and room to read ahead.
    length = data.apply("Shape")[1]
    data = data.apply("Reshape", [-1]).apply("Cast", to=TensorProto.INT64)
    is_trailing = (data // 64).equals(2)
    # Of a run of zeros, only the first and a row's first are worth decoding.
    is_padding = data.equals(0) & data.shifted().equals(0)
    is_first = (data.node("Range", 0, data.apply("Size"), 1) % length).equals(0)
    starts = (is_first | ~(is_trailing | is_padding)).nonzero()
    characters = first = data[starts]
    trailing = None
    for more, least in enumerate((0xC0, 0xE0, 0xF0), 1):
        bits = data[starts + more] % 64
        trailing = bits if trailing is None else trailing * 64 + bits
        characters = (first >= least).where(first % (64 >> more) * 64**more + trailing, characters)
    symbols = characters.mapped(terms.alphabet.characters, terms.alphabet.symbols, ALONE)
    rows = starts // length
    kept = (~(symbols.equals(SPACE) & _earlier(symbols, rows).equals(SPACE))).nonzero()
    return symbols[kept], rows[kept]


def _words(symbols: Tensor, before: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The hash of each word, and its row."""
    letters = (~symbols.equals(SPACE)).nonzero()
    is_start = (before.equals(SPACE) | (symbols >= ALONE) | (before >= ALONE))[letters]
    starts = letters[is_start.nonzero()]
    words = is_start.apply("Cast", to=TensorProto.INT64).apply("CumSum", 0) - 1
    hashes = _by_place(symbols[letters], letters - starts[words])
    return hashes.summed(words, starts.apply("Shape")) % (MASK + 1), rows[starts]


def _by_place(symbols: Tensor, places: Tensor) -> Tensor:
    return symbols * symbols.node("Gather", BY_PLACE, places % len(BY_PLACE)) % (MASK + 1)


def _earlier(values: Tensor, rows: Tensor, steps: int = 1) -> Tensor:
    """The value this many places before, or 0 if that is another row's."""
    return rows.shifted(steps).equals(rows).where(values.shifted(steps), 0)
