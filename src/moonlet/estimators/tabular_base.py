"""What the two table estimators share: checking arguments, fitting, predicting and saving."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import fields, replace
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_random_state

from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.estimators.batched import takes_large_tables
from moonlet.estimators.datasets import dataset_of, executor_for, given_rows, validation_rows
from moonlet.evaluation.class_coverage import ClassCoverage
from moonlet.export.c_header import flash_bytes
from moonlet.features.target import Classes, Task
from moonlet.files import PathLike
from moonlet.io.reading import ReadingWarning
from moonlet.migration import migrated
from moonlet.modelfile import FORMAT_VERSION, ModelFile
from moonlet.notes import warn
from moonlet.pickling import PickledByName, check_version
from moonlet.progress import progress_bar
from moonlet.tabular.explaining.explainer import Explainer
from moonlet.tabular.explaining.explanation import Explanation
from moonlet.tabular.fit import Fit, fit
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.fitted.prediction import Prediction
from moonlet.tabular.held_out import HeldOutRows, predict_test_rows
from moonlet.tabular.members.checkpoint import Checkpoint
from moonlet.tabular.members.validation import Curve
from moonlet.tabular.monitoring.drift import bin_counts, drift_notes
from moonlet.tabular.monitoring.familiarity import UnfamiliarRows, changed_columns
from moonlet.tabular.notes import no_better_than_guessing
from moonlet.tabular.settings import Settings

_COLUMN_LISTS = "categorical", "text", "ignore", "use"


class TabularEstimator(PickledByName, BaseEstimator):
    """It translates arguments. Its parameters are those of `Settings`, `n_jobs` and `verbose`."""

    n_jobs: int | None
    verbose: bool
    notes_: list[str]
    _fit: Fit | None = None
    """The rows behind the score, for `report`. Neither a model file nor a pickle holds them."""
    _explainer: Explainer | None = None
    _sees_whole_tables = True
    """False for a copy that is given a table batch by batch, and so cannot judge a whole column."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Train on a table as it is.

        Parameters
        ----------
        X : pandas, Polars or Arrow frame, array, dict of columns or list of rows
            Numbers, text, booleans and dates, with gaps if need be. A path is streamed if its table
            is too large for memory, and a Dask DataFrame stays on its cluster: see docs/scale.md.
        y : array of shape (rows,) or, for regression, (rows, targets)
            Or the name of a column of X, or a list of names. `sample_weight` and `groups` are then
            names too.
        sample_weight : array of shape (rows,), optional
            Only their ratios matter, and a row of weight zero is left out.
        X_val, y_val : optional
            Rows to stop and calibrate on, in place of folds. No member learns from them.
        groups : array of shape (rows,), optional
            Rows with the same label, such as one patient's, stay together when some are held out.
        checkpoint : path, optional
            A file to save progress in, and to resume from if it exists. See docs/scale.md.
        """
        if y is None:
            raise MoonletError("fit requires y to be passed, but the target y is None")
        if (X_val is None) != (y_val is None):
            raise MoonletError("X_val and y_val go together: pass both or neither")
        settings = self._settings()
        state = Checkpoint(checkpoint, settings)
        task: Task = "classification" if isinstance(self, ClassifierMixin) else "regression"
        dataset = dataset_of(X, y, sample_weight, groups, settings, task)
        warn(dataset.reading_notes, ReadingWarning)
        executor = executor_for(dataset, self.n_jobs, checkpoint is not None)
        validation = validation_rows(X_val, y_val, dataset)
        with progress_bar("Training") if self.verbose else nullcontext() as bar:
            fitted = fit(
                dataset,
                settings,
                executor,
                validation=validation,
                checkpoint=state,
                on_progress=bar,
                flash_of=flash_bytes,
            )
        model = fitted.model
        self._adopt(model)
        self.curves_, self._held_out = fitted.curves, fitted.held_out.in_users_terms()
        self._fit = fitted.thinned()
        self.notes_ = [note.text() for note in dataset.reading_notes] + self.notes_
        warn(model.notes + [no_better_than_guessing()] * (not model.score.beats_guessing))
        return self

    @property
    def held_out_(self) -> HeldOutRows:
        """The rows behind `validation_score_`, with their truth and predictions."""
        check_is_fitted(self)
        if "_held_out" not in vars(self):
            raise AttributeError("held_out_ is not saved: only the model that was fitted has it.")
        return self._held_out

    def _settings(self) -> Settings:
        values: dict[str, Any] = {
            f.name: getattr(self, f.name, f.default) for f in fields(Settings)
        }
        for name in _COLUMN_LISTS:
            if (columns := values[name]) is not None:
                columns = [columns] if isinstance(columns, str | Integral) else columns
                values[name] = [int(c) if isinstance(c, Integral) else str(c) for c in columns]
        values["random_state"] = _seed(values["random_state"])
        return Settings(**values)

    def _adopt(self, model: Model) -> None:
        self.model_, self.n_features_in_ = model, len(model.types)
        self.validation_score_ = model.score
        self.notes_ = [note.text() for note in model.notes]
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("_explainer", None)
        if model.named:
            self.feature_names_in_ = np.array(list(model.types), object)
        if isinstance(model.target, Classes):
            self.classes_, self.threshold_ = model.target.labels, model.target.threshold

    def _predict(self, X: Any) -> Prediction:
        if hasattr(self, "model_") and (prediction := self.model_.predict_record(X)):
            return prediction
        table = self._table(X)
        return self.model_.predict(table, self.n_jobs)

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != self.n_features_in_:
            raise MoonletError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        table = self.model_.table_of(X)
        if self._sees_whole_tables and table is not X:
            warn([*table.notes, *changed_columns(self.model_, table)])
        return table

    @takes_large_tables
    def predict(self, X: Any) -> np.ndarray:
        """An answer for each row. Columns are matched by name, in any order."""
        return self._predict(X).values

    @takes_large_tables
    def explain(self, X: Any) -> Explanation:
        """Each column's share in each row's prediction, as Shapley values that add up to it.

        They are measured from typical training rows. See docs/after-the-fit.md.
        """
        table = self._table(X)
        self._explainer = self._explainer or Explainer(self.model_, self.n_jobs)
        return self._explainer(table, self.n_jobs)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share in moving the predictions, in the order of the training table."""
        check_is_fitted(self)
        try:
            shares = self.model_.importances
        except MoonletError as error:  # So that `hasattr` says no.
            raise AttributeError(str(error)) from None
        return np.array([shares.get(name, 0.0) for name in self.model_.types])

    @takes_large_tables
    def unfamiliar(self, X: Any) -> dict[str, int]:
        """How many rows have an "unseen" category, and how many lie "far_out" of the known range.

        Such rows get predictions too, but less can be expected of them. It also warns, as `predict`
        does, of a column that is distributed very differently from training.
        """
        check_is_fitted(self)
        table, rows = self.model_.table_of(X), UnfamiliarRows()
        rows.add(table, self.model_.unfamiliar(table))
        if self._sees_whole_tables:
            warn(drift_notes(self.model_, bin_counts(self.model_, table)))
        return dict(rows.counts)

    def report(self, path: PathLike, X: Any = None, y: Any = None) -> None:
        """Write a web page that shows how good the model is, and why. See docs/plots.md.

        It is on the rows `X` and their true answers `y`, or else on the rows that `fit` held out.
        A model that was loaded or unpickled no longer has those.
        """
        from moonlet.report import Origin, write_report  # Matplotlib is slow to import.

        check_is_fitted(self)
        model, fitted = self.model_, self._fit
        if (X is None) != (y is None):
            raise MoonletError("X and y go together: pass both or neither")
        notes = []
        if X is not None:
            rows = given_rows(X, y, model.target, model.types, model.conventions)
            coverage = ClassCoverage(model.target).add(rows.truth, rows.new_labels)
            notes = [*rows.table.notes, *coverage.notes()]
            if fitted is None:
                held_out = predict_test_rows(model, rows, self.n_jobs)
                return write_report(path, held_out, model.leaks + notes)
            fitted = fitted.scored_on(rows, self.n_jobs)
        if fitted is None:
            raise MoonletError(
                "A loaded model does not hold the rows that it was scored on. Give it rows that "
                "it has not learned from: report(path, X, y)."
            )
        dataset = fitted.dataset
        origin = Origin(dataset.file, dataset.size + dataset.unlabelled) if dataset.file else None
        notes = [*fitted.model.notes, *dataset.reading_notes, *notes]
        write_report(path, fitted, notes, training=origin)

    def save(self, path: PathLike) -> None:
        """Write a file that `moonlet.load` and `moonlet predict` open."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The estimator around a fitted `Model`."""
        if model.target.is_classifier != issubclass(cls, ClassifierMixin):
            raise MoonletError(f"it is a {model.kind}, not a {cls.__name__}")
        estimator = cls()
        own = estimator.get_params().keys() & vars(model.settings)
        estimator.set_params(**{name: getattr(model.settings, name) for name in own})
        estimator._adopt(model)
        return estimator

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """From the contents of a model file."""
        return cls.from_model(Model.rebuild(description, arrays))

    def __getstate__(self) -> dict[str, Any]:
        """The model in the model format, and the other attributes as plain values."""
        state: dict[str, Any] = dict(vars(self), version=FORMAT_VERSION)
        state.pop("_held_out", None)  # It holds the answers of training rows.
        state.pop("_fit", None)  # And this, the rows themselves.
        state.pop("_explainer", None)
        if model := state.pop("model_", None):
            del state["validation_score_"]
            state["notes_"] = [note.text() for note in model.notes]  # Those of reading quote cells.
            if isinstance(target := model.target, Classes):  # `classes_` may be of any type.
                model = replace(model, target=replace(target, labels=np.arange(target.outputs)))
            state["model_"] = model.kind, *model.describe()
            state["curves_"] = [tuple(curve) for curve in state.get("curves_", ())]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_version(version := state.pop("version", None))
        if contents := state.pop("model_", None):
            model = Model.rebuild(*migrated(ModelFile._make([*contents, version]))[1:3])
            if isinstance(model.target, Classes):
                model = replace(model, target=replace(model.target, labels=state["classes_"]))
            self._adopt(model)
            state["curves_"] = [Curve(*curve) for curve in state["curves_"]]
        # A parameter that is newer than the pickle takes its default.
        parameters = signature(type(self).__init__).parameters.values()
        self.__dict__.update(
            {p.name: p.default for p in parameters if p.default is not p.empty} | state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _seed(random_state: Any) -> int | None:
    if random_state is None or isinstance(random_state, Integral):
        return None if random_state is None else int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))
