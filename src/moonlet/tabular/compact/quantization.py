"""Weights that are small whole numbers times a power of two, and so take 8 or 16 bits in C.

They stay float32 everywhere else, and those hold them exactly. So a quantised model needs no path
of its own, and the C export finds the whole numbers again from the values alone.
"""

import numpy as np

from moonlet.layers import CategoryLookup, Dense, FeatureScale, NumberEmbedding
from moonlet.network import Network

BITS = 8, 16
_LEAST_EXPONENT = -100  # Far above float32's subnormal numbers.
_LEAST_GROUP = 4  # With fewer weights to a step, the steps would take what the weights save.


def steps_for(groups: np.ndarray, bits: int) -> np.ndarray:
    """For each row, the least power of two with which `bits` hold all its values."""
    fractions, exponents = np.frexp(np.abs(groups).max(axis=1).astype(np.float64))
    most = 2 ** (bits - 1) - 1
    exponents = exponents - (bits - 1) + (fractions * 2 ** (bits - 1) > most)
    return np.ldexp(np.float32(1), np.maximum(exponents, _LEAST_EXPONENT))[:, None]


def as_whole_numbers(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Whole numbers, and a step for each row, whose products are exactly these float32 values."""
    # The last 9 bits of such a product are zero, which rules out other weights at once.
    if groups.dtype != np.float32 or (groups[0].view(np.uint32) & 0x1FF).any():
        return None
    for bits in BITS if groups.shape[1] >= _LEAST_GROUP else ():
        steps = steps_for(groups, bits)
        if (np.rint(groups / steps) * steps == groups).all():
            return (groups / steps).astype(np.int64), steps[:, 0]
    return None


def quantize(network: Network, bits: int) -> None:
    """Round the weights, in the groups that share a step in C. 32 bits leave them as they are."""
    if bits not in BITS:
        return
    scales = np.ones((1, 1), np.float32)
    for layer in network.layers:
        if isinstance(layer, NumberEmbedding):
            _round(layer.values("mixture"), layer.columns, bits)
        elif isinstance(layer, CategoryLookup) and layer.parameters:
            _round(layer.values("table"), 1, bits)
        elif isinstance(layer, FeatureScale):  # The export would fold it into the next weights.
            scales = layer.values("scale").T.copy()
            layer.assign("scale", 1)
        elif isinstance(layer, Dense):
            layer.weights *= scales
            scales = np.ones((1, 1), np.float32)
            _round(layer.weights, layer.inputs, bits)


def _round(values: np.ndarray, count: int, bits: int) -> None:
    groups = values.reshape(count, -1)
    if groups.shape[1] >= _LEAST_GROUP:
        steps = steps_for(groups, bits)
        values[:] = (np.rint(groups / steps) * steps).reshape(values.shape)
