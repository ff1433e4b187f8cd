"""Values that are looked up by a combination of encoded inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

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
        cells = np.rint(X[:, self.inputs] * self.resolutions)
        return np.einsum("ri,i->r", cells, self.factors)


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
        keys = self.cross.keys(X)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.values[-1 if parts is None else parts, np.where(self.keys[at] == keys, at, -1)]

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
            and np.isfinite(values).all()
        ):
            raise MoonletError("one of its look-up tables is malformed")
        return cls(cross, keys, values)
