"""`Model`: a fitted table model. It predicts, saves and loads without scikit-learn."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self, get_origin

import numpy as np

from moonlet import modelfile
from moonlet.data.frames import as_table
from moonlet.data.table import Conventions, Table, Types
from moonlet.engine.call import DOUBLE, Call, Wired
from moonlet.errors import MoonletError
from moonlet.evaluation.score import Score
from moonlet.features.encoder import Encoder
from moonlet.features.lookup import Lookup
from moonlet.features.record import RecordReader
from moonlet.features.target import Classes, Target, rebuild_target
from moonlet.files import PathLike
from moonlet.losses import Loss, Poisson, Quantile
from moonlet.modelfile import arrays_under, prefixed
from moonlet.notes import Note
from moonlet.pickling import PickledByFields
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.fitted.fusion import decoding
from moonlet.tabular.fitted.histograms import Histograms
from moonlet.tabular.fitted.intervals import Intervals
from moonlet.tabular.fitted.prediction import Prediction
from moonlet.tabular.fitted.profile import Profile, wide_importances
from moonlet.tabular.notes import leaking_column  # Defines the notes that a file may hold, too.
from moonlet.tabular.settings import Settings

_LEAST_IMPORTANCE = 0.01


@dataclass(frozen=True)
class Model(PickledByFields):
    """Columns to numbers, an ensemble, and numbers to answers."""

    encoder: Encoder
    ensemble: Ensemble
    target: Target
    intervals: Intervals | None
    conventions: Conventions
    named: bool
    """Whether the training table's columns had names."""
    score: Score
    notes: list[Note]
    settings: Settings
    repeats: Lookup | None = None
    """For a row that repeats training rows: the weight of the ensemble, and what to add."""
    profile: Profile | None = None
    """What it knows of its training table. A file of format 1 has none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "conventions", self.conventions | self.encoder.conventions)

    @property
    def kind(self) -> str:
        return "TabularClassifier" if self.target.is_classifier else "TabularRegressor"

    @property
    def types(self) -> Types:
        """The training table's columns, without the target. Those not used are "empty"."""
        return self.encoder.types

    @property
    def levels(self) -> dict[str, set[str]]:
        """The categories that were learned in each column, and the target's classes."""
        levels = {category.name: set(category.levels) for category in self.encoder.categories}
        if isinstance(self.target, Classes):
            levels[self.target.names[0]] = set(map(str, self.target.labels))
        return levels

    @property
    def leaks(self) -> list[Note]:
        """Its notes on columns that give the target away."""
        return [note for note in self.notes if note.code == leaking_column.__name__]

    def loss_of(self, output: int = 0) -> Loss | None:
        """The loss to judge one target by. None stands for log loss or squared error."""
        name, target = self.settings.loss, self.target
        if isinstance(target, Classes) or name == "squared_error":
            return None
        if target.quantile is not None:
            return Quantile(target.quantile)
        if name != "auto":
            return Loss.by_name[name]()
        # A skewed target's members may mix losses. Poisson's is fair to them all.
        return Poisson() if target.center[output] == 0 < target.mean[output] else None

    def table_of(self, data: Any) -> Table:
        """Anything that `as_table` takes, with the model's column types."""
        if isinstance(data, Table) and self.encoder.used.items() <= data.types.items():
            return data
        return as_table(data, self.types, self.conventions)

    def predict(self, data: Any, n_jobs: int | None = None) -> Prediction:
        outputs = self._call(self.encoder.inputs(self.table_of(data)), n_jobs)
        return Prediction(self.target, outputs, self.intervals)

    def predict_record(self, data: Any) -> Prediction | None:
        """As `predict`, but sooner, if `data` is one record of plain cells: see `RecordReader`."""
        if self.encoder.texts or (values := self._records.values(data)) is None:
            return None
        outputs = self._call.for_row(values)
        return Prediction(self.target, outputs, self.intervals)

    @cached_property
    def _records(self) -> RecordReader:
        return RecordReader(self.encoder, self.conventions)

    @cached_property
    def _call(self) -> Call:
        result = self.target.outputs, DOUBLE
        return Call(self._wire, self.encoder.input_buffers, result, self.ensemble.row_cycles)

    def _wire(self, *inputs: np.ndarray) -> Wired:
        X, encoding = self.encoder.wire(*inputs)
        outputs, averaging = self.ensemble.wire(X)
        blending = self.repeats.blend(X, outputs) if self.repeats else []
        return outputs, encoding + averaging + blending + decoding(self.target, outputs)

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each used column's share in moving the predictions."""
        profile = self.required_profile("importances")
        return profile.importances or wide_importances(
            self.reading_stand_ins().predict, profile.background, self.target
        )

    def matters(self, name: str) -> bool:
        """Whether predictions would suffer if this column went wrong."""
        least = min(_LEAST_IMPORTANCE, 0.5 / len(self.encoder.used))
        return self.profile is None or self.importances[name] >= least

    @cached_property
    def histograms(self) -> Histograms | None:
        """Of training, for the columns that matter or, until that is known, for all."""
        if self.profile is None:
            return None
        known = self.profile.importances
        wanted = {*filter(self.matters, known)} if known else self.encoder.used
        return Histograms(self.profile.background, wanted)

    def required_profile(self, wanted: str) -> Profile:
        if self.profile is None:
            raise MoonletError(
                f"This model is from Moonlet 0.1.0, which did not save what {wanted} need. "
                "Train it again."
            )
        return self.profile

    def reading_stand_ins(self) -> Self:
        """The same model, for tables that mix in the background's rows."""
        background = self.required_profile("explanations").background
        return replace(self, encoder=background.reading_stand_ins()) if self.encoder.texts else self

    def unfamiliar(self, table: Table) -> dict[str, dict[str, np.ndarray]]:
        """By column, masks of the rows with an "unseen" category or a number "far_out"."""
        return {"unseen": self.encoder.unseen(table), "far_out": self.encoder.far_out(table)}

    def save(self, path: PathLike) -> None:
        modelfile.write(path, self.kind, *self.describe())

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (encoder, encoding), (ensemble, members) = self.encoder.describe(), self.ensemble.describe()
        derived = self.encoder.conventions
        description = {
            "encoder": encoder,
            "ensemble": ensemble,
            "target": self.target.describe(),
            "conventions": {k: v for k, v in self.conventions.items() if k not in derived},
            "named": self.named,
            "score": asdict(self.score),
            "notes": [asdict(note) for note in self.notes],
            "settings": self.settings.describe(),
        }
        intervals = vars(self.intervals) if self.intervals else {}
        parts = {"encoder": encoding, "members": members, "intervals": intervals}
        parts["repeats"] = self.repeats.describe() if self.repeats else {}
        description["profile"], parts["profile"] = (
            self.profile.describe() if self.profile else (None, {})
        )
        return description, prefixed(parts)

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`. It trusts nothing: see `loading.checking_contents`."""
        encoder = Encoder.rebuild(description["encoder"], arrays_under("encoder.", arrays))
        ensemble = Ensemble.rebuild(description["ensemble"], arrays_under("members.", arrays))
        target, intervals = rebuild_target(description["target"]), None
        if not target.is_classifier:
            intervals = Intervals.rebuild(arrays_under("intervals.", arrays), target.outputs)
        links = ["softmax"] if target.is_classifier else ["identity", "exp"]
        allowed = [(encoder.width, target.outputs, link) for link in links]
        if any(
            (n.inputs, n.outputs, n.stack.last.activation) not in allowed for n in ensemble.networks
        ):
            raise MoonletError("its networks do not fit its columns and target")
        stored = arrays_under("repeats.", arrays)
        repeats = Lookup.rebuild(stored, encoder.width) if stored else None
        if repeats and repeats.width != 1 + target.outputs:
            raise MoonletError("its repeated rows do not fit its target")
        return cls(
            encoder,
            ensemble,
            target,
            intervals,
            _checked_conventions(description["conventions"]),
            bool(description["named"]),
            Score.rebuild(**description["score"]),
            [Note.rebuild(**note) for note in description["notes"]],
            Settings.rebuild(description["settings"]),
            repeats=repeats,
            profile=Profile.rebuild(
                encoder, description["profile"], arrays_under("profile.", arrays)
            ),
        )


def _checked_conventions(conventions: Any) -> Conventions:
    for name, value in conventions.items():
        kind: Any = Conventions.__annotations__[name]
        texts = [*value, *value.values()] if isinstance(value, dict) else value
        if not isinstance(value, get_origin(kind) or kind) or not all(
            isinstance(text, str) for text in texts
        ):
            raise MoonletError(f"its convention {name!r} is malformed")
    return conventions
