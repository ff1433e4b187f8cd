"""What is predicted: classes or quantities, to and from the numbers that networks work in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from moonlet.checks import check_choice
from moonlet.data.spelling import UNSEEN, as_text, match_levels
from moonlet.data.table import Table, Types
from moonlet.errors import MoonletError
from moonlet.notes import quoted

Task = Literal["classification", "regression"]
MAX_CLASSES = 1000
_FEW_NUMBERS = 10
_LABEL_TYPES = ["bool", "str", "object", *(np.dtype(code).name for code in "bhiqBHIQefd")]


def choose_task(table: Table, name: str, task: str | None = None) -> tuple[Task, str]:
    """The task for a target column, and the reason in words. A given `task` is only checked."""
    kind, values = table.types[name], table.column(name)
    if kind not in ("number", "category"):
        problem = "is empty" if kind == "empty" else f"holds {kind}s, not numbers or categories"
        raise MoonletError(f"The target {quoted(name)} {problem}.")
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
        if task == "regression" and kind == "category":
            raise MoonletError(f"Regression needs numbers, but {quoted(name)} holds text.")
        return "regression" if task == "regression" else "classification", "as asked"
    if kind == "category":
        return "classification", "the target is text"
    distinct = np.unique(values[np.isfinite(values)])
    if (distinct != distinct.round()).any():
        return "regression", "the target is numbers with fractions"
    reason = f"the target has {len(distinct):,} distinct whole numbers"
    return "classification" if len(distinct) <= _FEW_NUMBERS else "regression", reason


def has_value(table: Table, name: str) -> np.ndarray:
    """A mask of the rows in which a column is not missing."""
    return table.column(name) >= 0 if name in table.levels else ~np.isnan(table.column(name))


@dataclass(frozen=True)
class Classes:
    """One column of labels. A *truth* is a class number, or `UNSEEN` for a label that is new."""

    names: list[str]
    labels: np.ndarray
    shares: np.ndarray
    """Of the training rows."""
    is_classifier = True

    @classmethod
    def fit(cls, name: str, labels: np.ndarray, counts: np.ndarray) -> Self:
        if len(labels) < 2:
            raise MoonletError(f"The target {quoted(name)} has only one class: nothing to learn.")
        if len(labels) > MAX_CLASSES:
            raise MoonletError(
                f"The target {quoted(name)} has {len(labels):,} classes, and the limit is "
                f"{MAX_CLASSES:,}. If it is a quantity, it calls for regression."
            )
        return cls([name], labels, counts / counts.sum())

    def refit(self, truth: np.ndarray) -> Self:
        """The same classes, with the shares that they have in these rows."""
        return self.fit(self.names[0], self.labels, np.bincount(truth, minlength=self.outputs))

    @property
    def outputs(self) -> int:
        return len(self.labels)

    @property
    def types(self) -> Types:
        return {self.names[0]: "number" if self.labels.dtype.kind in "iuf" else "category"}

    def read(self, table: Table) -> np.ndarray:
        """The truth in a table's target column. A missing label gives -1."""
        values = table.column(self.names[0])
        if self.names[0] in table.levels:
            known = [str(as_text(label)) for label in self.labels]
            return match_levels(table.levels[self.names[0]], known)[values].astype(np.intp)
        nearest = np.searchsorted(self.labels, values).clip(max=len(self.labels) - 1)
        return np.where(
            self.labels[nearest] == values, nearest, np.where(values == values, UNSEEN, -1)
        )

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def describe(self) -> dict[str, Any]:
        label_type = "str" if self.labels.dtype.kind == "U" else self.labels.dtype.name
        labels = [label.item() if isinstance(label, np.generic) else label for label in self.labels]
        if label_type not in _LABEL_TYPES or not all(
            isinstance(x, str | int | float) for x in labels
        ):
            raise MoonletError("Only classes that are text, numbers or booleans can be saved.")
        shares = self.shares.tolist()
        return {"names": self.names, "labels": labels, "label_type": label_type, "shares": shares}


