"""Test loss and fit time on a folder of tables, beside peers on their default settings.

    python benchmarks/accuracy.py FOLDER --models fast default catboost --splits 0 1 2

FOLDER holds `index.csv` (name, target, task, rows) and `NAME.csv.gz` for each table. Split s tests
on the first quarter of `RandomState(s).permutation(rows)`, and trains on the rest with seed s. Fits
run on one thread and are timed in CPU seconds, preprocessing included.

Results are added to `--out`, and those already there are not measured again. Losses of peers that
were not run are taken from FOLDER/peers.csv if it exists; its times are not.

For tables with their own folds, such as TabArena's, see arena.py. `--splits` then names folds.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import arena
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from timing import print_table

from moonlet import TabularClassifier, TabularRegressor
from moonlet.tabular.settings import PRESETS

KEY = ["dataset", "split", "model"]
COLUMNS = [*KEY, "log_loss", "error_rate", "rmse", "coverage", "reported", "fit_seconds"]


class Split(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    is_regression: bool
    seed: int

    @property
    def numbers(self):
        return list(self.X.select_dtypes(["number", "bool"]))

    @property
    def categories(self):
        return list(self.X.select_dtypes("category"))


def load_split(folder, entry, seed):
    """Text columns get the training rows' categories. Any other value becomes missing."""
    X = pd.read_csv(folder / f"{entry.name}.csv.gz")
    target, is_regression = X.pop(entry.target), entry.task == "regression"
    y = target.to_numpy(float) if is_regression else pd.factorize(target, sort=True)[0]
    test, train = np.split(np.random.RandomState(seed).permutation(len(X)), [len(X) // 4])
    for name in X.select_dtypes(exclude=["number", "bool"]):
        seen = sorted(X[name].iloc[train].dropna().unique())
        X[name] = X[name].where(X[name].isin(seen)).astype(pd.CategoricalDtype(seen))
    X_train, X_test = (X.iloc[rows].reset_index(drop=True) for rows in (train, test))
    return Split(X_train, y[train], X_test, y[test], is_regression, seed)


def sklearn_mlp(split):
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), split.numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), split.categories),
    )
    if not split.is_regression:
        return make_pipeline(prepare, MLPClassifier(random_state=split.seed))
    model = make_pipeline(prepare, MLPRegressor(random_state=split.seed))
    return TransformedTargetRegressor(model, transformer=StandardScaler())


def lightgbm(split):
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if split.is_regression else LGBMClassifier
    return kind(n_jobs=1, random_state=split.seed, verbose=-1)


def xgboost(split):
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBRegressor if split.is_regression else XGBClassifier
    return kind(n_jobs=1, random_state=split.seed, enable_categorical=True)


def catboost(split):
    from catboost import CatBoostClassifier, CatBoostRegressor

    def name_the_gaps(X):  # CatBoost refuses a missing category.
        return X.assign(**{c: X[c].astype(object).fillna("__missing__") for c in split.categories})

    kind = CatBoostRegressor if split.is_regression else CatBoostClassifier
    quiet = {"verbose": False, "allow_writing_files": False}
    model = kind(cat_features=split.categories, thread_count=1, random_seed=split.seed, **quiet)
    return make_pipeline(FunctionTransformer(name_the_gaps), model)


def realmlp(split):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    common = {"device": "cpu", "n_threads": 1, "random_state": split.seed}
    if split.is_regression:
        model = RealMLP_TD_Regressor(**common)
    else:  # Its authors' settings for log loss.
        model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **common)
    medians = split.X[split.numbers].median().to_dict()  # It refuses a missing number.
    return make_pipeline(FunctionTransformer(lambda X: X.fillna(medians)), model)


PEERS = {make.__name__: make for make in (sklearn_mlp, lightgbm, xgboost, catboost, realmlp)}


def make_model(name, split):
    if name in PEERS:
        return PEERS[name](split)
    kind = TabularRegressor if split.is_regression else TabularClassifier
    return kind(name, random_state=split.seed, n_jobs=1)


