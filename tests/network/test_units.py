"""Data far from unit size: Levenberg-Marquardt copes, and any useless regression warns."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from moonlet import (
    LBFGS,
    SGD,
    Dense,
    LevenbergMarquardt,
    MLPRegressor,
    MoonletWarning,
    Network,
    Quantile,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")
UNIT = np.random.default_rng(0).uniform(-1, 1, (300, 3))
SHAPES = np.column_stack([np.sin(2 * UNIT[:, 0]) * UNIT[:, 1], UNIT[:, 2] ** 2 + UNIT[:, 0]])
X, Y = UNIT * [1e-9, 4e6, 2] + [3e-9, 0, 300], SHAPES * [1e8, 1e-7] + [5e8, 0]


def network(**options):
    return Network(3, [Dense(10, "tanh", **options), Dense(2, **options)], "float64", 0)


def fit(net, X=X, Y=Y, epochs=60, **options):
    return net.fit(X, Y, optimizer=LevenbergMarquardt(), epochs=epochs, **options)


def unexplained(predictions, Y=Y):
    return (((predictions - Y) ** 2).mean(axis=0) / Y.var(axis=0)).max()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("y", [Y, Y[:, 0], Y[:, 1]], ids=["both", "huge", "tiny"])
def test_the_estimator_fits_any_units_with_its_default_penalty(y, dtype):
    model = MLPRegressor(hidden_layer_sizes=10, activation="tanh", solver="lm", random_state=0)
    inputs = np.column_stack([X, np.full(len(X), 0.1 + 1e5)])
    model.set_params(max_iter=60, dtype=dtype).fit(inputs, y)
    assert unexplained(model.predict(inputs), y) < 1e-3
    hidden = np.tanh(inputs @ model.coefs_[0] + model.intercepts_[0])
    assert unexplained((hidden @ model.coefs_[1] + model.intercepts_[1]).squeeze(), y) < 1e-3


def test_the_result_does_not_depend_on_the_units():
    one, other = network(), pickle.loads(pickle.dumps(network()))
    fit(one, epochs=10), fit(other, 1e3 * X, 1e-3 * Y, epochs=10)
    assert unexplained(1e3 * other.predict(1e3 * X), one.predict(X)) < 1e-12


def test_the_history_and_callbacks_are_in_the_users_units():
    net, seen = network(), []
    watch = [lambda _: seen.append(((net.predict(X) - Y) ** 2).sum(1).mean() / 2)]
    history = fit(net, epochs=5, validation=(X, Y), callbacks=watch)
    assert_allclose(history.loss, seen)
    assert_allclose(history.val_loss, seen)


def test_a_fit_continues_from_trained_or_assigned_weights():
    whole, parts, assigned, moved = network(), network(), network(), network()
    fit(whole, epochs=10), fit(parts, epochs=5), fit(parts, epochs=5)
    assert unexplained(parts.predict(X), whole.predict(X)) < 1e-12
    fit(whole)

    def take_the_solution(progress):
        if progress.epoch == 1:
            moved.stack.flat[:] = whole.stack.flat

    assigned.stack.flat[:] = whole.stack.flat
    fit(assigned, epochs=1), fit(moved, epochs=2, callbacks=[take_the_solution])
    assert max(unexplained(net.predict(X)) for net in (assigned, moved)) < 1e-3


@pytest.mark.parametrize(("form", "bias"), [(sparse.csr_array, True), (np.asarray, False)])
def test_columns_that_cannot_be_centred_are_only_scaled(form, bias):
    inputs, targets, net = UNIT * [1e-9, 4e6, 1], np.sin(UNIT[:, :2]) * 1e6, network(bias=bias)
    fit(net, form(inputs), targets)
    assert unexplained(net.predict(inputs), targets) < 1e-3


@pytest.mark.parametrize("loss", ["squared_error", Quantile(0.9), lambda o, t: (o - t) ** 2])
def test_a_network_that_ends_as_a_constant_warns(loss):
    net, y = Network(3, [Dense(4, "relu"), Dense(1)], "float64", 0), SHAPES[:, 1]
    net.layers[0].bias = -100  # Every unit is dead, so only the last bias can learn.
    with pytest.warns(MoonletWarning, match="no better than predicting") as caught:
        net.fit(UNIT, y, loss=loss, optimizer=LBFGS())
    assert caught[0].filename == __file__
    net.fit(UNIT, y, loss=loss, optimizer=SGD(0.1), warn=False)
    net.fit(UNIT, y, loss=loss, optimizer=SGD(0.1), epochs=1)
    Network(3, [Dense(1)], "float64", 0).fit(UNIT, y, loss=loss, optimizer=LBFGS())


def test_an_estimator_that_ends_at_the_mean_warns():
    model = MLPRegressor(hidden_layer_sizes=4, activation="tanh", solver="lbfgs", random_state=0)
    with pytest.warns(MoonletWarning, match="no better than .* the input is unscaled"):
        model.fit(UNIT + 1e4, SHAPES[:, 1])
    assert abs(model.score(UNIT + 1e4, SHAPES[:, 1])) < 1e-3
