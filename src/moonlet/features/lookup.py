"""Values that are looked up by a combination of encoded inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from moonlet.engine import Matrix, Step, Work, add_item, allocate, blocks, item, kernel, set_item
from moonlet.engine.call import DOUBLE, SINGLE
from moonlet.errors import MoonletError

_FINEST = 2.0**20  # Cells for each unit of an encoded number.
_KEY_RANGE = 2.0**51


@dataclass(frozen=True)
class Cross:
    """Some inputs, each cut into cells. A row's key is the sum of rint(x * resolution) * factor.

    All terms are whole numbers with a sum below 2^53. So float64 adds them exactly and in any
    order, and the exports find the same key.
    """

    inputs: np.ndarray
    resolutions: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, inputs: np.ndarray, resolutions: np.ndarray) -> Self:
        """Random factors, as large as these rows allow, make it unlikely that two keys collide."""
        largest = np.abs(X[:, inputs]).max(axis=0) * resolutions + 1
        shares = np.random.default_rng(len(inputs)).uniform(0.5, 1, len(inputs))
        return cls(inputs, resolutions, np.floor(shares * _KEY_RANGE / len(inputs) / largest))

    def keys(self, X: np.ndarray) -> np.ndarray:
        keys, own = np.empty((1, len(X))), np.arange(len(self.inputs))
        self.step(np.ascontiguousarray(X[:, self.inputs].T), own, keys).run(len(X))
        return keys[0]

    def step(self, X: np.ndarray, units: np.ndarray, keys: np.ndarray) -> Step:
        """`keys` between `[unit, row]` buffers, where `units` of `X` hold the inputs."""
        terms = np.array([self.resolutions, self.factors], DOUBLE)
        return _add_cells(units.astype(np.int64)[None], terms, X, keys)


def exact_resolution(values: np.ndarray) -> float:
    """One that leaves several cells between any two of these values, if they are not too close."""
    gap = np.diff(np.unique(values)).min(initial=4.0)
    return float(min(2.0 ** np.ceil(np.log2(4 / float(gap))), _FINEST))


@dataclass(frozen=True)
class Lookup:
    cross: Cross
    keys: np.ndarray
    """In rising order."""
    values: np.ndarray
    """Of shape (fits, keys + 1, outputs): see `features.parts`. The last is for other keys."""

    @property
    def width(self) -> int:
        return self.values.shape[2]

    def __call__(self, X: np.ndarray, parts: np.ndarray | None = None) -> np.ndarray:
        found = np.empty((self.width, len(X)), self.values.dtype)
        fits = None if parts is None else parts.astype(SINGLE)[None]
        self._step(self.cross.keys(X)[None], fits, found).run(len(X))
        return found.T

    def steps(self, X: np.ndarray, parts: np.ndarray | None, found: np.ndarray) -> list[Step]:
        """The same between `[unit, row]` buffers."""
        keys = np.empty((1, X.shape[1]))
        return [self.cross.step(X, self.cross.inputs, keys), self._step(keys, parts, found)]

    def blend(self, X: np.ndarray, outputs: np.ndarray) -> list[Step]:
        """Steps that multiply `outputs` by the first value found, and add the others."""
        found = allocate(self.width, X.shape[1], outputs.dtype)
        return [*self.steps(X, None, found), _blend(found, outputs)]

    def _step(self, keys: np.ndarray, parts: np.ndarray | None, found: np.ndarray) -> Step:
        known = np.ascontiguousarray(self.keys[None], DOUBLE)
        values = np.ascontiguousarray(self.values.reshape(-1, self.width), found.dtype)
        return _look_up(known, values, keys, parts, np.empty(keys.shape, np.int64), found)

    def describe(self) -> dict[str, np.ndarray]:
        return vars(self.cross) | {"keys": self.keys, "values": self.values[-1:]}

    @classmethod
    def rebuild(cls, arrays: Mapping[str, np.ndarray], inputs: int) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        cross = Cross(arrays["inputs"], arrays["resolutions"], arrays["factors"])
        keys, values = arrays["keys"], arrays["values"]
        if not (
            [array.dtype.kind for array in (*vars(cross).values(), keys, values)] == [*"iffff"]
            and {array.shape for array in vars(cross).values()} == {(len(cross.inputs),)}
            and np.isin(cross.inputs, range(inputs)).all()
            and keys.ndim == 1
            and len(keys)
            and (np.diff(keys) > 0).all()
            and values.shape == (1, len(keys) + 1, values.shape[-1])
            and values.size
            and np.isfinite(values).all()
        ):
            raise MoonletError("one of its look-up tables is malformed")
        return cls(cross, keys, values)


@kernel
def _add_cells(work: Work, units: Matrix, terms: Matrix, X: Matrix, keys: Matrix) -> None:
    for row in range(work.rows):
        set_item(keys, 0, row, 0)
    for at in range(units.width):
        unit, resolution, factor = item(units, 0, at), item(terms, 0, at), item(terms, 1, at)
        for row in range(work.rows):
            add_item(keys, 0, row, np.rint(item(X, unit, row) * resolution) * factor, True)


@kernel
def _look_up(
    work: Work, known: Matrix, values: Matrix, keys: Matrix, parts: Matrix, low: Matrix, to: Matrix
) -> None:
    """All rows take each step of the binary search together, so that their loads overlap."""
    for row in range(work.rows):
        set_item(low, 0, row, 0)
    span, fit_size = known.width, known.width + 1
    while span > 1:
        half = span >> 1
        for row in range(work.rows):
            is_higher = item(known, 0, item(low, 0, row) + half) <= item(keys, 0, row)
            add_item(low, 0, row, half * is_higher, True)
        span -= half
    for row in range(work.rows):
        at, fit = item(low, 0, row), values.height - fit_size
        if parts is not None and 0 <= int(item(parts, 0, row)) * fit_size < fit:
            fit = int(item(parts, 0, row)) * fit_size
        at = at if item(known, 0, at) == item(keys, 0, row) else known.width
        for output in range(values.width):
            set_item(to, output, row, item(values, fit + at, output))


@kernel
def _blend(work: Work, found: Matrix, outputs: Matrix) -> None:
    for at in range(outputs.height):
        for row in blocks(work, outputs):
            outputs[at, row] = found[0, row] * outputs[at, row] + found[1 + at, row]
