"""`explain` against exact Shapley values and CatBoost's speed, and what the profile adds to a fit.

    python benchmarks/explanations.py TABLE.csv TARGET [--columns 10] [--preset fast] [--no-peer]

Times are CPU seconds on one thread. The error is summed over rows and columns, as a share of the
exact values' sizes.
"""

import argparse
import math
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from moonlet import TabularClassifier, TabularRegressor
from moonlet.tabular.explaining.explainer import alike
from moonlet.tabular.fitted.profile import Profile

TRAINING_ROWS, TIMED_ROWS, EXACT_ROWS = 5000, 1761, 16


def timed(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def exact(model, X):
    """By the definition, against the model's background, in the order of the table's columns."""
    rows, background = alike(model.table_of(X), model.profile.background.table)
    count, numbers = len(rows.types), rows.numbers.shape[1]
    masks = np.arange(2**count)[:, None] >> np.arange(count) & 1 > 0
    by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0])
    sizes = masks.sum(axis=1, keepdims=True)
    weights, values = np.where(masks, by_size[sizes - 1], -by_size[sizes]), []
    for at in range(len(rows)):
        mixed = replace(
            rows,
            numbers=np.vstack(
                np.where(masks[:, None, :numbers], rows.numbers[at], background.numbers)
            ),
            codes=np.vstack(np.where(masks[:, None, numbers:], rows.codes[at], background.codes)),
        )
        values.append(model.predict(mixed).outputs[:, -1].reshape(len(masks), -1).mean(1) @ weights)
    return pd.DataFrame(values, columns=list(rows.slots)).reindex(columns=X.columns, fill_value=0)


def catboost_seconds(X, y, timed_rows, is_classifier):
    import catboost

    strings = [name for name in X if X[name].dtype.kind not in "if"]
    X, timed_rows = (rows.fillna(dict.fromkeys(strings, "")) for rows in (X, timed_rows))
    kind = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    peer = kind(verbose=0, thread_count=1, allow_writing_files=False).fit(X, y, strings)
    pool = catboost.Pool(timed_rows, cat_features=strings)
    return timed(peer.get_feature_importance, pool, type="ShapValues", thread_count=1)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("target", help="of two classes, or a number")
    parser.add_argument("--columns", type=int, help="keep only the most important")
    parser.add_argument("--ignore", nargs="*", default=[])
    parser.add_argument("--preset", default="default")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    X = pd.read_csv(options.table).drop(columns=options.ignore).sample(frac=1, random_state=0)
    y, size = X.pop(options.target), min(TRAINING_ROWS, len(X) * 3 // 4)
    kind = TabularClassifier if y.nunique() == 2 else TabularRegressor

    fit_profile, seconds = Profile.fit, []
    Profile.fit = lambda *given: (seconds.append(found := timed(fit_profile, *given)), found[0])[1]
    for _ in range(2):  # The first loads the kernels.
        model, fit = timed(kind("fast", random_state=0, n_jobs=1).fit, X[:size], y[:size])
    print(f"fast fit {fit:.2f} s, of which the profile {seconds[-1][1] / fit:.1%}")

    X = X.iloc[:, np.sort(np.argsort(-model.feature_importances_)[: options.columns])]
    model = kind(options.preset, random_state=0, n_jobs=1).fit(X[:size], y[:size])
    rows = X.iloc[np.arange(size, size + TIMED_ROWS) % len(X)]
    found, spent = timed(model.explain, rows)
    print(f"{TIMED_ROWS:,} rows of {X.shape[1]} columns explained in {spent:.2f} s")
    if not options.no_peer:
        spent = catboost_seconds(X[:size], y[:size], rows, kind is TabularClassifier)
        print(f"by CatBoost in {spent:.2f} s")
    if X.shape[1] <= 10:
        expected = exact(model.model_, rows[:EXACT_ROWS]).to_numpy()
        print(f"error {abs(found.values[:EXACT_ROWS] - expected).sum() / abs(expected).sum():.1%}")


if __name__ == "__main__":
    main()
