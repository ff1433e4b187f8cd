"""Where scikit-learn's MLP is silently wrong, and other ways for a fit to go wrong."""

import signal
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate

from moonlet import DivergenceError, MLPClassifier, MLPRegressor, MoonletError
from moonlet.engine.tape import Tape

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def ctrl_c_in_epoch_five(progress):
    if progress.epoch == 5:
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs", "lm"])
def test_ctrl_c_is_raised_and_leaves_a_usable_model(solver, table):
    X, y, _ = table
    settings = {"hidden_layer_sizes": 16, "solver": solver, "random_state": 0}
    model = MLPRegressor(**settings, callbacks=[ctrl_c_in_epoch_five])
    with pytest.raises(KeyboardInterrupt):
        cross_validate(model, X, y, cv=3)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert (model.stopped_by_, model.n_iter_) == ("interrupt", 5)
    assert_array_equal(model.predict(X), MLPRegressor(**settings, max_iter=5).fit(X, y).predict(X))


def test_ctrl_c_while_the_tape_runs_leaves_the_curve_in_step_with_the_weights(table, monkeypatch):
    def run_then_interrupt(*arguments):
        run(*arguments)
        raise KeyboardInterrupt

    (X, y, _), run, model = table, Tape.run, MLPRegressor(random_state=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tape, "run", run_then_interrupt)
        model.fit(X, y)
    twin = MLPRegressor(random_state=0, max_iter=model.n_iter_).fit(X, y)
    assert (model.loss_curve_, model.t_) == (twin.loss_curve_, twin.t_)
    assert_array_equal(model.predict(X), twin.predict(X))


def test_a_diverged_fit_raises_at_once_and_keeps_the_earlier_model():
    X, y = load_iris(return_X_y=True)
    model = MLPRegressor(activation="identity", solver="sgd", early_stopping=True, random_state=0)
    with pytest.raises(DivergenceError, match=r"in epoch \d: .* a learning rate below 1"):
        model.set_params(learning_rate_init=1, max_iter=50).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = model.set_params(learning_rate_init=1e-3).fit(X, y).predict(X)
    with pytest.raises(DivergenceError):
        model.set_params(learning_rate_init=1).fit(X[:, :2], y)
    assert_array_equal(model.predict(X), before)


def test_a_batch_of_zero_weights_is_harmless(table):
    X, y, _ = table
    settings = {"solver": "sgd", "momentum": 0, "batch_size": 100, "shuffle": False}
    settings |= {"max_iter": 20, "random_state": 0, "alpha": 1}
    padded = MLPRegressor(**settings).fit(X, y, np.arange(400) >= 100)
    padded.partial_fit(X, y, np.zeros(400))
    assert_array_equal(padded.predict(X), MLPRegressor(**settings).fit(X[100:], y[100:]).predict(X))


def test_poisson_refuses_negative_targets(table):
    with pytest.raises(MoonletError, match="no negative targets"):
        MLPRegressor("poisson").fit(*table[:2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("target", ["binary", "classes", "labels"])
def test_log_probabilities_stay_finite_and_right(target, dtype, table):
    X, _, c = table
    y = {"binary": c, "classes": X.argmax(axis=1), "labels": X > 0}[target]
    model = MLPClassifier((), dtype=dtype, max_iter=1, random_state=0).fit(X, y)
    logits = 1e4 * X @ model.coefs_[0] + model.intercepts_[0]
    if target == "classes":
        wanted = special.log_softmax(logits, axis=1)
    else:
        wanted = special.log_expit(np.hstack([-logits, logits]) if target == "binary" else logits)
    assert wanted.min() < -1000
    assert_allclose(model.predict_log_proba(1e4 * X), wanted, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda X, y: (X, 3e5 + 5e4 * y), "target is unscaled"),
        (lambda X, y: (X, 1e-4 * y), "target is unscaled"),
        (lambda X, y: (1e5 * X, y), "input is unscaled"),
        (lambda X, y: load_diabetes(return_X_y=True), "target is unscaled"),
    ],
)
def test_a_fit_no_better_than_the_mean_says_why(change, reason, table):
    with pytest.warns(UserWarning, match=f"no better .* {reason}.* TabularRegressor") as caught:
        MLPRegressor(random_state=0).fit(*change(*table[:2]))
    assert {warning.filename for warning in caught} == {__file__}


def test_a_sound_fit_or_a_constant_target_draws_no_such_warning(table):
    X, y, _ = table
    noise = np.random.RandomState(1).standard_normal(len(X))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "This fit is no better")
        for target in y, noise, np.full(len(X), 0.1):
            MLPRegressor(random_state=0).fit(X, target)
        model = MLPRegressor("quantile", quantile=0.99, random_state=0).fit(X, y + 2 * noise)
    assert model.score(X, y + 2 * noise) < -1


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden_layer_sizes": (3, 0)},
        {"hidden_layer_sizes": 2.5},
        {"activation": "softmax"},
        {"activation": ["relu", "tanh"]},
        {"solver": "newton"},
        {"alpha": -1},
        {"alpha": np.nan},
        {"batch_size": 0},
        {"batch_size": "all"},
        {"learning_rate": 0.1},
        {"learning_rate_init": 0},
        {"max_iter": 0},
        {"shuffle": "no"},
        {"random_state": "seed"},
        {"momentum": 1.5},
        {"validation_fraction": 1},
        {"beta_2": 1},
        {"n_iter_no_change": 0},
        {"dropout": 1},
        {"weight_decay": -1},
        {"scoring": "wisdom"},
        {"callbacks": print},
        {"time_limit": "soon"},
        {"dtype": "float16"},
        {"n_jobs": 0},
        {"loss": "hinge"},
        {"quantile": 1, "loss": "quantile"},
        {"huber_delta": 0, "loss": "huber"},
    ],
)
def test_a_bad_setting_is_named(setting, table):
    with pytest.raises(ValueError, match=next(iter(setting))):
        MLPRegressor(**setting, early_stopping=True).fit(*table[:2])


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_refused_rows_leave_a_model_as_it_was(solver, table):
    X, y, _ = table
    settings = {"solver": solver, "warm_start": True, "max_iter": 3, "random_state": 0}
    model, twin = (MLPRegressor(**settings).fit(X, y) for _ in range(2))
    holed = np.where(np.arange(400) == 7, np.nan, y)
    for bad in (X, holed), (X * holed[:, None], y), (X[:, :2], y), (X, X), (X, y, -y), (X, y[1:]):
        with pytest.raises(ValueError, match=r"NaN|features|column|negative|inconsistent"):
            model.fit(*bad)
    assert_array_equal(model.fit(X, y).predict(X), twin.fit(X, y).predict(X))
