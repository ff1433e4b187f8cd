"""What a model has to beat: a constant guess, and a linear model."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from moonlet.plot.style import sample
from moonlet.report.trial import Sample, Trial
from moonlet.tables.table import Table

FOLDS = 5
LEAST_ROWS = 20
"""Fewer cannot be cross-validated to any purpose."""
_BUDGET = 6_000_000
"""Cells to fit on, which take about a second. A larger table is sampled."""
_CLASS_COST = 12
"""What each class adds to a row, in cells."""
_MOST_INDICATORS = 1000
_BLOCK = 4096


class Linear(NamedTuple):
    predicted: np.ndarray
    rows: int
    """The number of rows that it learned from."""


def constant_guess(trial: Trial) -> np.ndarray:
    """The mean, or the classes' shares, for every unseen row."""
    guess = trial.guess
    if guess is None:
        y = (trial.training or trial.unseen).y
        guess = y.mean() if trial.classes is None else _shares(y, len(trial.classes))
    return np.broadcast_to(guess, trial.predicted.shape)


def linear_model(trial: Trial) -> Linear | None:
    """Ridge or logistic regression's predictions for the unseen rows, if there is enough data."""
    classes, (table, y) = len(trial.classes or ()), trial.unseen
    if trial.training is not None:
        table = _with_levels_of(trial.training.table, table)
        return _fit_and_predict(trial.training, table, classes, _BUDGET)
    groups = np.arange(len(y)) if trial.groups is None else trial.groups
    distinct, groups = np.unique(groups, return_inverse=True)
    if len(y) < LEAST_ROWS or len(distinct) < FOLDS:
        return None
    folds = sample(len(distinct), len(distinct))[groups] % FOLDS
    predicted = np.empty(trial.predicted.shape)
    for is_held in (folds == fold for fold in range(FOLDS)):
        rest = Sample(table.take(~is_held), y[~is_held])
        fit = _fit_and_predict(rest, table.take(is_held), classes, _BUDGET // 3)
        predicted[is_held] = fit.predicted
    return Linear(predicted, fit.rows)


def _fit_and_predict(training: Sample, table: Table, classes: int, budget: int) -> Linear:
    numbers = table.numbers.shape[1]
    most_levels = int(np.clip(_MOST_INDICATORS // max(1, len(table.levels)), 4, 200))
    width = numbers + sum(min(len(levels), most_levels) for levels in table.levels.values())
    rows = sample(len(training.y), max(500, budget // (width + _CLASS_COST * classes)))
    y = training.y[rows]
    if classes and len(np.unique(y)) == 1:
        return Linear(np.tile(_shares(y, classes), (len(table), 1)), len(rows))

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
        model.fit(_matrix(training.table.take(rows)), y)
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
        known = {level: code for code, level in enumerate(other.levels[name])}
        column[:] = np.array([*(known.get(level, -2) for level in table.levels[name]), -1])[column]
    return replace(table, codes=codes, levels=other.levels)


def _shares(y: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(y, minlength=classes) / len(y)
