"""`sweep.py`'s cases for whole processes and the playground, beside the scripts they replace."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO

import numpy as np
from sweep_cases import OURS, case, growing, table
from sweep_tables import MIXED, NUMBERS, fitted

READ = """
import catboost, polars as pl
frame = pl.read_csv("rows.csv")
X, y = frame.drop("y"), frame["y"].to_numpy()
"""
LOAD = """
model = catboost.CatBoostClassifier().load_model("m.cbm")
"""
TRAIN = """
model = catboost.CatBoostClassifier(cat_features=X.select(pl.col(pl.String)).columns, verbose=False)
held = len(X) // 5
model.fit(X[held:], y[held:], eval_set=(X[:held], y[:held])).save_model("new.cbm")
print(model.best_score_)
"""
PREDICT = """
odds = model.predict_proba(X)
pl.DataFrame(odds.astype("f4")).with_columns(prediction=odds.argmax(1)).write_csv("out.csv")
"""
EVALUATE = """
from sklearn import metrics
odds = model.predict_proba(X)
print(metrics.log_loss(y, odds), metrics.accuracy_score(y, odds.argmax(1)))
"""
REPORT = """
import matplotlib.pyplot as plt
from sklearn import calibration, inspection
_, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
metrics.ConfusionMatrixDisplay.from_predictions(y, odds.argmax(1), ax=axes[0, 0])
calibration.CalibrationDisplay.from_predictions(y, odds[:, 1], ax=axes[0, 1])
some, truth = X[:2000].to_pandas(), y[:2000]
harm = inspection.permutation_importance(model, some, truth, scoring="neg_log_loss")
axes[0, 2].barh(X.columns, harm.importances_mean)
for name, ax in zip(X.columns, axes[1]):
    grid = some[name].quantile([at / 20 for at in range(1, 20)])
    ax.plot(grid, [model.predict_proba(some[:200].assign(**{name: x}))[:, 1].mean() for x in grid])
plt.savefig("report.svg")
"""
INSPECT = """
import polars as pl
for column in pl.read_csv("rows.csv"):  # `describe` would take minutes over 5,000 columns.
    print(column.name, column.dtype, column.null_count(), column.min(), column.max())
"""
DEMO = """
import matplotlib.pyplot as plt
from sklearn import datasets, inspection, neural_network
X, y = datasets.make_circles(320, factor=0.3, noise=0.05, random_state=0)
_, axes = plt.subplots(2, 3, figsize=(10.5, 6.6), layout="constrained")
for row, (solver, rate, epochs) in zip(axes, [("sgd", 1.0, 1000), ("adam", 0.2, 150)]):
    model = neural_network.MLPClassifier(50, "logistic", solver=solver, learning_rate_init=rate,
        batch_size=320, max_iter=epochs, n_iter_no_change=epochs).fit(X, y)
    inspection.DecisionBoundaryDisplay.from_estimator(model, X, ax=row[0])
    row[0].scatter(*X.T, c=y), row[1].plot(model.loss_curve_), row[2].plot(model.loss_curve_)
