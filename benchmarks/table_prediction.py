"""Table models' predictions, files and exports, beside default CatBoost's.

    python benchmarks/table_prediction.py FOLDER --cache /tmp/models --baseline ../release/src

FOLDER is as for accuracy.py. Each figure is how many times as fast as CatBoost a model is, on the
same input. For one record CatBoost gets its quickest: a list or an array, with one thread.
`--baseline` adds the `default` model of another checkout. Fitted models are kept in `--cache`,
whose files must be deleted when training changes.
"""

import argparse
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
import polars as pl
from timing import best_time, print_table

GROUPS = {
    "mostly numbers": ["magic", "spambase", "segment", "california_housing", "kin8nm", "concrete"],
    "categories": ["adult", "credit_g"],
    "made up": ["wide", "classes"],
}
MADE_UP = {"wide": (1000, 2), "classes": (20, 100)}  # Columns and classes.
MODELS = {"default": {}, "compact": {"compact": True}, "baseline": {}, "catboost": {}}
MANY_ROWS, MOST_CELLS, COMMAND_ROWS = 100_000, 10_000_000, 50
CATBOOST_SCRIPT = """
import sys, catboost, pandas
model = catboost.CatBoost().load_model(sys.argv[1])
rows = pandas.read_csv(sys.argv[2], keep_default_na=False, na_values=[""])
pandas.DataFrame(model.predict(rows, prediction_type=sys.argv[3])).to_csv(sys.stdout, index=False)
"""


def load_table(folder, name):
    """The inputs, the target, and whether that is a number to regress."""
    if name in MADE_UP:
        (columns, classes), random = MADE_UP[name], np.random.default_rng(0)
        X = random.standard_normal((3000, columns))
        y = (X[:, :20] @ random.standard_normal((20, classes))).argmax(axis=1)
        return pd.DataFrame(X).add_prefix("x"), y, False
    entry = pd.read_csv(folder / "index.csv", index_col="name").loc[name]
    X = pd.read_csv(folder / f"{name}.csv.gz")
    y = X.pop(entry.target).to_numpy()
    X = X.fillna(dict.fromkeys(X.select_dtypes(exclude="number"), "none"))  # As CatBoost needs.
    return X, y, entry.task == "regression"


def fitted(kind, name, path, X, y, is_regression, threads):
    """A model, and the calls that save it, load it and write it as C."""
    if kind == "catboost":
        import catboost

        estimator = catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier
        if not path.exists():
            model = estimator(verbose=False, allow_writing_files=False, thread_count=threads or -1)
            model.set_params(**{"border_count": 16} if name in MADE_UP else {})  # To fit in time.
            model.fit(X, y, list(X.select_dtypes(exclude="number"))).save_model(path)
        model = estimator().load_model(path)
        to_c = None if model.get_cat_feature_indices() else partial(model.save_model, format="cpp")
        return model, model.save_model, lambda file: estimator().load_model(file), to_c

    import moonlet

    if not path.exists():
        estimator = moonlet.TabularRegressor if is_regression else moonlet.TabularClassifier
        estimator(random_state=0, n_jobs=threads, **MODELS[kind]).fit(X, y).save(path)
    model = moonlet.load(path).set_params(n_jobs=threads)
    return model, model.save, moonlet.load, partial(moonlet.to_c, model)


