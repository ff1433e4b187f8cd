"""Many short fits equal one long one, also across pickling and model files."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import moonlet
from moonlet import MLPClassifier, MLPRegressor, MoonletError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SMALL = {"hidden_layer_sizes": 16, "batch_size": 32, "random_state": 0}
SETTINGS = [
    {"shuffle": False},
    {},
    {"dropout": 0.2, "weight_decay": 0.1, "dtype": "float32"},
    {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.1},
    {"solver": "sgd", "learning_rate": "adaptive", "tol": 10, "n_iter_no_change": 1},
]


@pytest.fixture(params=["as it is", "pickled", "saved"])
def carry(request, tmp_path):
    """How a model gets from one call to the next."""

    def save_and_load(model):
        model.save(tmp_path / "model.moonlet")
        return moonlet.load(tmp_path / "model.moonlet")

    return {
        "as it is": lambda model: model,
        "pickled": lambda model: pickle.loads(pickle.dumps(model)),
        "saved": save_and_load,
    }[request.param]


def assert_same_fit(parts, whole):
    pairs = zip(parts.coefs_ + parts.intercepts_, whole.coefs_ + whole.intercepts_, strict=True)
    for actual, wanted in pairs:
        assert_array_equal(actual, wanted)
    assert (parts.loss_curve_, parts.t_) == (whole.loss_curve_, whole.t_)


@pytest.mark.parametrize("settings", [*SETTINGS, {"solver": "lm"}])
def test_warm_starts_equal_one_fit(settings, carry, table):
    X, y, _ = table
    parts = MLPRegressor(**SMALL, **settings, max_iter=1, warm_start=True)
    for _ in range(6):
        parts = carry(parts.fit(X, y))
    assert_same_fit(parts, MLPRegressor(**SMALL, **settings, max_iter=6).fit(X, y))


@pytest.mark.parametrize("settings", SETTINGS)
def test_partial_fits_equal_one_fit(settings, carry, table):
    X, _, c = table
    parts = MLPClassifier(**SMALL, **settings)
    for _ in range(6):
        parts = carry(parts.partial_fit(X, c, classes=[False, True]))
    assert_same_fit(parts, MLPClassifier(**SMALL, **settings, max_iter=6).fit(X, c))


@pytest.mark.parametrize("scoring", [None, "loss"])
def test_warm_starts_equal_one_fit_that_stops_early(scoring, carry, table):
    X, y, _ = table
    settings = SMALL | {"early_stopping": True, "learning_rate_init": 0.2, "scoring": scoring}
    whole = MLPRegressor(**settings, n_iter_no_change=3).fit(X, y)
    parts = MLPRegressor(**settings, n_iter_no_change=3, max_iter=1, warm_start=True)
    for _ in range(whole.n_iter_):
        parts = carry(parts.fit(X, y))
    assert_same_fit(parts, whole)
    assert (parts.validation_scores_, parts.stopped_by_) == (whole.validation_scores_, "converged")


def test_a_warm_start_on_new_rows_is_not_held_to_the_old_score(table):
    X, y, _ = table
    model = MLPRegressor(**SMALL, early_stopping=True, warm_start=True, learning_rate_init=0.01)
    noisy = np.random.RandomState(1).normal(-y, 0.5)
    assert model.fit(X, y).fit(X, noisy).score(X, -y) > 0.9


@pytest.mark.parametrize(
    ("first", "then", "method"),
    [
        ({"early_stopping": True}, {"early_stopping": False}, "partial_fit"),
        ({}, {"early_stopping": True}, "fit"),
        ({"solver": "lbfgs"}, {"solver": "adam"}, "fit"),
        ({"solver": "lm"}, {"solver": "sgd"}, "partial_fit"),
        ({}, {"solver": "lm"}, "fit"),
        ({}, {"dropout": 0.01, "dtype": "float32"}, "partial_fit"),
    ],
)
def test_a_change_of_settings_goes_on_from_the_present_weights(first, then, method, table):
    X, y, _ = table
    model = MLPRegressor(**SMALL, **first, max_iter=30, learning_rate_init=0.02).fit(X, y)
    before = model.predict(X)
    getattr(model.set_params(**then, warm_start=True, max_iter=1), method)(X, y)
    assert model.score(X, y) > 0.9
    assert model.n_iter_ == 1
    assert len(model.network_.layers) == 2 + ("dropout" in then)
    assert "early_stopping" in then or not np.array_equal(model.predict(X), before)


def test_a_new_rate_takes_effect_between_partial_fits(table):
    X, y, _ = table
    model = MLPRegressor(**SMALL).partial_fit(X, y)
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-12).partial_fit(X, y)
    assert_allclose(model.predict(X), before, atol=1e-8)


def test_training_works_after_a_reload(carry):
    model = MLPRegressor(hidden_layer_sizes=42, learning_rate_init=0.01, random_state=0)
    model = carry(model.fit([[2]], [4]))
    for _ in range(200):
        model.partial_fit([[2]], [1])
    assert model.predict([[2]]) == pytest.approx(1, rel=1e-3)


def test_a_batch_may_lack_a_class_but_not_bring_a_new_one(table):
    X, _, _ = table
    model = MLPClassifier(warm_start=True).partial_fit(X[:2], ["a", "b"], classes=["c", "b", "a"])
    model.partial_fit(X[:1], np.array(["c"]))
    for label in "d", 1, "":
        with pytest.raises(MoonletError, match="not among the classes"):
            model.partial_fit(X[:1], np.array([label]))
    assert model.t_ == 3


def test_new_layer_sizes_are_not_silently_ignored(table):
    X, y, _ = table
    model = MLPRegressor(**SMALL).partial_fit(X, y).set_params(hidden_layer_sizes=20)
    with pytest.raises(MoonletError, match="start afresh"):
        model.partial_fit(X, y)
