"""Whether a table model's export takes and gives double, or does without it."""

import numpy as np

from moonlet.export.graph import DOUBLE, FLOAT
from moonlet.features.derived import OPERATIONS
from moonlet.features.numeric import VALUE
from moonlet.features.target import Quantities
from moonlet.tabular.fitted.model import Model

_MOST_OFFSET = 4000  # Spreads from zero, at which float's rounding is a 4,000th of a spread.
_MOST_SIZE = 1e18  # Products of two such numbers still fit in a float.
_SUMS = OPERATIONS.index("add"), OPERATIONS.index("subtract")


def precision_of(model: Model) -> np.dtype:
    """Float for a model made for a budget of flash, since small chips have no double in hardware.

    But float cannot hold a date, or other numbers that lie close together and far from zero.
    """
    encoder, target = model.encoder, model.target
    if model.settings.flash_bytes is None or "date" in encoder.used.values():
        return DOUBLE
    numbers = encoder.numbers
    is_value = numbers.kind == VALUE
    sizes, spreads = [abs(numbers.center[is_value])], [1 / numbers.scale[is_value]]
    if derived := encoder.derived:  # A sum or a difference has the rounding of its larger term.
        centers = np.bincount(numbers.source[is_value], sizes[0], len(encoder.sources))
        results = derived.numbers
        operations, left, right = derived.formulas[results.source].T
        terms = np.isin(operations, _SUMS) * np.maximum(centers[left], centers[right])
        is_value = results.kind == VALUE
        sizes.append(np.maximum(abs(results.center), terms)[is_value])
        spreads.append(1 / results.scale[is_value])
    if isinstance(target, Quantities):
        sizes.append(abs(target.center))
        spreads.append(target.scale)
    size, spread = np.concatenate(sizes), np.concatenate(spreads)
    is_held = (size / _MOST_OFFSET <= spread) & (spread < _MOST_SIZE) & (spread > 1 / _MOST_SIZE)
    return FLOAT if is_held.all() else DOUBLE
