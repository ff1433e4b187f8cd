"""What is left of the target after fitting each column on its own.

A derived feature is worth a try if it explains these residuals by more than chance could.
"""

import numpy as np

BINS = 12
_SWEEPS = 2
_MOST_OUTPUTS = 6  # Of many classes, only the commonest are looked at.
_PRIOR = 2.0  # Added to a bin's curvature, which draws the steps of small bins towards zero.
_LARGEST_ERROR = 4.0  # In standard deviations. Without a limit, one wild row would decide.


class Residuals:
    """An additive model of binned columns, fitted by Newton's method. It only screens features.

    Attributes
    ----------
    errors, curvatures : arrays of shape (outputs, rows)
        The loss's negative gradient and its second derivative. By chance alone, a bin's squared
        sum of errors is about its sum of curvatures.
    """

    def __init__(self, y: np.ndarray, is_classifier: bool) -> None:
        self._is_classifier = is_classifier
        if is_classifier:  # Each class against the rest. With two, one says it all.
            counts = np.bincount(y)
            classes = np.argsort(-counts)[: min(np.count_nonzero(counts), _MOST_OUTPUTS)]
            self._y = (y == classes[: 1 if len(classes) == 2 else None, None]).astype(float)
            shares = self._y.mean(axis=1, keepdims=True).clip(1e-6, 1 - 1e-6)
            start = np.log(shares / (1 - shares))
        else:
            self._y = y.T[:_MOST_OUTPUTS].astype(float)
            start = self._y.mean(axis=1, keepdims=True)
        self._sums = np.zeros_like(self._y) + start
        self._update()

    def fit_columns(self, bins: np.ndarray) -> np.ndarray:
        """Learn from `bins` of shape (columns, rows). Gives each column's gain on its own."""
        gains = np.array([self.gain(column) for column in bins])
        for _ in range(_SWEEPS):
            for column in bins[np.argsort(-gains, kind="stable")]:
                if self.gain(column) > 2:
                    self.fit(column)
        return gains

    def gain(self, bins: np.ndarray) -> float:
        """How far the errors differ between these bins, in standard deviations above chance."""
        errors, curvatures = self._by_bin(bins)
        expected = (curvatures / (curvatures + _PRIOR)).sum()
        return float(excess((errors**2 / (curvatures + _PRIOR)).sum(), expected))

    def fit(self, bins: np.ndarray) -> None:
        errors, curvatures = self._by_bin(bins)
        self._sums += (errors / (curvatures + _PRIOR)).clip(-2, 2)[:, bins]
        self._update()

    def gains_in_order(self, orders: np.ndarray) -> np.ndarray:
        """As `gain`, for the equal bins of each row of `orders`, which sorts some of the rows."""
        starts = np.arange(BINS) * orders.shape[1] // BINS
        squares, expected = np.zeros((2, len(orders)))
        pairs = (self.errors + 1j * self.curvatures).astype(np.complex64)  # One look-up gets both.
        for output in pairs:
            sums = np.add.reduceat(output[orders], starts, axis=1)
            squares += (sums.real**2 / (sums.imag + _PRIOR)).sum(axis=1)
            expected += (sums.imag / (sums.imag + _PRIOR)).sum(axis=1)
        return excess(squares, expected)

    def gain_from_others(self, bins: np.ndarray) -> float:
        """As `gain`, for small bins: how well the rest of its bin foretells each row's error."""
        steps = self._steps_from_others(bins)
        # Each pair of rows is met twice, which doubles the variance.
        variance = 2 * (steps**2 * self.curvatures).sum()
        return float((steps * self.errors).sum() / np.sqrt(variance + 1e-9))

    def fit_from_others(self, bins: np.ndarray, rate: float) -> None:
        self._sums += rate * self._steps_from_others(bins).clip(-2, 2)
        self._update()

    def _steps_from_others(self, bins: np.ndarray) -> np.ndarray:
        errors, curvatures = self._by_bin(bins).take(bins, axis=2)
        return (errors - self.errors) / (curvatures - self.curvatures + _PRIOR / 2)

    def _by_bin(self, bins: np.ndarray) -> np.ndarray:
        parts = self.errors, self.curvatures
        return np.array([[np.bincount(bins, output) for output in part] for part in parts])

    def _update(self) -> None:
        if self._is_classifier:
            chances = 1 / (1 + np.exp(-self._sums))
            self.errors, self.curvatures = self._y - chances, chances * (1 - chances)
        else:
            errors = self._y - self._sums
            spread = errors.std(axis=1, keepdims=True) + 1e-12
            self.errors = (errors / spread).clip(-_LARGEST_ERROR, _LARGEST_ERROR)
            self.curvatures = np.ones_like(errors)
            # In these units a Newton step is the mean error.
            self._y, self._sums = self._y / spread, self._sums / spread


def excess(squares: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """A chi-squared value as a standard normal one, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * np.maximum(degrees, 1))
    return (np.cbrt(squares / np.maximum(degrees, 1)) - 1 + variance) / np.sqrt(variance)


def chance_level(candidates: int) -> float:
    """A gain that the best of this many useless candidates seldom reaches."""
    return float(np.sqrt(2 * np.log(candidates + 1))) + 1.0


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """A bin for each value. Equal values share one, and so do the missing."""
    ordered = np.sort(values)
    edges = np.unique(ordered[np.arange(1, BINS) * len(values) // BINS])
    return np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
