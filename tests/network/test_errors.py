"""Bad input is refused by name, before it reaches a kernel."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from moonlet import SGD, Adam, Dense, DivergenceError, Dropout, MoonletError, Network

X, Y = np.random.default_rng(0).normal(size=(40, 3)), np.zeros(40)


def spoiled(array, value):
    array = array.copy()
    array[(7, 2)[: array.ndim]] = value
    return array


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Dense(4, "rleu"), "activation 'rleu'.*relu"),
        (lambda: Dense(0), "units"),
        (lambda: Dense(2.5), "units"),
        (lambda: Dense(4, init="xavier"), "init"),
        (lambda: Dropout(1), "dropout rate"),
        (lambda: Adam(-1), "learning_rate"),
        (lambda: SGD(0.1, momentum=2), "momentum"),
        (lambda: Network(3, []), "last layer"),
        (lambda: Network(3, [8, 1]), "list such as"),
        (lambda: Network(3, [Dense(1)], "float16"), "dtype"),
        (lambda: Network(3, [Dense(1, "softmax")]), "sigmoid"),
        (lambda: Network(3, [Dense(4, "softmax"), Dense(1)]), "only the last"),
        (lambda: Network(10**6, [Dense(10**6)]), "limit"),
        (lambda: Network(3, [Dense(1)], random_state=-1), "random_state"),
        (lambda: setattr(Network(3, [Dense(2)]).layers[0], "weights", X), r"shape \(3, 2\)"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(MoonletError, match=message):
        make()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": X[:, :2]}, r"shape \(rows, 3\), not \(40, 2\)"),
        ({"X": X[:0], "y": Y[:0]}, "0 rows"),
        ({"X": [[1, 2, 3], [4]]}, "rectangular"),
        ({"X": X.astype(str)}, "real numbers"),
        ({"X": X * 1j}, "real numbers"),
        ({"X": spoiled(X, np.nan)}, "X contains NaN at row 7, column 2"),
        ({"X": spoiled(X, 1e60)}, "too large for float32"),
        ({"X": sparse.csr_array(spoiled(X, np.inf))}, "NaN or infinity"),
        ({"X": sparse.csr_array(([1.0], [3], [0] + [1] * 40), (40, 3))}, "damaged"),
        ({"y": Y[1:]}, r"y must have shape \(40, 1\)"),
        ({"y": spoiled(Y, np.inf)}, "y contains infinity at row 7"),
        ({"y": Y + 2}, "from 0 to 1"),
        ({"validation": (spoiled(X, np.nan), Y)}, "validation data, X contains NaN"),
        ({"validation": X}, "validation must be"),
        ({"sample_weight": spoiled(Y, -1)}, "negative"),
        ({"sample_weight": Y}, "weight zero"),
        ({"loss": "mse"}, "squared_error"),
        ({"loss": "poisson"}, "exp"),
        ({"optimizer": "adam"}, r"Adam\(\)"),
        ({"batch_size": 0}, "batch_size"),
        ({"metrics": ["auc"]}, "accuracy"),
        ({"shuffle": lambda rows: np.arange(rows) + 1}, "row numbers"),
    ],
)
def test_bad_arguments_to_fit_leave_the_weights_alone(changes, message):
    net = Network(3, [Dense(1, "sigmoid")])
    before = net.stack.flat.copy()
    with pytest.raises(MoonletError, match=message):
        net.fit(**{"X": X, "y": Y} | changes)
    assert_array_equal(net.stack.flat, before)


@pytest.mark.parametrize("label", [3, -1, 0.5])
def test_class_numbers_must_name_an_output(label):
    with pytest.raises(MoonletError, match="from 0 to 2"):
        Network(3, [Dense(3, "softmax")]).fit(X, spoiled(Y, label))


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e60])
@pytest.mark.parametrize("rows", [1, 3, 50])
@pytest.mark.parametrize(("inputs", "units"), [(3, 2), (21, 40), (150, 40)])
def test_prediction_finds_the_non_finite_cell(inputs, units, rows, value):
    net = Network(inputs, [Dense(units, "tanh"), Dense(1)])
    for dtype in ["f8"] if value == 1e60 else ["f4", "f8"]:
        cells = np.zeros((rows, inputs), dtype)
        expected = net.predict(cells)
        cells[-1, -1] = value
        with pytest.raises(MoonletError, match=f"row {rows - 1}, column {inputs - 1}"):
            net.predict(cells)
        assert_array_equal(net.predict(np.zeros_like(cells)), expected)


@pytest.mark.parametrize(
    ("scale", "rate", "reason"), [(1, 50, "learning rate below 50"), (1e6, 0.1, "X holds values")]
)
def test_divergence_names_the_likely_reason_and_training_can_go_on(scale, rate, reason):
    net = Network(3, [Dense(20, "leaky_relu"), Dense(1)], random_state=0)
    with pytest.raises(DivergenceError, match=reason):
        net.fit(X * scale, X[:, 0], optimizer=SGD(rate, 0.9), epochs=1000)
    history = net.fit(X, X[:, 0], optimizer=SGD(0.01, 0.9))
    assert history.loss[-1] < history.loss[0] / 10
