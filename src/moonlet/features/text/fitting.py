"""What is learned from a tf-idf matrix: its principal components, and ridge regressions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from moonlet.features.parts import FITS, RANDOM_PARTS, learned_by
from moonlet.features.text.vocabulary import TermMatrix, padded

_POWER_STEPS = 3
_PENALTIES = 64.0 / 3 ** np.arange(7)  # Tried in this order, for rows of length 1 and weight 1.
_LEAST_GAIN = 0.002  # Of the error, for a lesser penalty to be taken.
_LEAST_EFFECT, _PRIOR_SUM = 0.1, 0.5  # For targets with a spread near 1.
_STEPS = 5  # Of conjugate gradients, for each penalty, from the solution for the one before.


class Ridge(NamedTuple):
    weights: np.ndarray
    """Of shape (terms, FITS, targets)."""
    evidence: float
    """The squared error that it saves out of fold, in units of an average row's."""


def principal_components(
    matrix: TermMatrix, rows: np.ndarray, terms: int, count: int
) -> np.ndarray:
    """Up to `count` directions, of shape (terms, components), by subspace iteration.

    `rows` weighs each text. The rows have a spread of 1 along each direction.
    """
    shares = (rows / rows.sum())[:, None]
    directions = np.random.default_rng(0).standard_normal((terms, count + 8))
    for step in range(_POWER_STEPS + 1):
        values = matrix.times(padded(directions))
        values = values - (shares * values).sum(axis=0)
        if step < _POWER_STEPS:
            directions = matrix.transposed_times(shares * values, terms).astype(np.float64)
            directions = directions @ _whitening(directions)
    return directions @ _whitening(np.sqrt(shares) * values)[:, :count]


def _whitening(values: np.ndarray) -> np.ndarray:
    """The matrix that makes the columns orthonormal, the longest first, without the flat ones."""
    squares, axes = np.linalg.eigh(values.T @ values)
    kept = np.flatnonzero(squares > max(1e-6 * squares.max(initial=0), 1e-10))[::-1]
    return axes[:, kept] / np.sqrt(squares[kept])


def cross_fitted_ridge(
    matrix: TermMatrix,
    terms: int,
    texts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
) -> Ridge:
    """All the fits of features/parts.py at once, with the penalty that is best out of fold.

    Each training row has its row of the matrix in `texts`, and an entry in the later arguments.
    """
    count, width = len(matrix.norms), targets.shape[1]
    # Rows with the same text are added up. Each fit and target has a column.
    mass, sums = np.zeros((2, count, FITS, width), np.float32)
    for fit, is_learned in enumerate(learned_by(parts).T):
        own = weights * is_learned
        mass[:, fit] = np.bincount(texts, own, count)[:, None]
        for at, target in enumerate(targets.T):
            centred = target - (own * target).sum() / (own.sum() or 1)
            sums[:, fit, at] = np.bincount(texts, own * centred, count)
    mass = mass.reshape(count, -1)
    wanted = matrix.transposed_times(sums.reshape(count, -1), terms)
    scale = _term_scales(wanted, matrix.transposed_times(mass, terms))

    def gram(direction: np.ndarray) -> np.ndarray:
        scores = matrix.times(padded(scale * direction))
        return scale * matrix.transposed_times(mass * scores, terms)

    held = np.flatnonzero(parts < RANDOM_PARTS)
    truth, share = targets[held], weights[held, None] / weights[held].sum()
    truth = truth - (share * truth).sum(axis=0)
    solution, residual = np.zeros_like(wanted), scale * wanted
    best, least, last = solution, np.inf, 0.0
    for penalty in _PENALTIES.tolist():
        residual += (last - penalty) * solution
        solution, last = _descend(gram, penalty, solution, residual), penalty
        scores = matrix.times(padded(scale * solution)).reshape(count, FITS, width)
        error = (share * np.square(truth - scores[texts[held], parts[held]])).sum()
        if error >= (1 - _LEAST_GAIN) * least:
            break
        best, least = solution, error
    evidence = len(held) * (1 - least / max((share * np.square(truth)).sum(), 1e-30))
    return Ridge((scale * best).reshape(terms, FITS, width), float(evidence))


def _term_scales(target_sums: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """A term whose rows have unusual targets is scaled up, and so is penalised less.

    This follows NBSVM (Wang and Manning, 2012). Each fit's scales come from its own rows.
    """
    squares = _LEAST_EFFECT + np.abs(target_sums) / (sums + _PRIOR_SUM)
    return np.sqrt(squares * _dots(sums, np.ones_like(sums)) / _dots(sums, squares))


def _descend(
    gram: Callable[[np.ndarray], np.ndarray],
    penalty: float,
    solution: np.ndarray,
    residual: np.ndarray,
) -> np.ndarray:
    """Conjugate gradients on `gram(solution) + penalty * solution`. Updates the `residual`."""
    direction, size = residual.copy(), _dots(residual, residual)
    for _ in range(_STEPS):
        change = gram(direction) + penalty * direction
        length = size / _dots(direction, change)
        solution = solution + length * direction
        residual -= length * change
        size, last_size = _dots(residual, residual), size
        direction *= size / last_size
        direction += residual
    return solution


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Column by column, and never zero."""
    return np.einsum("ij,ij->j", a, b) + np.float32(1e-20)
