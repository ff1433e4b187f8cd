"""Prices, counts and claims: links, losses, the floor at zero and lopsided intervals."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MoonletError, TabularRegressor
from moonlet.tabular.fitted.intervals import Intervals
from moonlet.tabular.variance import variance_power

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 2000, 3))


def regress(y, sample_weight=None, **settings):
    return TabularRegressor("fast", random_state=0, **settings).fit(X, y, sample_weight)


def mean_price(X):
    return np.exp(8 + 1.5 * X[:, 0] + 0.8 * X[:, 1])


def claims(X, seed):
    random = np.random.default_rng(seed)
    is_claimed = random.random(len(X)) < 1 / (1 + np.exp(2 - X[:, 0]))
    return is_claimed * random.gamma(2, 100, len(X))


PRICE = mean_price(X) * RANDOM.lognormal(-0.045, 0.3, len(X))


def test_cheap_rows_are_predicted_as_well_as_dear_ones(tmp_path):
    model = regress(PRICE)
    assert np.median(abs(model.predict(NEW) / mean_price(NEW) - 1)) < 0.04
    truth = mean_price(NEW) * np.random.default_rng(1).lognormal(-0.045, 0.3, len(NEW))
    lower, upper = model.predict_interval(NEW).T
    for rows in np.array_split(((lower < truth) & (truth < upper))[mean_price(NEW).argsort()], 8):
        assert 0.8 < rows.mean() < 0.97
    model.save(tmp_path / "model")
    loaded = moonlet.load(tmp_path / "model")
    assert_array_equal(loaded.predict_interval(NEW), model.predict_interval(NEW))
    assert loaded.model_.target.guess == pytest.approx(PRICE.mean())
    assert_array_equal(regress(PRICE, n_jobs=1).predict(NEW), model.predict(NEW))


def test_claims_add_up_and_their_intervals_start_at_zero():
    y, later = claims(X, 1), claims(NEW, 2)
    model = regress(y)
    assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.02)
    lower, upper = model.predict_interval(NEW).T
    assert model.predict(NEW).min() >= 0 and not lower.any()
    assert 0.87 < np.mean(later <= upper) < 0.96


def test_weights_count_in_the_total():
    y = claims(X, 1)
    weights = np.where(y > 0, 3.0, 1.0)
    total = weights @ regress(y, weights).predict(X)
    assert total == pytest.approx(weights @ y, rel=0.06)


def test_bounds_overrule_the_floor():
    y, far = np.maximum(X[:, 0], 0), 3 * NEW
    assert regress(y, loss="squared_error").predict_interval(far).min() == 0
    assert regress(y, bounds=(None, 2)).predict_interval(far).min() == 0
    assert regress(y, bounds=(-math.inf, None)).predict_interval(far).min() < 0


def test_a_skewed_target_beside_one_that_is_not():
    other = -20 + 5 * X[:, 2] + RANDOM.normal(size=len(X))
    prices, others = regress(np.column_stack([PRICE, other])).predict(NEW).T
    assert np.median(abs(prices / mean_price(NEW) - 1)) < 0.08
    assert np.sqrt(np.mean((others + 20 - 5 * NEW[:, 2]) ** 2)) < 0.6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("settings", "factor"),
    [
        *(({"loss": loss}, 1) for loss in ("squared_error", "poisson", "gamma", "tweedie")),
        ({"loss": "absolute_error"}, math.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, math.log(10)),
    ],
    ids=str,
)
def test_each_loss_predicts_what_it_should_of_an_exponential(settings, factor):
    y = np.random.default_rng(1).exponential(np.exp(0.7 * X[:, 0]))
    model = regress(y, **settings)
    assert np.median(model.predict(NEW) / np.exp(0.7 * NEW[:, 0])) == pytest.approx(factor, rel=0.1)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (X[:, 0], {"loss": "poisson"}, "values of 0 or more, but the target 'target' holds -3"),
        (claims(X, 1), {"loss": "gamma"}, '"tweedie" takes zeros'),
        (PRICE, {"loss": "huber"}, "unknown loss"),
        (PRICE, {"quantile": 0.9}, 'needs the loss "quantile"'),
    ],
)
def test_a_loss_that_does_not_fit_is_refused(y, settings, message):
    with pytest.raises(MoonletError, match=message):
        regress(y, **settings)


@pytest.mark.parametrize(
    "settings", [{"loss": "quantile", "quantile": 0.9}, {"loss": "absolute_error"}]
)
def test_a_quantile_is_compared_with_guessing_that_quantile(settings, tmp_path):
    noise = np.random.default_rng(1).exponential(size=len(X))
    with pytest.warns(moonlet.MoonletWarning, match="no better than guessing"):
        model = regress(noise, **settings)
    model.save(tmp_path / "model.moonlet")
    guess = moonlet.load(tmp_path / "model.moonlet").model_.target.guess
    assert_allclose(guess, np.quantile(noise, settings.get("quantile", 0.5)), rtol=0.01)
    assert regress(noise + X[:, 0], **settings).validation_score_.beats_guessing


def test_the_variance_power_of_counts_and_prices():
    mean = np.exp(1 + X[:, :1]).repeat(3, axis=1)
    draws = RANDOM.normal(mean[:, 0]), RANDOM.poisson(mean[:, 0]), RANDOM.gamma(4, mean[:, 0] / 4)
    assert_array_equal(variance_power(mean, np.column_stack(draws), np.ones(len(X))), [0, 1, 2])


def test_intervals_follow_lopsided_errors():
    predicted = RANDOM.normal(size=(20_000, 1))
    intervals = Intervals.fit(predicted, predicted + RANDOM.exponential(size=(20_000, 1)) - 1)
    ends = intervals.ends(np.zeros((1, 1)), 0.9).ravel()
    assert_allclose(ends, -np.log([0.95, 0.05]) - 1, rtol=0.05)


@pytest.mark.parametrize(("rows", "coverage"), [(19, 0.9), (19, 0.95), (30, 0.8)])
def test_intervals_from_few_errors_cover_what_they_say(rows, coverage):
    random, zeros = np.random.default_rng(0), np.zeros((rows, 4000))
    lower, upper = Intervals.fit(zeros, random.normal(size=zeros.shape)).ends(zeros[:1], coverage)
    new = random.normal(size=(100, 4000))
    covered = np.mean((lower <= new) & (new <= upper))
    assert coverage - 0.005 < covered < coverage + 0.025


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_target_that_is_always_zero_has_a_variance_power_too():
    zeros = np.zeros((50, 1), np.float32)
    assert 0 <= variance_power(zeros, zeros + 1, np.ones(50))[0] <= 2
