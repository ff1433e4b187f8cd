"""A student's encoder: the ensemble's, without what costs more time or flash than it is worth."""

from dataclasses import replace

import numpy as np

from moonlet.data.table import Table
from moonlet.features.categorical import FEW_LEVELS, Category, count_levels
from moonlet.features.encoder import Encoder
from moonlet.features.text.encoding import Text
from moonlet.features.text.vocabulary import Vocabulary
from moonlet.layers import Select
from moonlet.tabular.fitted.ensemble import Ensemble

_TERMS_PER_LEVEL = 8
_LEAST_WEIGHT = 0.3  # Of the members that see the formulas, for a student to keep them.


def without_lookups(encoder: Encoder, ensemble: Ensemble) -> Encoder:
    """It keeps the formulas if the ensemble leans on them."""
    if (derived := encoder.derived) is None:
        return encoder
    firsts = [network.layers[0] for network in ensemble.networks]
    see_them = [not isinstance(f, Select) or f.positions[0] < derived.width for f in firsts]
    if not len(derived.numbers) or np.dot(see_them, ensemble.weights) < _LEAST_WEIGHT:
        return encoder.plain
    return replace(encoder, derived=replace(derived, lookups=[])) if derived.lookups else encoder


def with_commonest(encoder: Encoder, table: Table, levels: int) -> Encoder:
    """With at most this many levels in a column, and a few times as many terms in a text.

    Only counts choose them, so held-out targets play no part. A text's scores are then out of date
    until `Encoder.learn`.
    """
    counts = count_levels(table)
    categories = [
        category
        if category.size <= levels + 1
        else _pooled(category, *counts[category.name], levels)
        for category in encoder.categories
    ]
    texts = [_shortened(text, table, levels) for text in encoder.texts]
    return replace(encoder, categories=categories, texts=texts)


def without_components(text: Text) -> Text:
    """They take many times the flash of its scores, and add little to them."""
    return replace(text, components=text.components[:, :0], center=text.center[-1:])


def _pooled(category: Category, counts: np.ndarray, names: list[str], levels: int) -> Category:
    if np.count_nonzero(counts) <= FEW_LEVELS:  # A stream's sample may lack most of them.
        return category
    rare, counts = np.argsort(-counts, kind="stable")[levels:], counts.copy()
    counts[rare] = np.minimum(counts[rare], 1)
    return Category.from_counts(category.name, counts, names)


def _shortened(text: Text, table: Table, levels: int) -> Text:
    hashes, idf = text.vocabulary.hashes, text.vocabulary.idf
    kept = np.sort(np.argsort(idf, kind="stable")[: _TERMS_PER_LEVEL * levels])
    text = without_components(text)
    vocabulary, components = Vocabulary(hashes[kept], idf[kept]), text.components[kept]
    text = replace(text, vocabulary=vocabulary, scores=text.scores[kept], components=components)
    if len(text.levels) <= levels:
        return text
    codes = text.transform(table).code[:, 0].astype(int)
    counts = np.bincount(codes[codes >= 0], minlength=text.size)[: len(text.levels)]
    common = np.sort(np.argsort(-counts, kind="stable")[:levels])
    return replace(text, levels=text.levels[common], size=levels + 1, marginal=())
