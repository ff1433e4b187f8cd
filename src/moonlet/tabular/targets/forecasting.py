"""What a regressor that was split by time takes from its forecasts of the latest rows."""

from dataclasses import replace

import numpy as np

from moonlet.dataset.roles import Roles
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.fitted.trend import Trend
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.selection import Selected

_TIMES, _ROWS = 12, 256  # To measure a trend, this many rows are predicted at this many times.
_END = 0.998  # The quantile that counts as the last time, so that a mistyped year does not.
# None of a trend goes on below the first figure, and all of it above the second.
_BORNE_OUT = 0.4, 0.8  # The share of it that the latest rows showed.
_STRAIGHT = 0.75, 0.9  # The share of the course's variance that a line explains.
_PERIODS = 8  # Into which the latest rows are cut, to see how their errors drift.


def with_trend(selected: Selected, bagging: Bagging, roles: Roles) -> Selected:
    """A trend goes on if the whole range has a straight one, and the past foretold its end.

    A season, a jump or a wandering level often passes one of these tests, and seldom both.
    """
    encoder, sample, split = bagging.encoder, bagging.sample, bagging.split
    has_many_times = split.timeline and len(split.timeline.starts) and not roles.time_parts
    if bagging.target.is_classifier or not has_many_times or roles.time not in encoder.sources:
        return selected
    ensemble, out_of_fold, curves = selected
    column = encoder.output_of(roles.time)
    past, _ = _learned_trend(out_of_fold.ensemble, sample.X[split.learned_by(0)], column)
    whole, straightness = _learned_trend(ensemble, sample.X, column)

    X, y, weights = sample.take(out_of_fold.rows)
    level = out_of_fold.ensemble.predict(past.held(encoder.as_if_new(X)), n_jobs=1)
    rise = past.continued(level, X) - level
    borne_out = _ratio(*np.average([rise * (y - level), rise**2], axis=1, weights=weights))
    shares = np.interp(borne_out, _BORNE_OUT, [0, 1]) * np.interp(straightness, _STRAIGHT, [0, 1])
    # The model's trend is held to the direction and the steepness that were tried.
    tried = _ratio(*(trend.slope + trend.growth * level.mean(axis=0) for trend in (past, whole)))
    past, whole = past.scaled(shares), whole.scaled(shares * tried.clip(0, 1))

    forecasters = replace(out_of_fold.ensemble, trend=past)
    forecasts = replace(out_of_fold, ensemble=forecasters, outputs=past.continued(level, X))
    return Selected(replace(ensemble, trend=whole), forecasts, curves)


def error_drift(errors: np.ndarray, times: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each target: how much of the error is a bias that lasts a whole period."""
    errors = _ratio(errors, abs(errors).max(axis=0))[np.argsort(times, kind="stable")]
    periods = np.array_split(errors, min(_PERIODS, len(errors)))
    shared = np.mean([period.mean(axis=0) ** 2 for period in periods], axis=0)
    return np.sqrt(_ratio(shared, np.square(errors).mean(axis=0)))


def _learned_trend(ensemble: Ensemble, X: np.ndarray, column: int) -> tuple[Trend, np.ndarray]:
    """Move some of its training rows through time. Gives the line they follow, and how closely."""
    end = float(np.quantile(X[:, column], _END, method="lower"))
    times = np.quantile(X[:, column].astype(np.float64), (np.arange(_TIMES) + 0.5) / _TIMES)
    rows = X[np.random.default_rng(0).permutation(len(X))[:_ROWS]]
    moved = np.tile(rows, (_TIMES, 1))
    moved[:, column] = times.repeat(len(rows))
    outputs = ensemble.predict(moved, n_jobs=1).reshape(_TIMES, len(rows), -1)
    slopes, levels = _line(times[:, None, None] - end, outputs)
    growth, slope = _line(levels, slopes)
    explained = slopes.mean(axis=0) ** 2 * times.var()
    return Trend(column, end, slope, growth), _ratio(explained, outputs.mean(axis=1).var(axis=0))


def _line(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and intercept along the first axis. The slope is 0 if `x` hardly varies."""
    deviations = x - x.mean(axis=0)
    slope = (deviations * y).mean(axis=0) / (np.square(deviations).mean(axis=0) + 1e-3)
    return slope, y.mean(axis=0) - slope * x.mean(axis=0)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below == 0, np.inf, below)
