"""`sweep.py`'s cases for `Network`, `MLPClassifier` and `MLPRegressor`."""

import pickle
from functools import partial
from pathlib import Path

import contenders
import numpy as np
from estimators import labelled
from prediction import onnx_runtime
from scipy import optimize
from sweep_cases import OURS, Once, case, cores_here, growing, words
from workloads import Workload

import moonlet


def shaped(*widths, rows=1, batch=1):
    return Workload("", rows, widths, batch, 1)


@case("Network.fit", {
    "100 classes": [Workload("", 6000, (48, 96, 100), 120, 3, softmax=True)],
    "2,000 classes": [Workload("", 6000, (48, 96, 2000), 120, 1, softmax=True)],
    "5,000 columns, 24 units": [shaped(5000, 24, 1, rows=3000, batch=50)],
    "5,000 columns, 300 units": [shaped(5000, 300, 1, rows=3000, batch=150)],
})  # fmt: skip
def network_fit(w):
    if w.softmax:
        X, y = labelled(w.rows, w.widths[0], w.widths[-1])
        w.data = X.astype("f4"), y
    makers = {OURS: contenders.moonlet, "JAX": contenders.jax, "PyTorch": contenders.torch}
    return {who: make(w, cores_here()) for who, make in makers.items()}


@case("Network.fit, sparse", {"3,000 columns": [3000], "100,000 columns": [100_000]})
def network_fit_sparse(columns):
    import torch
    from torch import nn

    X, y = words(4000, columns)
    X = X.astype("f4")

    def ours():
        layers = [moonlet.Dense(64, "relu"), moonlet.Dense(4, "softmax")]
        moonlet.Network(columns, layers, random_state=0).fit(X, y, epochs=2, batch_size=100)

    def theirs():
        bag = nn.EmbeddingBag(columns, 64, mode="sum", include_last_offset=True)
        head = nn.Sequential(nn.ReLU(), nn.Linear(64, 4))
        optimizer = torch.optim.Adam([*bag.parameters(), *head.parameters()], fused=True)
        for _ in range(2):
            for rows in np.random.default_rng(0).permutation(len(y)).reshape(-1, 100):
                batch = X[rows]
                sums = bag(*map(torch.from_numpy, (batch.indices, batch.indptr, batch.data)))
                optimizer.zero_grad()
                nn.functional.cross_entropy(head(sums), torch.from_numpy(y[rows])).backward()
                optimizer.step()

    return {OURS: ours, "PyTorch": theirs}


@case("Network.predict", {
    "1 row, 5,000 columns": [shaped(5000, 300, 1)],
    "3,000 rows, 5,000 columns": [shaped(5000, 300, 1, rows=3000)],
    "12 rows, 100 outputs": [shaped(48, 96, 100, rows=12)],
    "20,000 rows, 100 outputs": [shaped(48, 96, 100, rows=20_000)],
    "5,000 rows, 2,000 outputs": [shaped(48, 96, 2000, rows=5000)],
})  # fmt: skip
def network_predict(w):
    X = np.random.default_rng(0).standard_normal((w.rows, w.widths[0]), "f4")
    ours, theirs = contenders.network_for(w).predict, onnx_runtime(w, cores_here())
    return {OURS: partial(ours, X), "ONNX Runtime": partial(theirs, X)}


@case("Network.input_gradient", {
    "1 row": [shaped(6, 40, 40, 3)],
    "20,000 rows": [shaped(6, 40, 40, 3, rows=20_000)],
    "2,000 rows, 500 columns": [shaped(500, 80, 1, rows=2000)],
})  # fmt: skip
def input_gradient(w):
    import jax

    def forward(weights, h):
        for hidden in weights[:-1]:
            h = jax.nn.relu(h @ hidden)
        return h @ weights[-1]

    X, network, weights = w.data[0], contenders.network_for(w), jax.device_put(w.start)
    slopes = jax.jit(jax.vmap(jax.jacrev(forward, 1), (None, 0)))
    return {OURS: lambda: network.input_gradient(X), "JAX": lambda: np.asarray(slopes(weights, X))}


