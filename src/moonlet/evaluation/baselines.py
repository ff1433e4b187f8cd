"""The linear baseline: ridge or logistic regression on the usual encoding of a table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from moonlet.data.spelling import match_levels
from moonlet.data.table import Table
from moonlet.evaluation.sampling import sample_rows
from moonlet.features.calendar import DAY, HOUR
from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.optimizers import Adam, CosineDecay

FOLDS = 5
LEAST_ROWS = 20
"""Fewer cannot be cross-validated to any purpose."""
MOST_CELLS = 12_000_000
"""Of the encoded training rows. A larger table is sampled."""
_MOST_INDICATORS = 1000
_MOST_WORDS = 1000
_PRODUCTS = 5e9
"""Weights times rows that one logistic regression may work through."""
_BATCH = 256
_BLOCK = 4096

Fold = tuple[np.ndarray, np.ndarray]
"""The training rows to learn from, and the scored rows to predict."""
_Predict = Callable[[np.ndarray], np.ndarray]


class TrainingRows(NamedTuple):
    table: Table
    truth: np.ndarray
    """Class numbers, or the values of one target."""
    weights: np.ndarray | None


class LinearBaseline(NamedTuple):
    predicted: np.ndarray
    rows: int
    """The number of rows that it learned from, in an average split."""
    share: float
    """Their share of the rows that it might have learned from."""


def linear_baseline(
    training: TrainingRows,
    scored: Table,
    splits: Sequence[Fold],
    classes: int = 0,
    texts: Sequence[str] = (),
) -> LinearBaseline:
    """_Predict each scored row by the split that holds it out. No classes means regression."""
    encoder = _Encoder(training.table, texts)
    rows = np.unique(np.concatenate([learned for learned, _ in splits]))
    chosen = rows[sample_rows(len(rows), max(1000, MOST_CELLS // encoder.width))]
    X, y = encoder.fit(training.table.take(chosen)), training.truth[chosen]
    weights = np.ones(len(y)) if training.weights is None else training.weights[chosen]
    learn = partial(_logistic, classes) if classes else partial(_ridge, _ridge_penalty(X, y))

    predicted, sizes = np.empty((len(scored), classes) if classes else len(scored)), []
    for learned, held_out in splits:
        own = np.isin(chosen, learned)
        predict = learn(X[own], y[own], weights[own] / weights.mean())
        sizes.append(own.sum())
        for block in np.array_split(held_out, -(-len(held_out) // _BLOCK)):
            predicted[block] = predict(encoder.transform(scored.take(block)))
    return LinearBaseline(predicted, round(np.mean(sizes)), len(chosen) / len(rows))


def cross_validation(units: np.ndarray) -> list[Fold]:
    """Folds that keep the rows of a unit together, or none if the units are too few."""
    distinct, units = np.unique(units, return_inverse=True)
    if len(distinct) < LEAST_ROWS:
        return []
    folds = sample_rows(len(distinct), len(distinct))[units] % FOLDS
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(FOLDS)]


def _ridge_penalty(X: np.ndarray, y: np.ndarray) -> float:
    """The best penalty hardly depends on the number of rows, so a sample settles it."""
    return RidgeCV(np.logspace(-2, 4, 7)).fit(X[:800], y[:800]).alpha_


def _ridge(penalty: float, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Predict:
    return Ridge(penalty).fit(X, y, weights).predict


def _logistic(classes: int, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Predict:
    """The loss and penalty of scikit-learn's `LogisticRegression`, which is too slow for this."""
    net = Network(X.shape[1], [Dense(classes, "softmax")], random_state=0)
    net.layers[0].weights[:] = 0
    steps = np.clip(_PRODUCTS / (_BATCH * X.shape[1] * classes), 500, 2000)
    epochs = int(np.ceil(steps / np.ceil(len(X) / _BATCH)))
    optimizer = Adam(0.1, schedule=CosineDecay())
    net.fit(
        X,
        y,
        sample_weight=weights,
        optimizer=optimizer,
        epochs=epochs,
        batch_size=_BATCH,
        l2=1 / len(X),
    )
    return lambda X: net.predict(X.clip(-1e6, 1e6))


class _Encoder:
    """The usual preparation: standardised numbers, indicators, and the tf-idf of common words."""

    def __init__(self, table: Table, texts: Sequence[str]) -> None:
        self._texts = texts
        self._levels = {name: levels for name, levels in table.levels.items() if name not in texts}
        self._dates = [name for name, kind in table.types.items() if kind == "date"]
        numbers, count = table.numbers.shape[1], len(self._levels) + 2 * len(self._dates)
        most = int(np.clip(_MOST_INDICATORS // max(1, count), 4, 200))
        fill = SimpleImputer(add_indicator=True, keep_empty_features=True)
        indicate = OneHotEncoder(handle_unknown="ignore", max_categories=most, sparse_output=False)
        # The pattern takes an empty text as a word, so that no vocabulary is ever empty.
        words = TfidfVectorizer(
            token_pattern=r"\w+|^\W*$", max_features=_MOST_WORDS // max(1, len(texts)) + 1
        )
        self._transformer = make_column_transformer(
            (make_pipeline(fill, StandardScaler()), [*range(numbers)]),
            (indicate, [*range(numbers, numbers + count)]),
            *((words, numbers + count + at) for at in range(len(texts))),
            sparse_threshold=0,
        )
        indicators = sum(min(len(levels), most) for levels in self._levels.values())
        indicators += (24 + 7) * len(self._dates)
        self.width = numbers + indicators + _MOST_WORDS * bool(texts)
        """About how many columns it makes."""

    def fit(self, table: Table) -> np.ndarray:
        return self._transformer.fit_transform(self._cells(table))

    def transform(self, table: Table) -> np.ndarray:
        return self._transformer.transform(self._cells(table))

    def _cells(self, table: Table) -> np.ndarray:
        """Numbers, codes and then texts. A number whose square would overflow counts as missing."""
        numbers = table.numbers.astype(np.float64)
        codes = [self._codes(table, name) for name in self._levels]
        for dates in (np.nan_to_num(table.column(name)) for name in self._dates):
            codes += [dates // HOUR % 24, dates // DAY % 7]  # The hour and the weekday.
        texts = (np.array([*table.levels[n], ""], object)[table.column(n)] for n in self._texts)
        return np.column_stack([np.where(abs(numbers) < 1e100, numbers, np.nan), *codes, *texts])

    def _codes(self, table: Table, name: str) -> np.ndarray:
        """As the training table numbers the levels. Another file has its own."""
        if table.levels[name] is self._levels[name]:
            return table.column(name)
        return match_levels(table.levels[name], self._levels[name])[table.column(name)]
