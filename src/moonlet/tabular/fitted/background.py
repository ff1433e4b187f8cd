"""Made-up rows that stand for the training table, for explanations and for noticing drift.

A model file holds these in place of training rows. They have no text but the levels that the model
has learned: a rare level is just unknown, and a text column has features but no words.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from moonlet.data.spelling import UNSEEN
from moonlet.data.table import Table
from moonlet.data.words import tags_in
from moonlet.dataset.examples import Labelled
from moonlet.errors import MoonletError
from moonlet.evaluation.sampling import sample_rows
from moonlet.evaluation.synthesis import made_up_rows
from moonlet.features.encoder import Encoder
from moonlet.features.text.encoding import Text, TextFeatures

ROWS = 64
_MOST_SAMPLED, _LEAST_SAMPLED, _SAMPLED_CELLS = 2048, 256, 50_000
_UNKNOWN = "\0unknown "  # Starts a level that no real table has.


@dataclass(frozen=True)
class Background:
    """Each array has `ROWS` rows.

    Attributes
    ----------
    numbers : a column for each of the encoder's sources
    places : for each of its categories, a place as from `Category.match`
    text_features : for each of its texts, the features in place of any words
    sampled : the number of training rows that all this is drawn from
    """

    encoder: Encoder
    numbers: np.ndarray
    places: np.ndarray
    text_features: list[np.ndarray]
    sampled: int

    @classmethod
    def fit(cls, encoder: Encoder, rows: Labelled, importances: Mapping[str, float]) -> Self:
        """Any `importances` say between which columns the relations matter most."""
        size = np.clip(_SAMPLED_CELLS // encoder.width, _LEAST_SAMPLED, _MOST_SAMPLED)
        rows = rows.take(sample_rows(len(rows), size))
        table, categories = rows.table, encoder.categories
        places = [c.match(table.levels[c.name])[table.column(c.name)] for c in categories]
        texts = [np.hstack(text.transform(table, rows.parts)) for text in encoder.texts]
        sources = [_learned(encoder, table, name) for name in encoder.sources]
        cells = np.column_stack([*sources, *places, *texts]).astype(np.float64)

        names = [*encoder.sources, *(category.name for category in categories)]
        names += [text.name for text in encoder.texts for _ in range(sum(text.widths))]
        truth = rows.truth.reshape(len(rows), -1)[:, 0].argsort().argsort()
        keys = cells.copy()
        for at, own in enumerate(places, len(encoder.sources)):  # Levels go in order of effect.
            own = own - UNSEEN
            keys[:, at] = (np.bincount(own, truth) / np.bincount(own).clip(1))[own] + own * 1e-9
        weights = np.array([importances.get(name, 1.0) for name in names])
        made = made_up_rows(cells, keys, weights, ROWS)

        widths = [len(encoder.sources), len(places), *(text.shape[1] for text in texts)]
        numbers, codes, *features = np.hsplit(made, np.cumsum(widths)[:-1])
        features = [each.astype(np.float32) for each in features]
        return cls(encoder, numbers.copy(), codes.astype(np.int32), features, len(rows))

    @cached_property
    def table(self) -> Table:
        """With the used columns. Only `reading_stand_ins` makes sense of its texts."""
        encoder, codes, levels = self.encoder, {}, {}
        for category, places in zip(encoder.categories, self.places.T, strict=True):
            met = np.unique(places[places != -1]).tolist()
            known = category.levels  # A rare level is read as a new one is.
            levels[category.name] = [known[at] if 0 <= at < len(known) else _UNKNOWN for at in met]
            codes[category.name] = np.where(places == -1, -1, np.searchsorted(met, places))
        for text in encoder.texts:
            levels[text.name] = [f"{_UNKNOWN}{row}" for row in range(ROWS)]
            codes[text.name] = np.arange(ROWS)
        levels = {name: levels[name] for name in encoder.used if name in levels}
        matrix = np.array([codes[name] for name in levels], np.int32).reshape(-1, ROWS).T
        return Table(encoder.used, self.numbers, matrix, levels)

    def unknown_share(self, name: str) -> float:
        """The share of the rows in which a column is missing, or has a level too rare to learn."""
        values, levels = self.table.column(name), self.table.levels.get(name)
        if levels is None:
            return float(np.mean(np.isnan(values) & (tags_in(values) < 0)))
        return float(np.mean([code < 0 or levels[code] == _UNKNOWN for code in values]))

    def reading_stand_ins(self) -> Encoder:
        """The encoder, but giving the texts of `table` their `text_features`."""
        pairs = zip(self.encoder.texts, self.text_features, strict=True)
        return replace(self.encoder, texts=[_StandIns.of(*pair) for pair in pairs])

    def describe(self) -> dict[str, np.ndarray]:
        texts = {f"text.{at}": features for at, features in enumerate(self.text_features)}
        own = {"numbers": self.numbers, "places": self.places, "sampled": np.array([self.sampled])}
        return own | texts

    @classmethod
    def rebuild(cls, encoder: Encoder, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        numbers, places, (sampled,) = arrays["numbers"], arrays["places"], arrays["sampled"]
        texts = [arrays[f"text.{at}"] for at in range(len(encoder.texts))]
        wanted = [("float64", len(encoder.sources)), ("int32", len(encoder.categories))]
        wanted += [("float32", sum(text.widths)) for text in encoder.texts]
        found = [(array.dtype.name, array.shape) for array in (numbers, places, *texts)]
        if found != [(dtype, (ROWS, width)) for dtype, width in wanted] or not (
            sampled > 0 and all(np.isfinite(features).all() for features in texts)
        ):
            raise MoonletError("its background rows do not match its columns")
        return cls(encoder, numbers, places, texts, int(sampled))


@dataclass(frozen=True, kw_only=True)
class _StandIns(Text):
    """A text column whose first `ROWS` levels are the background's."""

    features: np.ndarray

    @classmethod
    def of(cls, text: Text, features: np.ndarray) -> Text:
        return cls(**{f.name: getattr(text, f.name) for f in fields(text)}, features=features)

    def transform(self, table: Table, parts: np.ndarray | None = None) -> TextFeatures:
        codes, first, owners = np.unique(table.column(self.name), True, True)
        features = np.hstack(super().transform(table.take(first)))
        is_stand_in = (codes >= 0) & (codes < ROWS)
        features[is_stand_in] = self.features[codes[is_stand_in]]
        return TextFeatures(*np.hsplit(features[owners], np.cumsum(self.widths)[:-1]))


def _learned(encoder: Encoder, table: Table, name: str) -> np.ndarray:
    """A column's numbers, in which the words that were not learned are just missing."""
    values = table.column(name).astype(np.float64)
    tags = encoder.words[name].tags if name in encoder.words else []
    values[np.isnan(values) & ~np.isin(tags_in(values), tags)] = np.nan
    return values
