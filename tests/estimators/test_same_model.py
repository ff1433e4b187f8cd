"""With the same seed, our estimators give scikit-learn's model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network

import moonlet

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TARGETS = "binary", "classes", "labels", "one_output", "outputs", "counts"


def random_case(seed):
    """An estimator's name, its settings, and the arguments of `fit`."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    rows, columns, target = rng.integers(60, 450), rng.integers(1, 40), TARGETS[seed % len(TARGETS)]
    X = rng.standard_normal((rows, columns))
    signal = X @ rng.standard_normal((columns, rng.integers(3, 12))) / np.sqrt(columns)
    y = {
        "binary": np.where(signal[:, 0] > 0, "yes", "no"),
        "classes": np.r_[0, 3, 6, 3 * signal[3:].argmax(axis=1)],
        "labels": (signal > 0).astype(int),
        "one_output": signal[:, 0],
        "outputs": signal,
        "counts": rng.poisson(np.exp(signal[:, : pick(1, 2)] / 2)).squeeze(),
    }[target]
    settings = {
        "hidden_layer_sizes": tuple(rng.integers(1, 50, rng.integers(4))),
        "activation": pick("relu", "tanh", "logistic", "identity"),
        "solver": pick("adam", "sgd"),
        "alpha": pick(0, 1e-4, 0.3),
        "batch_size": pick("auto", 3, 17, 64, 1000),
        "learning_rate": pick("constant", "invscaling", "adaptive"),
        "learning_rate_init": pick(1e-3, 3e-3),
        "power_t": pick(0.5, 0.1),
        "max_iter": int(rng.integers(1, 9)),
        "shuffle": pick(True, True, False),
        "random_state": seed,
        "tol": pick(1e-4, 0.05),
        "n_iter_no_change": pick(1, 2, 10),
        "momentum": pick(0, 0.5, 0.9),
        "nesterovs_momentum": pick(True, False),
        "early_stopping": pick(True, False),
        "validation_fraction": pick(0.1, 0.25),
        "beta_1": pick(0.9, 0.3),
        "beta_2": pick(0.999, 0.9),
        "epsilon": pick(1e-8, 1e-3),
    } | ({"loss": "poisson"} if target == "counts" else {})
    thinned = X * (rng.random(X.shape) < 0.3)
    X = pick(X, X, np.asfortranarray(X), sparse.csr_matrix(thinned), sparse.csc_array(thinned))
    name = "MLPClassifier" if TARGETS.index(target) < 3 else "MLPRegressor"
    return name, settings, (X, y, pick(None, rng.uniform(0.1, 3, rows)))


def assert_same_weights(ours, theirs, tolerance=1e-7):
    pairs = zip(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True)
    for actual, wanted in pairs:
        assert_allclose(actual, wanted, rtol=0, atol=tolerance)


@pytest.mark.parametrize("seed", range(90))
def test_any_settings_give_the_same_fit(seed):
    name, settings, data = random_case(seed)
    ours, theirs = (getattr(m, name)(**settings).fit(*data) for m in (moonlet, neural_network))
    assert_same_weights(ours, theirs)
    for attribute, wanted in vars(theirs).items():
        if attribute.endswith("_") and attribute not in ("coefs_", "intercepts_"):
            is_figure = "loss" in attribute or "score" in attribute
            if is_figure and wanted is not None:
                assert_allclose(getattr(ours, attribute), wanted, 0, 1e-7, err_msg=attribute)
            else:
                assert_array_equal(getattr(ours, attribute), wanted, err_msg=attribute)
    if name == "MLPClassifier":
        assert_array_equal(ours.predict(data[0]), theirs.predict(data[0]), strict=True)
        assert_allclose(ours.predict_proba(data[0]), theirs.predict_proba(data[0]), atol=1e-7)
    else:
        assert_allclose(ours.predict(data[0]), theirs.predict(data[0]), atol=1e-7, strict=True)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_every_parameter_has_the_same_default(name):
    ours, theirs = getattr(moonlet, name)(), getattr(neural_network, name)()
    assert theirs.get_params().items() <= ours.get_params().items()


def test_positional_parameters_have_the_same_order():
    assert moonlet.MLPClassifier((3,), "tanh").activation == "tanh"
    assert moonlet.MLPRegressor("poisson", (3,), "tanh").hidden_layer_sizes == (3,)


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "learning_rate": "adaptive"}])
def test_a_whole_fit_stops_at_the_same_epoch(settings, table):
    X, _, c = table
    settings = settings | {"tol": 3e-3, "random_state": 0, "max_iter": 500}
    ours, theirs = (m.MLPClassifier(**settings).fit(X, c) for m in (moonlet, neural_network))
    assert 20 < ours.n_iter_ == theirs.n_iter_ < 500
    assert ours.stopped_by_ == "converged"
    assert_same_weights(ours, theirs)


def test_a_shared_generator_is_left_in_the_same_state(table):
    X, y, _ = table
    draws = []
    for module in moonlet, neural_network:
        random = np.random.RandomState(0)
        module.MLPRegressor(random_state=random, tol=0.01).fit(X, y)
        draws.append(random.rand())
    assert draws[0] == draws[1]


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_lbfgs_takes_the_same_first_steps(name, table):
    X, y, c = table
    data = X, c if name == "MLPClassifier" else y, np.linspace(0.5, 3, len(X))
    settings = {"solver": "lbfgs", "alpha": 0.5, "max_iter": 8, "random_state": 0}
    ours, theirs = (getattr(m, name)(**settings).fit(*data) for m in (moonlet, neural_network))
    assert_same_weights(ours, theirs)
    assert (ours.loss_, ours.n_iter_, ours.t_) == (pytest.approx(theirs.loss_), 8, 0)


@pytest.mark.parametrize("seed", range(12))
def test_fitted_models_convert_both_ways(seed):
    name, settings, (X, y, _) = random_case(seed)
    theirs = getattr(neural_network, name)(**settings).fit(X, y)
    ours = getattr(moonlet, name).from_sklearn(theirs)
    back = ours.to_sklearn()
    assert type(back) is type(theirs)
    assert_same_weights(back, theirs, 0)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    assert_array_equal(back.predict(X), theirs.predict(X))
    for model in ours, back:  # Both can train on, and neither touches the original.
        model.set_params(warm_start=True).fit(X, y)
        assert len(model.loss_curve_) > len(theirs.loss_curve_)


def test_conversion_refuses_what_has_no_counterpart(table):
    X, y, _ = table
    with pytest.raises(moonlet.MoonletError, match="this network has gelu"):
        moonlet.MLPRegressor(activation="gelu", max_iter=1).fit(X, y).to_sklearn()
    with pytest.raises(moonlet.MoonletError, match="takes a fitted sklearn"):
        moonlet.MLPClassifier.from_sklearn(neural_network.MLPRegressor(max_iter=1).fit(X, y))
