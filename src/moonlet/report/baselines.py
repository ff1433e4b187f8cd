"""What a model has to beat: a constant guess, and a linear model."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from moonlet.plot.style import sample
from moonlet.report.trial import Trial
from moonlet.tables.spelling import match_levels
from moonlet.tables.table import Table
from moonlet.tabular.fitting import Labelled
from moonlet.tabular.targets import Classes

FOLDS = 5
LEAST_ROWS = 20
"""Fewer cannot be cross-validated to any purpose."""
_BUDGET = 12_000_000
"""Cells to fit on, in all splits together. A larger table is sampled."""
_CLASS_COST = 12
"""What each class adds to a row, in cells."""
_MOST_INDICATORS = 1000
_BLOCK = 4096

Split = tuple[np.ndarray, Any]
"""The rows of a pool to learn from, and an index of the unseen rows to predict."""


class Linear(NamedTuple):
    predicted: np.ndarray
    rows: int
    """The number of rows that it learned from."""


def constant_guess(trial: Trial) -> np.ndarray:
    """The training rows' mean, or their classes' shares, for every unseen row."""
    target = trial.model.target
    guess = target.shares if isinstance(target, Classes) else target.center
    return np.broadcast_to(trial.shaped(guess[None]), trial.predicted.shape)


def linear_model(trial: Trial) -> Linear | None:
    """Ridge or logistic regression, on the splits that the model had if those are known."""
    pool, splits = _training_splits(trial) or _cross_validation(trial)
    if not splits:
        return None
    table, classes = _with_levels_of(pool.table, trial.table), len(trial.classes or ())
    predicted, sizes = np.empty(trial.predicted.shape), []
    for training, unseen in splits:
        budget = _BUDGET // len(splits)
        predicted[unseen], size = _fit_and_predict(
            pool, training, table.take(unseen), classes, budget
        )
        sizes.append(size)
    return Linear(predicted, round(np.mean(sizes)))


def _training_splits(trial: Trial) -> tuple[Labelled, list[Split]] | None:
    if trial.fit is None:
        return None
    table, target, held = trial.source.table, trial.model.target, trial.held
    truth = target.read(table).reshape(len(table))
    usable = np.flatnonzero(truth >= 0 if trial.classes else np.isfinite(truth))
    pool, everything = Labelled(table.select(list(trial.table.types)), truth), slice(None)
    if trial.test is not None:
        return pool, [(usable, everything)]
    folds: list[Any] = [everything]
    if held.bag is not None:  # Several members may hold out the same fold.
        folds = list({places.tobytes(): places for places in held.bag.places}.values())
    splits = [(np.setdiff1d(usable, held.rows[fold]), fold) for fold in folds]
    return (pool, splits) if all(len(training) > 1 for training, _ in splits) else None


def _cross_validation(trial: Trial) -> tuple[Labelled, list[Split]]:
    pool, count = Labelled(trial.table, trial.actual), trial.units.max() + 1
    if count < LEAST_ROWS:
        return pool, []
    folds = sample(count, count)[trial.units] % FOLDS
    return pool, [(np.flatnonzero(folds != fold), folds == fold) for fold in range(FOLDS)]


def _fit_and_predict(
    pool: Labelled, rows: np.ndarray, table: Table, classes: int, budget: int
) -> Linear:
    numbers = table.numbers.shape[1]
    most_levels = int(np.clip(_MOST_INDICATORS // max(1, len(table.levels)), 4, 200))
    width = numbers + sum(min(len(levels), most_levels) for levels in table.levels.values())
    rows = rows[sample(len(rows), max(500, budget // (width + _CLASS_COST * classes)))]
    y = pool.truth[rows]
    if classes and len(np.unique(y)) == 1:
        return Linear(np.tile(np.arange(classes) == y[0], (len(table), 1)), len(rows))

    fill = SimpleImputer(add_indicator=True, keep_empty_features=True)
    indicate = OneHotEncoder(
        handle_unknown="ignore", max_categories=most_levels, sparse_output=False
    )
    model = make_pipeline(
        make_column_transformer(
            (make_pipeline(fill, StandardScaler()), slice(numbers)), remainder=indicate
        ),
        LogisticRegression(tol=3e-4) if classes else RidgeCV(np.logspace(-2, 4, 7)),
    )
    with warnings.catch_warnings():  # Its last steps barely move the score.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(_matrix(pool.table.take(rows)), y)
    method = model.predict_proba if classes else model.predict
    blocks = (table.take(slice(start, start + _BLOCK)) for start in range(0, len(table), _BLOCK))
    predicted = np.concatenate([method(_matrix(block)) for block in blocks])
    if not classes:
        return Linear(predicted, len(rows))
    probabilities = np.zeros((len(table), classes))  # The sample may lack a rare class.
    probabilities[:, model.classes_] = predicted
    return Linear(probabilities, len(rows))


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
