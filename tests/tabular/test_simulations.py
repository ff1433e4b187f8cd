"""Tables with no noise: Levenberg-Marquardt members, and gradients in the user's units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from moonlet import TabularRegressor


def runs(rows, seed):
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(1, 2, (3, rows))
    gas = random.choice(["air", "argon"], rows)
    frame = pd.DataFrame({"a": a, "gas": gas, "b": 300 * b, "c": c / 100, "fixed": 1.0})
    return frame, np.column_stack([a * b + (gas == "air"), 1e5 * c / a])


def regress(X, y, **settings):
    return TabularRegressor("fast", random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def surrogate():
    return regress(*runs(400, 0))


def test_a_simulation_is_learned_precisely_at_any_thread_count(surrogate):
    frame, y = runs(300, 1)
    errors = np.sqrt(np.mean((surrogate.predict(frame) - y) ** 2, axis=0))
    assert (errors < 1e-3 * y.std(axis=0)).all()  # Adam's members reach about 2e-2.
    lower, upper = np.moveaxis(surrogate.predict_interval(frame), -1, 0)
    assert np.mean((lower <= y) & (y <= upper)) > 0.85
    assert (np.mean(upper - lower, axis=0) < 4e-3 * y.std(axis=0)).all()
    assert_array_equal(regress(*runs(400, 0), n_jobs=1).predict(frame), surrogate.predict(frame))


def test_an_output_over_orders_of_magnitude_is_precise_throughout():
    X = np.random.default_rng(0).random((700, 3))
    y = np.exp(8 * X[:, 0] + 2 * X[:, 1] * X[:, 2])
    assert np.median(abs(regress(X[:400], y[:400]).predict(X[400:]) / y[400:] - 1)) < 2e-3


def test_gradients_are_those_of_the_formulas(surrogate):
    frame = runs(100, 1)[0]
    a, b, c, zero = frame.a, frame.b / 300, frame.c * 100, 0 * frame.a
    first = [b, zero + np.nan, a / 300, zero, zero]
    second = [-1e5 * c / a**2, zero + np.nan, zero, 1e7 / a, zero]
    units = np.outer([1, 1e5], [1, 1, 1 / 300, 100, 1])
    wanted = np.transpose([first, second], (2, 0, 1))
    assert_allclose(surrogate.input_gradient(frame) / units, wanted / units, atol=0.03)


@pytest.mark.parametrize("link", [np.exp, np.negative])
def test_gradients_match_finite_differences_on_a_noisy_table(link, houses):
    frame, price = houses(1000)
    frame["floors"] = 1e-4 * np.random.default_rng(1).integers(1, 6, 1000)  # Each at a ramp's end.
    y = link(price / 150 + 2000 * frame.floors * np.cos(frame.area / 30))
    model, rows = regress(frame, y), frame[:200]
    gradient = pd.DataFrame(model.input_gradient(rows), columns=frame.columns)
    for name in "area", "floors", "age":
        step = 1e-3 * frame[name].std()
        up, down = (model.predict(rows.assign(**{name: rows[name] + d})) for d in (step, -step))
        misses = abs(gradient[name] - (up - down) / (2 * step)) * frame[name].std() / y.std()
        assert misses.median() < 5e-4 and misses.quantile(0.9) < 0.05  # A step may span a kink.
        assert_array_equal(gradient[name].isna(), rows[name].isna())
    assert gradient[["city", "street", "sold"]].isna().all(axis=None)


def test_a_bound_holds_the_gradient_at_zero():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = regress(X, X.sum(axis=1), bounds=(None, 1))
    assert_allclose(model.input_gradient([[-1, 0], [1, 1]]), [[1, 1], [0, 0]], atol=0.01)
    assert model.input_gradient(X[:0]).shape == (0, 2)


def test_gradients_follow_a_trend_into_the_future():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"week": np.arange(700.0), "size": random.uniform(1, 3, 700)})
    y = frame["size"] * (1 + frame.week / 200) + random.normal(0, 0.1, 700)
    model, later = regress(frame[:600], y[:600], time_column="week"), frame[620:]
    assert model.model_.ensemble.trend
    steps = np.diag([0.5, 1e-3])
    wanted = [(model.predict(later + d) - model.predict(later - d)) / (2 * d.sum()) for d in steps]
    ratios = model.input_gradient(later) / np.transpose(wanted)
    assert_allclose(np.median(ratios, axis=0), 1, rtol=2e-3)
