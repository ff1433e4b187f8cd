"""`MLPClassifier` and `MLPRegressor` beside scikit-learn's, through the same calls.

    python benchmarks/estimators.py [fit] [calls] [precision] [script]

scikit-learn gets its better time of one core and two. Moonlet gets two.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from importlib import import_module
from statistics import geometric_mean

import numpy as np
from scipy import optimize, sparse
from timing import best_time, on_cores, print_table

OURS, THEIRS = "moonlet", "sklearn.neural_network"
# Rows, columns and classes.
TABLES = [(2000, 8, 2), (2000, 64, 10), (10_000, 20, 2), (10_000, 40, 5), (50_000, 12, 3),
          (50_000, 64, 2)]  # fmt: skip
WIDE = 10_000, 784, 10
ROWS_SEEN = 200_000  # Sets `max_iter`, so that the peer's fits take seconds and not minutes.
SCRIPT = """
from sklearn.datasets import load_digits
from {module} import MLPClassifier
X, y = load_digits(return_X_y=True)
print(MLPClassifier(random_state=0).fit(X[:1500] / 16, y[:1500]).score(X[1500:] / 16, y[1500:]))
"""


def labelled(rows, columns, classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    hidden = np.tanh(X @ rng.standard_normal((columns, 16)) * 2 / np.sqrt(columns))
    return X, (hidden @ rng.standard_normal((16, classes))).argmax(axis=1)


def time_fits(module):
    """Seconds and final loss for each table."""
    warnings.simplefilter("ignore")
    results = {}
    for shape in *TABLES, WIDE:
        X, y = labelled(*shape)
        epochs = ROWS_SEEN // len(X) // (4 if shape == WIDE else 1)
        model = import_module(module).MLPClassifier(max_iter=epochs, random_state=0)
        seconds, _ = best_time(lambda model=model, X=X, y=y: model.fit(X, y), 0.2)
        results[shape] = seconds, model.loss_
    return results


def race(measure):
    """Our results, and the peer's at its better core count."""
    peer = [on_cores(cores, measure, THEIRS) for cores in (1, 2)]
    ours = on_cores(2, measure, OURS)
    return {name: (ours[name], min(run[name] for run in peer)) for name in ours}


def fit():
    rows, leads = [], {}
    for shape, ((ours, our_loss), (theirs, their_loss)) in race(time_fits).items():
        np.testing.assert_allclose(our_loss, their_loss, rtol=1e-3)
        leads[shape] = theirs / ours
        rows.append([*shape, f"{theirs:.3f}", f"{ours:.3f}", f"{leads[shape]:.1f}x"])
    print_table(["rows", "columns", "classes", "scikit-learn, s", "Moonlet, s", "lead"], rows)
    print(f"\nGeometric mean up to 64 columns: {geometric_mean(map(leads.get, TABLES)):.1f}x")


def time_calls(module):
    """Seconds for one of each call."""
    warnings.simplefilter("ignore")
    module = import_module(module)

    def classifier(**settings):
        return module.MLPClassifier(random_state=0, **settings)

    X, y = labelled(100_000, 20, 2)
    small, row, label = (X[:2000], y[:2000]), X[:1], y[:1]
    fitted = classifier(max_iter=1).fit(*small)
    regressor = module.MLPRegressor(max_iter=1).fit(*small)
    words = sparse.random_array((4000, 5000), density=0.004, format="csr", rng=0)
    many_classes, sizes = labelled(10_000, 30, 100), iter(np.tile(np.arange(1, 51), 10_000))

    def uneven_partial_fit():
        size = next(sizes)
        fitted.partial_fit(X[:size], y[:size])

    def lbfgs(X, y, rows, units):
        model = classifier(solver="lbfgs", hidden_layer_sizes=units, max_iter=20, tol=0)
        return lambda: model.fit(X[:rows], y[:rows])

    calls = {  # Each with the number of times that it is repeated.
        "predict, one row": (lambda: fitted.predict(row), 500),
        "predict_proba, one row": (lambda: fitted.predict_proba(row), 500),
        "regressor's predict, one row": (lambda: regressor.predict(row), 500),
        "predict, 100,000 rows": (lambda: fitted.predict(X), 1),
        "partial_fit, one row": (lambda: fitted.partial_fit(row, label), 50),
        "partial_fit, 1 to 50 rows": (uneven_partial_fit, 50),
        "fit, 150 rows": (lambda: classifier().fit(X[:150], y[:150]), 1),
        "fit, early stopping": (lambda: classifier(early_stopping=True).fit(*small), 1),
        "fit, sparse, 5,000 columns": (lambda: classifier(max_iter=2).fit(words, y[:4000]), 1),
        "fit, 100 classes": (lambda: classifier(max_iter=5).fit(*many_classes), 1),
        "lbfgs, 100 rows, 5 units": (lbfgs(X, y, 100, 5), 1),
        "lbfgs, 3,000 rows, 100 units": (lbfgs(X, y, 3000, 100), 1),
        "lbfgs, 1,000 rows of 784 columns": (lbfgs(*labelled(1000, 784, 10), 1000, 100), 1),
    }
    return {
        name: best_time(lambda call=call, n=n: [call() for _ in range(n)], 0.2)[0] / n
        for name, (call, n) in calls.items()
    }


