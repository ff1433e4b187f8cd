"""A hash that tells whether two tables are the same."""

import hashlib
import json

import numpy as np

from moonlet.data.table import Table

_SLAB_ROWS = 16_384


def digest(table: Table, *more: np.ndarray | None) -> str:
    """A hash of a table's names, types and cells, and of any other arrays."""
    arrays = [table.numbers, table.codes, *more]
    shapes = [None if array is None else array.shape for array in arrays]
    heading = [list(table.types.items()), dict(table.levels), shapes]
    total = hashlib.sha256(json.dumps(heading).encode())
    for array in (array for array in arrays if array is not None):
        for start in range(0, len(array), _SLAB_ROWS):
            total.update(array[start : start + _SLAB_ROWS].tobytes())
    return total.hexdigest()
