"""Cross-fitting: how a feature that is fitted from the target avoids a row's own answer.

Each row that such a feature learns from is in one part. The feature is fitted `FITS` times, and a
row gets its value from the fit with its part's number, which has not learned from that part. A new
row has `NO_PART`, which as an index is the last fit. That one learns from every row, and is the
only one to be saved.
"""

import numpy as np

RANDOM_PARTS = 6
"""They are numbered from 0."""
LATEST = RANDOM_PARTS
"""The part of the rows that a split by time holds out. Only the last fit learns from it, so that
nothing of the future reaches the networks that are scored on it."""
NO_PART = -1
FITS = RANDOM_PARTS + 2


def learned_by(parts: np.ndarray) -> np.ndarray:
    """For rows in these parts, a mask of shape (rows, FITS): the fits that learn from each."""
    is_learned = (parts[:, None] != np.arange(FITS)) & (parts[:, None] != LATEST)
    is_learned[:, NO_PART] = True
    return is_learned
