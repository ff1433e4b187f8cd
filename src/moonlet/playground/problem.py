"""What a run learns from: points and targets, split, scaled and turned into inputs."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from moonlet.data.spelling import as_text
from moonlet.errors import MoonletError
from moonlet.notes import counted, listing, quoted
from moonlet.playground.inputs import derive
from moonlet.playground.settings import MAX_ROWS, Settings
from moonlet.playground.shapes import SHAPES
from moonlet.playground.table import OwnTable, complete_rows

MIN_ROWS = 10
_LARGEST = 1e100  # Squares of larger values are near overflow.


class Scale(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        spread = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, spread, 1.0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.spread + self.centre


_UNSCALED = Scale(np.array(0.0), np.array(1.0))


class Problem:
    """Generated points are used as they are. A table is scaled by its training rows.

    Attributes
    ----------
    points, y : every row in its own units, the training rows first; a class is its number
    split : the number of training rows
    classes : the name of each class; empty for regression
    X, targets : the same rows as the network sees them
    sampled_from : the number of complete rows in the table, if there were too many to use
    """

    def __init__(self, settings: Settings, table: OwnTable | None) -> None:
        self.settings, self.table = settings, table
        self.notes: list[str] = []
        self.classes: list[str] = []
        self.sampled_from = 0
        points, y = self._read(table) if table else self._generate()
        parts = train_test_split(
            points, y, test_size=settings.test, random_state=settings.data_seed
        )
        self.points, self.y = np.concatenate(parts[:2]), np.concatenate(parts[2:])
        self.split = len(parts[0])
        self.point_scale = Scale.of(parts[0]) if table else _UNSCALED
        self.y_scale = Scale.of(parts[2]) if table and not self.classes else _UNSCALED
        self.X = self.inputs_at(self.points)

        self.outputs = len(self.classes) if len(self.classes) > 2 else 1
        self.activation, self.loss = "sigmoid" if self.classes else "identity", "squared_error"
        if self.classes and settings.loss == "cross_entropy":
            self.activation, self.loss = "sigmoid", "binary_cross_entropy"
            if self.outputs > 1:
                self.activation, self.loss = "softmax", "softmax_cross_entropy"
        if self.outputs > 1:
            self.targets = np.eye(self.outputs)[self.y]
        else:
            self.targets = self.y_scale.apply(self.y)[:, None]

    @property
    def training(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[: self.split], self.targets[: self.split]

    @property
    def test(self) -> tuple[np.ndarray, np.ndarray]:
        return self.X[self.split :], self.targets[self.split :]

    def inputs_at(self, points: np.ndarray) -> np.ndarray:
        return derive(self.settings.inputs, self.point_scale.apply(points))

    def _generate(self) -> tuple[np.ndarray, np.ndarray]:
        s = self.settings
        shape = SHAPES[s.data]
        self.classes = list(map(str, range(s.classes if shape.classes is None else shape.classes)))
        return shape.make(**shape.arguments(s.rows, s.noise, s.data_seed, s.classes))

    def _read(self, table: OwnTable) -> tuple[np.ndarray, np.ndarray]:
        s = self.settings
        columns = listing([s.x1, s.x2, s.target])
        points, y = complete_rows(table.frame, s.x1, s.x2, s.target)
        if len(y) < MIN_ROWS:
            raise MoonletError(
                f"The playground needs {MIN_ROWS} rows with a value in each of {columns}, "
                f"and {table.name} has {len(y)}."
            )
        if gaps := len(table.frame) - len(y):
            self.notes.append(f"Left out {counted(gaps, 'row')} with a missing value.")
        if s.target in table.classes:
            names, y = np.unique(y, return_inverse=True)
            self.classes = [str(as_text(name)) for name in names]
            if len(names) < 2:
                raise MoonletError(f"The complete rows have only one class of {quoted(s.target)}.")
        if max(abs(points).max(), abs(y).max()) > _LARGEST:
            raise MoonletError(f"One of {columns} holds a number beyond {_LARGEST:g}.")
        if len(y) > MAX_ROWS:
            self.sampled_from = len(y)
            self.notes.append(f"Using a random {MAX_ROWS:,} of {len(y):,} rows.")
            sample = np.random.RandomState(s.data_seed).permutation(len(y))[:MAX_ROWS]
            points, y = points[sample], y[sample]
        return points, y
