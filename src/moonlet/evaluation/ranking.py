"""How well probabilities put the rows of one class above the rest: AUC and average precision."""

import numpy as np

_LEAST_SHARE = 1e-300  # Keeps the odds of a certain class finite.


class Ranking:
    """The weights of a class's rows and of the others, at each distinct probability.

    It is exact up to `most` distinct probabilities. Beyond that the odds lose their last binary
    digits, so that near neighbours tie and memory stays bounded.
    """

    def __init__(self, most: int) -> None:
        self._most, self._lost_digits = most, 0
        self._keys, self._weights = np.empty(0, np.int64), np.empty((2, 0))

    def add(self, probabilities: np.ndarray, is_class: np.ndarray, weights: np.ndarray) -> None:
        chances = np.maximum(probabilities, 0.0, dtype=np.float64)
        # The bits of a positive float rise with it. Odds are as fine near 1 as near 0.
        keys = (chances / np.maximum(1 - chances, _LEAST_SHARE)).view(np.int64)
        self._keys = np.concatenate([self._keys, keys >> self._lost_digits])
        self._weights = np.hstack([self._weights, [weights * is_class, weights * ~is_class]])
        if len(self._keys) > 2 * self._most:
            self._merge()

    def figures(self) -> dict[str, float]:
        """As scikit-learn defines them. There are none unless both kinds of row were met."""
        self._merge()
        own, others = self._weights[:, ::-1]
        if not (own.any() and others.any()):
            return {}
        found, mistaken, has_own = own.cumsum(), others.cumsum(), own > 0
        precisions = found[has_own] / (found + mistaken)[has_own]
        return {
            "auc": float(np.sum(others * (found - own / 2)) / (found[-1] * mistaken[-1])),
            "average_precision": float(np.sum(own[has_own] * precisions) / found[-1]),
        }

    def _merge(self) -> None:
        order = np.argsort(self._keys)
        keys = self._keys[order]
        while len(starts := np.flatnonzero(np.diff(keys, prepend=-1))) > self._most:
            keys, self._lost_digits = keys >> 1, self._lost_digits + 1
        self._keys = keys[starts]
        self._weights = np.add.reduceat(self._weights[:, order], starts, axis=1)
