"""What a report is made from: a model's predictions of one target, beside the truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.data.table import Table
from moonlet.dataset.examples import Examples
from moonlet.evaluation.metrics import loss_name, positive_class, row_losses
from moonlet.evaluation.score import Score, Scorer
from moonlet.features.target import Classes, Quantities
from moonlet.plot.model_adapter import title_of
from moonlet.plot.wording import distinct_lines, number, with_unit
from moonlet.tabular.fit import Fit
from moonlet.tabular.held_out import HeldOut
from moonlet.tabular.splitting.copies import units_of
from moonlet.tabular.splitting.folds import Method

RARE = 0.2
"""Below this share of the rows, accuracy says little about a class."""


class Evaluation:
    """The result of training or evaluating, in the form that the plots take.

    Attributes
    ----------
    table : the scored rows' inputs
    classes : list of str, or None for regression
        The model's, and then any that only these rows have.
    actual : values, or indices into `classes`
    predicted : values of shape (rows,), or probabilities of shape (rows, the model's classes)
    positive : of two classes, the one that the report speaks of
    """

    def __init__(self, result: Fit | HeldOut, output: int = 0) -> None:
        self.fit = result if isinstance(result, Fit) else None
        self.held = result.held_out if isinstance(result, Fit) else result
        self.model, rows, self._output = self.held.model, self.held.rows, output
        target = self.model.target
        self.target = target.names[output]
        self.table = rows.table.select(list(self.model.encoder.used))
        self.weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        self.loss = self.model.loss_of(output)
        self.classes: list[str] | None = None
        self.actual, self.positive = self.of_target(rows.truth).copy(), None
        if isinstance(target, Classes):
            self.classes = [str(as_text(label)) for label in target.labels]
            self.positive = positive_class(target.shares)
            if rows.new_labels is not None:
                is_new = rows.truth < 0
                labels, codes = np.unique(rows.new_labels[is_new], return_inverse=True)
                self.classes += labels.tolist()
                self.actual[is_new] = target.outputs + codes
        self.predicted = self.of_target(self.held.outputs)

    @property
    def is_known(self) -> np.ndarray:
        """A mask of the rows that are not of a new class."""
        return self.held.rows.truth >= 0 if self.classes else np.ones(len(self.actual), bool)

    @property
    def is_rare(self) -> bool:
        """Whether few of the rows are of the `positive` class."""
        return self.positive is not None and np.mean(self.actual == self.positive) < RARE

    @property
    def loss_name(self) -> str:
        return loss_name(bool(self.classes), self.loss)

    @property
    def texts(self) -> list[str]:
        """The columns that the model reads as text."""
        return [text.name for text in self.model.encoder.texts]

    @cached_property
    def chosen(self) -> np.ndarray:
        """The predicted classes, as indices into `classes`."""
        target, decided = self.model.target, self.held.decided
        assert isinstance(target, Classes)
        return target.decide(self.predicted) if decided is None else decided

    @property
    def threshold(self) -> float | None:
        """The probability from which the `positive` class is predicted, if the user set one."""
        of_second = getattr(self.model.target, "threshold", None)
        return of_second if of_second is None or self.positive else 1 - of_second

    @cached_property
    def class_names(self) -> list[str]:
        """`classes`, short enough for a sentence."""
        return distinct_lines(self.classes or (), 40)

    @cached_property
    def units(self) -> np.ndarray:
        """Copies of a row, and rows of a group, share a number: they are not separate evidence."""
        rows, model = self.held.rows, self.model
        plain = Examples(model.encoder.transform(rows.table), model.target.encode(rows.truth))
        return np.unique(units_of(plain, rows.groups), return_inverse=True)[1]

    def titles(self, names: Sequence[str], most: int) -> list[str]:
        """What to call these columns. An array's are x0, x1 and so on, as in the plots."""
        inputs = self.held.rows.table
        return distinct_lines(
            (title_of(inputs, n) if n in inputs.types else n for n in names), most
        )

    def of_target(self, outputs: np.ndarray) -> np.ndarray:
        """Of a regression's outputs or truth, this target's column. Those of classes stay whole."""
        return outputs if self.model.target.is_classifier else outputs[:, self._output]

    def predict(self, table: Table) -> np.ndarray:
        return self.of_target(self.model.predict(table).outputs)

    def losses(self, predicted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The model's loss for each of these rows, had it been given this prediction."""
        target, truth = self.model.target, self.of_target(self.held.rows.truth)[rows]
        scale = target.scale[self._output] if isinstance(target, Quantities) else 1.0
        return row_losses(predicted, truth, self.loss, scale)

    def altered_losses(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """For altered copies of these `rows`, from the networks that never saw them."""
        return self.losses(self.of_target(self.held.predict(table, rows)), rows)

    def score(
        self, predicted: np.ndarray, guess: np.ndarray, rows: np.ndarray, decided: np.ndarray | None
    ) -> Score:
        """The command's figures for these rows, had they been given these predictions."""
        target, actual = self.model.target, self.actual[rows]
        if isinstance(target, Quantities):
            predicted, actual = predicted[:, None], actual[:, None]
            if target.outputs > 1:
                target = replace(Quantities.fit([self.target], actual), quantile=target.quantile)
        fit = None if self.held.method is Method.TEST else self.fit  # Test rows have no weights.
        scorer = Scorer(target, guess, fit.class_weights if fit else None)
        return scorer.add(predicted, actual, self.weights[rows], decided).score("")

    @property
    def unit(self) -> str:
        """The target's, such as $ or kg, if its cells were written with one."""
        return self.model.conventions.get("units", {}).get(self.target, "")

    def amount(self, value: float, digits: int = 3) -> str:
        return with_unit(number(value, digits), self.unit)
