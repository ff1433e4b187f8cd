"""The rows behind a score, and what the model made of them."""

from dataclasses import dataclass, field

import numpy as np

from moonlet.data.table import Table
from moonlet.dataset.examples import Labelled
from moonlet.evaluation.score import Score, Scorer
from moonlet.features.target import Classes
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.members.selection import OutOfFold
from moonlet.tabular.splitting.folds import Method


@dataclass(frozen=True)
class HeldOutRows:
    """The rows behind a score, each predicted by networks that had not learned from it.

    Attributes
    ----------
    rows : their positions from 0 in `X`, or in `X_val` if it was given. For a file, their lines.
    truth, predictions : labels or numbers, shaped like the result of `predict`
    probabilities : as from `predict_proba`. None for regression.
    """

    rows: np.ndarray
    truth: np.ndarray
    predictions: np.ndarray
    probabilities: np.ndarray | None = None


@dataclass(frozen=True)
class HeldOut:
    """Rows that the networks which predicted them had not learned from."""

    model: Model
    method: Method
    rows: Labelled
    outputs: np.ndarray
    """As `Prediction.outputs`."""
    guess: np.ndarray
    """What the baseline predicts for every row."""
    out_of_fold: OutOfFold | None = None
    """None if the whole model predicted them."""
    in_sample: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Where they are in the dataset's sample, if they come from it."""
    decided: np.ndarray | None = None
    """The class that each was given, where the other half of them chose the threshold."""
    in_training: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Of test rows, those that the training rows hold too."""

    @property
    def score(self) -> Score:
        if self.out_of_fold:  # The fit has scored them, and knows about class weights.
            return self.model.score
        scorer = Scorer(self.model.target, self.guess)
        return scorer.add(self.outputs, self.rows.truth, self.rows.weights).score(self.method.value)

    def in_users_terms(self) -> HeldOutRows:
        target, truth = self.model.target, self.rows.truth
        if isinstance(target, Classes):
            decided = target.decide(self.outputs) if self.decided is None else self.decided
            labels = target.labels
            return HeldOutRows(self.rows.lines, labels[truth], labels[decided], self.outputs)
        columns = 0 if target.is_flat else slice(None)
        return HeldOutRows(self.rows.lines, truth[:, columns], self.outputs[:, columns])

    def predict(self, table: Table, origins: np.ndarray | None = None) -> np.ndarray:
        """`outputs` for altered rows, again from networks to which each is new.

        `origins` says which of these rows each came from. By default, all of them in order.
        """
        if self.out_of_fold is None:
            return self.model.predict(table).outputs
        origins, parts = np.arange(len(table)) if origins is None else origins, self.rows.parts
        X = self.model.encoder.transform(table, None if parts is None else parts[origins])
        return self.model.target.decode(self.out_of_fold.predict(X, origins))


def predict_test_rows(model: Model, rows: Labelled, n_jobs: int | None = None) -> HeldOut:
    outputs = model.predict(rows.table, n_jobs).outputs
    return HeldOut(model, Method.TEST, rows, outputs, model.target.guess)