@case("Network, lm", {"25 weights": [200, 3, 5], "600 weights": [3000, 10, 50]})
def levenberg_marquardt(rows, inputs, units):
    """Ten Jacobians each."""
    X = np.random.default_rng(0).uniform(-1, 1, (rows, inputs))
    y, padded = np.sin(X.sum(axis=1)), np.column_stack([X, np.ones(rows)])
    start = np.random.default_rng(0).uniform(-0.5, 0.5, (inputs + 2) * units)

    def ours():
        layers = [moonlet.Dense(units, "tanh"), moonlet.Dense(1, bias=False)]
        network = moonlet.Network(inputs, layers, "float64", random_state=0)
        network.fit(X, y, optimizer=moonlet.LevenbergMarquardt(), epochs=10)

    def hidden(point):
        return np.tanh(padded @ point[units:].reshape(-1, units))

    def jacobian(point):
        deltas = (1 - (h := hidden(point)) ** 2) * point[:units]
        return np.hstack([h, (padded[:, :, None] * deltas[:, None]).reshape(rows, -1)])

    def theirs():
        optimize.leastsq(lambda p: hidden(p) @ p[:units] - y, start, Dfun=jacobian, maxfev=11)

    return {OURS: ours, "SciPy": theirs if rows < 1000 else Once(theirs)}


@case("Network, save and load", {"3,000 weights": [30, 100], "4 million": [4000, 1000]})
def network_files(inputs, units):
    import torch

    ours = moonlet.Network(inputs, [moonlet.Dense(units, "relu"), moonlet.Dense(1)])
    theirs = torch.nn.Sequential(torch.nn.Linear(inputs, units), torch.nn.Linear(units, 1))
    return {
        OURS: lambda: (ours.save("m.moonlet"), moonlet.load("m.moonlet")),
        "PyTorch": lambda: (torch.save(theirs, "m.pt"), torch.load("m.pt", weights_only=False)),
    }


def both(use, kind="MLPClassifier", **settings):
    """The calls that `use` makes of our estimator and of scikit-learn's."""
    from sklearn import neural_network

    modules = {OURS: moonlet, "scikit-learn": neural_network}
    return {who: use(getattr(m, kind)(random_state=0, **settings)) for who, m in modules.items()}


def as_float32(X, y):
    return X.astype("f4"), y


def as_pandas(X, y):
    import pandas as pd

    return pd.DataFrame(X).add_prefix("x"), pd.Series(y).map("class {}".format)


def tagged(rows, columns, labels):
    X, _ = labelled(rows, columns, 2)
    return X, (X[:, :labels] > 0.5).astype(int)


@case("MLPClassifier.fit", {
    "30 rows, 5 epochs": [lambda: labelled(30, 4, 3), {"max_iter": 5}],
    "784 columns": [lambda: labelled(6000, 784, 10)],
    "5,000 columns": [lambda: labelled(2000, 5000, 2)],
    "5,000 columns, float32": [lambda: as_float32(*labelled(2000, 5000, 2))],
    "1,000 classes": [lambda: labelled(6000, 30, 1000)],
    "40 labels a row": [lambda: tagged(6000, 60, 40)],
    "pandas, text labels": [lambda: as_pandas(*labelled(30_000, 25, 6))],
    "layers of 700 and 300": [lambda: labelled(3000, 90, 4), {"hidden_layer_sizes": (700, 300)}],
    "sparse, 2,000 columns": [lambda: words(3000, 2000)],
    "sparse, 100,000 columns": [lambda: words(1500, 100_000)],
    "lbfgs, 60 rows": [lambda: labelled(60, 5, 2), {"solver": "lbfgs", "max_iter": 30}],
    "lbfgs, 5,000 columns": [lambda: labelled(400, 5000, 3), {"solver": "lbfgs", "max_iter": 8}],
    "lbfgs, sparse": [lambda: words(2000, 3000), {"solver": "lbfgs", "max_iter": 8}],
})  # fmt: skip
def classifier_fit(make, settings=None):
    X, y = make()
    return both(lambda model: partial(model.fit, X, y), **{"max_iter": 2} | (settings or {}))


