"""Tables that come with their own folds and with peers' published errors, as TabArena's do.

`accuracy.py` runs this for a folder whose `index.csv` has a `kind` column. Each table has a column
`fold`, and `peers.csv` (name, method, error) is for fold 0. Tables are fitted as they come. The
error is 1 - AUC for two classes, log loss for more, and RMSE for regression.
"""

import time

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from timing import print_table

from moonlet import TabularClassifier, TabularRegressor

LEAST_RATIO = 0.7
"""In TabArena's mean no table counts for less, so that one cannot carry it."""


def measure(folder, entry, preset, fold):
    X = pd.read_csv(folder / f"{entry.name}.csv.gz", low_memory=False)
    y, is_test = X.pop(entry.target), X.pop("fold") == fold
    kind = TabularRegressor if entry.task == "regression" else TabularClassifier
    model, began = kind(preset, random_state=0, n_jobs=1), time.process_time()
    model.fit(X[~is_test], y[~is_test])
    seconds, X, y = time.process_time() - began, X[is_test], y[is_test]
    if entry.task == "regression":
        return root_mean_squared_error(y, model.predict(X)), seconds
    if entry.task == "binary":
        return 1 - roc_auc_score(y == model.classes_[1], model.predict_proba(X)[:, 1]), seconds
    return log_loss(y, model.predict_proba(X), labels=model.classes_), seconds


def compare(folder, index, presets, fold):
    """Print each kind's errors, over CatBoost's if the fold has peers, and the CPU seconds."""
    peers = pd.read_csv(folder / "peers.csv").pivot(index="name", columns="method", values="error")
    for kind, entries in index.groupby("kind"):
        errors = peers.loc[entries.name].dropna(axis=1, how="all") if fold == 0 else pd.DataFrame()
        seconds = pd.DataFrame()
        for entry in entries.itertuples():
            for preset in presets:
                error, took = measure(folder, entry, preset, fold)
                errors.loc[entry.name, preset], seconds.loc[entry.name, preset] = error, took
        if fold == 0:
            errors = errors.div(errors.pop("CatBoost"), axis=0)
        counted = errors.clip(lower=LEAST_RATIO * (fold == 0 and kind == "tabarena"))
        errors.loc["**mean**"], seconds.loc["**mean**"] = gmean(counted), np.mean(seconds, axis=0)
        print_table([kind, *errors.columns], errors.map("{:.3f}".format).itertuples())
        print_table(["CPU seconds", *seconds.columns], seconds.round(1).itertuples())