plt.savefig("circles.png", dpi=110)
"""
FIRST_ROW = """
import numpy as np, {module}
{module}.load("{file}").predict(np.zeros((1, 20)))
"""


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def command(line):
    return python("-m", "moonlet", *line.split())


def write_rows(rows, *columns):
    X, y = table(rows, *columns, classes=2)
    X.with_columns(y=y).write_csv("rows.csv")


def write_models(columns):
    ours, theirs = fitted(*columns)
    ours.save("m.moonlet")
    theirs.save_model("m.cbm")


@case("moonlet train", {"700 rows": [700]})
def train(rows):
    write_rows(rows, *MIXED)
    ours = command("train rows.csv --target y --out new.moonlet")
    return {OURS: ours, "CatBoost": python("-c", READ + TRAIN)}


@case("moonlet predict", {"50 rows": [50], "300,000 rows": [300_000]})
def predict(rows, line="predict m.moonlet rows.csv --out out.csv", script=PREDICT):
    write_rows(rows, *MIXED)
    write_models(MIXED)
    return {OURS: command(line), "CatBoost": python("-c", READ + LOAD + script)}


@case("moonlet evaluate", {"50 rows": [50], "100,000 rows": [100_000]})
def evaluate(rows):
    return predict(rows, "evaluate m.moonlet rows.csv --target y", EVALUATE)


@case("moonlet evaluate --report", {"300 rows": [300], "30,000 rows": [30_000]})
def report(rows):
    line = "evaluate m.moonlet rows.csv --target y --report report.html"
    return predict(rows, line, EVALUATE + REPORT)


@case("moonlet inspect", {
    "50 rows": [50, *MIXED],
    "500,000 rows": [500_000, *MIXED],
    "5,000 columns": [300, 5000],
})  # fmt: skip
def inspect(*shape):
    write_rows(*shape)
    return {OURS: command("inspect rows.csv"), "Polars": python("-c", INSPECT)}


@case("moonlet export", {"ONNX": ["onnx", "onnx"], "C": ["h", "cpp"]})
def export(suffix, format):
    write_models(NUMBERS)
    script = f"import catboost{LOAD}model.save_model('theirs', '{format}')"
    return {OURS: command(f"export m.moonlet --out m.{suffix}"), "CatBoost": python("-c", script)}


@case("moonlet demo", {"circles": []})
def demo():
    return {OURS: command("demo circles --out ."), "scikit-learn": python("-c", DEMO)}


@case("start-up", {"import": ["-c", "import moonlet"], "--help": ["-m", "moonlet", "--help"]})
def start(*arguments):
    return {OURS: python(*arguments), "scikit-learn": python("-c", "import sklearn")}


@case("start-up", {"load an MLPClassifier and predict": []})
def first_prediction():
    import joblib

    import moonlet

    model = moonlet.MLPClassifier(max_iter=1).fit(np.eye(20), np.arange(20) % 2)
    model.save("m.moonlet")
    joblib.dump(model.to_sklearn(), "m.joblib")
    return {
        OURS: python("-c", FIRST_ROW.format(module="moonlet", file="m.moonlet")),
        "scikit-learn": python("-c", FIRST_ROW.format(module="joblib", file="m.joblib")),
    }


@case("playground, one epoch and its frame", {"2 small layers": [6, 4], "4 of 48": [48] * 4})
def playground_frame(*hidden):
    """The peer trains and fills the plot, but draws no map for each unit."""
    from sklearn.neural_network import MLPClassifier

    from moonlet.playground.tab import Tab
    from moonlet.playground.views import PLOT_SIDE

    tab, settings = Tab(None), {"data": "moons", "hidden": ",".join(map(str, hidden))}
    tab.frame(settings, 0, True, None)
    (X, y), grid = tab.view.problem.training, np.random.default_rng(0).random((PLOT_SIDE**2, 2))
    model = MLPClassifier(hidden, "tanh", solver="sgd", momentum=0, batch_size=tab.settings.batch)
    return {
        OURS: partial(tab.frame, settings, 1, False, None),
        "scikit-learn": lambda: model.partial_fit(X, y.ravel(), classes=[0, 1]).predict_proba(grid),
    }


def growing_command(line, rows):
    from moonlet import TabularClassifier
    from moonlet.cli import main

    def run():
        try:
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as complaint:
                main(line.split())
        except SystemExit as end:
            assert not end.code, complaint.getvalue()

    write_rows(rows, *MIXED)
    TabularClassifier("fast").fit(*table(300, *MIXED, classes=2)).save("m.moonlet")
    return run


for name, line in {
    "inspect": "inspect rows.csv",
    "predict": "predict m.moonlet rows.csv --out out.csv",
    "evaluate --report": "evaluate m.moonlet rows.csv --target y --report report.html",
}.items():
    growing(f"moonlet {name}", 100_000)(partial(growing_command, line))
