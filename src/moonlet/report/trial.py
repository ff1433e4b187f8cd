"""What a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from moonlet.plot.probing import Predict
from moonlet.tables.reading import TableFile
from moonlet.tables.table import Table


class Sample(NamedTuple):
    table: Table
    """The columns that the model uses."""
    y: np.ndarray
    """Values, or indices into the trial's classes."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """A model's predictions for rows that it never saw, and where those rows came from."""

    target: str
    classes: Sequence[str] | None
    """None for regression."""
    unseen: Sample
    predicted: np.ndarray
    """For the unseen rows: values of shape (rows,), or probabilities of shape (rows, classes)."""
    predict: Predict
    """Gives the same for any table."""
    training: Sample | None = None
    """Rows for the baselines. Without them, the linear one is cross-validated on `unseen`."""
    groups: np.ndarray | None = None
    """Unseen rows with the same number are not independent, and stay together in a split."""
    guess: Any = None
    """The trivial prediction, for one row or each: a mean, or the classes' shares."""
    lines: np.ndarray | None = None
    """Each unseen row's line in its file."""
    curves: Sequence[Mapping[str, np.ndarray]] = ()
    split: str
    """A sentence on where the unseen rows come from."""
    file: TableFile
    file_rows: int
    notes: Sequence[str] = ()
    command: str
