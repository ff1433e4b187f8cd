"""Whether the inputs set a few rows apart from the rest. They are too few to train a model on."""

import numpy as np
from scipy.special import chdtrc, gammaincc, gammaln

from moonlet.dataset.dataset import Dataset
from moonlet.features.numeric import Numbers

_CHANCE = 0.01  # For a single row. Several get about four kinds of test, and so a quarter of it.
_BINS = 8
_MOST_CELLS = 2_000_000


def are_explained(rows: np.ndarray, dataset: Dataset) -> bool:
    """Whether the inputs of these rows of the sample are more alike or extreme than by chance."""
    table = dataset.sample.table
    names = [name for name in table.types if name not in dataset.left_out]
    others = np.setdiff1d(np.arange(len(table)), rows)
    others = others[:: len(others) * len(names) // _MOST_CELLS + 1]
    table, count = table.take(np.concatenate([rows, others])), len(rows)
    kinds = {n: table.types[n] for n in names if table.types[n] in ("number", "date", "time")}
    numbers, kept = Numbers.fit([(table.column(name), kind, ()) for name, kind in kinds.items()])
    chances = [_chance_of_levels(table.column(n), count) for n in names if n in table.levels]
    if kept:
        X = numbers.transform(np.column_stack([table.column(name) for name in kinds])[:, kept])
        # The share of the rows with a value as small as each, and as large.
        ranks = np.array([_shares_up_to(column) for column in X.T])
        tops = np.array([_shares_up_to(-column) for column in X.T])
        for shares in ranks, tops, np.minimum(2 * np.minimum(ranks, tops), 1):
            chances += [*gammaincc(count, -np.log(shares[:, :count]).sum(axis=1))]  # Fisher's.
        chances += [_chance_of_levels(np.ceil(_BINS * column), count) for column in ranks]
        chances.append(_chance_of_shift(ranks.T, count))
    return min(chances, default=1) * max(len(names), 1) < _CHANCE / (1 if count == 1 else 4)


def _shares_up_to(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values, side="right") / len(values)


def _chance_of_levels(levels: np.ndarray, count: int) -> float:
    """A bound on the chance that random rows would share levels as the first `count` do.

    It is one over the Bayes factor for their having shares of their own, with a Dirichlet prior.
    """
    _, levels, totals = np.unique(levels, return_inverse=True, return_counts=True)
    shares, own = totals / len(levels), np.bincount(levels[:count], minlength=len(totals))
    evidence = np.sum(gammaln(own + shares) - gammaln(shares) - own * np.log(shares))
    return float(np.exp(min(0, gammaln(count + 1) - evidence)))


def _chance_of_shift(X: np.ndarray, count: int) -> float:
    """That random rows would have a mean as far out, in any direction, as the first `count`."""
    if X.shape[1] > min(200, len(X) // 10):  # Too many columns for their covariance.
        return 1.0
    shift, covariance = X[:count].mean(axis=0) - X.mean(axis=0), np.atleast_2d(np.cov(X.T))
    return float(chdtrc(len(shift), count * shift @ np.linalg.pinv(covariance) @ shift))