def measure(name, split):
    model = make_model(name, split)
    with threadpool_limits(1):
        if name in PRESETS:  # Leaves compiling out of the time.
            make_model(name, split).set_params(time_limit=0).fit(split.X, split.y)
        began = time.process_time()
        model.fit(split.X, split.y)
        result = {"fit_seconds": time.process_time() - began}
    if name in PRESETS:
        figures = model.validation_score_.figures
        result["reported"] = figures["rmse" if split.is_regression else "log_loss"]
    if split.is_regression:
        errors = np.ravel(model.predict(split.X_test)) - split.y_test
        if name in PRESETS:
            lower, upper = model.predict_interval(split.X_test, 0.9).T
            result["coverage"] = np.mean((lower <= split.y_test) & (split.y_test <= upper))
        return result | {"rmse": np.sqrt(np.mean(errors**2))}
    chances = np.asarray(model.predict_proba(split.X_test), np.float64)
    chances /= chances.sum(axis=1, keepdims=True)
    loss = log_loss(split.y_test, chances, labels=np.arange(chances.shape[1]))
    return result | {"log_loss": loss, "error_rate": np.mean(chances.argmax(1) != split.y_test)}


def summarise(results, names):
    results = results.assign(loss=results.log_loss.fillna(results.rmse))

    def by_model(column):
        return results.pivot(index=["dataset", "split"], columns="model", values=column)

    def show(title, figures, digits, mean=gmean):
        figures = figures.dropna(how="all").dropna(axis=1, how="all").groupby("dataset")
        figures = figures.agg(lambda v: mean(v.dropna()) if v.count() else np.nan)
        figures = figures.loc[[name for name in names if name in figures.index]]
        figures.loc["**mean**"] = figures.agg(lambda v: mean(v.dropna()))
        cells = figures.map(lambda v: "" if np.isnan(v) else f"{v:.{digits}f}")
        print_table([title, *cells.columns], cells.itertuples())

    losses = by_model("loss")
    for peer in "catboost", "realmlp":
        if peer in losses:
            show(f"loss / {peer}'s", losses.div(losses[peer], axis=0).drop(columns=peer), 3)
    show("error rate, %", 100 * by_model("error_rate"), 2, np.mean)
    show("90% intervals cover, %", 100 * by_model("coverage"), 1, np.mean)
    show("reported loss / test loss", by_model("reported") / losses, 2)
    show("fit, CPU seconds", by_model("fit_seconds"), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="*", choices=[*PRESETS, *PEERS], default=["default"])
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", help="by default, all")
    parser.add_argument("--out", type=Path, default=Path("accuracy.csv"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    index = pd.read_csv(args.folder / "index.csv").sort_values("rows")
    index = index[index.name.isin(args.tables or index.name)]
    if "kind" in index:
        if set(args.models) - set(PRESETS):
            parser.error("with these tables, the peers' errors come from peers.csv")
        for fold in args.splits:
            arena.compare(args.folder, index, args.models, fold)
        return
    if not args.out.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(args.out, index=False)
    done = set(pd.read_csv(args.out)[KEY].itertuples(index=False, name=None))
    for seed in args.splits:
        for entry in index.itertuples():
            for name in args.models:
                if (key := (entry.name, seed, name)) not in done:
                    result = measure(name, load_split(args.folder, entry, seed))
                    row = pd.DataFrame([dict(zip(KEY, key, strict=True)) | result], columns=COLUMNS)
                    row.to_csv(args.out, mode="a", header=False, index=False)

    results = pd.read_csv(args.out)
    if (stored := args.folder / "peers.csv").exists():
        results = pd.concat([results, pd.read_csv(stored).drop(columns="fit_seconds")])
    results = results[results.split.isin(args.splits) & results.dataset.isin(index.name)]
    summarise(results.drop_duplicates(KEY), list(index.name))


if __name__ == "__main__":
    main()
