"""Networks and scikit-learn's estimators: both exports against `predict`."""

import numpy as np
import pytest
from exported import check_exports, open_onnx, run_c, run_onnx
from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from moonlet import (
    Dense,
    Dropout,
    MLPClassifier,
    MLPRegressor,
    MoonletError,
    Network,
    TabularRegressor,
    to_c,
    to_onnx,
)
from moonlet.export import c_loops, formulas, onnx_nodes
from moonlet.expressions.operations import OPERATIONS
from moonlet.layers import Blend, CategoryLookup, FeatureScale, Layer, NumberEmbedding
from moonlet.layers.activations import ACTIVATIONS
from moonlet.layers.number_embedding import BASES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(size=(200, 4))
QUICK = {"hidden_layer_sizes": 16, "max_iter": 30, "learning_rate_init": 0.02, "random_state": 0}


def scrambled(inputs, layers, dtype="float32"):
    """A network in which no parameter is at its neutral start."""
    network, random = Network(inputs, layers, dtype), np.random.default_rng(1)
    for layer in network.layers:
        for name in layer.parameters:
            layer.assign(name, random.normal(0, 0.5, layer.values(name).shape))
    return network


def test_every_layer_activation_and_basis_has_a_formula():
    own = {kind for kind in Layer.kinds.values() if kind.__module__.startswith("moonlet.")}
    assert set(formulas.LAYERS) == own
    assert set(OPERATIONS) <= {*formulas.OPERATIONS, *onnx_nodes.OPERATORS}
    assert set(formulas.BASES) == set(BASES)
    assert set(c_loops.EXPRESSIONS) == {*onnx_nodes.OPERATORS, "cast"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", [*ACTIVATIONS, "softmax"])
def test_every_activation(activation, dtype, tmp_path):
    hidden = "tanh" if activation in ("softmax", "exp") else activation
    layers = [Dense(17, hidden), Dropout(0.5), Dense(9, hidden, bias=False), Dense(3, activation)]
    tolerance = 1e-4 if dtype == "float32" else 1e-11
    check_exports(scrambled(4, layers, dtype), X, tmp_path, tolerance=tolerance)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, "softmax"])
