"""`TabularClassifier` and `TabularRegressor`, as their users meet them."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from moonlet import MoonletError, MoonletWarning, TabularClassifier, TabularRegressor
from moonlet.tabular.members.recipe import TableShape, lineup

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 3))
Y = X[:, 0] + X[:, 1] ** 2


def regress(*data, **options):
    return TabularRegressor("fast", random_state=0).fit(*data, **options)


def classify(*data, class_weight=None, **options):
    return TabularClassifier("fast", class_weight=class_weight, random_state=0).fit(
        *data, **options
    )


@parametrize_with_checks(
    [TabularClassifier("fast"), TabularRegressor("fast")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows fall in other batches",
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_every_kind_of_frame_gives_the_same_model(houses):
    frame, price = houses(150)
    expected = regress(frame, price).predict(frame)
    for same in pl.from_pandas(frame), pa.Table.from_pandas(frame), frame.to_numpy():
        assert_array_equal(regress(same, price.to_numpy()).predict(same), expected)


def test_threads_do_not_change_the_model():
    one, two = (TabularRegressor(random_state=0, n_jobs=n).fit(X[:60], Y[:60]) for n in (1, 2))
    assert_array_equal(one.predict(X), two.predict(X))


def test_units_do_not_change_the_model():
    expected = regress(X, Y).predict(X)
    predicted = regress(X * [1e-6, 1, 1e9] + [0, 500, 0], 3e5 + 5e4 * Y).predict(
        X * [1e-6, 1, 1e9] + [0, 500, 0]
    )
    assert r2_score(Y, expected) > 0.98
    assert_allclose((predicted - 3e5) / 5e4, expected, atol=1e-4)


def test_columns_match_by_name_and_odd_rows_are_counted(regressor, houses):
    frame, _ = houses(6, seed=1)
    shuffled = frame[frame.columns[::-1]].assign(extra="ignored")
    assert_array_equal(regressor.predict(shuffled), regressor.predict(frame))
    frame.loc[:1, "city"], frame.loc[1:3, "area"] = "Kyiv", [1e4, -np.inf, 140]
    assert regressor.unfamiliar(frame) == {"unseen": 2, "far_out": 2}
    assert np.isfinite(regressor.predict(frame)).all()
    assert regressor.predict(frame[:0]).shape == (0,)
    with pytest.raises(MoonletError, match="'area'"):
        regressor.predict(frame.drop(columns="area"))


def test_ids_and_constants_are_left_out_and_not_asked_for():
    frame = pd.DataFrame({"id": range(100), "x": X[:100, 0], "z": X[:100, 1], "same": 1})
    model = regress(frame, Y[:100])
    assert ["'id'" in model.notes_[0], "'same'" in model.notes_[1]] == [True, True]
    assert_array_equal(model.predict(frame[["x", "z"]]), model.predict(frame))
    model.set_params(use=["id"], ignore=[2], categorical="same").fit(frame, Y[:100])
    assert list(model.model_.encoder.used) == ["id", "x"]


def test_a_line_goes_on_past_its_training_range():
    x = np.linspace(0, 10, 300)[:, None]
    assert_allclose(regress(x, 3 * x[:, 0]).predict([[-0.5], [10.5]]), [-1.5, 31.5], atol=1)


def test_bounds_hold_predictions_and_intervals():
    model = TabularRegressor("fast", bounds=(0, 1), random_state=0).fit(X, Y)
    for values in model.predict(X), model.predict_interval(X):
        assert (values.min(), values.max()) == (0, 1)


def test_a_weekly_cycle_and_a_trend_are_learned():
    days = pd.Series(pd.date_range("2021-01-01", periods=630))
    sales = 0.02 * days.index + 10 * (days.dt.day_of_week == 5)
    frame = days.to_frame("day")
    assert_allclose(regress(frame[:616], sales[:616]).predict(frame[616:]), sales[616:], atol=1.5)


def test_twenty_rows_and_a_class_of_one():
    x = np.arange(20.0)[:, None]
    model = classify(x, ["low"] * 10 + ["high"] * 9 + ["odd"])
    assert model.predict([[2], [14]]).tolist() == ["low", "high"]
    assert np.isfinite(model.predict_log_proba(x)).all()


def test_many_levels():
    random = np.random.default_rng(0)
    effects, shops = random.normal(size=500), random.integers(500, size=6000)
    frame, y = (
        pd.DataFrame({"shop": [f"s{n}" for n in shops]}),
        effects[shops] + random.normal(0, 0.3, 6000),
    )
    assert regress(frame[:5000], y[:5000]).score(frame[5000:], y[5000:]) > 0.85


def test_several_targets_with_intervals():
    model = regress(X[:300], np.column_stack([Y, 1000 * X[:, 2]])[:300])
    assert model.score(X[300:], np.column_stack([Y, 1000 * X[:, 2]])[300:]) > 0.95
    assert model.predict_interval(X).shape == (400, 2, 2)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_say(regressor, houses, coverage):
    frame, price = houses(3000, seed=1)
    lower, upper = regressor.predict_interval(frame, coverage).T
    assert np.mean((lower <= price) & (price <= upper)) == pytest.approx(coverage, abs=0.04)


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    chance = 1 / (1 + np.exp(-2 * X[:, 0]))
    predicted = classify(X[:2000], random.random(2000) < chance[:2000]).predict_proba(X[2000:])
    assert np.abs(predicted[:, 1] - chance[2000:]).mean() < 0.04


def test_class_weights_are_row_weights():
    labels = np.where(X[:, 0] + RANDOM.normal(size=400) > 2, "rare", "usual")
    weighted = classify(X, labels, class_weight={"rare": 8}).predict_proba(X)
    assert_array_equal(weighted, classify(X, labels, 1 + 7 * (labels == "rare")).predict_proba(X))
    assert weighted[:, 0].mean() > 2 * classify(X, labels).predict_proba(X)[:, 0].mean()


def test_rows_of_weight_zero_are_left_out():
    spoiled, weights = np.where(np.arange(400) < 300, Y, 1e3), np.arange(400) < 300
    assert regress(X, spoiled, weights).score(X[300:], Y[300:]) > 0.95


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: TabularRegressor("quick").fit(X, Y), "unknown preset 'quick'"),
        (lambda: TabularRegressor(time_limit=-1).fit(X, Y), "time_limit"),
        (lambda: TabularRegressor(bounds=(1, 0)).fit(X, Y), "lower bound"),
        (lambda: TabularRegressor(ignore=["sise"]).fit({"size": Y}, Y), "Did you mean 'size'"),
        (lambda: regress(X, Y[1:]), "400 rows, but y has 399"),
        (lambda: regress(X, Y, X_val=X), "both or neither"),
        (lambda: regress(X, Y, groups=[1]), "groups must have shape"),
        (lambda: regress(X, Y, -np.ones(400)), "negative"),
        (lambda: classify(X[:3], ["a", None, "b"]), "missing labels"),
        (lambda: regress(X, ["a"] * 400), "y must hold a finite number"),
        (lambda: classify(X, Y > 1, class_weight={False: 0, True: 0}), "weight of zero"),
        (lambda: classify(X, ["a"] * 400), "only one class"),
        (lambda: classify(X, Y > 1, class_weight={"yes": 2}), "class_weight has the class 'yes'"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(MoonletError, match=message):
        attempt()


def test_positions_count_from_zero_even_where_names_are_numbers():
    model = TabularRegressor("fast", ignore=[0], categorical=[2]).fit(pd.DataFrame(X.round()), Y)
    assert model.model_.encoder.used == {"1": "number", "2": "category"}


def test_a_few_columns_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(500, 400))
    y = X[:, 7] + np.abs(X[:, 99])
    assert regress(X[:400], y[:400]).score(X[400:], y[400:]) > 0.8


def test_the_cost_levels_off():
    def visits(rows):
        members = lineup("default", TableShape(rows, 30, True)).members
        return sum(recipe.steps * recipe.batch for recipe, _ in members)

    assert visits(10_000) < visits(10**6) == visits(10**8)


def test_a_wild_target_value_is_pointed_out():
    assert not regress(X, np.exp(X.sum(axis=1))).notes_
    assert "is 999999" in regress(X, np.r_[999999, 999999, Y[2:]]).notes_[0]


def test_nullable_labels_stay_whole_numbers():
    assert classify(X, pd.Series(Y > 1, dtype="Int64")).classes_.dtype == np.int64


def test_a_column_that_is_wholly_missing_or_new_is_warned_of(regressor, houses, tmp_path):
    frame = houses(20, seed=1)[0]
    frame.assign(city="Kyiv").to_csv(tmp_path / "new.csv", index=False)
    for rows, message in [
        (frame.assign(area=np.nan), "no value at all for 'area'"),
        (frame.assign(city=None), "no value at all for 'city'"),
        (frame.assign(city="Kyiv"), "Every value of 'city'"),
        (tmp_path / "new.csv", "Every value of 'city'"),
    ]:
        with pytest.warns(MoonletWarning, match=message):
            regressor.predict(rows)
    with warnings.catch_warnings(action="error"):
        regressor.predict(frame)
        regressor.predict(frame[:1].assign(area=np.nan, city="Kyiv"))


@pytest.mark.parametrize(("rows", "coverage"), [(5, 0.9), (10, 0.5), (60, 0.999)])
def test_an_interval_that_too_few_rows_vouch_for_is_refused(rows, coverage):
    with pytest.raises(MoonletError, match="needs the errors of"):
        regress(X[:rows], Y[:rows]).predict_interval(X, coverage)


def test_class_weight_may_name_a_class_that_these_rows_lack():
    model = classify(
        X, np.where(Y > 1, "high", "low"), class_weight={"low": 1, "high": 2, "odd": 9}
    )
    assert model.classes_.tolist() == ["high", "low"]


def test_labels_keep_every_digit_and_may_mix_text_with_numbers():
    large = 2**60 + (Y > 1)
    assert classify(X, large).classes_.tolist() == [2**60, 2**60 + 1]
    mixed = np.array([1, "1", "b", 2] * 100, object)
    assert classify(X, mixed).classes_.tolist() == ["1", "2", "b"]


def test_python_hears_keywords_and_positions_from_zero():
    with pytest.warns(MoonletWarning, match="column 3 alone .* with ignore="):
        regress(np.column_stack([X, Y]), Y)
