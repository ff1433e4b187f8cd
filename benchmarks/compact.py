"""What compact models give up: their test loss beside the ensemble's and CatBoost's.

    python benchmarks/compact.py FOLDER --flash 32000

FOLDER, its splits and its `peers.csv` are as for accuracy.py. A table's three fits share one
ensemble through a checkpoint, so a compact model's CPU seconds are those that it adds.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import load_split, make_model
from scipy.stats import gmean
from timing import print_table

from moonlet import to_c


def measure(split, preset, compact, folder):
    model = make_model(preset, split).set_params(compact=compact)
    began = time.process_time()
    model.fit(split.X, split.y, checkpoint=folder / "checkpoint")
    seconds, figures = time.process_time() - began, model.validation_score_.figures
    if split.is_regression:
        loss = np.sqrt(np.mean((model.predict(split.X_test) - split.y_test) ** 2))
    else:
        chances = model.predict_proba(split.X_test)
        loss = -np.log(chances[np.arange(len(chances)), split.y_test]).mean()
    reported = figures["rmse" if split.is_regression else "log_loss"]
    return loss, reported, to_c(model, folder / "model.h").flash_bytes / 1000, seconds


def compare(split, preset, flash, catboost):
    with tempfile.TemporaryDirectory() as folder:
        fits = [measure(split, preset, compact, Path(folder)) for compact in (False, True, flash)]
    loss, reported, kilobytes, seconds = zip(*fits, strict=True)
    return {
        "compact / ensemble": loss[1] / loss[0],
        "ensemble / CatBoost": loss[0] / catboost,
        "in flash / CatBoost": loss[2] / catboost,
        "reported / test, ensemble": reported[0] / loss[0],
        "reported / test, compact": reported[1] / loss[1],
        "kB, ensemble": kilobytes[0],
        "kB, compact": kilobytes[1],
        "kB, in flash": kilobytes[2],
        "s, ensemble": seconds[0],
        "s, compact": seconds[1],
        "s, in flash": seconds[2],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flash", type=int, default=32_000, help="bytes")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--tables", nargs="+", help="by default, all")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    index = pd.read_csv(args.folder / "index.csv").sort_values("rows")
    peers = pd.read_csv(args.folder / "peers.csv").set_index(["model", "split", "dataset"])
    losses, results = peers.log_loss.fillna(peers.rmse), {}
    for entry in index[index.name.isin(args.tables or index.name)].itertuples():
        split = load_split(args.folder, entry, args.split)
        catboost = losses["catboost", args.split, entry.name]
        results[entry.name] = compare(split, args.preset, args.flash, catboost)
        print(entry.name, *(f"{value:.4g}" for value in results[entry.name].values()), flush=True)
    table = pd.DataFrame(results).T
    table.loc["**geometric mean**"] = gmean(table)
    print_table(["table", *table.columns], table.map("{:.4g}".format).itertuples())


if __name__ == "__main__":
    main()
