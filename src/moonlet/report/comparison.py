"""The model beside its baselines, on the same rows and with the same classes to choose from."""

from dataclasses import dataclass

import numpy as np

from moonlet.evaluation.baselines import (
    Fold,
    LinearBaseline,
    TrainingRows,
    cross_validation,
    linear_baseline,
)
from moonlet.evaluation.metrics import LEAST_PROBABILITY
from moonlet.evaluation.score import Score
from moonlet.notes import counted, percent
from moonlet.plot.wording import like
from moonlet.report.evaluation import Evaluation
from moonlet.tabular.splitting.folds import Method


@dataclass(frozen=True)
class Contender:
    name: str
    detail: str
    predicted: np.ndarray
    score: Score


class Comparison:
    """No model can be right about a class that it never met, so such rows are left out.

    Attributes
    ----------
    rows : those that are compared
    absent : a mask of the classes that no row has, if the contenders are told of them
    quantile : the one that the model predicts, if it does not predict the mean
    model, linear, guess : None where there is nothing to compare, or no fair linear model
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, guess = evaluation, evaluation.of_target(evaluation.held.guess[None])
        self.rows, self.absent = np.flatnonzero(evaluation.is_known), np.zeros(guess.size, bool)
        self.quantile = evaluation.loss.aims_at if evaluation.loss else None
        self.model: Contender | None = None
        self.linear: Contender | None = None
        self.guess: Contender | None = None
        if evaluation.classes:
            absent = np.bincount(evaluation.actual[self.rows], minlength=guess.size) == 0
            # A linear model that learns from these rows knows what they lack, and a guess of a
            # class that they lack would be a straw man.
            if evaluation.fit is None or absent[guess.argmax()]:
                self.absent = absent
            if np.sum(~self.absent) < 2:
                return
        self._guess = self._narrowed(guess)
        own, decided = evaluation.predicted[self.rows], evaluation.held.decided
        self.model = self._contender("this model", "a neural network", own, decided)
        self.guess = self._guessing()
        if self.quantile is None and (linear := self._fit_linear()):
            self.linear = self._linear_model(linear)

    @property
    def contenders(self) -> list[Contender]:
        return [each for each in (self.model, self.linear, self.guess) if each]

    @property
    def is_no_better_than_guessing(self) -> bool:
        return self.model is not None and not self.model.score.beats_guessing

    def losses(self, contender: Contender) -> np.ndarray:
        return self.evaluation.losses(contender.predicted, self.rows)

    def scores(self) -> dict[str, list[str]]:
        """Each measure's figure for each contender."""
        evaluation, actual = self.evaluation, self.evaluation.actual[self.rows]
        figures = [contender.score.figures for contender in self.contenders]
        if evaluation.classes is None:
            scores = {
                "Average error": [evaluation.amount(each["mae"]) for each in figures],
                "RMSE": [evaluation.amount(each["rmse"]) for each in figures],
            }
            return scores | (
                {"R²": [like(f["r2"], 0.1) for f in figures]} if np.ptp(actual) else {}
            )
        scores = {
            "Right": [percent(each["accuracy"]) for each in figures],
            "Log loss": [like(each["log_loss"], 0.1) for each in figures],
        }
        for title, name in ("AUC", "auc"), ("Average precision", "average_precision"):
            if figures and name in figures[0]:
                scores[title] = [like(each[name], 0.1) for each in figures]
        return scores

    def lead(self, ours: np.ndarray, theirs: np.ndarray) -> int:
        """1 if our losses are clearly lower, -1 if clearly higher, 0 if chance could explain it.

        Were the two alike, each gain would be as likely a loss, and the sum of the gains would have
        the variance used here. For right and wrong answers, this is McNemar's test.
        """
        units, weights = self.evaluation.units[self.rows], self.evaluation.weights[self.rows]
        gains = np.bincount(units, weights * (theirs - ours))
        gains = gains / (np.abs(gains).max() or 1)  # So that their squares cannot overflow.
        return int(np.sign(gains.sum())) if abs(gains.sum()) > 2 * np.linalg.norm(gains) else 0

    def _contender(
        self, name: str, detail: str, predicted: np.ndarray, decided: np.ndarray | None = None
    ) -> Contender:
        predicted = self._narrowed(predicted)
        score = self.evaluation.score(predicted, self._guess, self.rows, decided)
        return Contender(name, detail, predicted, score)

    def _narrowed(self, predicted: np.ndarray) -> np.ndarray:
        """Probabilities, given that no row is of an `absent` class."""
        if not self.absent.any():
            return predicted
        kept = np.where(self.absent, 0, np.maximum(predicted, LEAST_PROBABILITY))
        return kept / kept.sum(axis=1, keepdims=True)

    def _guessing(self) -> Contender:
        evaluation, predicted = self.evaluation, self._guess.repeat(len(self.rows), axis=0)
        if evaluation.classes is None:
            detail = f"always {evaluation.amount(predicted[0], 4)}"
            aim = "average" if self.quantile is None else f"{self.quantile:g} quantile"
            return self._contender(f"guessing the {aim}", detail, predicted)
        detail = f"always “{evaluation.class_names[self._guess.argmax()]}”"
        return self._contender(
            "guessing the commonest class", detail, predicted, predicted.argmax(axis=1)
        )

    def _linear_model(self, linear: LinearBaseline) -> Contender:
        method = "ridge regression" if self.evaluation.classes is None else "logistic regression"
        name, detail = "a linear model", f"{method}, fitted on {counted(linear.rows, 'row')}"
        share = linear.share
        if fit := self.evaluation.fit:
            share *= len(fit.dataset.sample) / fit.dataset.size
        else:
            detail += " of this table at a time"
        if share < 0.5:
            name += f" given only {percent(share)} of the rows"
            detail += ", to save time"
        return self._contender(name, detail, linear.predicted)

    def _fit_linear(self) -> LinearBaseline | None:
        """On the splits that the model had if those are known, and else cross-validated."""
        evaluation, rows = self.evaluation, self.rows
        table, classes = evaluation.table.take(rows), self.absent.size if evaluation.classes else 0
        if evaluation.fit and (splits := self._splits_of_fit(len(evaluation.fit.dataset.sample))):
            sample = evaluation.fit.dataset.sample
            inputs, truth = (
                sample.table.select(list(table.types)),
                evaluation.of_target(sample.truth),
            )
            training = TrainingRows(inputs, truth, evaluation.fit.sample_weights)
        else:
            training = TrainingRows(table, evaluation.actual[rows], evaluation.weights[rows])
            splits = cross_validation(evaluation.units[rows])
        return (
            linear_baseline(training, table, splits, classes, evaluation.texts) if splits else None
        )

    def _splits_of_fit(self, size: int) -> list[Fold]:
        held, every = self.evaluation.held, np.arange(size)
        if held.out_of_fold is None or held.method is Method.VALIDATION:
            return [(every, np.arange(len(self.rows)))]
        fit = self.evaluation.fit
        if fit and held.method is Method.TIME and (times := fit.dataset.sample.times) is not None:
            past = np.flatnonzero(times < times[held.in_sample].min())
            return [(past, np.arange(len(self.rows)))] * (len(past) > 1)
        # Several members may hold out the same fold.
        folds = {rows.tobytes(): rows for rows in held.out_of_fold.positions}.values()
        splits = [(np.setdiff1d(every, held.in_sample[fold]), fold) for fold in folds]
        return splits if all(len(learned) > 1 for learned, _ in splits) else []
