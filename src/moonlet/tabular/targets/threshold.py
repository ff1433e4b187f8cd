"""The probability from which the second of two classes is predicted, chosen on held-out rows."""

from dataclasses import replace

import numpy as np

from moonlet.errors import MoonletError
from moonlet.evaluation.metrics import positive_class
from moonlet.features.target import Classes, Target
from moonlet.tabular import notes


def check_threshold(target: Target, wanted: float | str | None) -> None:
    if wanted is not None and not (target.is_classifier and target.outputs == 2):
        raise MoonletError(notes.threshold_needs_two(target.outputs * target.is_classifier))


def with_threshold(
    target: Classes,
    wanted: float | str,
    outputs: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    halves: np.ndarray,
) -> tuple[Classes, np.ndarray]:
    """The target with its threshold, and the class that each of these held-out rows is given.

    The model takes the choice of all the rows. For the score each half is decided by the choice
    of the other, so that no row is scored on a choice that it made.
    """
    if not isinstance(wanted, str):
        target = replace(target, threshold=float(wanted))
        return target, target.decide(outputs)
    chances, positive = outputs[:, 1], positive_class(target.shares)

    def chosen_by(rows: np.ndarray | slice) -> float:
        return _best(wanted, positive, chances[rows], truth[rows], weights[rows])

    by_half = np.array([chosen_by(halves != half) for half in (0, 1)])
    decided = (chances >= by_half[halves]).astype(np.intp)
    return replace(target, threshold=chosen_by(slice(None))), decided


def _best(
    goal: str, positive: int | None, chances: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> float:
    """Midway between the two neighbouring probabilities where a cut does best."""
    distinct, places = np.unique(chances, return_inverse=True)
    if len(distinct) < 2 or not np.ptp(truth):
        return 0.5
    # For each true class and each cut, the weight of the rows below the cut.
    below = np.array([np.bincount(places, weights * (truth == at)).cumsum() for at in (0, 1)])
    below, totals = below[:, :-1], below[:, -1:]
    right = np.array([below[0], totals[1] - below[1]])
    if goal == "f1":
        wrong = (totals - right).sum(axis=0)
        merits = 2 * right[positive] / (2 * right[positive] + wrong)
    else:
        merits = (right / totals).mean(axis=0)
    return float(distinct[merits.argmax() :][:2].mean())
