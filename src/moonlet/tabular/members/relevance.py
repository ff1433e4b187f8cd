"""How much each input says about the target on its own: a head start in a table of many columns."""

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.features.target import Target

_BINS = 6


def relevance(rows: Examples, numbers: int, target: Target) -> np.ndarray:
    """For each input, the share of the target's variance that it explains beyond chance.

    The first `numbers` inputs are cut into bins, and the rest are category codes. An input that
    explains nothing still gets a little, since it may matter together with others.
    """
    X, y, _ = rows
    targets = np.eye(target.outputs, dtype=np.float32)[y] if target.is_classifier else y
    targets = targets - targets.mean(axis=0)
    edges = np.quantile(X[:, :numbers], np.arange(1, _BINS) / _BINS, axis=0)
    bins = X.astype(np.intp) + 1
    bins[:, :numbers] = (X[:, :numbers] > edges[:, None]).sum(axis=0)
    explained, chance = np.array([_explained(column, targets) for column in bins.T]).T
    shares = explained / max(np.square(targets).sum(), 1e-9)
    # By chance, shares times rows is chi-squared, and this is about the largest of that many.
    luck = chance + np.sqrt(2 * chance * np.log(len(chance))) + np.log(len(chance))
    return (np.maximum(shares * len(y) - luck, 0) + 10 / len(chance)) / len(y)


def _explained(bins: np.ndarray, targets: np.ndarray) -> tuple[float, int]:
    """The sum of squares between the bins, and its degrees of freedom."""
    counts = np.bincount(bins)
    sums = np.array([np.bincount(bins, target) for target in targets.T])
    return (sums**2 / np.maximum(counts, 1)).sum(), int(np.count_nonzero(counts)) - 1
