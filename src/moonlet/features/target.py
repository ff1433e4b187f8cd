"""What is predicted: classes or quantities, to and from the numbers that networks work in."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from moonlet.checks import check_choice, check_number
from moonlet.data.notes import words_among_classes
from moonlet.data.spelling import UNSEEN, as_text, match_levels
from moonlet.data.table import LARGEST_EXACT, Table, Types
from moonlet.errors import MoonletError
from moonlet.notes import quoted

Task = Literal["classification", "regression"]
MAX_CLASSES = 1000
_INTEGER = re.compile("0|-?[1-9][0-9]{0,19}")
_FEW_NUMBERS = 10
_FARTHEST = 1e18  # Of a wild value that is kept. Its square fits in float32.
_NUMBERS = "mean", "center", "scale"
_LABEL_TYPES = ["bool", "str", "object", *(np.dtype(code).name for code in "bhiqBHIQefd")]


def choose_task(table: Table, names: Sequence[str], task: Task | None = None) -> tuple[Task, str]:
    """The task for these target columns, and the reason in words. A given one is only checked."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if len(names) > 1 and task == "classification":
        raise MoonletError(f"A classifier predicts one column, but there are {len(names)} targets.")
    for name in names:
        if (kind := table.types[name]) not in ("number", "category"):
            problem = "is empty" if kind == "empty" else f"holds {kind}s, not numbers or categories"
            raise MoonletError(f"The target {quoted(name)} {problem}.")
        if kind == "category" and (task == "regression" or len(names) > 1):
            what = "Regression needs" if task else "Several targets must all be"
            raise MoonletError(f"{what} numbers, but {quoted(name)} holds text.")
    if task is not None:
        return task, "as asked"
    if len(names) > 1:
        return "regression", "there are several targets"
    if kind == "category":
        return "classification", "the target is text"
    values = table.column(name)
    distinct = np.unique(values[np.isfinite(values)])
    if (distinct != distinct.round()).any():
        return "regression", "the target is numbers with fractions"
    if len(distinct) > _FEW_NUMBERS:
        return "regression", f"the target has over {_FEW_NUMBERS} distinct whole numbers"
    return "classification", f"the target has {len(distinct)} distinct whole numbers"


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
    threshold: float | None = None
    """Of two classes, the second is predicted from this probability up."""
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

    @property
    def guess(self) -> np.ndarray:
        """The best prediction that ignores the inputs."""
        return self.shares

    @property
    def outputs(self) -> int:
        return len(self.labels)

    def number_of(self, label: Any) -> int | None:
        """The class that a label stands for, however it is spelled: "1" is 1."""
        texts = [as_text(known) for known in self.labels]
        found = (
            [*np.flatnonzero(self.labels.astype(object) == label)] if np.ndim(label) == 0 else []
        )
        found += [at for at, text in enumerate(texts) if text == as_text(label)]
        return int(found[0]) if found else None

    @property
    def types(self) -> Types:
        kind = self.labels.dtype.kind
        is_number = kind == "f" or (kind in "iu" and not _are_long(self.labels))
        return {self.names[0]: "number" if is_number else "category"}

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

    def new_labels(self, table: Table, truth: np.ndarray) -> np.ndarray | None:
        """Each row's label as text, if any is one that training never met."""
        if (truth >= 0).all():
            return None
        if (name := self.names[0]) in table.levels:
            return table.labels(name)
        values, codes = np.unique(table.column(name), return_inverse=True)
        return np.array([as_text(value) for value in values], object)[codes]

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class to predict for each row: by the threshold, or else the likeliest."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return (probabilities[:, 1] >= self.threshold).astype(np.intp)

    def describe(self) -> dict[str, Any]:
        label_type = "str" if self.labels.dtype.kind == "U" else self.labels.dtype.name
        labels = [label.item() if isinstance(label, np.generic) else label for label in self.labels]
        if label_type not in _LABEL_TYPES or not all(
            isinstance(x, str | int | float) for x in labels
        ):
            raise MoonletError("Only classes that are text, numbers or booleans can be saved.")
        numbers = {"shares": self.shares.tolist(), "threshold": self.threshold}
        return {"names": self.names, "labels": labels, "label_type": label_type, **numbers}


