"""The register of `sweep.py`'s cases, and their made-up data."""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl
from estimators import labelled
from scipy import sparse

OURS = "Moonlet"


class Once(NamedTuple):
    """A call too slow to repeat. An earlier case or run must have compiled its kernels."""

    call: Callable


class Extrapolated(NamedTuple):
    """`call(steps)` is timed for one step and for a `few`, and the line is extended to `all`."""

    call: Callable[[int], object]
    few: int
    all: int


class Growing(NamedTuple):
    make: Callable[[int], Callable]
    rows: int


CASES: dict[str, Callable[[], dict[str, Callable | Once | Extrapolated]]] = {}
GROWING: dict[str, Growing] = {}


def case(name, inputs):
    """Register a function that returns the calls to time, by contender, for each named input."""

    def register(make):
        for label, arguments in inputs.items():
            CASES[f"{name}: {label}"] = partial(make, *arguments)
        return make

    return register


def growing(name, rows):
    """Register a function that returns Moonlet's call for a number of rows."""

    def register(make):
        GROWING[name] = Growing(make, rows)
        return make

    return register


def cores_here():
    return len(os.sched_getaffinity(0))


def words(rows, columns, classes=4):
    """A bag of about 40 words a row, the common ones far more often than the rare."""
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(rows), 40), (columns * random.random(40 * rows) ** 3).astype(int)
    X = sparse.csr_matrix((random.random(40 * rows) / 4, places), (rows, columns))
    return X, (X @ random.standard_normal((columns, classes))).argmax(axis=1)


@cache
def table(rows, numbers, categories=0, levels=7, classes=3):
    """A Polars frame and its target, which is a quantity if there are no `classes`."""
    random = np.random.default_rng(1)
    X, y = labelled(rows, numbers, classes or 5)
    columns = {f"x{at}": X[:, at].round(4) for at in range(numbers)}
    for at in range(categories):
        count = levels if at == 0 else 3 + 4 * at
        codes = random.permutation(rows) % count
        y = np.where(codes % 5 == 0, 0, y)
        columns[f"c{at}"] = "level " + pl.Series(codes).cast(pl.String)
    return pl.DataFrame(columns), y if classes else y + X[:, 0] + random.standard_normal(rows)
