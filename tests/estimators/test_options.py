"""The options and methods that scikit-learn's MLP lacks."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score, log_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.class_weight import compute_sample_weight

from moonlet import MLPClassifier, MLPRegressor, MoonletError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SMALL = {"hidden_layer_sizes": 16, "random_state": 0}
solvers = pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs", "lm"])


@pytest.mark.parametrize("seed", range(5))
def test_stopping_on_loss_does_not_quit_on_an_untrained_network(seed):
    X, y = load_iris(return_X_y=True)
    model = MLPClassifier(early_stopping=True, scoring="loss", random_state=seed)
    assert model.fit(scale(X), y).score(scale(X), y) > 0.9


def test_ones_own_validation_rows_expose_a_leak_between_groups():
    rng = np.random.RandomState(0)
    X = np.repeat(rng.standard_normal((40, 3)), 10, axis=0) + rng.normal(0, 0.01, (400, 3))
    y = np.repeat(rng.standard_normal(40), 10)
    model = MLPRegressor(early_stopping=True, learning_rate_init=0.02, random_state=0)
    assert model.fit(X[:300], y[:300]).best_validation_score_ > 0.8
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.best_validation_score_ == pytest.approx(model.score(X[300:], y[300:]))
    assert model.best_validation_score_ < 0.2
    assert model.t_ == 300 * model.n_iter_


@solvers
def test_every_solver_reports_and_stops_early(solver, table, capsys):
    X, y, _ = table
    noisy = np.random.RandomState(1).normal(y, 1)[:40]
    model = MLPRegressor(**SMALL, solver=solver, learning_rate_init=0.03, verbose=True)
    model.set_params(early_stopping=True, scoring="loss", n_iter_no_change=3)
    model.fit(X[:40], noisy, X_val=X[40:], y_val=y[40:], sample_weight_val=np.arange(360))
    assert model.stopped_by_ == "converged"
    assert capsys.readouterr().out.count("Iteration") == model.n_iter_ == len(model.loss_curve_)
    kept = mean_squared_error(y[40:], model.predict(X[40:]), sample_weight=np.arange(360)) / 2
    assert kept == pytest.approx(min(model.validation_loss_curve_))
    assert kept < model.validation_loss_curve_[-1]


def test_validation_rows_alone_give_a_curve_and_change_nothing(table, capsys):
    X, _, c = table
    watched = MLPClassifier(**SMALL).fit(X[:300], c[:300], X_val=X[300:], y_val=c[300:])
    assert watched.loss_curve_ == MLPClassifier(**SMALL).fit(X[:300], c[:300]).loss_curve_
    wanted = log_loss(c[300:], watched.predict_proba(X[300:]))
    assert watched.validation_loss_curve_[-1] == pytest.approx(wanted)
    assert capsys.readouterr() == ("", "")


@pytest.mark.filterwarnings("error:X does not have valid feature names")
def test_any_scorer_can_decide_when_to_stop(table):
    X, y = pd.DataFrame(table[0], columns=["a", "b", "c"]), np.where(table[2], "yes", "no")
    model = MLPClassifier(**SMALL, early_stopping=True, scoring="f1_macro")
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert model.best_validation_score_ == f1_score(
        y[300:], model.predict(X[300:]), average="macro"
    )


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("class_weight", ["balanced", {"yes": 7.5}])
def test_class_weights_equal_the_matching_sample_weights(class_weight, solver, table):
    X, y = table[0], np.where(table[1] > 3, "yes", "no")
    settings = SMALL | {"early_stopping": True, "solver": solver, "max_iter": 20}
    by_class = MLPClassifier(**settings, class_weight=class_weight).fit(X, y)
    by_row = MLPClassifier(**settings).fit(X, y, compute_sample_weight(class_weight, y))
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=1e-9)
    assert_allclose(by_class.validation_scores_, by_row.validation_scores_)
    with pytest.raises(MoonletError, match="names 'Yes'"):
        MLPClassifier(class_weight={"Yes": 2}).fit(X, y)


@pytest.mark.parametrize("names", [["no", "yes"], ["a", "b", "c"], [-1.0, 5.0], [False, True]])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_any_labels_work_with_any_option(names, container, table):
    X = table[0]
    y = container([names[i] for i in X[:, : len(names)].argmax(axis=1)])
    model = MLPClassifier(**SMALL, early_stopping=True, class_weight={names[0]: 1.5}, dropout=0.1)
    assert model.set_params(learning_rate_init=0.05).fit(X, y).score(X, y) > 0.9


def test_weight_decay_does_not_depend_on_the_batch_size(table):
    X, y, _ = table

    def squared_weights(batch, **penalty):
        settings = SMALL | {"solver": "sgd", "learning_rate_init": 0.01, "momentum": 0} | penalty
        model = MLPRegressor(**settings, batch_size=batch, max_iter=1000 * batch // 400)
        return sum((w**2).sum() for w in model.set_params(n_iter_no_change=np.inf).fit(X, y).coefs_)

    decayed = [squared_weights(batch, weight_decay=0.1) for batch in (10, 400)]
    assert decayed[0] == pytest.approx(decayed[1], rel=0.1)
    assert squared_weights(10, alpha=1) < 0.7 * squared_weights(400, alpha=1)


def test_several_outputs_report_scikit_learns_figure_and_reach_the_true_minimum(table):
    X, y, _ = table
    Y = np.column_stack([y, -y, X[:, 2]])
    model = MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", alpha=0, tol=1e-9).fit(X, Y)
    assert model.loss_ == pytest.approx(mean_squared_error(Y, model.predict(X)) / 2)
    assert abs(model.network_.gradients(X, Y)[0]["weights"]).max() < 1e-4


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"loss": "squared_error"}, 14.5),
        ({"loss": "absolute_error"}, 5),
        ({"loss": "huber", "huber_delta": 6}, 5.1),
        ({"loss": "quantile", "quantile": 0.8}, 8),
    ],
)
def test_each_loss_finds_its_own_centre(settings, wanted):
    y = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 114.5]
    model = MLPRegressor(**settings, hidden_layer_sizes=(), learning_rate_init=0.02, random_state=0)
    model.set_params(max_iter=3000, n_iter_no_change=np.inf).fit(np.zeros((11, 1)), y)
    assert model.predict([[0]]) == pytest.approx(wanted, abs=0.05)


def test_activation_and_dropout_may_differ_by_layer(table):
    model = MLPRegressor(hidden_layer_sizes=(5, 4), activation=["gelu", "logistic"], max_iter=1)
    layers = model.set_params(dropout=[0.3, 0]).fit(*table[:2]).network_.layers
    found = [getattr(layer, "activation", None) or layer.rate for layer in layers]
    assert found == ["gelu", 0.3, "sigmoid", "identity"]


@solvers
def test_dtype_callbacks_and_time_limit(solver, table):
    X, y, _ = table
    model = MLPRegressor(**SMALL, solver=solver, dtype="float32")
    model.set_params(callbacks=[lambda progress: progress.epoch == 3]).fit(X, y)
    assert (model.stopped_by_, model.n_iter_) == ("callback", 3)
    assert model.coefs_[0].dtype == model.predict(X).dtype == np.float32
    assert model.set_params(time_limit=0).fit(X, y).stopped_by_ == "time_limit"


def test_threads_change_nothing(table):
    X, y = np.tile(table[0], 10), table[1]
    one, three = (MLPRegressor(n_jobs=n, max_iter=5, random_state=0).fit(X, y) for n in (1, 3))
    assert three.network_.n_jobs == 3
    assert_array_equal(one.predict(X), three.predict(X))


def test_transform_gives_the_last_hidden_layer(table):
    X, y, _ = table
    model = MLPRegressor(hidden_layer_sizes=(7, 4), dropout=0.2, max_iter=2).fit(X, y)
    assert_allclose(
        model.transform(X) @ model.coefs_[2][:, 0] + model.intercepts_[2], model.predict(X)
    )
    assert list(model.set_output(transform="pandas").transform(X))[-1] == "mlpregressor3"


@pytest.mark.parametrize("target", ["number", "numbers", "binary", "classes", "labels"])
def test_input_gradient_is_the_slope_of_the_prediction(target, table):
    X, y, c = table
    y = {"number": y, "numbers": X, "binary": c, "classes": X.argmax(1), "labels": X > 0}[target]
    kind = MLPRegressor if target.startswith("number") else MLPClassifier
    model = kind(**SMALL, activation="tanh", max_iter=2).fit(X, y)
    predict = getattr(model, "predict_proba", model.predict)
    wanted = np.stack([(predict(X + d) - predict(X - d)) / 2e-6 for d in 1e-6 * np.eye(3)], -1)
    assert_allclose(model.input_gradient(X), wanted, atol=1e-8, strict=True)


def test_grid_search_routes_weights_and_validation_rows(table):
    X, _, c = table
    weights = np.where(c, 50.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = MLPClassifier(**SMALL, max_iter=20).set_score_request(sample_weight=False)
        model.set_fit_request(sample_weight=True, X_val=True, y_val=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(scaler, model, transform_input=["X_val"])
        search = GridSearchCV(pipeline, {"mlpclassifier__dropout": [0.0]}, cv=2)
        found = search.fit(X, c, sample_weight=weights, X_val=X, y_val=c).best_estimator_[-1]
    direct = MLPClassifier(**SMALL, max_iter=20).fit(scale(X), c, weights, X_val=scale(X), y_val=c)
    assert_allclose(found.validation_loss_curve_, direct.validation_loss_curve_)


@pytest.mark.parametrize(
    "function", [lambda a, b: np.sin(3 * a) * np.cos(2 * b), lambda a, b: np.exp(-a * a - b * b)]
)
def test_lm_is_twenty_times_as_precise_as_scikit_learns_lbfgs(function):
    X = np.random.RandomState(0).uniform(-1, 1, (1000, 2))
    y = function(*X.T)
    settings = {"hidden_layer_sizes": 20, "activation": "tanh", "max_iter": 1000}
    settings |= {"alpha": 0, "tol": 0, "random_state": 0}
    ours, theirs = (
        mean_squared_error(y[500:], model.fit(X[:500], y[:500]).predict(X[500:])) ** 0.5
        for model in (
            MLPRegressor(**settings, solver="lm"),
            neural_network.MLPRegressor(**settings, solver="lbfgs"),
        )
    )
    assert 20 * ours < theirs
