"""The cost of a text column: the figures in docs/benchmarks.md.

    python benchmarks/text.py [--rows 1000000] [--words 15] [--stream]

The text is made up, of words that follow Zipf's law. The target is the sum of their effects.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import moonlet

CHUNK, VOCABULARY = 10_000, 50_000


def make_rows(rows: int, words: int, seed: int) -> pl.DataFrame:
    random, fixed = np.random.default_rng(seed), np.random.default_rng(1234)
    letters = fixed.integers(ord("a"), ord("z") + 1, (VOCABULARY, 9), np.uint8)
    letters[np.arange(9) >= fixed.integers(2, 10, (VOCABULARY, 1))] = 0
    spellings = pl.Series(letters.view("S9")[:, 0].astype(str))
    chosen = (VOCABULARY ** random.random((rows, words))).astype(int) - 1
    text = spellings.gather(chosen.ravel()).reshape((rows, words)).arr.join(" ")
    return pl.DataFrame({"text": text, "y": fixed.normal(size=VOCABULARY)[chosen].sum(axis=1)})


def cpu_seconds(action, times: int = 1) -> float:
    began = time.process_time()
    for _ in range(times):
        action()
    return (time.process_time() - began) / times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--words", type=int, default=15)
    parser.add_argument("--stream", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, saved = Path(folder, "text.csv"), Path(folder, "text.moonlet")
        with table.open("wb") as file:
            for at in range(options.rows // CHUNK):
                make_rows(CHUNK, options.words, at + 1).write_csv(file, include_header=not at)
        command = [sys.executable, "-m", "moonlet", "train", table, "--target", "y", "--out", saved]
        command += ["--preset", "fast", "--jobs", "1", *["--stream"] * options.stream]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        used, model = resource.getrusage(resource.RUSAGE_CHILDREN), moonlet.load(saved)
    print(f"train: {used.ru_utime + used.ru_stime:.0f} CPU s, peak {used.ru_maxrss // 1000} MB")

    test = make_rows(CHUNK, options.words, 0)
    record, model.n_jobs = test.head(1).to_dicts(), 1
    size, r2 = test["text"].str.len_bytes().mean(), model.score(test, test["y"])
    print(f"{size:.0f} bytes a cell, R squared {r2:.3f}")
    print(f"predict: {1e6 * cpu_seconds(lambda: model.predict(test)) / CHUNK:.0f} us a row")
    print(f"one record: {1e6 * cpu_seconds(lambda: model.predict(record), 500):.0f} us")


if __name__ == "__main__":
    main()
