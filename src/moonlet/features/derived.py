"""Inputs that a network seldom finds for itself: arithmetic on two columns, and target means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moonlet.errors import MoonletError
from moonlet.features.lookup import Lookup
from moonlet.features.numeric import Numbers
from moonlet.modelfile import arrays_under, prefixed

OPERATIONS = ("subtract", "divide", "multiply", "add")
"""NumPy's names for them."""


def combine(sources: np.ndarray, formulas: np.ndarray) -> np.ndarray:
    """From (rows, sources) to (rows, formulas). A formula is an operation and two sources."""
    values = np.empty((len(formulas), len(sources)))
    with np.errstate(all="ignore"):
        for out, (operation, left, right) in zip(values, formulas, strict=True):
            getattr(np, OPERATIONS[operation])(
                sources[:, left], sources[:, right], out, dtype=float
            )
    return values.T


@dataclass(frozen=True)
class Derived:
    """Its outputs are the values of each look-up, and then the features of the formulas."""

    lookups: Sequence[Lookup]
    formulas: np.ndarray
    """As `combine` takes them."""
    numbers: Numbers
    """The features of the formulas' results."""

    @property
    def means_width(self) -> int:
        return sum(lookup.width for lookup in self.lookups)

    @property
    def width(self) -> int:
        return self.means_width + len(self.numbers)

    def transform(self, sources: np.ndarray, X: np.ndarray, parts: np.ndarray | None) -> np.ndarray:
        """From the encoder's sources, and from the outputs `X` that it makes without this."""
        results = self.numbers.transform(combine(sources, self.formulas))
        return np.hstack([*(lookup(X, parts) for lookup in self.lookups), results])

    def describe(self) -> dict[str, np.ndarray]:
        lookups = {f"lookup {at}": lookup.describe() for at, lookup in enumerate(self.lookups)}
        return prefixed(lookups | {"numbers": self.numbers.describe()}) | {
            "formulas": self.formulas
        }

    @classmethod
    def rebuild(cls, arrays: Mapping[str, np.ndarray], sources: int, inputs: int) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        formulas, count = arrays["formulas"], sum(name.endswith(".keys") for name in arrays)
        limits = len(OPERATIONS), sources, sources
        is_table = formulas.dtype.kind == "i" and formulas.shape[1:] == (3,)
        if not (is_table and (formulas >= 0).all() and (formulas < limits).all()):
            raise MoonletError("its formulas do not match its columns")
        return cls(
            [Lookup.rebuild(arrays_under(f"lookup {at}.", arrays), inputs) for at in range(count)],
            formulas,
            Numbers.rebuild(arrays_under("numbers.", arrays), len(formulas)),
        )
