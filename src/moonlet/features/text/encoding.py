"""A text column to a linear model's scores, dense components, its length, and a category code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from moonlet.data.spelling import MISSING
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.categorical import LEAST_ROWS, MOST_LEVELS
from moonlet.features.parts import NO_PART
from moonlet.features.text.fitting import cross_fitted_ridge, principal_components
from moonlet.features.text.terms import ALONE, Alphabet, slabs
from moonlet.features.text.vocabulary import MOST_TERMS, TermMatrix, Vocabulary, padded

COMPONENTS = 24
MOST_SCORES = 32
"""With more classes or targets than this, the scores are for random mixtures of them."""
COUNTED_CHARACTERS, LEARNED_CHARACTERS = 4_000_000, 24_000_000
"""Of a random draw of the rows: for the vocabulary, and for the scores and components."""
_CHEAP_SCORES = 10  # With more, the draw shrinks, so that the cost levels off.
_LEAST_DRAWN = 100
_SPREAD = 0.25  # Of a component.
_LEAST_EVIDENCE = 4.0  # Chance seldom gives more.


class TextFeatures(NamedTuple):
    """Each of shape (rows, features)."""

    scores: np.ndarray
    dense: np.ndarray
    code: np.ndarray


@dataclass(frozen=True)
class Text:
    """With x the text's row of the tf-idf matrix, which is all zeros for a missing one:

    scores   x @ scores[:, the row's part]
    dense    x @ components and then the log of the row's norm, less `center`
    code     the place of the whole text among the `levels`, or else `unseen`; none if no levels
    """

    name: str
    alphabet: Alphabet
    vocabulary: Vocabulary
    blanks: np.ndarray
    """The hashes of the whole texts that mean a missing value, such as N/A. They count as 0."""
    levels: np.ndarray
    """The sorted hashes of the whole texts that have rows enough to be a category."""
    size: int
    """The number of codes. There is one for all other texts if training met any."""
    scores: np.ndarray
    """Of shape (terms, fits, scores). A saved model has only the last fit."""
    components: np.ndarray
    center: np.ndarray
    least_norm: float = 1.0
    """Of training. A shorter text counts as that long, so a first gap is no wild input."""
    marginal: Sequence[int] = field(default=(), compare=False)
    """As for a `Category`."""

    @classmethod
    def fit(cls, table: Table, name: str, counts: np.ndarray, levels: Sequence[str]) -> Self:
        """All that needs no target. `counts` and `levels` are as for `Category.from_counts`.

        Until `learn`, the components are random: they only tell texts apart.
        """
        texts, owners = _distinct(table, name, _draw(table, name, COUNTED_CHARACTERS))
        alphabet = Alphabet.fit(texts, np.bincount(owners))
        vocabulary = Vocabulary.fit(alphabet, texts, np.bincount(owners))
        blanks = np.unique(_wholes(alphabet, [*MISSING, *table.conventions.get("missing", ())]))

        wholes = _wholes(alphabet, [*levels, ""])
        wholes, inverse = np.unique(np.where(np.isin(wholes, blanks), 0, wholes), False, True)
        counts = np.bincount(inverse, counts)
        is_kept = counts >= LEAST_ROWS
        is_kept[np.argsort(-counts, kind="stable")[MOST_LEVELS:]] = False
        has_pool = bool(is_kept.any() and counts[~is_kept].any())
        size = int(is_kept.sum()) + has_pool
        marginal = np.flatnonzero(counts[is_kept] == LEAST_ROWS).tolist() if has_pool else []

        scores = np.empty((len(vocabulary), 1, 0), np.float32)
        components = np.random.default_rng(0).random((len(vocabulary), 4), np.float32)
        learned = scores, components, np.zeros(5, np.float32)
        return cls(
            name, alphabet, vocabulary, blanks, wholes[is_kept], size, *learned, 1.0, marginal
        )

    def learn(
        self, table: Table, y: np.ndarray, weights: np.ndarray | None, parts: np.ndarray
    ) -> Self:
        """With its scores and components. `y` is from `Target.encode`."""
        targets, terms = _targets(y), len(self.vocabulary)
        rows = _draw(table, self.name, LEARNED_CHARACTERS // -(-targets.shape[1] // _CHEAP_SCORES))
        texts, owners = _distinct(table, self.name, rows)
        matrix = TermMatrix.stacked([self._matrix(texts[slab])[0] for slab in slabs(texts)])
        weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean()
        ridge = cross_fitted_ridge(matrix, terms, owners, targets[rows], weights, parts[rows])
        components = np.empty((terms, 0))
        if ridge.evidence > _LEAST_EVIDENCE:  # Otherwise they would be noise to learn by heart.
            counts = np.bincount(owners)
            components = _SPREAD * principal_components(matrix, counts, terms, COMPONENTS)
        dense = np.c_[matrix.times(padded(components)), np.log(matrix.norms)]
        center = np.average(dense, axis=0, weights=np.bincount(owners)).astype(np.float32)
        components = components.astype(np.float32)
        learned = replace(self, scores=ridge.weights, components=components, center=center)
        return replace(learned, least_norm=float(matrix.norms.min()))

    @property
    def widths(self) -> tuple[int, int, int]:
        """Of the `TextFeatures`."""
        return self.scores.shape[2], len(self.center), int(self.size > 0)

    @property
    def unseen(self) -> int:
        return len(self.levels) if self.size > len(self.levels) else -1

    def transform(self, table: Table, parts: np.ndarray | None = None) -> TextFeatures:
        texts, owners = _distinct(table, self.name, slice(None))
        count, dense = self.scores.shape[2], len(self.center)
        weights = self._weights if parts is None else self._joined(self.scores)
        fits = np.zeros(len(owners), int) if parts is None else parts.astype(int)
        first_scores = dense - 1 + count * (fits % self.scores.shape[1])
        X = np.empty((len(owners), count + dense + 1), np.float32)
        order = np.argsort(owners, kind="stable")
        bounds = np.searchsorted(owners[order], np.arange(len(texts) + 1))
        for slab in slabs(texts):
            matrix, wholes = self._matrix(texts[slab])
            rows = order[bounds[slab.start] : bounds[slab.stop]]
            sums, own = matrix.times(weights), owners[rows] - slab.start
            X[rows, :count] = sums[own[:, None], first_scores[rows, None] + np.arange(count)]
            X[rows, count:-2] = sums[own, : dense - 1]
            X[rows, -2] = np.log(np.maximum(matrix.norms, np.float32(self.least_norm)))[own]
            X[rows, -1] = self.codes_of(wholes)[own]
        return TextFeatures(X[:, :count], X[:, count:-1] - self.center, X[:, -1:][:, : self.size])

    def codes_of(self, wholes: np.ndarray) -> np.ndarray:
        """For the hashes of whole texts."""
        return _places(wholes, self.levels, self.unseen)

    def _matrix(self, texts: Sequence[str]) -> tuple[TermMatrix, np.ndarray]:
        """Also gives the hashes of the whole texts."""
        terms = self.alphabet.split(texts)
        is_blank = (_places(terms.wholes, self.blanks, -1) >= 0) & (terms.wholes != 0)
        if is_blank.any():
            terms = self.alphabet.split(
                ["" if b else t for t, b in zip(texts, is_blank, strict=True)]
            )
        return self.vocabulary.matrix(terms), terms.wholes

    @cached_property
    def _weights(self) -> np.ndarray:
        return self._joined(self.scores[:, [NO_PART]])

    def _joined(self, scores: np.ndarray) -> np.ndarray:
        return padded(np.hstack([self.components, *scores.transpose(1, 0, 2)]))

    def describe(self) -> dict[str, np.ndarray]:
        return {
            "characters": self.alphabet.characters,
            "symbols": self.alphabet.symbols,
            "hashes": self.vocabulary.hashes,
            "idf": self.vocabulary.idf,
            "blanks": self.blanks,
            "levels": self.levels,
            "scores": self.scores[:, NO_PART],
            "components": self.components,
            "center": self.center,
            "least_norm": np.array([self.least_norm]),
        }

    @classmethod
    def rebuild(cls, name: str, size: int, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        alphabet = Alphabet(arrays["characters"], arrays["symbols"])
        vocabulary, levels = Vocabulary(arrays["hashes"], arrays["idf"]), arrays["levels"]
        learned = scores, components, center = [
            arrays[n] for n in ("scores", "components", "center")
        ]
        keys = alphabet.characters, vocabulary.hashes, arrays["blanks"], levels
        if not (
            all(a.dtype == np.int32 and a.ndim == 1 for a in (*keys, alphabet.symbols))
            and all((np.diff(a.astype(np.int64), prepend=-1) > 0).all() for a in keys)
            and all(
                a.dtype == np.float32 and np.isfinite(a).all() for a in (*learned, vocabulary.idf)
            )
            and len(alphabet.symbols) == len(alphabet.characters) > 0
            and alphabet.characters[-1] < ALONE
            and 0 < alphabet.symbols.min() <= alphabet.symbols.max() < 2 * ALONE
            and 0 < len(vocabulary) <= MOST_TERMS
            and vocabulary.idf.shape == scores.shape[:-1] == (len(vocabulary),)
            and center.ndim == 1
            and components.shape == (len(vocabulary), len(center) - 1)
            and 1 <= (least := float(arrays["least_norm"].item())) < np.inf
            and type(size) is int
            and size - len(levels) in (0, 1)
        ):
            raise MoonletError(f"the terms of {name!r} do not match their weights")
        blanks, scores = arrays["blanks"], scores[:, None]
        return cls(
            name, alphabet, vocabulary, blanks, levels, size, scores, components, center, least
        )


def _draw(table: Table, name: str, characters: int) -> np.ndarray:
    """Random rows whose texts have about this many characters in all."""
    lengths = np.array([*map(len, table.levels[name]), 0]) + 1
    order = np.random.default_rng(0).permutation(len(table))
    count = np.searchsorted(lengths[table.column(name)[order]].cumsum(), characters)
    return np.sort(order[: max(int(count), _LEAST_DRAWN)])


def _distinct(table: Table, name: str, rows: np.ndarray | slice) -> tuple[list[str], np.ndarray]:
    """The distinct texts of these rows, with "" for a missing one, and each row's place in them."""
    codes, owners = np.unique(table.column(name)[rows], return_inverse=True)
    levels = table.levels[name]
    return [levels[code] if code >= 0 else "" for code in codes.tolist()], owners


def _wholes(alphabet: Alphabet, texts: Sequence[str]) -> np.ndarray:
    wholes = [alphabet.split(texts[slab]).wholes for slab in slabs(texts)]
    return np.concatenate(wholes).astype(np.int32)


def _places(values: np.ndarray, known: np.ndarray, default: int) -> np.ndarray:
    """Of the values among the sorted `known` ones."""
    places = known.searchsorted(values)
    return np.where(known.searchsorted(values, side="right") > places, places, default)


def _targets(y: np.ndarray) -> np.ndarray:
    """What the scores estimate: the classes' indicators, or the values, with a spread near 1."""
    random = np.random.default_rng(0)
    if y.ndim == 1:
        classes = y.max() + 1
        if classes > MOST_SCORES:
            return random.standard_normal((classes, MOST_SCORES))[y]
        return 2 * np.eye(classes)[y, int(classes == 2) :]
    if y.shape[1] > MOST_SCORES:
        y = y @ random.standard_normal((y.shape[1], MOST_SCORES))
    y = np.clip(y, *np.quantile(y, [0.005, 0.995], axis=0))  # A wild value would taint its words.
    return y / np.maximum(y.std(axis=0), 1e-30)