@dataclass(frozen=True)
class Quantities:
    """Number columns. A *truth* has shape (rows, targets), and each array one entry per target.

    A prediction is `center + scale * output`, held between `low` and `high`. The centre is the
    mean, unless networks need positive targets.
    """

    names: list[str]
    mean: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_flat: bool = True
    """Whether the user's target, and so a prediction, has one dimension."""
    quantile: float | None = None
    """The one that is predicted, if not the mean."""
    tame: tuple[Any, Any] = (-np.inf, np.inf)
    """Training rows with a value outside this range are wild, and left out. It is not saved."""
    at_quantile: np.ndarray | None = None
    """If there is a `quantile`, the training rows' value at it."""
    is_classifier = False

    @classmethod
    def fit(
        cls,
        names: Sequence[str],
        truth: np.ndarray,
        weights: np.ndarray | None = None,
        is_flat: bool = True,
    ) -> Self:
        size = np.abs(_finite(truth, names)).max(axis=0)
        size[size == 0] = 1  # Squares are taken of values near 1, so that they cannot overflow.
        center = np.average(truth / size, 0, weights)
        spread = np.sqrt(np.average(np.square(truth / size - center), 0, weights))
        scale = np.maximum(spread, 1e-15) * size
        mean, bounds = center * size, _checked_bounds(None, len(names))
        return cls(list(names), mean, mean, scale, *bounds, is_flat)

    def within(self, bounds: Any, has_floor: Any = False) -> Self:
        """With the user's (low, high), or None. Where no low is given, `has_floor` makes it 0."""
        low, high = _checked_bounds(bounds, len(self.names), has_floor)
        return replace(self, low=low, high=high)

    def is_tame(self, truth: np.ndarray) -> np.ndarray:
        """A mask of the rows that have no wild value."""
        return ((truth >= self.tame[0]) & (truth <= self.tame[1])).all(axis=1)

    @property
    def guess(self) -> np.ndarray:
        """The best prediction that ignores the inputs."""
        return self.mean if self.at_quantile is None else self.at_quantile

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def types(self) -> Types:
        return dict.fromkeys(self.names, "number")

    def read(self, table: Table) -> np.ndarray:
        """The truth in a table's target columns. A missing value gives NaN."""
        return _values(table, self.names)

    def encode(self, truth: np.ndarray) -> np.ndarray:
        return ((truth - self.center) / self.scale).clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(self.center + self.scale * outputs, self.low), self.high)

    def describe(self) -> dict[str, Any]:
        bounds = [[float(x) if np.isfinite(x) else None for x in b] for b in (self.low, self.high)]
        numbers = {name: getattr(self, name).tolist() for name in _NUMBERS}
        others = {"bounds": bounds, "is_flat": self.is_flat, "quantile": self.quantile}
        if self.at_quantile is not None:
            numbers["at_quantile"] = self.at_quantile.tolist()
        return {"names": self.names, **numbers, **others}


Target = Classes | Quantities


def target_of(
    table: Table, names: Sequence[str], task: Task, weights: np.ndarray | None = None
) -> Target:
    """Fit a target to columns that have no gaps."""
    if task == "regression":
        return Quantities.fit(names, _values(table, names), weights, is_flat=len(names) == 1)
    (name,) = names
    if name not in table.levels and (words := table.spellings.get(name)):
        raise MoonletError(words_among_classes(name, sorted(words)))
    labels, classes = np.unique(table.column(name), return_inverse=True)
    if name in table.levels:
        labels = np.array(table.levels[name], object)[labels]
        if (integers := _long_integers(labels)) is not None:
            labels, classes = np.unique(integers[classes], return_inverse=True)
    elif ((_finite(labels[:, None], names)[:, 0] == labels.round()) & (abs(labels) < 2**53)).all():
        labels = labels.astype(np.int64)
    return Classes.fit(name, labels, np.bincount(classes, weights))


def _long_integers(levels: np.ndarray) -> np.ndarray | None:
    """The numbers of a column that is a category only because float64 would round them."""
    if not all(map(_INTEGER.fullmatch, levels)):
        return None
    integers = np.array([int(level) for level in levels], object)
    for dtype in (np.int64, np.uint64) if _are_long(integers) else ():
        with suppress(OverflowError):
            return integers.astype(dtype)
    return None


def _are_long(integers: np.ndarray) -> bool:
    return max(-int(integers.min()), int(integers.max())) > LARGEST_EXACT


def _values(table: Table, names: Sequence[str]) -> np.ndarray:
    return _finite(np.column_stack([table.column(name) for name in names]).astype(float), names)


def _finite(values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    if (is_infinite := (np.abs(values) >= 1e300).any(axis=0)).any():
        name = names[is_infinite.argmax()]
        raise MoonletError(f"The target {quoted(name)} holds an infinite value.")
    return values


def rebuild_target(description: Mapping[str, Any]) -> Target:
    """The inverse of `describe`, which checks everything it is given."""
    names = [str(name) for name in description["names"]]
    if "labels" in description:
        label_type = check_choice("type of label", description["label_type"], _LABEL_TYPES)
        labels = np.array(description["labels"], label_type)
        shares = np.array(description["shares"], np.float64)
        if len(names) == labels.ndim == 1 and shares.shape == labels.shape and (shares >= 0).all():
            threshold = description["threshold"]
            if threshold is None or (len(labels) == 2 and 0 <= threshold <= 1):
                return Classes(names, labels, shares, threshold)
    else:
        quantile = description["quantile"]
        stored = _NUMBERS if quantile is None else (*_NUMBERS, "at_quantile")
        numbers = np.array([description[name] for name in stored], float)
        mean, center, scale = numbers[:3]
        if center.shape == (len(names),) and np.isfinite(numbers).all():
            low, high = _checked_bounds(description["bounds"], len(names))
            target = Quantities(names, mean, center, scale, low, high, bool(description["is_flat"]))
            if quantile is None:
                return target
            quantile = check_number("quantile", quantile, below=1)
            return replace(target, quantile=quantile, at_quantile=numbers[3])
    raise MoonletError("its target is malformed")


def _checked_bounds(
    bounds: Any, targets: int, has_floor: Any = False
) -> tuple[np.ndarray, np.ndarray]:
    try:
        ends = [np.broadcast_to(np.array(end, float), targets) for end in bounds or (None, None)]
        low, high = ends
    except (TypeError, ValueError):
        raise MoonletError(f"bounds must be (low, high), or None, not {bounds!r}") from None
    high = np.where(np.isnan(high), np.inf, high)
    low = np.where(np.isnan(low), np.where(has_floor & (high > 0), 0.0, -np.inf), low)
    if (low >= high).any():
        raise MoonletError(f"the lower bound must be below the upper, not {bounds!r}")
    return low, high
