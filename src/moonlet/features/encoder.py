"""A `Table` to the float32 matrix that a network reads.

Its columns are the texts' scores, the numbers, the texts' dense features, and then the codes of the
categories and of the texts.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from moonlet.data.convert import category_keys
from moonlet.data.spelling import UNSEEN
from moonlet.data.table import ColumnType, Conventions, Table
from moonlet.engine import allocate
from moonlet.engine.call import DOUBLE, SINGLE, Call, SomeColumns, Wired
from moonlet.errors import MoonletError
from moonlet.features.categorical import Category, count_levels
from moonlet.features.derived import Derived
from moonlet.features.numeric import VALUE, Numbers
from moonlet.features.parts import NO_PART
from moonlet.features.text.encoding import Text
from moonlet.features.words import Words
from moonlet.layers.passing import pass_forward
from moonlet.modelfile import arrays_under, prefixed
from moonlet.pickling import PickledByFields

_DERIVED = "derived."
_TEXT = "text."  # starts the names of a text column's arrays
_POOL = "pooled."  # starts the name of a category's array of hashes


@dataclass(frozen=True)
class Encoder(PickledByFields):
    """Fit it on any sample of the rows, and apply it to any others.

    Attributes
    ----------
    types : every column, in order. Those that are not used are "empty", and so may be absent.
    sources : the number, date and time columns that are used
    numbers : how `len(numbers)` outputs follow from the sources
    categories : each gives one output, which is a code
    words : for each source that had words among its numbers, those words
    spellings : for some categories, other ways in which training wrote their levels, for exports
    texts : the columns that are read as text. Their type is "category", as for any other strings.
    derived : outputs made from the others, which come before them all
    """

    types: dict[str, ColumnType]
    sources: list[str]
    numbers: Numbers
    categories: list[Category]
    words: dict[str, Words] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)
    texts: list[Text] = field(default_factory=list)
    derived: Derived | None = None

    @classmethod
    def fit(
        cls,
        table: Table,
        leave_out: Collection[str] = (),
        level_counts: Mapping[str, tuple[np.ndarray, list[str]]] | None = None,
        text: Collection[str] = (),
        truth: np.ndarray | None = None,
    ) -> Self:
        """Learn scales and levels. Columns that never vary are not used.

        If the table is a sample, `level_counts` are those of the whole: a level that is rare in
        the sample, or absent, may have rows enough there. The `text` columns are not complete
        until `learn`.
        """
        wanted = {n: kind for n, kind in table.types.items() if n not in leave_out}
        names = [name for name, kind in wanted.items() if kind not in ("category", "empty")]
        found = {n: Words.fit(table.column(n), table.spellings.get(n, ())) for n in names}
        words = {name: each for name, each in found.items() if each}
        numbers, kept = Numbers.fit(
            [(table.column(n), wanted[n], words[n].tags if n in words else []) for n in names],
            truth,
        )
        sources = [names[at] for at in kept]
        counts = level_counts or count_levels(table)
        strings = [name for name in table.levels if name in wanted]
        fitted = (Category.from_counts(n, *counts[n]) for n in strings if n not in text)
        read = (Text.fit(table, n, *counts[n]) for n in strings if n in text)
        texts = [each for each in read if len(each.vocabulary)]
        categories = [category for category in fitted if category.size > 1]
        used = {*sources, *(category.name for category in categories), *(t.name for t in texts)}
        types = {name: kind if name in used else "empty" for name, kind in table.types.items()}
        words = {name: each for name, each in words.items() if name in used}
        spelled = (category.name for category in categories if category.name in table.spellings)
        spellings = {name: sorted(table.spellings[name]) for name in spelled}
        return cls(types, sources, numbers, categories, words, spellings, texts)

    def learn(
        self, table: Table, y: np.ndarray, weights: np.ndarray | None, parts: np.ndarray
    ) -> Self:
        """With the outputs that are fitted from the target. `y` is from `Target.encode`."""
        return replace(self, texts=[text.learn(table, y, weights, parts) for text in self.texts])

    @cached_property
    def conventions(self) -> Conventions:
        """What the values of training say about how a later table's text is to be read."""
        ranges = zip(self.sources, *self.numbers.ranges(), strict=True)
        binary = [
            name
            for name, low, high, has_two_values in ranges
            if has_two_values and (low, high) == (0, 1) and name not in self.words
        ]
        sizes = {self.sources[at]: size for at, size in self.numbers.typical_sizes().items()}
        return Conventions(words=list(self.words), binary=binary, sizes=sizes)

    def spellings_of(self, category: Category) -> list[str]:
        """Those of `spellings` that stand for a learned level, or for a missing value."""
        texts, learned = self.spellings.get(category.name, []), {None, *category.levels}
        keys = category_keys(category.name, texts, {})
        return [text for text, key in zip(texts, keys, strict=True) if key in learned]

    @cached_property
    def used(self) -> dict[str, ColumnType]:
        """The columns that the outputs depend on, in the table's order."""
        return {name: kind for name, kind in self.types.items() if kind != "empty"}

    @property
    def width(self) -> int:
        own = len(self.numbers) + len(self.categories) + sum(sum(t.widths) for t in self.texts)
        return self.derived_width + own

    @property
    def derived_width(self) -> int:
        return self.derived.width if self.derived else 0

    @cached_property
    def plain(self) -> Self:
        """Without the derived outputs."""
        return replace(self, derived=None)

    @property
    def category_outputs(self) -> dict[int, Category]:
        """Each category by its position among the outputs."""
        return dict(enumerate(self.categories, self.width - len(self.coded)))

    @property
    def embedded(self) -> int:
        """How many of the first outputs are numbers whose effect may well be curved."""
        return self.cross_fitted + int((~self.numbers.is_plain).sum())

    @property
    def coded(self) -> list[Category | Text]:
        """The column behind each of the last outputs, which are codes."""
        return [*self.categories, *(text for text in self.texts if text.size)]

    @property
    def origins(self) -> list[str]:
        """The column behind each output that is not derived."""
        numeric = [self.sources[at] for at in self.numbers.source]
        scores, dense = ([t.name for t in self.texts for _ in range(t.widths[k])] for k in (0, 1))
        return scores + numeric + dense + [column.name for column in self.coded]

    def output_of(self, source: str) -> int:
        """Which output is the scaled value of a source that varies."""
        is_own = self.numbers.source == self.sources.index(source)
        return self.cross_fitted + int(np.argmax(is_own & (self.numbers.kind == VALUE)))

    @property
    def cross_fitted(self) -> int:
        """How many of the first outputs are fitted from the target, and so depend on a part."""
        return self.derived_width + sum(text.widths[0] for text in self.texts)

    def transform(self, table: Table, parts: np.ndarray | None = None) -> np.ndarray:
        """Encode a table that has the `used` columns. Only training rows have `parts`."""
        fits = np.full(len(table), NO_PART) if parts is None else parts
        return self._call([*self.inputs(table, parts), fits.astype(SINGLE)[:, None]], n_jobs=1)

    def inputs(
        self, table: Table, parts: np.ndarray | None = None
    ) -> tuple[SomeColumns, np.ndarray]:
        """What `wire` starts from: the sources, and the outputs of categories and texts."""
        sources = SomeColumns(table.numbers, self._slots(table))
        codes = np.empty((len(self.categories), len(table)), SINGLE)
        for row, category in zip(codes, self.categories, strict=True):
            row[:] = category.slots_of(table.levels[category.name])[table.column(category.name)]
        if not self.texts:
            return sources, codes.T
        scores, dense, wholes = zip(*(t.transform(table, parts) for t in self.texts), strict=True)
        return sources, np.hstack([*scores, *dense, codes.T, *wholes])

    @property
    def input_buffers(self) -> list[tuple[int, np.dtype]]:
        """The width and dtype of a buffer for each of the `inputs`."""
        given = self.width - self.derived_width - len(self.numbers)
        return [(len(self.sources), DOUBLE), (given, SINGLE)]

    def wire(
        self, sources: np.ndarray, given: np.ndarray, parts: np.ndarray | None = None
    ) -> Wired:
        """The outputs, from buffers of the `inputs`."""
        X, scores = (
            allocate(self.width, given.shape[1], SINGLE),
            self.cross_fitted - self.derived_width,
        )
        steps = [
            pass_forward(given[:scores], X[self.derived_width :]),
            self.numbers.step(sources, X[self.cross_fitted :]),
            pass_forward(given[scores:], X[self.cross_fitted + len(self.numbers) :]),
        ]
        return X, steps + self.derived.steps(sources, X, parts) if self.derived else steps

    @cached_property
    def _call(self) -> Call:
        inputs = [*self.input_buffers, (1, SINGLE)]
        return Call(self.wire, inputs, (self.width, SINGLE), row_cycles=4 * self.width + 1)

    def as_if_new(self, X: np.ndarray) -> np.ndarray:
        """Encoded training rows, as they would be had each been absent from the training table.

        A level that escapes the pool only by a row's own count would flatter that row's score.
        """
        X = X.copy()
        for at, column in enumerate(self.coded, -len(self.coded)):
            X[np.isin(X[:, at], column.marginal), at] = column.unseen
        return X

    def unseen(self, table: Table) -> dict[str, np.ndarray]:
        """For each column with categories or words not met in training, a mask of their rows."""
        found = {}
        for category in self.categories:
            is_new = category.match(table.levels[category.name]) == UNSEEN
            if is_new.any() and (mask := is_new[table.column(category.name)]).any():
                found[category.name] = mask
        for name, words in self.words.items():
            if (mask := words.are_new(table.column(name))).any():
                found[name] = mask
        return found

    def far_out(self, table: Table) -> dict[str, np.ndarray]:
        """For each column that has numbers far outside the training range, a mask of their rows."""
        values = self.sources_in(table)
        is_far = (values < self.numbers.lowest) | (values > self.numbers.highest)
        return {self.sources[at]: is_far[:, at] for at in np.flatnonzero(is_far.any(axis=0))}

    def sources_in(self, table: Table) -> np.ndarray:
        return table.numbers[:, self._slots(table)]

    def _slots(self, table: Table) -> np.ndarray:
        """Where the sources are in the table's numbers."""
        if table.types is self.types:  # A look-up for each column would slow one wide row.
            return self._own_slots
        return np.array([table.slots[name] for name in self.sources], np.intp)

    @cached_property
    def _own_slots(self) -> np.ndarray:
        numeric = [kind for kind in self.types.values() if kind != "category"]
        return np.flatnonzero([kind != "empty" for kind in numeric])

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description: dict[str, Any] = {
            "types": list(self.types.items()),
            "categories": [category.describe() for category in self.categories],
            "words": {name: asdict(words) for name, words in self.words.items()},
            "spellings": {
                c.name: texts for c in self.categories if (texts := self.spellings_of(c))
            },
        }
        pools = {f"{_POOL}{at}": c.pooled for at, c in enumerate(self.categories) if len(c.pooled)}
        description["texts"] = [(text.name, text.size) for text in self.texts]
        terms = prefixed({f"{_TEXT}{at}": text.describe() for at, text in enumerate(self.texts)})
        derived = prefixed({_DERIVED[:-1]: self.derived.describe()}) if self.derived else {}
        return description, self.numbers.describe() | pools | terms | derived

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        types = dict(description["types"])
        texts = [
            Text.rebuild(name, size, arrays_under(f"{_TEXT}{at}.", arrays))
            for at, (name, size) in enumerate(description["texts"])
        ]
        derived = arrays_under(_DERIVED, arrays)
        arrays = {name: a for name, a in arrays.items() if not name.startswith((_TEXT, _DERIVED))}
        categories = [
            Category(**entry, pooled=arrays.pop(f"{_POOL}{at}", np.empty(0, np.int32))).checked()
            for at, entry in enumerate(description["categories"])
        ]
        words = {name: Words(**w).checked() for name, w in description["words"].items()}
        spellings = {n: list(map(str, s)) for n, s in description["spellings"].items()}
        sources = [name for name, kind in types.items() if kind in ("number", "date", "time")]
        names = [name for name, kind in types.items() if kind == "category"]
        known = len(sources) + len(names) + list(types.values()).count("empty")
        if known != len(types) or not all(isinstance(name, str) for name in types):
            raise MoonletError("its column types are unknown")
        if sorted(names) != sorted([c.name for c in categories] + [t.name for t in texts]):
            raise MoonletError("its categories do not match its columns")
        numbers = Numbers.rebuild(arrays, len(sources))
        learned = [(sources.index(name), tag) for name in words for tag in words[name].tags]
        if sorted(learned) != numbers.words():
            raise MoonletError("its words do not match its features")
        self = cls(types, sources, numbers, categories, words, spellings, texts)
        if not derived:
            return self
        return replace(self, derived=Derived.rebuild(derived, len(sources), self.width))