def test_no_activation_overflows(activation, tmp_path):
    network = Network(2, [Dense(2, activation, bias=False)])
    network.layers[0].weights = np.eye(2)
    sums = np.array([[z, -z] for z in (0, 1e-6, 1, 20, 87, 89, 200, 1e4, 1e12)])
    for run in run_onnx, run_c:
        found = run(network, sums, tmp_path)["prediction"]
        np.testing.assert_allclose(found, network.predict(sums), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("levels", [[3], [20], [20, 3, 9, 2]], ids=str)
def test_the_layers_of_table_models(basis, levels, tmp_path):
    random = np.random.default_rng(0)
    codes = [random.integers(-1, count + 1, len(X)) for count in levels]  # Some are unknown.
    layers = [NumberEmbedding(3, basis, 5), CategoryLookup(levels), FeatureScale()]
    layers += [Dense(8), Blend("silu"), FeatureScale(), Blend("selu"), Dense(2, "softmax")]
    check_exports(scrambled(4 + len(levels), layers), np.column_stack([X, *codes]), tmp_path)


def test_a_thousand_layers(tmp_path):
    network = Network(4, [Dense(4, "leaky_relu") for _ in range(1000)], random_state=0)
    for layer in network.layers:
        layer.weights, layer.bias = np.eye(4), np.full(4, 0.01)
    found = run_onnx(network, X, tmp_path)["prediction"]
    np.testing.assert_allclose(found, network.predict(X), rtol=1e-4)
    assert to_c(network, tmp_path / "m.h").stack_bytes < 500


LABELS = {
    "text": np.array(["no", "yes"])[(X[:, 0] > 0) * 1],
    "booleans": X[:, 0] > 0,
    "many": np.array([-7, 3, 10**12])[X[:, :3].argmax(axis=1)],
    "floats": X[:, :3].argmax(axis=1) * 2.0,
    "one class": np.full(len(X), "only"),
    "multi-label": (X[:, :3] > 0).astype(int),
}


@pytest.mark.parametrize("kind", LABELS)
def test_classifiers(kind, tmp_path):
    check_exports(MLPClassifier(**QUICK).fit(X, LABELS[kind]), X, tmp_path)


@pytest.mark.parametrize(
    ("y", "loss"),
    [(X[:, 0], "squared_error"), (X[:, :3], "squared_error"), (np.exp(X[:, 0]), "poisson")],
    ids=["one output", "multi-output", "poisson"],
)
def test_regressors(y, loss, tmp_path):
    check_exports(MLPRegressor(loss, **QUICK).fit(X.astype(np.float32), y), X, tmp_path)


def test_edited_weights_are_the_ones_exported(tmp_path):
    model = MLPRegressor(**QUICK).fit(X, X[:, 0])
    model.coefs_[0] = -model.coefs_[0]
    found = run_c(model, X, tmp_path)["prediction"][:, 0]
    np.testing.assert_allclose(found, model.predict(X), atol=1e-12)


def test_a_float64_network_can_be_exported_in_float32(tmp_path):
    network = scrambled(4, [Dense(64, "tanh"), Dense(64, "tanh"), Dense(1)], "float64")
    check_exports(network, X, tmp_path, dtype="float32")
    assert open_onnx(tmp_path / "m.onnx").get_inputs()[0].type == "tensor(float)"
    small, large = (to_c(network, tmp_path / "m.h", dtype=d) for d in (np.float32, None))
    assert small.flash_bytes < 0.6 * large.flash_bytes


@pytest.mark.parametrize(
    "scaler",
    [
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler(with_std=False),
        RobustScaler(),
        RobustScaler(with_centering=False),
        MinMaxScaler((-1, 2), clip=True),
        MaxAbsScaler(clip=True),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:This fit is no better")
def test_scalers_around_an_estimator_are_inside_the_export(scaler, tmp_path):
    raw = 100 * X + 50
    pipeline = make_pipeline(scaler, "passthrough", MLPRegressor(**QUICK))
    model = TransformedTargetRegressor(pipeline, transformer=scaler, check_inverse=False)
    check_exports(model.fit(raw, raw[:, :2] + 1000), 2 * raw, tmp_path, tolerance=1e-10)


@pytest.mark.parametrize("pair", [(np.log, np.exp), (np.log1p, np.expm1), (None, None)])
@pytest.mark.filterwarnings("ignore:This fit is no better")
def test_a_search_over_a_logarithmic_target(pair, tmp_path):
    model = TransformedTargetRegressor(MLPRegressor(**QUICK), func=pair[0], inverse_func=pair[1])
    search = GridSearchCV(model, {}, cv=2).fit(X, np.exp(X[:, 0]))
    check_exports(search, X, tmp_path, tolerance=1e-10)


def test_a_scaler_centres_before_a_float32_network_rounds(tmp_path):
    model = make_pipeline(StandardScaler(), MLPClassifier(**QUICK, dtype="float32"))
    check_exports(model.fit(X + 1e9, LABELS["many"]), X + 1e9, tmp_path)


def test_c_passes_on_a_nan(tmp_path):
    network = scrambled(4, [Dense(8, "relu"), Dense(8, "selu"), Dense(2)])
    assert np.isnan(run_c(network, [[0, np.nan, 0, 0]], tmp_path)["prediction"]).all()


def with_weight(value):
    network = Network(1, [Dense(1)], "float64")
    network.layers[0].weights = value
    return network


class Homemade(Dropout):
    pass


@pytest.mark.parametrize("export", [to_c, to_onnx])
@pytest.mark.parametrize(
    ("make", "dtype", "message"),
    [
        (MLPClassifier, None, "MLPClassifier is not fitted"),
        (TabularRegressor, None, "TabularRegressor is not fitted"),
        (lambda: "m.moonlet", None, "Cannot export a str"),
        (neural_network.MLPRegressor, None, "MLPRegressor.from_sklearn"),
        (lambda: make_pipeline(PCA(2), MLPRegressor(**QUICK)).fit(X, X[:, 0]), None, "a PCA"),
        (lambda: Network(1, [Homemade(0), Dense(1)]), None, "Homemade layer"),
        (lambda: with_weight(np.nan), None, "NaN"),
        (lambda: with_weight(1e60), "float32", "too large for float32"),
        (lambda: with_weight(1), "int8", "unknown dtype"),
    ],
)
def test_what_cannot_be_exported_is_refused(export, make, dtype, message, tmp_path):
    (tmp_path / "m").write_text("earlier")
    with pytest.raises(MoonletError, match=message):
        export(make(), tmp_path / "m", dtype=dtype)
    assert (tmp_path / "m").read_text() == "earlier"
