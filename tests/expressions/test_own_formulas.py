"""Activations and losses written in NumPy, against NumPy itself and finite differences."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from exported import check_exports
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from textbook import finite_differences, flatten

import moonlet
from moonlet import Dense, MLPClassifier, MLPRegressor, MoonletError, Network, modelfile
from moonlet.expressions import derivative_of
from moonlet.expressions.operations import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(19, 4)), RANDOM.uniform(0.5, 2, (19, 3))
Z = np.linspace(-5, 5, 203) + 0.004


def in_place(z):
    z *= 2
    z += 1
    return z


FORMULAS = [
    in_place,
    np.tanh,
    partial(np.clip, a_min=-1, a_max=np.inf),
    lambda z: z.clip(max=0.5) + np.square(+z) - np.fabs(z) + np.reciprocal(2 + z * z),
    lambda z: z * (z > 0) + (z <= -1).astype(float) * z + np.float32(0.5) * (z != 0),
    lambda z: np.where((z >= -1) & ~(z < 2) | np.logical_and(z, z < -3), z**3, -z),
    lambda z: np.where(np.logical_or(z > 1, np.logical_not(z)), np.ones_like(z), z),
    lambda z: np.sign(z) * abs(z) ** 1.5 + abs(z) ** 0.3 + (z / 5) ** 17 + (z * z + 1) ** -2,
    lambda z: 2**z + (1 + z * z) ** np.tanh(z) + np.exp2(z) + np.zeros_like(z),
    lambda z: np.log2(np.cosh(z)) + np.log10(np.hypot(z, 1)) + np.sinh(z),
    lambda z: np.logaddexp(0, z) + np.heaviside(z, 0.5) * np.maximum(0, z) ** 0.5,
    lambda z: np.where(z == 0, 1, np.sin(z) / z),
]


def everything(z):
    """One formula with every operation, since each formula costs a compilation."""
    smooth = np.log(2 + np.sin(z)) * np.cos(z) + np.log1p(np.exp(-abs(z))) + expit(z) * np.tanh(z)
    pieces = np.where(z <= 0.5, np.expm1(np.minimum(z, 1)), np.sqrt(np.maximum(z, 0.1)))
    return smooth - np.where(z < -1, -z, pieces) + np.where(z == 0, 1, np.sin(z) / z)


def lisht(z):
    return z * np.tanh(z)


@pytest.mark.parametrize("function", [*FORMULAS, everything])
def test_an_expression_and_its_derivative_match_the_function(function):
    expression = Dense(1, function).activation
    assert_allclose(expression(Z), function(Z.copy()), rtol=1e-12)
    wanted = (function(Z + 1e-7) - function(Z - 1e-7)) / 2e-7
    assert_allclose(derivative_of(expression)(expression(Z), Z), wanted, rtol=1e-5, atol=1e-6)
    spelled = eval(repr(expression), {"np": np, "expit": expit})
    assert "..." in repr(expression) or np.allclose(spelled(Z), expression(Z))


def test_a_smooth_function_made_of_pieces_has_its_derivative_where_they_meet():
    softplus = Dense(1, lambda z: np.logaddexp(z, 0)).activation
    assert derivative_of(softplus)(math.log(2), 0.0) == 0.5


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-6), ("float64", 1e-13)])
def test_every_operation_in_kernels_and_exports(dtype, tolerance, tmp_path):
    net = Network(1, [Dense(1, everything)], dtype)
    assert {step[0] for step in net.layers[0].activation.steps} == {*OPERATIONS, "constant"}
    net.layers[0].weights = 1
    z = np.r_[Z, 0, 1e-9, -1, 0.5].astype(dtype)[:, None]
    assert_allclose(net.predict(z), everything(z.astype(float)), rtol=0, atol=tolerance)
    check_exports(net, z, tmp_path, tolerance=10 * tolerance)


def test_gradients_match_finite_differences():
    def loss(output, target):  # It is NaN on the padding, whose targets are 0.
        return np.abs((output - target) / target) ** 1.5 + np.log(target) * output

    net = Network(4, [Dense(5, everything), Dense(3, everything)], "float64", random_state=0)
    found = flatten(a for layer in net.gradients(X, Y, loss=loss) for a in layer.values())
    wanted = finite_differences(net, lambda: loss(net.predict(X), Y).sum(1).mean())
    assert_allclose(found, wanted, atol=1e-7)
    before = loss(net.predict(X), Y).sum(1).mean()
    assert_allclose(net.fit(X, Y, loss=loss, epochs=1).loss, before)


def test_a_formula_trains_as_its_built_in_twin_does():
    nets = [Network(4, [Dense(5, f), Dense(3)], "float64", 0) for f in (np.tanh, "tanh")]
    for net, loss in zip(nets, [lambda o, t: (o - t) ** 2 / 2, "squared_error"], strict=True):
        net.fit(X, Y, loss=loss)
    assert_allclose(nets[0].predict(X), nets[1].predict(X), rtol=1e-10)


def test_estimators_save_and_pickle_their_formulas_as_data(tmp_path):
    settings = {"max_iter": 3, "warm_start": True, "random_state": 0}
    regressor = MLPRegressor(lambda o, t: abs(o - t) ** 1.5, 3, lambda z: lisht(z), **settings)
    classifier = MLPClassifier((3, 3), [lisht, "tanh"], **settings)
    for model, y in (regressor, Y), (classifier, Y[:, 0] > 1):
        model.fit(X, y).save(tmp_path / "m")
        twins = moonlet.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))
        assert_allclose(
            model.network_.output_of(0, X), lisht(X @ model.coefs_[0] + model.intercepts_[0])
        )
        curve = model.fit(X, y).loss_curve_
        for twin in twins:
            assert_array_equal(twin.fit(X, y).loss_curve_, curve)
    stored = modelfile.read(tmp_path / "m").description["network"]["layers"][0]["activation"]
    assert stored == {"steps": [["tanh", 0], ["multiply", 0, 1]], "result": 2}
    with pytest.raises(MoonletError, match="this network has lambda z"):
        classifier.to_sklearn()


@pytest.mark.parametrize(
    ("steps", "result"),
    [
        ([["eval", 0]], 1),
        ([["tanh", 1]], 1),
        ([["tanh", -1]], 1),
        ([["add", 0]], 1),
        ([["tanh", 0]], 2),
        ([["constant", "1"], ["add", 0, 1]], 2),
        ([["constant", math.nan], ["add", 0, 1]], 2),
        ([["constant", 1.0], ["tanh", 1]], 2),
        ([["log", 0]], 1),
        ([["tanh", at] for at in range(101)], 101),
        ("z * z", 0),
    ],
)
def test_a_file_with_unsound_steps_is_refused(steps, result, tmp_path):
    description, arrays = Network(1, [Dense(1)]).describe()
    description["layers"][0]["activation"] = {"steps": steps, "result": result}
    modelfile.write(tmp_path / "m", "Network", description, arrays)
    with pytest.raises(moonlet.ModelFileError, match="activation"):
        moonlet.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.arctan, "uses arctan. It may use .* log1p, .* tanh, where"),
        (np.sort, "uses sort. It may use"),
        (lambda z: z[z > 0], "indexing"),
        (lambda z: z / z.shape[0], r"\.shape"),
        (lambda z: max(z, 0), "np.maximum"),
        (lambda z: z if z > 0 else 0, "np.where"),
        (lambda z: math.exp(z), "np.exp"),
        (lambda z: z - z.mean(), "each number on its own"),
        (lambda z: z / np.sum(z), "each number on its own"),
        (lambda z: z * np.arange(3), "single numbers"),
        (lambda z: z + RANDOM.random(), "same result on every call"),
        (lambda z: z * ((z > 0) + (z > 1)), "True and False"),
        (lambda z: None, "None"),
        (lambda z: 1, "does not depend on z"),
        (lambda z, a: z * a, r"called with \(z\)"),
        (np.log, "at z = 0 the value"),
        (np.sqrt, "at z = -0.01 the value"),
        (lambda z: np.sin(z) / z, "at z = 0"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(MoonletError, match=message):
        Dense(1, function)


def test_a_loss_is_told_not_to_average_and_when_it_is_undefined():
    net = Network(4, [Dense(5, "tanh"), Dense(3)], "float64", random_state=0)
    with pytest.raises(MoonletError, match="averages it over the rows"):
        net.fit(X, Y, loss=lambda output, target: np.mean((output - target) ** 2))
    with pytest.raises(moonlet.DivergenceError, match="your loss is not defined"):
        net.fit(X, Y, loss=lambda output, target: np.log(output / target))