@dataclass(frozen=True)
class Quantities:
    """Number columns. A *truth* has shape (rows, targets), and each array one entry per target.

    A prediction is `center + scale * output`, held between `low` and `high`.
    """

    names: list[str]
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_flat: bool = True
    """Whether the user's target, and so a prediction, has one dimension."""
    is_classifier = False

    @classmethod
    def fit(
        cls,
        names: Sequence[str],
        truth: np.ndarray,
        weights: np.ndarray | None = None,
        bounds: Any = None,
        is_flat: bool = True,
    ) -> Self:
        size = np.abs(truth).max(axis=0)
        if not (size < 1e300).all():
            raise MoonletError(
                f"The target {quoted(names[size.argmax()])} holds an infinite value."
            )
        size[size == 0] = 1  # Squares are taken of values near 1, so that they cannot overflow.
        center = np.average(truth / size, 0, weights)
        spread = np.sqrt(np.average(np.square(truth / size - center), 0, weights))
        scale = np.maximum(spread, 1e-15) * size
        return cls(list(names), center * size, scale, *_checked_bounds(bounds, len(names)), is_flat)

    def refit(self, truth: np.ndarray) -> Self:
        """The same columns, with the mean and spread that they have in these rows."""
        return self.fit(self.names, truth, None, (self.low, self.high), self.is_flat)

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def types(self) -> Types:
        return dict.fromkeys(self.names, "number")

    def read(self, table: Table) -> np.ndarray:
        """The truth in a table's target columns. A missing value gives NaN."""
        return np.column_stack([table.column(name) for name in self.names]).astype(np.float64)

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return ((truth - self.center) / self.scale).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(self.center + self.scale * outputs, self.low), self.high)

    def describe(self) -> dict[str, Any]:
        bounds = [[float(x) if np.isfinite(x) else None for x in b] for b in (self.low, self.high)]
        numbers = {"center": self.center.tolist(), "scale": self.scale.tolist(), "bounds": bounds}
        return {"names": self.names, **numbers, "is_flat": self.is_flat}


Target = Classes | Quantities


def target_of(table: Table, name: str, task: Task) -> Target:
    """Fit a target to a column. Rows where it is missing are passed over."""
    values = table.column(name)[has_value(table, name)]
    if task == "regression":
        return Quantities.fit([name], values[:, None].astype(np.float64))
    labels, counts = np.unique(values, return_counts=True)
    if name in table.levels:
        labels = np.array(table.levels[name], object)[labels]
    elif not np.isfinite(labels).all():
        raise MoonletError(f"The target {quoted(name)} holds an infinite value.")
    elif ((labels == labels.round()) & (abs(labels) < 2**53)).all():
        labels = labels.astype(np.int64)
    return Classes.fit(name, labels, counts)


def rebuild_target(description: Mapping[str, Any]) -> Target:
    """The inverse of `describe`, which checks everything it is given."""
    names = [str(name) for name in description["names"]]
    if "labels" in description:
        label_type = check_choice("type of label", description["label_type"], _LABEL_TYPES)
        labels = np.array(description["labels"], label_type)
        shares = np.array(description["shares"], np.float64)
        if len(names) == labels.ndim == 1 and shares.shape == labels.shape and (shares >= 0).all():
            return Classes(names, labels, shares)
    else:
        center, scale = numbers = np.array([description["center"], description["scale"]], float)
        if center.shape == (len(names),) and np.isfinite(numbers).all():
            low, high = _checked_bounds(description["bounds"], len(names))
            return Quantities(names, center, scale, low, high, bool(description["is_flat"]))
    raise MoonletError("its target is malformed")


def _checked_bounds(bounds: Any, targets: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        ends = [np.broadcast_to(np.array(end, float), targets) for end in bounds or (None, None)]
        low, high = ends
    except (TypeError, ValueError):
        raise MoonletError(f"bounds must be (low, high), or None, not {bounds!r}") from None
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    if (low >= high).any():
        raise MoonletError(f"the lower bound must be below the upper, not {bounds!r}")
    return low, high
