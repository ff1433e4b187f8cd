"""From a user's `random_state` to a stream of random numbers."""

from numbers import Integral
from typing import Any

import numpy as np

from moonlet.errors import MoonletError


def as_random_state(seed: Any) -> np.random.RandomState:
    """As in scikit-learn, None means NumPy's global stream, which `np.random.seed` sets."""
    if seed is None or seed is np.random:
        return np.random.mtrand._rand
    if isinstance(seed, np.random.RandomState):
        return seed
    if isinstance(seed, np.random.Generator):
        seed = seed.integers(2**32)
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise MoonletError(
            "random_state must be None, a RandomState, a Generator or an int from 0 to "
            f"2**32 - 1, not {seed!r}"
        )
    return np.random.RandomState(int(seed))
