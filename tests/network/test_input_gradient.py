"""`Network.input_gradient`, against central differences of the textbook's forward pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from textbook import Textbook

from moonlet import Dense, Dropout, MoonletError, Network
from moonlet.layers import Blend, FeatureScale, NumberEmbedding


@pytest.mark.parametrize(
    ("hidden", "last", "rows", "dtype"),
    [
        ("tanh", "identity", 1, "float64"),
        ("gelu", "softmax", 9, "float64"),
        ("sigmoid", "sigmoid", 600, "float64"),
        ("tanh", "exp", 257, "float64"),
        ("tanh", "softmax", 33, "float32"),
    ],
)
def test_it_matches_central_differences(hidden, last, rows, dtype):
    net = Network(5, [Dense(19, hidden), Dense(3, last)], dtype, random_state=0)
    X, predict = np.random.default_rng(0).standard_normal((rows, 5)), Textbook(net).predict
    wanted = np.stack([(predict(X + d) - predict(X - d)) / 2e-6 for d in 1e-6 * np.eye(5)], axis=2)
    assert_allclose(net.input_gradient(X), wanted, atol=1e-8 if dtype == "float64" else 1e-6)


@pytest.mark.parametrize("rows", [3, 43, 3000])
def test_wide_rows_that_are_read_in_place(rows):
    net = Network(45, [Dense(16, "tanh"), Dense(2)], "float64", random_state=0, n_jobs=2)
    X, (first, last) = np.random.default_rng(0).standard_normal((rows, 45)), net.layers
    slopes = 1 - np.tanh(X @ first.weights) ** 2
    wanted = np.einsum("iu,ru,uo->roi", first.weights, slopes, last.weights)
    for _ in range(2):  # The second call meets a familiar shape.
        assert_allclose(net.input_gradient(X), wanted, atol=1e-12)


def test_dropout_is_off_and_any_form_of_input_will_do():
    net, plain = (
        Network(3, [Dense(9, "tanh"), *dropout, Dense(1)], "float64", random_state=0)
        for dropout in ([Dropout(0.5)], [])
    )
    X = np.eye(3)
    for form in np.asfortranarray, sparse.csc_array, np.int32, np.ndarray.tolist:
        assert_array_equal(net.input_gradient(form(X)), plain.input_gradient(X))
    assert net.input_gradient(X[:0]).shape == (0, 1, 3)


def test_a_missing_value_is_located():
    X = np.zeros((700, 2))
    X[650, 1] = np.nan
    with pytest.raises(MoonletError, match="NaN at row 650, column 1"):
        Network(2, [Dense(1)], "float64").input_gradient(X)


@pytest.mark.parametrize("basis", ["wave", "ramp"])
def test_it_passes_through_other_layers(basis):
    layers = [NumberEmbedding(2, basis), FeatureScale(), Dense(7), Blend("silu"), Dense(2)]
    net = Network(3, layers, "float64", random_state=0)
    X = np.random.default_rng(0).standard_normal((20, 3))
    wanted = [(net.predict(X + d) - net.predict(X - d)) / 2e-6 for d in 1e-6 * np.eye(3)]
    assert_allclose(net.input_gradient(X), np.stack(wanted, axis=2), atol=1e-7)
