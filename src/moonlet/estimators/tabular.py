"""`TabularClassifier` and `TabularRegressor`: table models with scikit-learn's conventions."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from moonlet.estimators.batched import takes_large_tables
from moonlet.estimators.tabular_base import TabularEstimator
from moonlet.features.target import Quantities
from moonlet.tabular.explaining.gradient import input_gradient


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
    threshold : float, "f1" or "balanced", optional
        For two classes, the probability from which `predict` gives `classes_[1]`. Or held-out rows
        choose it, for the best F1 or balanced accuracy. The probabilities stay as they are.
    categorical, ignore, use : list of names or positions from 0, optional
        Columns that are categories although they look like numbers; to leave out; and to keep
        although they look like IDs.
    text : list of names or positions from 0, optional
        Columns to learn from by their words and pieces of words, although they do not look like
        text. Those in `categorical` never are.
    time_column : name or position, None or False
        With one, the score and the intervals come from forecasting the latest fifth of the rows.
        None takes a date column that the rows are in order of, if there is one; False takes none.
    compact : bool or int
        Distil the networks into one small one, which predicts many times faster. A number is the
        most bytes of flash that its C export may take.
    random_state : int, RandomState, Generator or None
    n_jobs : int or None
        The most threads to use; None means all allowed cores. Results do not depend on it.
    verbose : bool
        Show a progress bar while fitting, in a terminal or a notebook.

    Attributes
    ----------
    classes_ : ndarray
    threshold_ : float or None
        The one that was given or chosen.
    validation_score_ : Score
        `figures` on held-out rows, and the `baseline` of always guessing the commonest class.
    held_out_ : HeldOutRows
        The `rows` behind that score, their `truth`, `predictions` and `probabilities`. Not saved.
    feature_importances_ : ndarray
        Each column's share in moving the predictions. They add up to 1.
    notes_ : list of str
        What was assumed or left out, and columns that all but give the target away. Those that
        bear on the result are also issued as a `MoonletWarning`. Those on reading the table may
        quote its cells, and so are neither saved nor pickled.
    curves_ : list of Curve
        Each network's losses in the course of training. They are not saved.
    model_ : Model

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
        threshold: float | str | None = None,
        categorical: Collection[str | int] | None = None,
        text: Collection[str | int] | None = None,
        ignore: Collection[str | int] | None = None,
        use: Collection[str | int] | None = None,
        time_column: str | int | None = None,
        compact: bool | int = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.preset, self.time_limit, self.class_weight = preset, time_limit, class_weight
        self.threshold = threshold
        self.categorical, self.ignore, self.use = categorical, ignore, use
        self.text = text
        self.time_column, self.compact = time_column, compact
        self.random_state, self.n_jobs, self.verbose = random_state, n_jobs, verbose

    @takes_large_tables
    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._predict(X).outputs

    @takes_large_tables
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms, which are always finite."""
        return np.log(self.predict_proba(X))


class TabularRegressor(RegressorMixin, TabularEstimator):
    """Predict one or more numbers for the rows of any table, with no preparation and no tuning.

    Parameters
    ----------
    bounds : (low, high), optional
        Predictions and intervals are held between these. Either may be None, or one per target.
        A low of None is 0 for a target that crowds against zero, and `-math.inf` is no bound.
    loss : str
        With "auto", held-out rows choose among the losses that predict the mean, and wild targets
        are left out. Or "squared_error", "poisson", "gamma" or "tweedie", which also predict the
        mean; "absolute_error" for the median; or "quantile".
    quantile : float
        The one that the loss "quantile" predicts.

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
        loss: str = "auto",
        quantile: float = 0.5,
        categorical: Collection[str | int] | None = None,
        text: Collection[str | int] | None = None,
        ignore: Collection[str | int] | None = None,
        use: Collection[str | int] | None = None,
        time_column: str | int | None = None,
        compact: bool | int = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.preset, self.time_limit, self.bounds = preset, time_limit, bounds
        self.loss, self.quantile = loss, quantile
        self.categorical, self.ignore, self.use = categorical, ignore, use
        self.text = text
        self.time_column, self.compact = time_column, compact
        self.random_state, self.n_jobs, self.verbose = random_state, n_jobs, verbose

    @takes_large_tables
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Ranges that should hold the true value in a share `coverage` of rows like the training's.

        Returns an array shaped like `predict(X)` with one more axis: the lower and the upper end.
        """
        return np.stack(self._predict(X).interval(coverage), axis=-1)

    @takes_large_tables
    def input_gradient(self, X: Any) -> np.ndarray:
        """How fast each prediction changes with each number column, in the units of both.

        Returns an array shaped like `predict(X)` with one more axis, for the columns of training
        in their order. It is 0 for a column that is not used and where a bound holds the
        prediction, and NaN for a gap or a column that is not a number.
        """
        table, model = self._table(X), self.model_
        gradient = input_gradient(model, table, self.n_jobs)
        is_flat = isinstance(model.target, Quantities) and model.target.is_flat
        return gradient[:, 0] if is_flat else gradient

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
