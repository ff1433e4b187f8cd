"""Finite differences confirm every activation, loss and layer."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance
from textbook import ACTIVATIONS, LOSSES, Textbook, finite_differences, flatten, parameters_of

from moonlet import SGD, Dense, Dropout, Huber, Network, Quantile, Tweedie
from moonlet.layers.activations import ACTIVATIONS as ENGINE_ACTIVATIONS
from moonlet.losses import Loss

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(19, 4)), RANDOM.normal(size=(19, 3))
WEIGHTS = RANDOM.uniform(0, 3, 19)


def network(*layers):
    net = Network(4, layers, dtype="float64", random_state=0)
    for view in parameters_of(net):
        view += np.random.default_rng(1).normal(0, 0.3, view.shape)
    return net


def gradient_of(net, *data, **options):
    return flatten(array for layer in net.gradients(*data, **options) for array in layer.values())


def test_the_oracle_knows_every_activation_and_loss():
    assert set(ENGINE_ACTIVATIONS) == {*ACTIVATIONS, "exp"}
    assert set(Loss.by_name) == set(LOSSES)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    net = network(Dense(5, name), Dense(3, name))
    assert_allclose(net.predict(X), Textbook(net).predict(X), rtol=1e-12, atol=1e-15)
    expected = finite_differences(net, lambda: ((net.predict(X) - Y) ** 2).sum(1).mean() / 2)
    assert_allclose(gradient_of(net, X, Y, loss="squared_error"), expected, atol=1e-8)
    assert_allclose(flatten(Textbook(net).gradients(X, Y)), expected, atol=1e-8)


def tweedie_by_sklearn(p, y):
    """The weighted mean over all rows, as each row's share."""
    half = (
        mean_tweedie_deviance(y.ravel(), p.ravel(), sample_weight=WEIGHTS.repeat(3), power=1.2) / 2
    )
    return np.full(p.shape, half)


def pinball(p, y):
    return np.maximum(0.9 * (y - p), 0.1 * (p - y))


@pytest.mark.parametrize(
    ("loss", "activation", "y", "formula"),
    [
        ("squared_error", "identity", Y, None),
        ("squared_error", "exp", Y, None),
        ("absolute_error", "identity", Y, None),
        ("huber", "identity", Y, None),
        ("quantile", "identity", Y, None),
        (Quantile(0.9), "identity", Y, pinball),
        (Huber(0.3), "identity", Y, lambda p, y: 0.09 * LOSSES["huber"](p / 0.3, y / 0.3)),
        ("binary_cross_entropy", "sigmoid", RANDOM.uniform(size=(19, 3)), None),
        ("softmax_cross_entropy", "softmax", RANDOM.dirichlet([1, 1, 1], 19), None),
        ("poisson", "exp", RANDOM.poisson(1, (19, 3)), None),
        ("gamma", "exp", np.exp(Y), None),
        ("tweedie", "exp", np.maximum(Y, 0), None),
        (Tweedie(1.2), "exp", np.maximum(Y, 0), tweedie_by_sklearn),
    ],
)
def test_loss_with_row_weights_and_penalty(loss, activation, y, formula):
    net, formula = network(Dense(5, "tanh"), Dense(3, activation)), formula or LOSSES[loss]

    def objective():
        data = np.average(formula(Textbook(net).predict(X), y).sum(axis=1), weights=WEIGHTS)
        return data + 0.05 * sum((layer.weights**2).sum() for layer in net.layers)

    options = {"loss": loss, "sample_weight": WEIGHTS, "l2": 0.1}
    assert_allclose(
        gradient_of(net, X, y, **options), finite_differences(net, objective), atol=1e-7
    )
    history = net.fit(X, y, optimizer=SGD(0), epochs=1, **options)
    assert_allclose(history.loss + history.penalty, objective(), rtol=1e-12)


def test_class_numbers_equal_one_hot_rows():
    net, classes = network(Dense(3, "softmax")), Y.argmax(axis=1)
    assert_allclose(gradient_of(net, X, classes), gradient_of(net, X, np.eye(3)[classes]), rtol=0)


def test_dropout():
    net = network(Dropout(0.2), Dense(6, "tanh"), Dropout(0.5), Dense(3))

    def first_step():  # Every copy draws the same masks.
        copy = deepcopy(net)
        return copy.fit(X, Y, optimizer=SGD(1), epochs=1).loss[0], flatten(parameters_of(copy))

    taken = flatten(parameters_of(net)) - first_step()[1]
    assert_allclose(taken, finite_differences(net, lambda: first_step()[0]), atol=1e-8)
    assert not np.allclose(taken, gradient_of(net, X, Y), atol=1e-3)
