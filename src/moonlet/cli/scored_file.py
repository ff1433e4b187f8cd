"""Scoring a file of any length in bounded memory."""

import numpy as np

from moonlet.adapter import MatrixModel
from moonlet.cli.applying import FilePredictor
from moonlet.dataset.batches import KEYS, Batch, joined
from moonlet.dataset.notes import unlabelled_rows
from moonlet.dataset.roles import Roles
from moonlet.dataset.summary import sample_size
from moonlet.errors import MoonletError
from moonlet.evaluation.class_coverage import ClassCoverage
from moonlet.evaluation.score import Scorer, best_guess
from moonlet.notes import Interface, counted, note, quoted
from moonlet.tabular.fitted.model import Model


@note
def sampled_rows(say: Interface, count: int) -> str:
    return f"This page is based on a random sample of {counted(count, 'row')}."


class ScoredFile:
    """One pass over the rows that have a true answer.

    Attributes
    ----------
    score, notes
    sample : those rows, or a random part of them if they are many. Kept only if asked for.
    """

    def __init__(self, applied: FilePredictor, keeps_sample: bool) -> None:
        self.sample: Batch | None = None
        target, random = applied.model.target, np.random.default_rng(0)
        scorer, coverage = None, ClassCoverage(target)
        roles = Roles(target.names)
        for rows, table, prediction in applied:
            is_labelled = roles.is_labelled(table)
            if not is_labelled.any():
                continue
            batch = Batch(table, random.integers(KEYS, size=len(table)), rows.lines)
            batch = batch.take(is_labelled)
            labelled = batch.labelled(roles, target)
            truth = labelled.truth
            # A model that has no record of its training rows is compared with the first batch's.
            guess = best_guess(target, truth) if isinstance(applied.model, MatrixModel) else None
            scorer = (scorer or Scorer(target, guess)).add(prediction.outputs[is_labelled], truth)
            coverage.add(truth, labelled.new_labels)
            if keeps_sample:
                self._add_to_sample(batch)

        names = applied.columns[-len(target.names) :]
        if scorer is None:
            raise MoonletError(
                f"No row of {applied.file.name} has a value for {quoted(names[-1])}."
            )
        self.score, self.notes = scorer.score(applied.file.name), applied.notes
        if scorer.rows < applied.count:
            self.notes.append(unlabelled_rows(applied.count - scorer.rows, names))
        self.notes += coverage.notes()
        if isinstance(applied.model, Model):  # A leak flatters this score as it did the first.
            self.notes[:0] = applied.model.leaks

    def _add_to_sample(self, batch: Batch) -> None:
        """The rows with the least random keys are an even sample of all rows so far."""
        both = joined([self.sample, batch]) if self.sample else batch
        self.sample = both.take(np.sort(np.argsort(both.keys)[: sample_size(both.table)]))
