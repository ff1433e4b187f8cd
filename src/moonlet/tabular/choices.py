"""What held-out rows choose: where the members stop, their temperatures, and their weights.

One fold is too few rows to choose well, so the members that share a recipe choose together. The
saved model takes the choice of both halves of the rows. For the reported score each half is
predicted with the choice of the *other*, so that no row is scored on a choice that it made.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moonlet.tabular.calibration import SHARPNESSES, Checks
from moonlet.tabular.trainee import Trainee

_PRIOR_ROWS = 6  # How strongly the recipes' weights are drawn towards being equal.
_MOST_ROWS = 20_000


class Choice(NamedTuple):
    """For one member."""

    check: int
    sharpness: float
    weight: float


def choose(
    trainees: Sequence[Trainee], places: Sequence[np.ndarray], halves: list[int]
) -> list[Choice]:
    """The choice of the rows in `halves`. `places` numbers each member's held-out rows."""
    recipes = list(dict.fromkeys(trainee.recipe for trainee in trainees))
    families = np.array([recipes.index(trainee.recipe) for trainee in trainees])
    records = [trainee.checks for trainee in trainees]
    stops = [
        _stop(own, [records[at] for at in np.flatnonzero(families == family)], halves)
        for own, family in zip(records, families, strict=True)
    ]
    # For each recipe and row: the probability of the true class, or the errors.
    columns = 1 if records[0].is_classifier else records[0].rows.y.shape[1]
    rows = max(own.max() for own in places) + 1
    totals, counts = np.zeros((len(recipes), rows, columns)), np.zeros((len(recipes), rows, 1))
    weights = np.zeros(rows)
    for own, stop, family, at in zip(records, stops, families, places, strict=True):
        outputs, y = own.outputs(*stop), own.rows.y
        totals[family, at] += (
            np.take_along_axis(outputs, y[:, None], 1) if y.ndim == 1 else outputs - y
        )
        counts[family, at] += 1
        weights[at] = own.weights * np.isin(own.halves, halves)
    shared = np.flatnonzero(weights * counts[:, :, 0].all(axis=0))
    shared = shared[:: len(shared) // _MOST_ROWS + 1]
    means = totals[:, shared] / counts[:, shared]
    shares = _mix(means, weights[shared], records[0].is_classifier) / np.bincount(families)
    return [Choice(*stop, float(shares[at])) for stop, at in zip(stops, families, strict=True)]


def _stop(own: Checks, family: Sequence[Checks], halves: list[int]) -> tuple[int, float]:
    """The check and the sharpness at which the family does best. Ties go to the latest check."""
    checks = sorted(own.snapshots, reverse=True)
    progress = np.array(own.progress)[checks, None]
    losses = np.sum(
        [np.array(other.losses)[abs(progress - other.progress).argmin(axis=1)] for other in family],
        axis=0,
    )[:, :, halves].sum(axis=2)
    check, sharpness = np.unravel_index(losses.argmin(), losses.shape)
    is_calibrated = own.is_classifier and losses.any()
    return checks[check], float(SHARPNESSES[sharpness]) if is_calibrated else 1.0


def _mix(results: np.ndarray, weights: np.ndarray, is_classifier: bool) -> np.ndarray:
    """Shares of the recipes that minimise the logarithm of their mixture's loss.

    It is found by exponentiated gradient descent, which keeps them positive with a sum of 1.
    """
    count, rows, _ = results.shape
    shares = np.full(count, 1 / count)
    if count == 1 or not rows:
        return shares
    weights, chances = weights / weights.sum(), results[:, :, 0] + 1e-5
    products = np.einsum("frt,grt,r->fg", results, results, weights) + 1e-30
    for _ in range(100):
        if is_classifier:
            mixed = np.einsum("f,fr->r", shares, chances)
            loss = max(-np.sum(weights * np.log(mixed)), 1e-3)
            gains = np.einsum("fr,r->f", chances, weights / mixed) / loss
        else:
            gains = -(products @ shares) / (shares @ products @ shares)
        gains += _PRIOR_ROWS / (rows * count * shares)
        shares *= np.exp(0.5 * np.clip(gains - shares @ gains, -1, 1))
        shares /= shares.sum()
    return shares
