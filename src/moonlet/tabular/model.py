"""A fitted table model: it predicts, saves and loads without scikit-learn."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self, get_origin

import numpy as np

from moonlet import modelfile
from moonlet.data.frames import as_table
from moonlet.data.table import Conventions, Table, Types
from moonlet.errors import MoonletError
from moonlet.features.encoder import Encoder
from moonlet.features.target import Classes, Quantities, Target, rebuild_target
from moonlet.files import PathLike
from moonlet.tabular.ensemble import Ensemble, arrays_under, prefixed
from moonlet.tabular.intervals import Intervals
from moonlet.tabular.scoring import Score


@dataclass(frozen=True)
class Prediction:
    """A model's answers for a table. What is not asked for is not computed."""

    model: "TableModel"
    table: Table
    outputs: np.ndarray
    """Probabilities of shape (rows, classes), or values of shape (rows, targets)."""

    @property
    def values(self) -> np.ndarray:
        """Labels or numbers, shaped as the target was."""
        target = self.model.target
        if isinstance(target, Classes):
            return target.labels[self.outputs.argmax(axis=1)]
        return self.outputs[:, 0] if target.is_flat else self.outputs

    def interval(self, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends, each shaped like `values`."""
        target, intervals = self.model.target, self.model.intervals
        if not isinstance(target, Quantities) or intervals is None:
            raise MoonletError("Intervals are for regression. A classifier gives probabilities.")
        margin = intervals.margin(self.outputs, coverage)
        ends = np.clip([self.outputs - margin, self.outputs + margin], target.low, target.high)
        lower, upper = ends[:, :, 0] if target.is_flat else ends
        return lower, upper

    @cached_property
    def unseen(self) -> dict[str, np.ndarray]:
        """For each column with categories that training never met, a mask of their rows."""
        return self.model.encoder.unseen(self.table)

    @cached_property
    def far_out(self) -> dict[str, np.ndarray]:
        """Likewise for numbers beyond the training range by more than half its width."""
        return self.model.encoder.far_out(self.table)


def count_rows(masks: Mapping[str, np.ndarray]) -> int:
    """The number of rows in any of `Prediction.unseen`'s or `far_out`'s masks."""
    return int(np.count_nonzero(np.any(list(masks.values()), axis=0)))


@dataclass(frozen=True)
class TableModel:
    """Columns to numbers, an ensemble, and numbers to answers."""

    encoder: Encoder
    ensemble: Ensemble
    target: Target
    intervals: Intervals | None
    conventions: Conventions
    named: bool
    """Whether the training table's columns had names."""
    score: Score
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """How it was trained, as the estimators' parameters."""

    @property
    def kind(self) -> str:
        return "TabularClassifier" if self.target.is_classifier else "TabularRegressor"

    @property
    def types(self) -> Types:
        """The training table's columns, without the target. Those not used are "empty"."""
        return self.encoder.types

    def table_of(self, data: Any) -> Table:
        """Anything that `as_table` takes, with the model's column types."""
        if isinstance(data, Table) and self.encoder.used.items() <= data.types.items():
            return data
        return as_table(data, self.types, self.conventions)

    def predict(self, data: Any, n_jobs: int | None = None) -> Prediction:
        table = self.table_of(data)
        outputs = self.ensemble.predict(self.encoder.transform(table), n_jobs)
        return Prediction(self, table, self.target.decode(outputs))

    def save(self, path: PathLike) -> None:
        modelfile.write(path, self.kind, *self.describe())

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (encoder, encoding), (ensemble, members) = self.encoder.describe(), self.ensemble.describe()
        description = {
            "encoder": encoder,
            "ensemble": ensemble,
            "target": self.target.describe(),
            "conventions": self.conventions,
            "named": self.named,
            "score": asdict(self.score),
            "notes": self.notes,
            "settings": self.settings,
        }
        intervals = vars(self.intervals) if self.intervals else {}
        parts = {"encoder": encoding, "members": members, "intervals": intervals}
        return description, prefixed(parts)

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`. It trusts nothing: see `loading.checking_contents`."""
        encoder = Encoder.rebuild(description["encoder"], arrays_under("encoder.", arrays))
        ensemble = Ensemble.rebuild(description["ensemble"], arrays_under("members.", arrays))
        target, intervals = rebuild_target(description["target"]), None
        if not target.is_classifier:
            intervals = Intervals.rebuild(arrays_under("intervals.", arrays), target.outputs)
        needed = encoder.width, target.outputs, "softmax" if target.is_classifier else "identity"
        if any((n.inputs, n.outputs, n.stack.last.activation) != needed for n in ensemble.networks):
            raise MoonletError("its networks do not fit its columns and target")
        return cls(
            encoder,
            ensemble,
            target,
            intervals,
            _checked_conventions(description["conventions"]),
            bool(description["named"]),
            _checked_score(**description["score"]),
            [str(note) for note in description["notes"]],
            dict(description["settings"]),
        )


def _checked_score(figures: Any, baseline: Any, rows: Any, method: Any) -> Score:
    own, trivial = ({name: float(some[name]) for name in figures} for some in (figures, baseline))
    return Score(own, trivial, int(rows), str(method))


def _checked_conventions(conventions: Any) -> Conventions:
    for name, value in conventions.items():
        kind: Any = Conventions.__annotations__[name]
        texts = [*value, *value.values()] if isinstance(value, dict) else value
        if not isinstance(value, get_origin(kind) or kind) or not all(
            isinstance(text, str) for text in texts
        ):
            raise MoonletError(f"its convention {name!r} is malformed")
    return conventions
