"""What the two table estimators share: checking arguments, fitting, predicting and saving."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    check_random_state,
)

from moonlet.data.frames import as_table
from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.estimators.large import Columns, fit_large, is_large, takes_large_tables
from moonlet.features.target import Target
from moonlet.files import PathLike
from moonlet.network.arrays import check_weights
from moonlet.tabular.fitting import Labelled, Settings, fit
from moonlet.tabular.model import Prediction, TableModel, count_rows


class TabularEstimator(BaseEstimator):
    preset: str
    time_limit: float | None
    categorical: Collection[str | int] | None
    ignore: Collection[str | int] | None
    use: Collection[str | int] | None
    random_state: Any
    n_jobs: int | None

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
            Numbers, text, booleans and dates, with gaps if need be. A path is streamed, and a Dask
            DataFrame stays on its cluster: `y` may then be a column's name. See docs/scale.md.
        y : array of shape (rows,) or, for regression, (rows, targets)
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
        settings = Settings(
            self.preset,
            self.time_limit,
            _seed(self.random_state),
            self.n_jobs,
            _names(self.ignore, X),
            _names(self.use, X),
            checkpoint,
        )
        categorical, columns = _names(self.categorical, X), Columns(y, sample_weight, groups)
        if is_large(X):
            fitted = fit_large(self, X, columns, settings, categorical, (X_val, y_val))
            self._adopt(fitted.model)
            self.curves_ = fitted.curves
            return self
        if isinstance(X, np.ndarray) and not X.size:
            check_array(X)  # Raises, in the words that scikit-learn's tools expect.
        table = as_table(X, categorical=categorical)
        names, y = _target_names(y, table), self._checked_y(y, len(table))
        if len(table) == 1:
            raise MoonletError("Training needs at least 2 rows, but X has only 1 sample.")
        weights = None
        if sample_weight is not None:
            weights = check_weights(sample_weight, len(table), np.dtype(float))[:, 0]
            if not weights.any():
                raise MoonletError("every sample weight is zero")
        target = self._fit_target(names, y, weights)
        rows = Labelled(table, self._truth(target, y), weights)
        validation = None
        if X_val is not None:
            held = as_table(X_val, table.types, table.conventions)
            validation = Labelled(held, self._truth(target, self._checked_y(y_val, len(held))))
        rows, validation = self._weigh(target, rows, validation)
        groups = None if groups is None else _group_numbers(groups, len(table))
        if rows.weights is not None and not (counts := rows.weights > 0).all():
            rows, groups = rows.take(counts), None if groups is None else groups[counts]
        if validation is not None and validation.weights is not None:
            validation = validation.take(validation.weights > 0)
        fitted = fit(rows, target, settings, groups=groups, validation=validation)
        self._adopt(fitted.model)
        self.curves_ = fitted.curves
        return self

    def _checked_y(self, y: Any, rows: int) -> np.ndarray:
        raise NotImplementedError

    def _fit_target(self, names: list[str], y: np.ndarray, weights: np.ndarray | None) -> Target:
        raise NotImplementedError

    def _truth(self, target: Any, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _weigh(
        self, target: Any, rows: Labelled, validation: Labelled | None
    ) -> tuple[Labelled, Labelled | None]:
        return rows, validation

    def _adopt(self, model: TableModel) -> None:
        self.model_, self.n_features_in_ = model, len(model.types)
        self.validation_score_, self.notes_ = model.score, model.notes
        self.__dict__.pop("feature_names_in_", None)
        if model.named:
            self.feature_names_in_ = np.array(list(model.types), object)

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self)
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != self.n_features_in_:
            raise MoonletError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self.model_.predict(X, self.n_jobs)

    @takes_large_tables
    def predict(self, X: Any) -> np.ndarray:
        """An answer for each row. Columns are matched by name, in any order."""
        return self._predict(X).values

    @takes_large_tables
    def unfamiliar(self, X: Any) -> dict[str, int]:
        """How many rows have an "unseen" category, and how many lie "far_out" of the known range.

        Such rows get predictions too, but less can be expected of them.
        """
        check_is_fitted(self)
        table, encoder = self.model_.table_of(X), self.model_.encoder
        unseen, far_out = encoder.unseen(table), encoder.far_out(table)
        return {"unseen": count_rows(unseen), "far_out": count_rows(far_out)}

    def save(self, path: PathLike) -> None:
        """Write a file that `moonlet.load` and `moonlet predict` open."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def from_model(cls, model: TableModel) -> Self:
        """The estimator around a fitted `TableModel`."""
        if model.target.is_classifier != issubclass(cls, ClassifierMixin):
            raise MoonletError(f"it is a {model.kind}, not a {cls.__name__}")
        estimator = cls().set_params(**model.settings)
        estimator._adopt(model)
        return estimator

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """From the contents of a model file."""
        return cls.from_model(TableModel.rebuild(description, arrays))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _names(columns: Any, X: Any) -> list[str]:
    """As `find_column` takes them: it counts from 1, and tries a number as a name first."""
    columns = [columns] if isinstance(columns, str | Integral) else columns
    columns = [] if columns is None else list(columns)
    if all(isinstance(column, str) for column in columns):
        return columns
    names = dict(enumerate(getattr(X, "column_names", getattr(X, "columns", ()))))
    return [str(names.get(int(c), int(c) + 1) if isinstance(c, Integral) else c) for c in columns]


def _seed(random_state: Any) -> int | None:
    if random_state is None or isinstance(random_state, Integral):
        return None if random_state is None else int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**32, dtype=np.int64))


def with_rows(y: np.ndarray, rows: int) -> np.ndarray:
    if len(y) != rows:
        raise MoonletError(f"X has {rows:,} rows, but y has {len(y):,}")
    return y


def _target_names(y: Any, table: Table) -> list[str]:
    """The names that `moonlet evaluate` looks for: those that `y` came with, if it has any."""
    shape = np.asarray(y).shape if not hasattr(y, "shape") else y.shape
    count = shape[1] if len(shape) > 1 else 1
    given = getattr(y, "columns", [getattr(y, "name", None)]) if len(shape) else []
    names = [name for name in given if isinstance(name, str) and name and name not in table.types]
    if len(set(names)) == count:
        return names
    stem = "target"
    while any(name.startswith(stem) for name in table.types):
        stem += "_"
    return [stem] if count == 1 else [f"{stem} {number + 1}" for number in range(count)]


def _group_numbers(groups: Any, rows: int) -> np.ndarray:
    labels = np.asarray(groups)
    if labels.shape != (rows,):
        raise MoonletError(f"groups must have shape ({rows},), not {labels.shape}")
    return np.unique(labels.astype(str) if labels.dtype == object else labels, False, True)[1]
