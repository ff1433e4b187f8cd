"""What a report is made from: a model's predictions for rows that it never saw."""

from typing import NamedTuple

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.data.table import Table
from moonlet.evaluation.baselines import (
    LinearBaseline,
    TrainingRows,
    cross_validation,
    linear_baseline,
)
from moonlet.evaluation.metrics import row_losses
from moonlet.features.target import Classes
from moonlet.io.reading import TableFile
from moonlet.tabular.copies import units_of
from moonlet.tabular.fit import Fit
from moonlet.tabular.folds import Method
from moonlet.tabular.held_out import HeldOut

NEW_CLASS = "(not in training)"


class Origin(NamedTuple):
    """A file that was read, and its number of rows."""

    file: TableFile
    rows: int


class Evaluation:
    """The result of training or evaluating, in the form that the plots take.

    Attributes
    ----------
    table, actual, predicted
        The unseen rows' inputs; their values, or indices into `classes`; and the predicted
        values, of shape (rows,), or probabilities, of shape (rows, classes).
    classes : list of str, or None for regression
    units
        Copies of a row, and rows of one group, share a number: they are not separate evidence.
    """

    def __init__(self, result: Fit | HeldOut) -> None:
        self.fit = result if isinstance(result, Fit) else None
        self.held = result.held_out if isinstance(result, Fit) else result
        self.model, held = self.held.model, self.held.rows
        target = self.model.target
        self.target, self.lines = target.names[0], held.lines
        self.table = held.table.select(list(self.model.encoder.used))
        self.classes: list[str] | None = None
        if isinstance(target, Classes):
            self.classes = [str(as_text(label)) for label in target.labels]
            self.classes += [NEW_CLASS] * bool((held.truth < 0).any())
            self.actual = np.where(held.truth < 0, target.outputs, held.truth)
        else:
            self.actual = held.truth[:, 0]
        self.predicted = self.shaped(self.held.outputs)
        units = units_of(held.encode(self.model.encoder, target), held.groups)
        self.units = np.unique(units, return_inverse=True)[1]

    def shaped(self, outputs: np.ndarray) -> np.ndarray:
        """The model's outputs in the shape of `predicted`. A new class gets no probability."""
        if self.classes is None:
            return outputs[:, 0]
        return np.pad(outputs, [(0, 0), (0, len(self.classes) - outputs.shape[1])])

    def predict(self, table: Table) -> np.ndarray:
        return self.shaped(self.model.predict(table).outputs)

    def predict_unseen(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """For altered copies of these `rows`, from the networks that never saw them."""
        return self.shaped(self.held.predict(table, rows))

    def losses(self, altered: Table, rows: np.ndarray) -> np.ndarray:
        scale = getattr(self.model.target, "scale", [1.0])[0]
        return row_losses(self.predict_unseen(altered, rows), self.actual[rows], scale)

    def linear_baseline(self) -> LinearBaseline | None:
        """On the splits that the model had, if those are known."""
        training = TrainingRows(self.table, self.actual, None)
        splits = cross_validation(self.units)
        if self.fit:
            sample, out_of_fold = self.fit.dataset.sample, self.held.out_of_fold
            truth, every = (
                sample.truth if self.classes else sample.truth[:, 0],
                np.arange(len(sample)),
            )
            own = [(every, np.arange(len(self.actual)))]
            if out_of_fold and self.held.method is not Method.VALIDATION:
                folds = {at.tobytes(): at for at in out_of_fold.positions}.values()
                own = [(np.setdiff1d(every, self.held.in_sample[fold]), fold) for fold in folds]
            if all(len(learned) > 1 for learned, _ in own):
                training = TrainingRows(sample.table.select(list(self.table.types)), truth, None)
                splits = own
        classes = len(self.classes or ())
        return linear_baseline(training, self.table, splits, classes) if splits else None

    def explain_split(self) -> str:
        """Where the unseen rows come from."""
        if self.fit is None:
            return "The scores come from a saved model, applied to this file."
        if self.held.method is Method.TEST:
            return "The scores come from the test file, which training did not use."
        if self.held.method is Method.TIME:
            return "The scores come from the latest rows, as predicted from the earlier ones alone."
        kept = "rows" if self.held.method is Method.ROWS else "groups of rows"
        return (
            f"Each of the model's networks was trained without some {kept}, and is scored on "
            "those alone. Together they usually do a little better."
        )
