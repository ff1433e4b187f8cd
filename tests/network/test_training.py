"""Optimisers, schedules, initialisers and the history, each against its definition."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from textbook import Textbook, flatten, parameters_of

import moonlet
from moonlet import SGD, Adam, Dense, Dropout, EarlyStopping, Network

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(49, 5)), RANDOM.normal(size=(49, 2))


def build(*middle):
    return Network(5, [Dense(9, "tanh"), *middle, Dense(2)], "float64", random_state=0)


def sgd_change(state, gradient, rate, step, momentum=0.0, nesterov=False):
    state[0] = momentum * state[0] + gradient
    return -rate * (gradient + momentum * state[0] if nesterov else state[0])


def adam_change(state, gradient, rate, step, beta1=0.9, beta2=0.999):
    state[0] = beta1 * state[0] + (1 - beta1) * gradient
    state[1] = beta2 * state[1] + (1 - beta2) * gradient**2
    root = (np.sqrt(state[1]) + 1e-8) / np.sqrt(1 - beta2**step)
    return -rate * state[0] / (1 - beta1**step) / root


@pytest.mark.parametrize(("weight_decay", "l2"), [(0, 0), (0.3, 0), (0, 0.2)])
@pytest.mark.parametrize(
    ("kind", "change", "settings"),
    [
        (SGD, sgd_change, {}),
        (SGD, sgd_change, {"momentum": 0.9}),
        (SGD, sgd_change, {"momentum": 0.8, "nesterov": True}),
        (Adam, adam_change, {}),
        (Adam, adam_change, {"beta1": 0.5, "beta2": 0.9}),
    ],
)
def test_optimizers_follow_their_equations(kind, change, settings, weight_decay, l2):
    net = build()
    oracle = Textbook(net)
    optimizer = kind(0.05, weight_decay=weight_decay, **settings)
    history = net.fit(X, Y, optimizer=optimizer, epochs=10, l2=l2)
    states = [[0, 0] for _ in oracle.parameters]
    for step in range(1, 11):
        penalty = l2 / 2 * (flatten(oracle.weights) ** 2).sum()
        assert history.penalty[step - 1] == pytest.approx(penalty, rel=1e-9)
        for value, slope, state in zip(
            oracle.parameters, oracle.gradients(X, Y), states, strict=True
        ):
            decaying = value * (value.ndim == 2)
            value += change(state, slope + l2 * decaying, 0.05, step, **settings)
            value -= 0.05 * weight_decay * decaying
    assert_allclose(flatten(parameters_of(net)), flatten(oracle.parameters), atol=1e-12)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (moonlet.ExponentialDecay(0.5), [1, 0.5, 0.25, 0.125]),
        (moonlet.StepDecay(2, 0.1), [1, 1, 0.1, 0.1]),
        (moonlet.InverseTimeDecay(1), [1, 1 / 2, 1 / 3, 1 / 4]),
        (moonlet.CosineDecay(), [1, 0.5 + 0.125**0.5, 0.5, 0.5 - 0.125**0.5]),
        (lambda clock: 1 - clock.progress, [1, 0.75, 0.5, 0.25]),
    ],
)
def test_schedules_scale_the_rate(schedule, factors):
    net = build()
    oracle = Textbook(net)
    net.fit(X, Y, optimizer=SGD(0.1, schedule=schedule), epochs=4)
    for factor in factors:
        oracle.descend(X, Y, 0.1 * factor)
    assert_allclose(flatten(parameters_of(net)), flatten(oracle.parameters), atol=1e-12)


@pytest.mark.parametrize(
    ("init", "variance"),
    [("standard_normal", 1), ("scaled_normal", 1 / 300), ("he", 2 / 300), ("glorot", 2 / 500)],
)
def test_initializers_have_their_variance(init, variance):
    layer = Network(300, [Dense(200, init=init)], random_state=0).layers[0]
    assert np.mean(layer.weights**2) == pytest.approx(variance, rel=0.02)
    assert not layer.bias.any()


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(size=49)])
def test_the_history_matches_scikit_learns_metrics(weights):
    net = Network(5, [Dense(9, "tanh"), Dense(3, "softmax")], "float64", random_state=0)
    classes = X[:, :3].argmax(axis=1)
    before = net.predict(X)
    history = net.fit(
        X,
        classes,
        sample_weight=weights,
        validation=(X[:30], classes[:30]),
        metrics=["accuracy", "mean_squared_error", "mean_absolute_error"],
        optimizer=SGD(1.0),
        epochs=1,
    )
    for prefix, outputs, weight in ("", before, weights), ("val_", net.predict(X[:30]), None):
        truth, hot = classes[: len(outputs)], np.eye(3)[classes[: len(outputs)]]
        for name, oracle, arguments in [
            ("loss", metrics.log_loss, (truth, outputs)),
            ("accuracy", metrics.accuracy_score, (truth, outputs.argmax(axis=1))),
            ("mean_squared_error", metrics.mean_squared_error, (hot, outputs)),
            ("mean_absolute_error", metrics.mean_absolute_error, (hot, outputs)),
        ]:
            assert_allclose(history[prefix + name], oracle(*arguments, sample_weight=weight))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_accuracy_is_an_exact_count(dtype):
    net = Network(5, [Dense(1, "sigmoid")], dtype, random_state=0)
    right = net.predict(X) > 0.5
    options = {"optimizer": SGD(0.0), "metrics": ["accuracy"], "epochs": 1, "batch_size": 10}
    history = net.fit(X, right, validation=(X, right), **options)
    assert (history.accuracy[0], history.val_accuracy[0]) == (1, 1)


def test_each_epoch_visits_every_row_once_in_a_new_order():
    """With one-hot rows and rate 1, a row's weight moves half way to its target on each visit."""
    net = Network(50, [Dense(1, bias=False)], "float64", random_state=0)
    net.layers[0].weights = 0
    net.fit(np.eye(50), np.ones(50), optimizer=SGD(1.0), epochs=3, batch_size=2)
    assert_array_equal(net.layers[0].weights, 0.875)
    # With rate 1 and batch 1, the bias ends each epoch at the last row's target.
    net, last_rows = Network(1, [Dense(1)], "float64", random_state=0), []
    watch = [lambda progress: last_rows.append(round(net.layers[0].bias[0]))]
    options = {"optimizer": SGD(1.0), "epochs": 400, "batch_size": 1, "callbacks": watch}
    net.fit(np.zeros((4, 1)), np.arange(4), **options)
    assert_allclose(np.bincount(last_rows), 100, atol=30)


