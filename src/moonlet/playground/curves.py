"""The loss curves of a run of any length, in a fixed amount of memory."""

import numpy as np

BUCKETS = 256


class Curves:
    """The lowest and highest training and test loss in each of up to `BUCKETS` spans of epochs.

    Keeping every nth epoch instead would hide a loss that swings from one epoch to the next.
    """

    def __init__(self) -> None:
        self.count, self.span = 0, 1
        self._low, self._high = np.full((2, BUCKETS, 2), np.nan)

    def extend(self, losses: np.ndarray) -> None:
        """Add a row of (training, test) for each epoch."""
        while self.count + len(losses) > self.span * BUCKETS:
            self.span *= 2
            for ends, extreme in (self._low, np.fmin), (self._high, np.fmax):
                ends[: BUCKETS // 2] = extreme(ends[::2], ends[1::2])
                ends[BUCKETS // 2 :] = np.nan
        buckets = (self.count + np.arange(len(losses))) // self.span
        filled, starts = np.unique(buckets, return_index=True)
        for ends, extreme in (self._low, np.fmin), (self._high, np.fmax):
            ends[filled] = extreme(ends[filled], extreme.reduceat(losses, starts))
        self.count += len(losses)

    @property
    def low(self) -> np.ndarray:
        return self._low[: -(-self.count // self.span)]

    @property
    def high(self) -> np.ndarray:
        return self._high[: len(self.low)]
