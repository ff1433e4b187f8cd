"""What a model has to beat: a constant guess, and a linear model."""

from collections.abc import Callable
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
from moonlet.dataset.examples import Labelled
from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.optimizers import Adam, CosineDecay
from moonlet.plot.style import sample
from moonlet.report.evaluation import Evaluation
from moonlet.tabular.folds import Method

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
"""The rows of a pool to learn from, and the unseen rows to predict."""
Learner = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], np.ndarray]]


class Linear(NamedTuple):
    predicted: np.ndarray
    rows: int
    """The number of rows that it learned from, in an average split."""
    share: float
    """Their share of the rows that it might have learned from."""


def constant_guess(evaluation: Evaluation) -> np.ndarray:
    """The training rows' mean, or their classes' shares, for every unseen row."""
    guess = evaluation.held.guess
    return np.broadcast_to(evaluation.shaped(guess[None]), evaluation.predicted.shape)


def linear_model(evaluation: Evaluation) -> Linear | None:
    """Ridge or logistic regression, on the splits that the model had if those are known."""
    pool, splits = _training_splits(evaluation) or _cross_validation(evaluation)
    if not splits:
        return None
    encoder, width = _encoder(pool.table)
    rows = np.unique(np.concatenate([training for training, _ in splits]))
    chosen = rows[sample(len(rows), max(1000, MOST_CELLS // width))]
    X, y = encoder.fit_transform(_matrix(pool.table.take(chosen))), pool.truth[chosen]
    learn = partial(_logistic, len(evaluation.classes)) if evaluation.classes else _ridge(X, y)

    table = _with_levels_of(pool.table, evaluation.table)
    predicted, sizes = np.empty(evaluation.predicted.shape), []
    for training, unseen in splits:
        own = np.isin(chosen, training)
        predict = learn(X[own], y[own])
        sizes.append(own.sum())
        for block in np.array_split(unseen, -(-len(unseen) // _BLOCK)):
            predicted[block] = predict(encoder.transform(_matrix(table.take(block))))
    return Linear(predicted, round(np.mean(sizes)), len(chosen) / len(rows))


def _training_splits(evaluation: Evaluation) -> tuple[Labelled, list[Split]] | None:
    if evaluation.fit is None:
        return None
    sample, out_of_fold = evaluation.fit.dataset.sample, evaluation.held.out_of_fold
    truth, every = (
        sample.truth if evaluation.classes else sample.truth[:, 0],
        np.arange(len(sample)),
    )
    pool = Labelled(sample.table.select(list(evaluation.table.types)), truth, sample.lines)
    if out_of_fold is None or evaluation.held.method is Method.VALIDATION:
        return pool, [(every, np.arange(len(evaluation.actual)))]
    # Several members may hold out the same fold.
    folds = {positions.tobytes(): positions for positions in out_of_fold.positions}.values()
    splits = [(np.setdiff1d(every, evaluation.held.in_sample[fold]), fold) for fold in folds]
    return (pool, splits) if all(len(training) > 1 for training, _ in splits) else None


def _cross_validation(evaluation: Evaluation) -> tuple[Labelled, list[Split]]:
    pool, count = (
        Labelled(evaluation.table, evaluation.actual, evaluation.lines),
        evaluation.units.max() + 1,
    )
    if count < LEAST_ROWS:
        return pool, []
    folds = sample(count, count)[evaluation.units] % FOLDS
    return pool, [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(FOLDS)]


def _ridge(X: np.ndarray, y: np.ndarray) -> Learner:
    """The best penalty hardly depends on the number of rows, so a sample settles it."""
    alpha = RidgeCV(np.logspace(-2, 4, 7)).fit(X[:800], y[:800]).alpha_
    return lambda X, y: Ridge(alpha).fit(X, y).predict


def _logistic(classes: int, X: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The loss and penalty of scikit-learn's `LogisticRegression`, which is too slow for this."""
    net = Network(X.shape[1], [Dense(classes, "softmax")], random_state=0)
    net.layers[0].weights[:] = 0
    steps = np.clip(_PRODUCTS / (_BATCH * X.shape[1] * classes), 500, 2000)
    epochs = int(np.ceil(steps / np.ceil(len(X) / _BATCH)))
    optimizer = Adam(0.1, schedule=CosineDecay())
    net.fit(X, y, optimizer=optimizer, epochs=epochs, batch_size=_BATCH, l2=1 / len(X))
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