def prediction_calls(kind, predict, X, threads):
    many = X.sample(min(MANY_ROWS, MOST_CELLS // X.shape[1]), replace=True, random_state=0)
    many = many.reset_index(drop=True)
    inputs = {"pandas": many, "Polars": pl.from_pandas(many)}
    record = many.iloc[:1].to_dict("records")[0]
    row = list(record.values())
    is_numeric = X.select_dtypes(exclude="number").empty
    if is_numeric:
        inputs["array"] = many.to_numpy(np.float32)
    if kind == "catboost":
        calls = {n: [partial(predict, x, thread_count=threads or -1)] for n, x in inputs.items()}
        rows = [row, np.array(row, np.float32 if is_numeric else object)]
        quickest = [partial(predict, x, thread_count=1) for x in rows]
        return calls | dict.fromkeys(["one dict", "one dict of text", "one row"], quickest)
    inputs["one dict"], inputs["one dict of text"] = record, {k: str(v) for k, v in record.items()}
    inputs["one row"] = np.array([row]) if is_numeric else [row]
    return {name: [partial(predict, x)] for name, x in inputs.items()}


def children_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(kind, name, options):
    """Seconds for each case."""
    warnings.simplefilter("ignore")
    X, y, is_regression = load_table(options.folder, name)
    path, threads = options.cache / f"{name}.{kind}", 1 if options.cpu else None
    model, save, load, to_c = fitted(kind, name, path, X, y, is_regression, threads)
    predict = model.predict if is_regression else model.predict_proba
    calls = prediction_calls(kind, predict, X, threads)
    with tempfile.TemporaryDirectory() as folder:
        rows, out = f"{folder}/rows.csv", f"{folder}/out.h"
        X[:COMMAND_ROWS].to_csv(rows, index=False)
        wanted = "RawFormulaVal" if is_regression else "Probability"
        command = [sys.executable, "-c", CATBOOST_SCRIPT, path, rows, wanted]
        if kind != "catboost":
            command = [sys.executable, "-m", "moonlet", "predict", path, rows]
        calls |= {
            "command": [partial(subprocess.run, command, check=True, capture_output=True)],
            "save": [partial(save, out)],
            "load": [partial(load, str(path))],
            "pickle and back": [lambda: pickle.loads(pickle.dumps(model))],
            "to C": [partial(to_c, out)]
            if to_c and (kind != "catboost" or not is_multi(y))
            else [],
        }
        cpu_time = lambda: time.process_time() + children_time()  # noqa: E731
        seconds = {}
        for case, alternatives in calls.items():
            if alternatives and (not options.cases or case in options.cases):
                repeats = 50 if case.startswith("one") else 1  # Reading a clock takes time too.
                clock = cpu_time if options.cpu else time.perf_counter
                runs = [partial(repeat, call, repeats) for call in alternatives]
                seconds[case] = min(best_time(r, options.seconds, clock)[0] for r in runs) / repeats
    return seconds


def is_multi(y):
    """CatBoost writes no C++ for over two classes."""
    return y.dtype.kind != "f" and 2 < len(set(y)) <= 100


def repeat(call, times):
    for _ in range(times):
        call()


def use_checkout(source):
    sys.path.insert(0, str(source))
    os.environ["PYTHONPATH"] = str(source)


def measure_all(kind, names, options):
    start = (use_checkout, [options.baseline.resolve()]) if kind == "baseline" else ()
    with ProcessPoolExecutor(1, get_context("spawn"), *start) as process:
        return {name: process.submit(measure, kind, name, options).result() for name in names}


def report(title, ours, theirs):
    """A row for each table, and the geometric mean of each group."""
    cases, rows = list(dict.fromkeys(case for times in ours.values() for case in times)), []
    for group, members in GROUPS.items():
        names = [name for name in members if name in ours]
        for label, some in [(name, [name]) for name in names] + [(f"**{group}**", names)]:
            ratios = [[theirs[n][c] / ours[n][c] for n in some if c in theirs[n]] for c in cases]
            rows += [[label, *(f"{geometric_mean(r):.2f}" if r else "" for r in ratios)]] * bool(
                some
            )
    print_table([title, *cases], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, help="the src folder of another checkout")
    parser.add_argument("--models", nargs="+", default=["default", "compact"], choices=MODELS)
    parser.add_argument("--tables", nargs="+", default=[n for g in GROUPS.values() for n in g])
    parser.add_argument("--cases", nargs="+", help='such as pandas, "one dict" or command')
    parser.add_argument("--seconds", type=float, default=0.05, help="of repeats of each case")
    parser.add_argument("--cpu", action="store_true", help="one thread and CPU time, if crowded")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    # Commands find their bytecode, as after an install.
    os.environ |= {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{options.cache}/bytecode",
    }
    kinds = dict.fromkeys(["catboost", *["baseline"] * bool(options.baseline), *options.models])
    seconds = {kind: measure_all(kind, options.tables, options) for kind in kinds}
    for kind, times in seconds.items():
        cases = list(dict.fromkeys(case for row in times.values() for case in row))
        rows = [
            [n, *(f"{1e3 * t[c]:.3g}" if c in t else "" for c in cases)] for n, t in times.items()
        ]
        print_table([f"{kind}, ms", *cases], rows)
        for rival in ("catboost", "baseline") if kind != "catboost" else ():
            if rival in seconds and rival != kind:
                report(f"{kind} against {rival}", times, seconds[rival])


if __name__ == "__main__":
    main()
