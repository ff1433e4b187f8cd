"""Predictions for rows whose inputs are the same as those of some training rows.

Copies stay together in the folds, so the networks learn to predict *new* rows, and the score is for
such rows. Where many rows repeat, new ones will too, and the copies' own targets then say more than
any network. So the prediction is a weighted mean of those targets and of the ensemble's output,
which counts as `prior` rows.
"""

from dataclasses import replace

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.evaluation.score import Scorer
from moonlet.features.lookup import Cross, Lookup, exact_resolution
from moonlet.features.numeric import MISSING, VALUE, WORD
from moonlet.features.target import Quantities
from moonlet.tabular import notes
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.members.selection import OutOfFold

LEAST_SHARE = 0.05
"""Of the rows. If fewer repeat another, they are not worth a word."""
_EXACT_KINDS = VALUE, MISSING, WORD
_LEAST_REPEATS = 30
_LEAST_GAIN = 0.02  # Of the loss on all held-out rows.
_MOST_VALUES = 4_000_000
_PRIORS = 2.0 ** np.arange(-5, 6)


def with_repeats(
    model: Model, sample: Examples, units: np.ndarray, out_of_fold: OutOfFold, held: Labelled
) -> Model:
    """With a note on the rows that repeat, and their look-up if held-out rows gain by it."""
    encoder, target = model.encoder, model.target
    held_out, outputs = out_of_fold.rows, out_of_fold.outputs
    if encoder.texts or (isinstance(target, Quantities) and target.quantile is not None):
        return model  # A key cannot hold a text, and the copies' mean is no quantile.
    X, y, _ = sample
    if np.mean(np.bincount(units)[units] > 1) < LEAST_SHARE:
        return model  # In a coarse table too, whose networks have learned from the copies.
    # The calendar's features follow from a date's value, and exports round them differently.
    numbers = encoder.cross_fitted + np.flatnonzero(np.isin(encoder.numbers.kind, _EXACT_KINDS))
    inputs = np.array([*numbers, *encoder.category_outputs], np.int64)
    cross = Cross.of(X, inputs, np.array([exact_resolution(X[:, at]) for at in inputs]))
    keys, distinct, counts = np.unique(cross.keys(X), return_inverse=True, return_counts=True)
    has_copy = counts[distinct] > 1
    repeated = np.flatnonzero(has_copy[held_out])
    is_too_large = len(X) * target.outputs > _MOST_VALUES
    if len(repeated) < _LEAST_REPEATS or is_too_large:
        return model

    truth = np.eye(target.outputs)[y] if target.is_classifier else y.astype(np.float64)
    weights = sample.relative_weights
    terms = np.column_stack([weights, weights[:, None] * truth])
    totals = np.column_stack([np.bincount(distinct, term) for term in terms.T])
    others = totals[distinct[held_out]] - terms[held_out]

    def predicted(prior: float) -> np.ndarray:
        return (prior * outputs + others[:, 1:]) / (prior + others[:, :1])

    def loss(answers: np.ndarray) -> float:
        own = truth[held_out]
        losses = -own * np.log(answers + 1e-12) if target.is_classifier else (answers - own) ** 2
        return float(np.average(losses.sum(axis=1), weights=weights[held_out]))

    prior = min(_PRIORS, key=lambda prior: loss(predicted(prior)))
    lookup = None
    if loss(predicted(prior)) < (1 - _LEAST_GAIN) * loss(outputs):
        outputs = predicted(prior)
        totals = np.vstack([totals, np.zeros(totals.shape[1])])  # For a row that has no copy.
        values = np.column_stack([np.full(len(totals), prior), totals[:, 1:]])
        lookup = Lookup(cross, keys, (values / (prior + totals[:, :1]))[None])
    held = held.take(repeated)
    scorer = Scorer(target).add(target.decode(outputs[repeated]), held.truth, held.weights)
    metric = "log_loss" if target.is_classifier else "rmse"
    figure = scorer.score("").figures[metric]
    note = notes.repeated_rows(float(has_copy.mean()), metric, figure, lookup is not None)
    return replace(model, repeats=lookup, notes=[*model.notes, note])
