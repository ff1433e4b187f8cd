"""All that follows training: the score, the intervals, the threshold and the `Model` itself."""

from dataclasses import replace

import numpy as np

from moonlet.evaluation.score import Scorer, best_guess, without_class_weights
from moonlet.features.target import Quantities
from moonlet.tabular.fitted.intervals import Intervals
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.fitted.profile import Profile
from moonlet.tabular.held_out import HeldOut
from moonlet.tabular.members.selection import Selected
from moonlet.tabular.preparation import Prepared
from moonlet.tabular.repeats import with_repeats
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.folds import Method
from moonlet.tabular.targets import skew
from moonlet.tabular.targets.forecasting import error_drift
from moonlet.tabular.targets.threshold import with_threshold


def finish(prepared: Prepared, selected: Selected, settings: Settings) -> HeldOut:
    """The held-out rows, and with them the model."""
    bagging, rows, (ensemble, out_of_fold, _) = prepared.bagging, prepared.rows, selected
    target, split, class_weights = bagging.target, bagging.split, prepared.class_weights
    held = (prepared.validation or rows).take(out_of_fold.rows)
    guess, intervals, decided = target.guess, None, None
    if split.method is Method.TIME:  # The baseline too knows only the past.
        past = rows.take(split.learned_by(0))
        guess = best_guess(target, past.truth, past.weights)
    elif isinstance(target, Quantities):
        target = skew.with_matching_total(target, ensemble, bagging.sample)
    outputs = target.decode(out_of_fold.outputs)
    if isinstance(target, Quantities):
        drift = None if held.times is None else error_drift(outputs - held.truth, held.times)
        intervals = Intervals.fit(outputs, held.truth, target.low >= 0, drift)
    elif settings.threshold is not None:
        own = without_class_weights(held.weights, held.truth, class_weights)
        halves = split.folds.half[out_of_fold.rows]
        target, decided = with_threshold(
            target, settings.threshold, outputs, held.truth, own, halves
        )
    scorer = Scorer(target, guess, class_weights).add(outputs, held.truth, held.weights, decided)
    model = Model(
        bagging.encoder,
        ensemble.pruned(),
        target,
        intervals,
        rows.table.conventions,
        rows.table.named,
        scorer.score(split.method.value),
        prepared.notes,
        settings,
    )
    if split.method is Method.ROWS and settings.compact is False:
        model = with_repeats(model, bagging.sample, split.units, out_of_fold, held)
    in_sample = np.empty(0, int) if prepared.validation else prepared.in_sample[out_of_fold.rows]
    held_out = HeldOut(model, split.method, held, outputs, guess, out_of_fold, in_sample, decided)
    profile = Profile.fit(prepared.dataset, rows, model.encoder, held, held_out.predict)
    return replace(held_out, model=replace(model, profile=profile))