def calls():
    print_table(
        ["call", "scikit-learn, ms", "Moonlet, ms", "lead"],
        (
            [name, f"{theirs * 1e3:.3g}", f"{ours * 1e3:.3g}", f"{theirs / ours:.1f}x"]
            for name, (ours, theirs) in race(time_calls).items()
        ),
    )


def minpack(X, y, evaluations):
    """Levenberg-Marquardt as SciPy has it, on 20 tanh units with a hand-written Jacobian."""

    def forward(point, X):
        hidden = np.tanh(X @ point[:40].reshape(2, 20) + point[40:60])
        return hidden, hidden @ point[60:80] + point[80]

    def jacobian(point):
        hidden = forward(point, X)[0]
        deltas = (1 - hidden**2) * point[60:80]
        return np.column_stack([X[:, :1] * deltas, X[:, 1:] * deltas, deltas, hidden, 0 * y + 1])

    start = np.random.default_rng(0).uniform(-0.5, 0.5, 81)
    found = optimize.least_squares(
        lambda point: forward(point, X)[1] - y, start, jacobian, method="lm", max_nfev=evaluations
    )
    return lambda X: forward(found.x, X)[1]


def time_precision(contender):
    """Seconds and test RMSE after 1,000 iterations on each function."""
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    a, b = X.T
    functions = {
        "sin 3a cos 2b": np.sin(3 * a) * np.cos(2 * b),
        "exp(-2a² - 2b²)": np.exp(-2 * (a * a + b * b)),
        "a³ - ab + b²/2": a**3 - a * b + b * b / 2,
        "1 / (1 + 4(a - b²)²)": 1 / (1 + 4 * (a - b * b) ** 2),
    }

    def train(y):
        if contender == "minpack":
            return minpack(X[:1000], y[:1000], 1000)
        settings = {"activation": "tanh", "alpha": 0, "tol": 0, "max_iter": 1000, "random_state": 0}
        settings |= {"hidden_layer_sizes": 20, "solver": "lm" if contender == OURS else "lbfgs"}
        return import_module(contender).MLPRegressor(**settings).fit(X[:1000], y[:1000]).predict

    results = {}
    for name, y in functions.items():
        seconds, predict = best_time(lambda y=y: train(y), 0)
        results[name] = seconds, np.sqrt(np.mean((predict(X[1000:]) - y[1000:]) ** 2))
    return results


def precision():
    # Matrices this small gain nothing from a second core.
    runs = [on_cores(1, time_precision, peer) for peer in (THEIRS, "minpack")]
    runs.append(on_cores(2, time_precision, OURS))
    print_table(
        ["function", "scikit-learn's lbfgs", "SciPy's MINPACK", "lm", "lbfgs's error over lm's"],
        (
            [
                name,
                *(f"{run[name][1]:.1e} in {run[name][0]:.2f} s" for run in runs),
                f"{runs[0][name][1] / runs[2][name][1]:.0f}x",
            ]
            for name in runs[0]
        ),
    )


def script():
    def seconds(module, cache):
        start, command = time.perf_counter(), [sys.executable, "-c", SCRIPT.format(module=module)]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as cache:
        first = seconds(OURS, cache)
        theirs, later = np.min([[seconds(m, cache) for m in (THEIRS, OURS)] for _ in range(5)], 0)
    print_table(
        ["whole script on the digits", "seconds", "against scikit-learn"],
        (
            [name, f"{figure:.2f}", f"{figure / theirs:.2f}x"]
            for name, figure in (("scikit-learn", theirs), ("first run", first), ("later", later))
        ),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, calls, precision, script)}
    for name in sys.argv[1:] or parts:
        parts[name]()
