"""`Program`: everything that an export is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moonlet.export.graph import Input, Vector

UNITS = {"date": "seconds since 1970-01-01 00:00 UTC", "time": "seconds since midnight"}


class Column(NamedTuple):
    """One place of an input."""

    name: str
    type: str = "number"
    unit: str = ""
    levels: Sequence[str] = ()


@dataclass(frozen=True)
class Program:
    """What a model computes for one row, from raw inputs to answers."""

    kind: str
    """The model's class."""
    inputs: Mapping[Input, Sequence[Column]]
    """Each input, with its columns if they have names."""
    prediction: Vector
    """Values, a 0 or 1 for each label, or a place in `classes`."""
    probabilities: Vector | None = None
    classes: np.ndarray | None = None
    is_flat: bool = False
    """Whether `predict` gives shape (rows,), and not (rows, outputs)."""
    targets: Sequence[str] = ()
    table: Sequence[Column] = ()
    """For a table model, the columns of all inputs, in the training table's order."""
    coverage: float | None = None
    ends: Sequence[Vector] = ()
    """The lower and the upper end of the interval that has this coverage."""

    @property
    def outputs(self) -> dict[str, Vector]:
        extra = {} if self.probabilities is None else {"probabilities": self.probabilities}
        ends = dict(zip(("lower", "upper"), self.ends, strict=False))
        return {"prediction": self.prediction} | extra | ends


def encoded(text: str) -> bytes:
    """As UTF-8, with anything that is no character spelled out."""
    return text.encode(errors="backslashreplace")
