"""Inputs that a network seldom finds for itself: arithmetic on two columns, and target means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moonlet.engine import Matrix, Step, Work, item, kernel, set_item
from moonlet.errors import MoonletError
from moonlet.features.lookup import Lookup
from moonlet.features.numeric import Numbers
from moonlet.modelfile import arrays_under, prefixed

OPERATIONS = ("subtract", "divide", "multiply", "add")
"""NumPy's names for them."""


def combine(sources: np.ndarray, formulas: np.ndarray) -> np.ndarray:
    """From (rows, sources) to (rows, formulas). A formula is an operation and two sources."""
    values = np.empty((len(formulas), len(sources)))
    columns = np.ascontiguousarray(sources.T, np.float64)
    _combine(np.ascontiguousarray(formulas, np.int64), columns, values).run(len(sources))
    return values.T


@kernel
def _combine(work: Work, formulas: Matrix, sources: Matrix, values: Matrix) -> None:
    for at in range(formulas.height):
        operation, left, right = item(formulas, at, 0), item(formulas, at, 1), item(formulas, at, 2)
        for row in range(work.rows):
            a, b = item(sources, left, row), item(sources, right, row)
            if operation < 2:
                set_item(values, at, row, a - b if operation == 0 else a / b)
            else:
                set_item(values, at, row, a * b if operation == 2 else a + b)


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

    def steps(self, sources: np.ndarray, X: np.ndarray, parts: np.ndarray | None) -> list[Step]:
        """Fill the first units of the buffer `X`, from the encoder's sources and other outputs."""
        results, start = np.empty((len(self.formulas), X.shape[1])), 0
        steps = [
            _combine(np.ascontiguousarray(self.formulas, np.int64), sources, results),
            self.numbers.step(results, X[self.means_width :]),
        ]
        for lookup in self.lookups:
            steps += lookup.steps(X[self.width :], parts, X[start:])
            start += lookup.width
        return steps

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
