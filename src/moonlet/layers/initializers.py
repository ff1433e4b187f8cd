"""Starting weights, drawn in float64 in the shape (inputs, units)."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import RandomState


def _standard_normal(random: RandomState, inputs: int, units: int) -> np.ndarray:
    return random.standard_normal((inputs, units))


def _scaled_normal(random: RandomState, inputs: int, units: int) -> np.ndarray:
    return _standard_normal(random, inputs, units) / math.sqrt(inputs)


def _he(random: RandomState, inputs: int, units: int) -> np.ndarray:
    return _standard_normal(random, inputs, units) * math.sqrt(2 / inputs)


def _glorot(random: RandomState, inputs: int, units: int) -> np.ndarray:
    reach = math.sqrt(6 / (inputs + units))
    return random.uniform(-reach, reach, (inputs, units))


INITIALIZERS: dict[str, Callable[[RandomState, int, int], np.ndarray]] = {
    "standard_normal": _standard_normal,
    "scaled_normal": _scaled_normal,
    "glorot": _glorot,
    "he": _he,
}
