"""Which part each row is in, for the cross-fitting that features/parts.py describes."""

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.dataset.sharding import is_withheld
from moonlet.features.parts import LATEST, RANDOM_PARTS
from moonlet.tabular.splitting.folds import Method, Split, assign_evenly


def assign_parts(split: Split, sample: Examples, seed: int) -> np.ndarray:
    """Assign whole units in the order of their targets, so that the parts are alike."""
    _, first_rows, units = np.unique(split.units, return_index=True, return_inverse=True)
    random, count = np.random.default_rng(seed), len(first_rows)
    order = np.lexsort((random.random(count), sample.y.reshape(len(units), -1)[first_rows, 0]))
    parts = assign_evenly(order, RANDOM_PARTS, random).astype(np.int8)
    return with_latest(parts[units], split.method, split.withheld)


def with_latest(parts: np.ndarray, method: Method, withheld: np.ndarray) -> np.ndarray:
    """In a split by time, the rows behind the score get a part of their own."""
    return np.where(is_withheld(withheld, 0), LATEST, parts) if method is Method.TIME else parts
