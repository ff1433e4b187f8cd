"""Altered models with a valid checksum are refused with a `MoonletError`, or else they predict.

For a longer run: python tests/files/test_loader_fuzz.py 10000
"""

import copy
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

import moonlet
from moonlet import modelfile

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    10**6,
    10**30,
    0.5,
    np.nan,
    np.inf,
    "",
    "x",
    [],
    {},
    [[1]],
]
NUMBERS = np.random.default_rng(0).normal(size=(60, 3))
TABLE = {
    "n": [None, *NUMBERS[1:, 0]],
    "few": ["a", "b", "c"] * 20,
    "many": [f"v{n}" for n in range(20)] * 3,
    "day": [f"2024-01-{n:02}" for n in range(1, 31)] * 2,
}


@cache
def originals():
    """The contents of each kind of model's file, with rows that it takes."""
    y, fast = NUMBERS[:, 0], {"preset": "fast", "random_state": 0}
    layers = [moonlet.Dense(4, "relu"), moonlet.Dropout(0.1), moonlet.Dense(1)]
    models = [
        (moonlet.Network(3, layers, random_state=0), NUMBERS, y),
        (moonlet.MLPClassifier(4, max_iter=2, random_state=0), NUMBERS, y > 0),
        (moonlet.TabularClassifier(**fast), TABLE, np.where(y > 0, "up", "down")),
        (moonlet.TabularRegressor(**fast), TABLE, y),
    ]
    contents = []
    with tempfile.TemporaryDirectory() as folder:
        for model, X, truth in models:
            model.fit(X, truth)
            model.save(path := Path(folder, "model"))
            contents.append((modelfile.read(path)[:3], X))
    return contents


def slots(node):
    """Every (container, key) in a JSON tree. Of a list, the first few."""
    for key in node if isinstance(node, dict) else range(min(len(node), 4)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


def alter(random, description, arrays):
    if random.random() < 0.75:
        node, key = random.choice(list(slots(description)))
        other, other_key = random.choice(list(slots(description)))
        node[key] = copy.deepcopy(random.choice([*ODD_VALUES, *[other[other_key]] * 4]))
        if random.random() < 0.1:
            del node[key]
    else:
        array = np.atleast_1d(arrays[name := random.choice(sorted(arrays))])
        retyped = array.astype(random.choice(["int8", "int64", "float16", "float64", "bool"]))
        filled = np.full(array.shape, random.choice([-1, 0, 1e9, np.nan])).astype(array.dtype)
        arrays[name] = random.choice([array[:-1], array[:0], array.T, array[None], retyped, filled])


def check(seed, path):
    """The kind of model that was altered, and whether it still loaded and predicted."""
    random = Random(seed)
    with warnings.catch_warnings(action="ignore"):
        contents, X = random.choice(originals())
        kind, description, arrays = copy.deepcopy(contents)
        alter(random, description, arrays)
        modelfile.write(path, kind, description, arrays)
        try:
            predictions = moonlet.load(path).predict(X)
        except moonlet.MoonletError:
            return kind, False
        assert len(predictions) == len(NUMBERS)
        return kind, True


def test_altered_models(tmp_path):
    """Refusing everything must not pass: many changes are harmless, in every kind of model."""
    outcomes = [check(seed, tmp_path / "model") for seed in range(300)]
    accepted = [kind for kind, has_predicted in outcomes if has_predicted]
    assert 45 <= len(accepted) < len(outcomes)
    assert set(accepted) == {kind for kind, _ in outcomes}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(sys.argv[1])):
            check(seed, Path(folder, "model"))