def test_a_fit_continues_exactly_also_through_a_file_or_a_pickle(tmp_path):
    def train(net, epochs):
        optimizer = Adam(0.01, schedule=moonlet.ExponentialDecay(0.9))
        net.fit(X, Y, optimizer=optimizer, epochs=epochs, batch_size=8)
        return net

    whole, half = train(build(Dropout(0.3)), 10), train(build(Dropout(0.3)), 4)
    half.save(tmp_path / "half.moonlet")
    for copy in moonlet.load(tmp_path / "half.moonlet"), pickle.loads(pickle.dumps(half)), half:
        assert_array_equal(train(copy, 6).stack.flat, whole.stack.flat)


def test_one_fits_options_do_not_reach_the_next():
    used, options = build(), {"sample_weight": np.arange(49), "batch_size": 8, "epochs": 1}
    used.fit(X, Y, optimizer=SGD(0.0), per_batch=True, l2=1, shuffle=False, **options)
    first, second = (
        net.fit(X, Y, optimizer=SGD(0.1), shuffle=False, **options) for net in (used, build())
    )
    assert_array_equal(first.loss, second.loss)


def test_early_stopping_restores_the_best_weights():
    net, stopping = build(), EarlyStopping(patience=5)
    options = {"optimizer": Adam(0.03), "epochs": 1000, "callbacks": [stopping]}
    history = net.fit(X[:30], Y[:30], validation=(X[30:], Y[30:]), **options)
    assert history.epochs == history.val_loss.argmin() + 1 + 5 < 1000
    loss = ((net.predict(X[30:]) - Y[30:]) ** 2).sum(axis=1).mean() / 2
    assert loss == pytest.approx(history.val_loss.min())


def test_a_time_limit_stops_the_fit():
    assert build().fit(X, Y, epochs=10**12, time_limit=0.05).stopped_by == "time_limit"


def test_ready_data_is_not_copied():
    net, wide = Network(200, [Dense(9, "tanh"), Dense(1)]), np.zeros((100_000, 200), "float32")
    net.fit(wide[:300], wide[:300, 0], epochs=1, batch_size=100), net.predict(wide[:300])
    tracemalloc.start()
    net.fit(wide, wide[:, 0], epochs=1, batch_size=100), net.predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.nbytes / 20
