"""The linear baseline: ridge or logistic regression on the usual encoding of a table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from moonlet.data.spelling import match_levels
from moonlet.data.table import Table
from moonlet.evaluation.sampling import sample_rows
from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.optimizers import Adam, CosineDecay

FOLDS = 5
LEAST_ROWS = 20
"""Fewer cannot be cross-validated to any purpose."""
MOST_CELLS = 12_000_000
"""Of the encoded training rows. A larger table is sampled."""
_MOST_INDICATORS = 1000
_PRODUCTS = 5e9
"""Weights times rows that one logistic regression may work through."""
_BATCH = 256
_BLOCK = 4096

Split = tuple[np.ndarray, np.ndarray]
"""The training rows to learn from, and the scored rows to predict."""
Predict = Callable[[np.ndarray], np.ndarray]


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
    training: TrainingRows, scored: Table, splits: Sequence[Split], classes: int = 0
) -> LinearBaseline:
    """Predict each scored row by the split that holds it out. No classes means regression."""
    encoder, width = _encoder(training.table)
    rows = np.unique(np.concatenate([learned for learned, _ in splits]))
    chosen = rows[sample_rows(len(rows), max(1000, MOST_CELLS // width))]
    X, y = encoder.fit_transform(_matrix(training.table.take(chosen))), training.truth[chosen]
    weights = np.ones(len(y)) if training.weights is None else training.weights[chosen]
    learn = partial(_logistic, classes) if classes else partial(_ridge, _ridge_penalty(X, y))

    scored = _with_levels_of(training.table, scored)
    predicted, sizes = np.empty((len(scored), classes) if classes else len(scored)), []
    for learned, held_out in splits:
        own = np.isin(chosen, learned)
        predict = learn(X[own], y[own], weights[own] / weights.mean())
        sizes.append(own.sum())
        for block in np.array_split(held_out, -(-len(held_out) // _BLOCK)):
            predicted[block] = predict(encoder.transform(_matrix(scored.take(block))))
    return LinearBaseline(predicted, round(np.mean(sizes)), len(chosen) / len(rows))


def cross_validation(units: np.ndarray) -> list[Split]:
    """Folds that keep the rows of a unit together, or none if the units are too few."""
    distinct, units = np.unique(units, return_inverse=True)
    if len(distinct) < LEAST_ROWS:
        return []
    folds = sample_rows(len(distinct), len(distinct))[units] % FOLDS
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(FOLDS)]


def _ridge_penalty(X: np.ndarray, y: np.ndarray) -> float:
    """The best penalty hardly depends on the number of rows, so a sample settles it."""
    return RidgeCV(np.logspace(-2, 4, 7)).fit(X[:800], y[:800]).alpha_


def _ridge(penalty: float, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Predict:
    return Ridge(penalty).fit(X, y, weights).predict


def _logistic(classes: int, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Predict:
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


def _encoder(table: Table) -> tuple[ColumnTransformer, int]:
    """The usual preparation for a linear model, and about how many columns it makes."""
    numbers = table.numbers.shape[1]
    most = int(np.clip(_MOST_INDICATORS // max(1, len(table.levels)), 4, 200))
    fill = SimpleImputer(add_indicator=True, keep_empty_features=True)
    indicate = OneHotEncoder(handle_unknown="ignore", max_categories=most, sparse_output=False)
    scale = make_pipeline(fill, StandardScaler())
    width = numbers + sum(min(len(levels), most) for levels in table.levels.values())
    return make_column_transformer((scale, [*range(numbers)]), remainder=indicate), width


def _matrix(table: Table) -> np.ndarray:
    """Numbers and then codes. A number whose square would overflow counts as missing."""
    matrix = np.hstack([table.numbers, table.codes], dtype=np.float64)
    return np.where(np.abs(matrix) < 1e100, matrix, np.nan)


def _with_levels_of(other: Table, table: Table) -> Table:
    """`table` with its categories numbered as in `other`, which may come from another file."""
    codes = table.codes.copy()
    for name, column in zip(table.levels, codes.T, strict=True):
        if table.levels[name] is not other.levels[name]:
            column[:] = match_levels(table.levels[name], other.levels[name])[column]
    return replace(table, codes=codes, levels=other.levels)
