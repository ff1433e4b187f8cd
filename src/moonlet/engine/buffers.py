"""Memory that kernels may read and write a whole `Lanes` at a time."""

import math

import numpy as np

from moonlet.engine.machine import LINE_BYTES


def lanes_of(dtype: np.dtype) -> int:
    """How many numbers one `Lanes` holds: 16 of float32, 8 of float64."""
    return LINE_BYTES // dtype.itemsize


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def padded_width(width: int, dtype: np.dtype) -> int:
    """The row stride for `width` numbers: whole cache lines, and no multiple of 8 of them.

    With such a multiple, a walk down a column would crowd into a few sets of the cache.
    """
    lanes = lanes_of(dtype)
    lines = -(-width // lanes)
    return (lines + (lines % 8 == 0)) * lanes


def aligned_zeros(size: int, dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line and have a spare line after them."""
    raw = np.zeros(size + 2 * lanes_of(dtype), dtype)
    start = -raw.ctypes.data % LINE_BYTES // dtype.itemsize
    return raw[start : start + size]


def allocate(height: int, width: int, dtype: np.dtype) -> np.ndarray:
    """A matrix of zeros, with hidden zeros past both edges up to whole square tiles of lanes."""
    shape = round_up(height, lanes_of(dtype)), padded_width(width, dtype)
    return aligned_zeros(math.prod(shape), dtype).reshape(shape)[:height, :width]
