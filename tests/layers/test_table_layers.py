"""The layers of the table recipe, against NumPy formulas and finite differences."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from textbook import ACTIVATIONS, finite_differences, flatten, parameters_of

from moonlet import SGD, Adam, Dense, Dropout, MoonletError, Network
from moonlet.layers import Blend, CategoryLookup, FeatureScale, NumberEmbedding

LEVELS = [3, 11, 2, 5]
BASES = {"wave": lambda t: np.cos(2 * np.pi * t), "ramp": lambda t: np.clip(t, -1, 1)}


def rows(count):
    random = np.random.default_rng(count)
    codes = [random.integers(-1, levels + 1, count) for levels in LEVELS]  # Some out of range.
    return np.column_stack([random.normal(size=(count, 3)), *codes]), random.normal(size=count)


def network(basis="wave", size=5, activation="selu", dtype="float64", hidden=4):
    layers = [NumberEmbedding(2, basis, size), CategoryLookup(LEVELS, one_hot=3, width=3)]
    layers += [FeatureScale(), Dense(hidden), Blend(activation), Dense(1)]
    net, random = Network(7, layers, dtype, random_state=0), np.random.default_rng(1)
    for view in parameters_of(net):
        view += random.normal(0, 0.3, view.shape)
    return net


def by_formula(net, X):
    numbers, lookup, scale, dense, blend, head = net.layers
    w, b, mixture = map(numbers.values, numbers.parameters)
    parts = []
    for i in range(2):
        c = BASES[numbers.basis](X[:, [i]] * w[i] + b[i])
        parts += [X[:, [i]], c @ mixture[3 * i : 3 * i + 3].T]
    table = lookup.values("table")
    vectors = np.eye(3), table[:11], np.eye(2), table[11:]
    parts += [X[:, [2]], *((X[:, [3 + i]] == np.arange(len(v))) @ v for i, v in enumerate(vectors))]
    z = np.hstack(parts) * scale.values("scale") @ dense.weights + dense.bias
    h = z + blend.values("share") * (ACTIVATIONS[blend.activation](z) - z)
    return (h @ head.weights + head.bias)[:, 0]


def gradient_of(net, X, y):
    return flatten(array for layer in net.gradients(X, y) for array in layer.values())


def check(net, count):
    X, y = rows(count)
    assert_allclose(net.predict(X)[:, 0], by_formula(net, X), atol=1e-11)
    expected = finite_differences(net, lambda: ((by_formula(net, X) - y) ** 2).mean() / 2)
    assert_allclose(gradient_of(net, X, y), expected, atol=2e-7)


@pytest.mark.parametrize("count", [1, 4, 5, 7, 8, 9, 31, 33, 700])
def test_rows_on_both_sides_of_every_edge(count):
    check(network(), count)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("size", [1, 7, 8, 9, 17])
def test_basis_sizes_on_both_sides_of_a_vector(basis, size):
    check(network(basis, size), 19)


@pytest.mark.parametrize("activation", ["silu", "relu"])
def test_other_activations(activation):
    check(network(activation=activation), 19)


@pytest.mark.parametrize(("count", "size"), [(15, 15), (16, 16), (17, 17)])
def test_float32_follows_float64(count, size):
    single, double = network(size=size, dtype="float32"), network(size=size)
    X, y = rows(count)
    assert_allclose(single.predict(X), double.predict(X), atol=2e-5)
    assert_allclose(gradient_of(single, X, y), gradient_of(double, X, y), atol=2e-4)


@pytest.mark.parametrize("hidden", [4, 3000])  # The second is large enough to be split in parts.
def test_training_takes_the_gradient_and_leaves_padding_zero(hidden):
    net, (X, y) = network(hidden=hidden), rows(45)
    net.fit(X[::-1], y, optimizer=SGD(0), epochs=1)  # Leaves another gradient in the buffers.
    expected = flatten(parameters_of(net)) - 1e-3 * gradient_of(net, X, y)
    net.fit(X, y, optimizer=SGD(1e-3), epochs=1, n_jobs=2)
    assert_allclose(flatten(parameters_of(net)), expected, atol=1e-12)
    assert_array_equal(pickle.loads(pickle.dumps(net)).stack.flat, net.stack.flat)


@pytest.mark.parametrize("before", ["identity", "tanh"])
def test_dropout_does_the_same_within_a_blend_as_alone(before):
    X, y = rows(300)
    trained = []
    for between in [], [Dropout(0)]:
        layers = [Dense(9, before), Blend("silu"), *between, Dropout(0.3), Dense(1)]
        net = Network(7, layers, "float64", random_state=0)
        net.layers[-2].seed = 5
        net.fit(X, y, optimizer=SGD(0.01), epochs=2, batch_size=290, warn=False)
        trained.append(net.stack.flat)
    assert_allclose(*trained, atol=1e-13)


def test_frozen_ramps_stay_while_the_rest_learns():
    net, (X, y) = network("ramp"), rows(45)
    frozen = [net.layers[0].parameters[name] for name in ("frequency", "phase")]
    step = 1e-3 * gradient_of(net, X, y)
    step[: sum(p.height * p.width for p in frozen)] = 0
    expected = flatten(parameters_of(net)) - step
    for parameter in frozen:
        parameter.rate = parameter.decay = 0
    net.fit(X, y, optimizer=SGD(1e-3), epochs=1)
    assert_allclose(flatten(parameters_of(net)), expected, atol=1e-12)


def with_long_table(levels, is_lazy):
    """Each level fills one cache line."""
    net = Network(1, [CategoryLookup([levels]), Dense(32), Dense(1)], "float64", random_state=0)
    net.layers[0].parameters["table"].is_lazy = is_lazy
    return net


@pytest.mark.parametrize(("levels", "batch"), [(300, 1000), (20_000, 50)], ids=["chunks", "parts"])
def test_a_lazy_table_gets_the_same_gradient(levels, batch):
    random = np.random.default_rng(0)
    X, y = random.integers(levels, size=(3000, 1)), random.normal(size=3000)
    nets = [with_long_table(levels, is_lazy) for is_lazy in (False, True)]
    for net in nets:
        net.fit(X, y, optimizer=SGD(0.01), epochs=2, batch_size=batch, n_jobs=2, warn=False)
    assert_allclose(nets[0].stack.flat, nets[1].stack.flat, atol=1e-14)


def test_levels_of_a_lazy_table_that_a_batch_does_not_read_only_decay():
    net = with_long_table(500, is_lazy=True)
    net.fit([[70], [499]], [0, 1], optimizer=Adam(0.01), epochs=1)  # Gives these two momentum.
    table = net.layers[0].values("table")
    decayed = table * (1 - 0.01 * 0.5) ** 64
    net.fit([[3], [130]], [0, 1], optimizer=Adam(0.01, weight_decay=0.5), epochs=64, warn=False)
    assert np.flatnonzero(~np.isclose(table, decayed).all(axis=1)).tolist() == [3, 130]


def test_layers_that_do_not_fit_are_refused():
    for layer in NumberEmbedding(3), CategoryLookup([2, 2, 2]):
        with pytest.raises(MoonletError, match="only 2 inputs"):
            Network(2, [layer, Dense(1)])


def test_an_embedding_passes_deltas_to_an_earlier_layer():
    layers = [Dense(3, "tanh"), NumberEmbedding(2), Dense(1)]
    net = Network(2, layers, "float64", random_state=0)
    X, y = np.random.default_rng(0).standard_normal((20, 2)), np.ones((20, 1))
    found, losses = net.gradients(X, y)[0]["weights"][1, 1], []
    for step in 1e-6, -2e-6:
        net.layers[0].weights[1, 1] += step
        losses.append(0.5 * np.mean((net.predict(X) - y) ** 2))
    assert found == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-6)
