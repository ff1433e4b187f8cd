"""Targets that crowd against zero: a floor for their predictions, and the members' link and loss.

Prices, counts and claims are often products of effects, with noise that grows with the mean. An
exp link and a deviance suit them, and still predict the mean, which a model of the logarithm would
not. Whether they suit this table is left to small pilot networks and held-out rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.errors import MoonletError
from moonlet.evaluation.score import best_guess
from moonlet.features.target import Quantities
from moonlet.losses import Gamma, Loss, Poisson, Quantile, Tweedie
from moonlet.notes import quoted
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.folds import Method
from moonlet.tabular.variance import error_sizes, positive, variance_power

_DEVIANCES = "poisson", "gamma", "tweedie"
# A floor needs less evidence than an exp link. Values spread evenly from zero up get neither.
_LEAST_SKEWNESS, _FLOOR_SKEWNESS, _FLOOR_ZEROS = 0.75, 0.25, 0.02
_MOST_MEAN = 3  # Standard deviations. Further from zero, an exp link is all but linear.
_MOST_FACTOR = 1.25
_LEAST_PILOT_ROWS, _PILOT_ROWS, _PILOT_STEPS = 150, 6000, 400
_STANDARD_ERRORS = 2  # By which a pilot must lose, for its objective to be dropped.
_MOST_LOSS = 1.3  # Or by this factor, since a few huge errors make for a huge standard error too.


class _Objective(NamedTuple):
    """As in `Recipe`."""

    link: str
    loss: Loss | None


def for_settings(target: Quantities, rows: Labelled, settings: Settings) -> Quantities:
    """The target with its bounds, and measured from below if members may have an exp link."""
    least = rows.truth.min(axis=0)
    skewness = np.average(target.encode(rows.truth).astype(float) ** 3, 0, rows.weights)
    is_skewed = (skewness > _LEAST_SKEWNESS) & (target.mean < _MOST_MEAN * target.scale)
    is_skewed &= least >= 0
    if settings.loss in _DEVIANCES:
        _check_signs(target.names, least, settings.loss)
        is_skewed[:] = True
    is_crowded = (skewness > _FLOOR_SKEWNESS) | (np.mean(rows.truth == 0, axis=0) > _FLOOR_ZEROS)
    is_crowded &= (least >= 0) & (least < target.scale)
    target = target.within(settings.bounds, is_skewed | is_crowded)
    if settings.loss in ("quantile", "absolute_error"):  # The latter is least at the median.
        target = replace(target, quantile=float(settings.quantile))
        target = replace(target, at_quantile=best_guess(target, rows.truth, rows.weights))
    if not is_skewed.any() or settings.loss == "squared_error":
        return target
    # A network has one link for all its targets. It bends the others little, this far from zero.
    return replace(target, center=np.where(is_skewed, 0, least - _MOST_MEAN * target.scale))


def _check_signs(names: Sequence[str], least: np.ndarray, loss: str) -> None:
    for name, value in zip(names, least, strict=True):
        if value < 0 or (value == 0 and loss == "gamma"):
            advice = ' The loss "tweedie" takes zeros too.' * bool(value == 0)
            raise MoonletError(
                f'The loss "{loss}" needs values {"above 0" if loss == "gamma" else "of 0 or more"}'
                f", but the target {quoted(name)} holds {value:g}.{advice}"
            )


def with_link_and_loss(bagging: Bagging, settings: Settings) -> Bagging:
    """With the lineup's recipes turned into those for this target.

    Where pilots cannot tell two objectives apart, the recipes take them in turn, and the selection
    weighs them.
    """
    if not isinstance(bagging.target, Quantities):
        return bagging
    objectives = _candidates(bagging.target, bagging.sample.y, settings)
    members = bagging.lineup.members
    if len(objectives) > 1 and len(np.unique(bagging.split.units)) >= _LEAST_PILOT_ROWS:
        plain, objectives = objectives[-1], _best_of(objectives, members[0][0], bagging)
        if bagging.split.method is Method.TIME:  # Pilots cannot show how a link extrapolates.
            objectives = list(dict.fromkeys([plain, objectives[0]]))
    turns = dict(zip(dict.fromkeys(recipe for recipe, _ in members), cycle(objectives)))
    members = [(replace(recipe, **turns[recipe]._asdict()), fold) for recipe, fold in members]
    return replace(bagging, lineup=bagging.lineup._replace(members=members))


def _candidates(target: Quantities, y: np.ndarray, settings: Settings) -> list[_Objective]:
    if settings.loss in _DEVIANCES:
        return [_Objective("exp", Loss.by_name[settings.loss]())]
    is_skewed = (target.center != target.mean).any()
    if target.quantile is not None:
        links = ["exp", "identity"] if is_skewed else ["identity"]
        return [_Objective(link, Quantile(target.quantile)) for link in links]
    deviances = [Poisson(), Gamma() if y.min() > 0 else Tweedie()] if is_skewed else []
    return [*(_Objective("exp", loss) for loss in deviances), _Objective("identity", None)]


def _best_of(objectives: list[_Objective], like: Recipe, bagging: Bagging) -> list[_Objective]:
    """Those whose pilots are not clearly worse than the best, with the best first."""
    units, random = bagging.split.units, np.random.RandomState(bagging.seeds[0])
    is_held = (random.permutation(units.max() + 1) % 3 == 0)[units]
    own, at = (random.permutation(np.flatnonzero(m))[:_PILOT_ROWS] for m in (~is_held, is_held))
    held = bagging.sample.take(at)
    weights = held.relative_weights
    pilot = replace(like, hidden=(32, 32), batch=128, steps=_PILOT_STEPS)
    predictions = np.array(
        [_predict_with(replace(pilot, **each._asdict()), bagging, own, held) for each in objectives]
    )
    if (loss := objectives[0].loss) and loss.aims_at:
        losses = loss(predictions, held.y)
    else:
        losses = np.square((predictions - held.y) / error_sizes(predictions, held.y, weights))
    losses = weights * losses.sum(axis=2)
    order = losses.mean(axis=1).argsort(kind="stable")
    excess = losses - losses[order[0]]
    is_close = excess.mean(axis=1) <= _STANDARD_ERRORS * excess.std(axis=1) / np.sqrt(len(at))
    is_close &= losses.mean(axis=1) <= _MOST_LOSS * losses[order[0]].mean()
    return [objectives[each] for each in order if is_close[each]]


def _predict_with(recipe: Recipe, bagging: Bagging, own: np.ndarray, held: Examples) -> np.ndarray:
    """The outputs for the `held` rows, at the best check of a pilot trained on the rows `own`."""
    epochs = max(1, recipe.steps // -(-len(own) // recipe.batch))
    history = bagging.train_pilot(recipe, own, held, epochs)
    return history.outputs(history.best_check, 1.0)


def with_matching_total(target: Quantities, ensemble: Ensemble, rows: Examples) -> Quantities:
    """With a skewed target's scale adjusted, so that predictions add up to the rows' total.

    Where large values are few, the last batches shift a member's level by several percent.
    """
    is_skewed = (target.center == 0) & (target.mean > 0)
    if not is_skewed.any() or target.quantile is not None:
        return target
    weights = rows.relative_weights
    predicted, y = np.maximum(ensemble.predict(rows.X, 1), 1e-30), rows.y.astype(float)
    # The ratio of the totals may owe much to a few large rows. So it is followed only to within
    # the error of the factor that minimises the deviance, to which every row contributes.
    power = variance_power(predicted, y, weights)
    emphasis = weights[:, None] * positive(predicted) ** (1 - power)
    emphasis /= (emphasis * predicted).sum(axis=0)
    best, error = (emphasis * y).sum(axis=0), np.linalg.norm(emphasis * (y - predicted), axis=0)
    ratio = np.average(y, 0, weights) / np.average(predicted, 0, weights)
    low, high = best - _STANDARD_ERRORS * error, best + _STANDARD_ERRORS * error
    factor = ratio.clip(np.minimum(low, 1), np.maximum(high, 1))
    factor = factor.clip(1 / _MOST_FACTOR, _MOST_FACTOR)
    return replace(target, scale=np.where(is_skewed, factor, 1) * target.scale)
