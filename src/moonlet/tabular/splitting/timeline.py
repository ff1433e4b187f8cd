"""The folds of a table that runs forward in time.

The members of fold 0 learn from the past alone, and forecast the latest rows. That gives an honest
score, but cannot show how to learn what is new in those rows, such as a jump in the level. So the
other members, which make the model, each hold out blocks of time from the whole range instead.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moonlet.errors import MoonletError

LATEST_SHARE = 0.2
_BLOCKS, _LEAST_BLOCKS = 60, 10
# The fold of each block in turn, counting back from the last, which every final member learns from.
_BLOCK_FOLDS = np.array([0, 1, 3, 2, 4])
_OTHER_CLASS_ROWS = 20
_HALF_BLOCKS = 8  # Of the latest rows. Neighbours in time are alike, so they stay in one half.


@dataclass(frozen=True)
class Timeline:
    """Rows with the same time always stay together."""

    cutoff: float
    """The time at which the latest rows begin."""
    starts: np.ndarray
    """Of the blocks after the first. There are none if the times are too few."""

    @classmethod
    def of(cls, times: np.ndarray, classes: np.ndarray | None = None) -> Self:
        has_time = ~np.isnan(times)
        times = times[has_time]
        later = times[times > times.min()]
        if not len(later):
            raise MoonletError(
                "The time column has one value, so there are no later rows to test on."
            )
        cutoff = max(np.quantile(times, 1 - LATEST_SHARE, method="higher"), later.min())
        if classes is not None:
            cutoff = _with_two_classes(cutoff, times, classes[has_time])
        starts = np.unique(np.quantile(later, np.arange(1, _BLOCKS) / _BLOCKS, method="higher"))
        return cls(float(cutoff), starts if len(starts) >= _LEAST_BLOCKS else starts[:0])

    def withheld(self, times: np.ndarray) -> np.ndarray:
        """For each row, a bit for each fold whose members must not learn from it.

        A row with no time may be a late one, so it counts as in the last block.
        """
        blocks_back = len(self.starts) - np.searchsorted(self.starts, times, side="right")
        fold = _BLOCK_FOLDS[blocks_back % len(_BLOCK_FOLDS)]
        return np.where(fold, 1 << fold, 0) | ~(times < self.cutoff)

    def halves(self, times: np.ndarray) -> np.ndarray:
        """For each of the latest rows, the half that it is in: 0 or 1. It is 0 for the others."""
        latest, half = np.flatnonzero(times >= self.cutoff), np.zeros(len(times), int)
        in_order = latest[np.argsort(times[latest], kind="stable")]
        half[in_order] = np.arange(len(latest)) * min(_HALF_BLOCKS, len(latest)) // len(latest) % 2
        return half


def _with_two_classes(cutoff: float, times: np.ndarray, classes: np.ndarray) -> float:
    """An earlier cutoff if the latest rows have one class, as where a default takes time to show.

    It leaves at least half of the rows, and of those in the other classes, to learn from.
    """
    latest = classes[times >= cutoff]
    others = np.sort(times[classes != latest[0]])
    others = others[len(others) - min(_OTHER_CLASS_ROWS, len(others) // 2) :]
    others = others[others > np.median(times)]
    return others[0] if len(others) and not np.ptp(latest) else cutoff
