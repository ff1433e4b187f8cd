"""`TabularClassifier` and `TabularRegressor`: table models with scikit-learn's conventions."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    column_or_1d,
)

from moonlet.data.spelling import as_text
from moonlet.errors import MoonletError
from moonlet.estimators.large import takes_large_tables
from moonlet.estimators.tabular_base import TabularEstimator, with_rows
from moonlet.features.target import Classes, Quantities, Target
from moonlet.network.arrays import weights_of_classes
from moonlet.tabular.fitting import Labelled
from moonlet.tabular.model import TableModel


class TabularClassifier(ClassifierMixin, TabularEstimator):
    """Classify the rows of any table, with no preparation and no tuning.

    It averages several networks, each stopped and calibrated on rows that it held out. Between
    them they learn from every row. See docs/tables.md.

    Parameters
    ----------
    preset : "fast", "default" or "best"
    time_limit : float, optional
        Seconds within which to finish, with fewer and shorter-trained networks if need be.
    class_weight : "balanced" or dict, optional
        Multiplies the weights of training and validation rows.
    categorical, ignore, use : list of names or positions from 0, optional
        Columns that are categories although they look like numbers; to leave out; and to keep
        although they look like IDs.
    random_state : int, RandomState, Generator or None
    n_jobs : int or None
        The most threads to use; None means all allowed cores. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
    validation_score_ : Score
        `figures` on held-out rows, and the `baseline` of always guessing the commonest class.
    notes_ : list of str
        Columns that were left out, or that all but give the target away.
    curves_ : list of Curve
        Each network's losses in the course of training. They are not saved.
    model_ : TableModel

    Examples
    --------
    >>> from moonlet import TabularClassifier
    >>> table = {"age": [*range(20, 79), None], "city": ["Oslo", "Rome", "Lima"] * 20}
    >>> model = TabularClassifier("fast", random_state=0).fit(table, ["young"] * 30 + ["old"] * 30)
    >>> model.predict({"city": ["Rome", "Kyiv"], "age": [25, 70]}).tolist()
    ['young', 'old']
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        time_limit: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        categorical: Collection[str | int] | None = None,
        ignore: Collection[str | int] | None = None,
        use: Collection[str | int] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.time_limit, self.class_weight = preset, time_limit, class_weight
        self.categorical, self.ignore, self.use = categorical, ignore, use
        self.random_state, self.n_jobs = random_state, n_jobs

    @takes_large_tables
    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._predict(X).outputs

    @takes_large_tables
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms, which are always finite."""
        return np.log(self.predict_proba(X))

    def _checked_y(self, y: Any, rows: int) -> np.ndarray:
        y = y.to_numpy() if hasattr(y, "iloc") else y  # Or pandas' Int64 would become floats.
        y = with_rows(column_or_1d(y, warn=True), rows)
        if y.dtype == object:
            if any(as_text(label) is None for label in set(y)):
                raise MoonletError("y has missing labels: leave out those rows")
            y = y if any(isinstance(label, str) for label in y[:1]) else np.array(y.tolist())
        check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        return y

    def _fit_target(self, names: list[str], y: np.ndarray, weights: np.ndarray | None) -> Target:
        labels, classes = np.unique(y, return_inverse=True)
        return Classes.fit(names[0], labels, np.bincount(classes, weights))

    def _truth(self, target: Classes, y: np.ndarray) -> np.ndarray:
        labels, inverse = np.unique(y, return_inverse=True)
        return np.array([_class_number(target, label, "y_val") for label in labels])[inverse]

    def _weigh(
        self, target: Classes, rows: Labelled, validation: Labelled | None
    ) -> tuple[Labelled, Labelled | None]:
        if (wanted := self.class_weight) is None:
            return rows, validation
        if isinstance(wanted, Mapping):
            wanted = {_class_number(target, key, "class_weight"): w for key, w in wanted.items()}
        of_class = weights_of_classes(wanted, rows.truth, target.outputs, rows.weights)
        weights = of_class[rows.truth] * (1 if rows.weights is None else rows.weights)
        if not weights.any():
            raise MoonletError("class_weight gives every row a weight of zero")
        validation = validation and validation._replace(weights=of_class[validation.truth])
        return rows._replace(weights=weights), validation

    def _adopt(self, model: TableModel) -> None:
        super()._adopt(model)
        assert isinstance(model.target, Classes)
        self.classes_ = model.target.labels


class TabularRegressor(RegressorMixin, TabularEstimator):
    """Predict one or more numbers for the rows of any table, with no preparation and no tuning.

    Parameters
    ----------
    bounds : (low, high), optional
        Predictions and intervals are held between these. Either may be None, or one per target.

    The other parameters and the attributes are those of `TabularClassifier`, without the classes.

    Examples
    --------
    >>> from moonlet import TabularRegressor
    >>> area = list(range(30, 130))
    >>> model = TabularRegressor("fast", random_state=0).fit({"area": area}, [5 * a for a in area])
    >>> model.predict({"area": [60]}).round(-2).tolist()
    [300.0]
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        time_limit: float | None = None,
        bounds: tuple[Any, Any] | None = None,
        categorical: Collection[str | int] | None = None,
        ignore: Collection[str | int] | None = None,
        use: Collection[str | int] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.time_limit, self.bounds = preset, time_limit, bounds
        self.categorical, self.ignore, self.use = categorical, ignore, use
        self.random_state, self.n_jobs = random_state, n_jobs

    @takes_large_tables
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Ranges that should hold the true value in a share `coverage` of rows like the training's.

        Returns an array shaped like `predict(X)` with one more axis: the lower and the upper end.
        """
        return np.stack(self._predict(X).interval(coverage), axis=-1)

    def _checked_y(self, y: Any, rows: int) -> np.ndarray:
        try:
            return with_rows(check_array(y, ensure_2d=False, dtype=float, input_name="y"), rows)
        except ValueError as error:
            raise MoonletError(f"y must hold a finite number for each row: {error}") from None

    def _fit_target(self, names: list[str], y: np.ndarray, weights: np.ndarray | None) -> Target:
        return Quantities.fit(names, y.reshape(len(y), -1), weights, self.bounds, y.ndim == 1)

    def _truth(self, target: Quantities, y: np.ndarray) -> np.ndarray:
        if y.size != len(y) * target.outputs:
            raise MoonletError(f"y_val must have {target.outputs} column(s), as y has")
        return y.reshape(len(y), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _class_number(target: Classes, label: Any, source: str) -> int:
    found = np.flatnonzero(target.labels == label)
    if not len(found):
        raise MoonletError(f"{source} has the class {label!r}, which y does not")
    return int(found[0])
