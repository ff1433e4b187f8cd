"""Scoring a file of any length in bounded memory."""

import numpy as np
import polars as pl

from moonlet.cli.applying import Application, Batch
from moonlet.cli.models import MatrixModel
from moonlet.data.frames import as_table
from moonlet.data.spelling import UNSEEN
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.target import Classes, Target
from moonlet.notes import counted, quoted
from moonlet.tabular.scoring import Score
from moonlet.tabular.tally import new_tally

SAMPLE_CELLS = 5_000_000
KEY, LINE = "\0key", "\0line"


class Evaluation:
    """One pass over the rows that have a true answer, which gives `score` and `notes`."""

    def __init__(self, applied: Application, keeps_sample: bool) -> None:
        self.applied, self._sample = applied, pl.DataFrame()
        self._random = np.random.default_rng(0)
        target, rows, new_labels = applied.model.target, 0, 0
        own, trivial, guess = new_tally(target), new_tally(target), None
        for batch in applied:
            truth = target.read(batch.table)
            if np.isinf(truth).any():
                line = batch.rows.lines[np.argwhere(np.isinf(truth))[0, 0]]
                raise MoonletError(f"{applied.file.at(line)}: the true answer is infinite.")
            known = truth != -1 if target.is_classifier else ~np.isnan(truth).any(axis=1)
            if not known.any():
                continue
            outputs, truth, weights = batch.outputs[known], truth[known], np.ones(known.sum())
            guess = self._guess(target, truth) if guess is None else guess
            own.add(outputs, truth, weights)
            trivial.add(np.broadcast_to(guess, outputs.shape), truth, weights)
            rows += len(truth)
            new_labels += int(np.sum(truth == UNSEEN)) if target.is_classifier else 0
            if keeps_sample:
                self._add_to_sample(batch, known)

        name = quoted(applied.columns[-1])
        if not rows:
            raise MoonletError(f"No row of {applied.file.name} has a value for {name}.")
        self.score = Score(own.figures(), trivial.figures(), rows, applied.file.name)
        self.notes = applied.notes
        if rows < applied.count:
            self.notes.append(f"Left out {counted(applied.count - rows, 'row')} with no {name}.")
        if new_labels:
            self.notes.append(
                f"{counted(new_labels, 'row')} had a class not seen in training: counted as wrong."
            )

    def sample(self) -> tuple[Table, np.ndarray]:
        """The rows that were scored, or a random part of them if they are many, and their lines."""
        table = as_table(self._sample, self.applied.types, self.applied.file.conventions)
        return table, self._sample[LINE].to_numpy()

    def _guess(self, target: Target, truth: np.ndarray) -> np.ndarray:
        """The training rows' mean or shares, or the first batch's if the model has none stored."""
        if not isinstance(self.applied.model, MatrixModel):
            return target.shares if isinstance(target, Classes) else target.center
        if not target.is_classifier:
            return truth.mean(axis=0)
        return np.bincount(truth[truth >= 0], minlength=target.outputs) / len(truth)

    def _add_to_sample(self, batch: Batch, known: np.ndarray) -> None:
        """The rows with the least random keys are an even sample of all rows so far."""
        keys = pl.Series(KEY, self._random.random(len(known)))
        rows = batch.frame.with_columns(keys, pl.Series(LINE, batch.rows.lines)).filter(known)
        both = pl.concat([self._sample, rows], how="diagonal")
        limit = max(1000, SAMPLE_CELLS // both.width)
        self._sample = both.filter(pl.col(KEY).rank("ordinal") <= limit)