@case("MLPRegressor.fit", {"500 rows, sgd": [500, 1, "sgd"], "300 outputs": [5000, 300, "adam"]})
def regressor_fit(rows, outputs, solver):
    X, _ = labelled(rows, 15, 2)
    y = np.sin(X @ np.random.default_rng(0).standard_normal((15, outputs))).squeeze()
    return both(lambda m: partial(m.fit, X, y), "MLPRegressor", solver=solver, max_iter=5)


def fitted_on(make, use):
    """The calls that `use(model, X, y)` makes of estimators that have seen a few of the rows."""
    X, y = make()
    return both(lambda model: use(model.partial_fit(X[:50], y[:50], classes=np.unique(y)), X, y))


@case("MLPClassifier.partial_fit", {
    "1 row of pandas": [lambda: as_pandas(*labelled(300, 12, 3)), [1]],
    "1 to 200 rows": [lambda: labelled(300, 12, 3), range(1, 200, 7)],
    "1 row, 5,000 columns": [lambda: labelled(100, 5000, 2), [1]],
    "1 row, 100,000 sparse columns": [lambda: words(100, 100_000), [1]],
})  # fmt: skip
def partial_fit(make, sizes):
    def use(model, X, y):
        batches = [(X[:size], y[:size]) for size in sizes]
        return lambda: [model.partial_fit(*batch) for batch in batches]

    return fitted_on(make, use)


@case("MLPClassifier.predict_proba", {
    "1 row of pandas": [lambda: as_pandas(*labelled(300, 12, 3)), 1],
    "50,000 rows of pandas": [lambda: as_pandas(*labelled(50_000, 40, 3))],
    "3,000 rows, 5,000 columns": [lambda: labelled(3000, 5000, 2)],
    "10,000 rows, 1,000 classes": [lambda: labelled(10_000, 30, 1000)],
    "1 sparse row": [lambda: words(100, 100_000), 1],
    "20,000 sparse rows": [lambda: words(20_000, 100_000)],
})  # fmt: skip
def predict_proba(make, rows=None):
    return fitted_on(make, lambda model, X, y: partial(model.predict_proba, X[:rows]))


SIZES = {"20 columns": [20], "5,000 columns": [5000]}


@case("MLPClassifier, save and load", SIZES)
def estimator_files(columns):
    import joblib

    def use(model, X, y):
        if hasattr(model, "save"):
            return lambda: (model.save("m.moonlet"), moonlet.load("m.moonlet"))
        return lambda: (joblib.dump(model, "m.joblib"), joblib.load("m.joblib"))

    return fitted_on(lambda: labelled(50, columns, 3), use)


@case("MLPClassifier, pickle", SIZES)
def estimator_pickle(columns):
    def use(model, X, y):
        return lambda: pickle.loads(pickle.dumps(model))

    return fitted_on(lambda: labelled(50, columns, 3), use)


@case("MLPClassifier, to ONNX", SIZES)
def estimator_onnx(columns):
    import skl2onnx

    def use(model, X, y):
        if hasattr(model, "save"):
            return lambda: moonlet.to_onnx(model, "m.onnx")
        return lambda: Path("m.onnx").write_bytes(skl2onnx.to_onnx(model, X).SerializeToString())

    return fitted_on(lambda: labelled(50, columns, 3), use)


@growing("MLPClassifier.fit", 100_000)
def growing_fit(rows):
    return partial(moonlet.MLPClassifier(max_iter=2).fit, *labelled(rows, 20, 3))


@growing("MLPClassifier.fit, sparse", 20_000)
def growing_sparse_fit(rows):
    return partial(moonlet.MLPClassifier(max_iter=1).fit, *words(rows, 3000))


@growing("MLPClassifier.predict", 200_000)
def growing_predict(rows):
    X, y = labelled(rows, 20, 3)
    return partial(moonlet.MLPClassifier(max_iter=1).fit(X[:300], y[:300]).predict, X)


def growing_solver(solver, rows):
    return partial(
        moonlet.MLPRegressor(hidden_layer_sizes=12, solver=solver, max_iter=8).fit,
        *labelled(rows, 6, 3),
    )


for solver, rows in ("lbfgs", 100_000), ("lm", 30_000):
    growing(f"MLPRegressor.fit, {solver}", rows)(partial(growing_solver, solver))
