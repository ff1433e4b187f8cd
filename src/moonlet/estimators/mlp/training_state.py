"""What an estimator remembers between calls, so that many short fits equal one long one.

The optimiser's moments are not here: the `Network` keeps those.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from moonlet.errors import MoonletError


@dataclass
class TrainingState:
    random: np.random.RandomState
    """Drawn from in scikit-learn's order: the weights, the validation split, each epoch's rows."""
    order: np.ndarray = field(default_factory=lambda: np.arange(0))
    """The order of rows in the latest epoch."""
    random_before_split: np.random.RandomState | None = None
    bad_epochs: int = 0
    """How many in a row have failed to improve by `tol`."""
    rate_cuts: int = 0
    """How often the adaptive schedule has lowered the rate."""
    unfinished: np.ndarray | None = None
    """The weights that early stopping set aside for the best ones, if `max_iter` cut it short."""
    restored_checksum: int = 0
    """Of those best weights, to tell whether the user has changed them since."""

    def next_order(self, rows: int) -> np.ndarray:
        """Each epoch shuffles the order of the one before."""
        if len(self.order) != rows:
            self.order = np.arange(rows)
        # NumPy shuffles whole words fastest. A stored order is narrower, and may be read-only.
        self.order = self.order.astype(np.intp, copy=False)
        self.random.shuffle(self.order)
        return self.order

    def split(self, rows: int, fraction: float, strata: Any) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers for training and for validation.

        A warm start repeats the first split, or rows already learned would be used to validate.
        """
        from sklearn.model_selection import train_test_split  # Slow to import.

        if self.random_before_split is None:
            self.random_before_split, random = deepcopy(self.random), self.random
        else:
            random = deepcopy(self.random_before_split)
        training, validation = train_test_split(
            np.arange(rows), test_size=fraction, random_state=random, stratify=strata
        )
        if len(validation) < 2:
            raise MoonletError(
                f"The validation set is too small: a validation_fraction of {fraction:g} of "
                f"{rows} rows is one row. Raise it, or pass X_val and y_val"
            )
        return training, validation
