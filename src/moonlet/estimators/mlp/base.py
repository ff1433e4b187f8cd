"""The methods that both estimators have. Each adds only its own treatment of the target.

`hyperparameters` reads the constructor's parameters, and `weights` keeps the network.
`fit_network` runs one call, which `convergence` records and stops. `training_state` carries what is
needed from one call to the next.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import column_or_1d, validate_data

from moonlet import modelfile
from moonlet.errors import MoonletError
from moonlet.estimators.mlp import conversion, storage
from moonlet.estimators.mlp.fit_network import train, warn_if_unfinished
from moonlet.estimators.mlp.training_state import TrainingState
from moonlet.estimators.mlp.weights import Weights
from moonlet.files import PathLike
from moonlet.layers import Dense
from moonlet.losses import Loss
from moonlet.network.arrays import Samples, check_weights, is_sparse
from moonlet.network.seeds import as_random_state
from moonlet.pickling import PickledByName

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)  # Anything else becomes the first.
_PLAIN = np.ndarray, sparse.csr_matrix, sparse.csr_array
_FEW_ROWS = 1000


class BaseMLP(
    PickledByName, Weights, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC
):
    _kind: str
    """The public class, by its name in a model file and in scikit-learn."""
    _training_state: TrainingState

    @abstractmethod
    def _learn_targets(self, y: np.ndarray, classes: Any) -> int:
        """Set `out_activation_` for a new network, and return its number of outputs."""

    @abstractmethod
    def _encode(self, y: np.ndarray) -> np.ndarray:
        """The targets as the network takes them."""

    @abstractmethod
    def _decode(self, targets: np.ndarray) -> np.ndarray:
        """The inverse of `_encode`."""

    @abstractmethod
    def _score_outputs(self, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> float:
        """What `score` would say, without its checks, which take longer than a small epoch."""

    def _network_loss(self) -> str | Loss | None:
        """None leaves the choice to the output activation."""
        return None

    @property
    def _loss_divisor(self) -> int:
        """The network's loss over the figure that scikit-learn reports."""
        return 1

    def _check_continuation(self, y: np.ndarray, classes: Any, is_partial: bool) -> None:
        """Raise if training cannot go on from the present network with these targets."""

    def _reweigh(self, sets: list[Samples], is_partial: bool) -> list[Samples]:
        """The training rows, and any validation rows, with their final weights."""
        return sets

    def _strata(self, targets: np.ndarray) -> np.ndarray | None:
        """The groups that the validation split keeps in proportion."""
        return None

    def _review(self, rows: Samples) -> None:
        """Warn if a finished `fit` is of no use."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"] if self.dtype is None else []
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a new network or, with `warm_start`, go on training the present one.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, features)
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
        X_val, y_val, sample_weight_val : optional
            Rows for `validation_loss_curve_`. With `early_stopping` they also decide when to
            stop, and no training rows are held out.

        Raises
        ------
        DivergenceError
            As soon as the loss or a weight is infinite or NaN.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise MoonletError("X_val and y_val must be given together")
        validation = [] if X_val is None else [(X_val, y_val, sample_weight_val)]
        rows = self._train([(X, y, sample_weight), *validation], is_partial=False)
        warn_if_unfinished(self)
        self._review(rows)
        return self

    def _has_partial_fit(self) -> bool:
        if not self._is_stochastic:
            raise AttributeError(f'partial_fit needs solver "adam" or "sgd", not {self.solver!r}')
        return True

    def _train(
        self, given: list[tuple[Any, ...]], is_partial: bool, classes: Any = None
    ) -> Samples:
        """`given` has (X, y, sample_weight) for training, and perhaps for validation."""
        self._check_settings()
        if is_partial and self.early_stopping:
            raise MoonletError("partial_fit does not support early_stopping=True")
        is_new = not (self.__sklearn_is_fitted__() and (is_partial or self.warm_start))
        before, rows = vars(self).copy(), None
        try:
            rows, *validation = self._prepare(given, is_new, is_partial, classes)
            train(self, rows, next(iter(validation), None), 1 if is_partial else self.max_iter)
        except BaseException as error:
            # Ctrl-C keeps what has been learned. Any other failure keeps the earlier model, if any.
            if is_new and (rows is None or not isinstance(error, KeyboardInterrupt)):
                self.__dict__ = before
            raise
        return rows

    def _prepare(
        self, given: list[tuple[Any, ...]], is_new: bool, is_partial: bool, classes: Any
    ) -> list[Samples]:
        """Check the rows, and make the network ready for them."""
        if not is_new:
            self._follow_settings()
        X, y, weights = self._checked(*given[0], is_new=is_new)
        if is_new:
            outputs = self._learn_targets(y, classes)
            self._start_record(as_random_state(self.random_state))
            self._draw_weights(self._training_state.random, X.shape[1], outputs, X.dtype)
            self._network.n_jobs = self.n_jobs
        else:
            self._check_continuation(y, classes, is_partial)
            if not hasattr(self, "_training_state"):  # The weights were set by hand.
                self._start_record(as_random_state(self.random_state))
        sets = [Samples(X, self._encode(y), weights)]
        try:
            for X, y, weights in (self._checked(*rows, is_new=False) for rows in given[1:]):
                sets.append(Samples(X, self._encode(y), weights))
        except ValueError as error:
            raise MoonletError(f"in the validation data: {error}") from None
        sets = self._reweigh(sets, is_partial)
        if not is_partial and sets[0].weights is not None and not sets[0].weights.any():
            raise MoonletError("every row has weight zero")
        return sets

    def _start_record(self, random: np.random.RandomState) -> None:
        self._training_state = TrainingState(random)
        self.n_iter_ = self.t_ = 0
        self.loss_, self.stopped_by_ = math.nan, ""
        self.loss_curve_: list[float] = []
        self.best_loss_: float | None = None
        self.best_validation_score_: float | None = None
        self.validation_scores_: list[float] | None = None
        self.validation_loss_curve_: list[float] | None = None

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which take far longer than one row does, would pass `X`
        as it is. The network refuses NaN and infinity itself."""
        return (
            type(X) in _PLAIN
            and X.shape[1:] == (self.n_features_in_,)
            and X.shape[0] > 0
            and X.dtype in _FLOATS
            and not hasattr(self, "feature_names_in_")
        )

    def _checked(self, X: Any, y: Any, sample_weight: Any, *, is_new: bool) -> Samples:
        is_plain_y = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiubU"
        if is_new or not (is_plain_y and self._is_plain(X) and X.shape[0] == len(y)):
            dtype = self.dtype if is_new else self._network.dtype
            dtypes = _FLOATS if dtype is None else [np.dtype(dtype)]
            X, y = validate_data(
                self, X, y, reset=is_new, accept_sparse="csr", dtype=dtypes, multi_output=True
            )
            y = y.toarray() if is_sparse(y) else y
            if y.shape[1:] == (1,):
                y = column_or_1d(y, warn=True)
        if sample_weight is None:
            return Samples(X, y, None)
        weights = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        return Samples(X, y, check_weights(weights, len(y), _FLOATS[0])[:, 0])

    def _inputs(self, X: Any) -> Any:
        """Rows to predict from. Read `network_` first: it brings `n_features_in_` up to date."""
        if self._is_plain(X):
            return X
        if self._is_small_frame(X) and (array := X.to_numpy()).dtype in _FLOATS:
            return array
        return validate_data(self, X, reset=False, accept_sparse="csr")

    def _is_small_frame(self, X: Any) -> bool:
        """Whether it has the training's columns, and so few rows that checks would dwarf them."""
        names = getattr(self, "feature_names_in_", ())
        return (
            len(names) == self.n_features_in_
            and hasattr(X, "to_numpy")
            and np.array_equal(getattr(X, "columns", ()), names)
            and 0 < len(X) <= _FEW_ROWS
        )

    def transform(self, X: Any) -> np.ndarray:
        """The last hidden layer's output, of shape (rows, units): the features it has learned."""
        network = self.network_
        dense = [index for index, layer in enumerate(network.layers) if isinstance(layer, Dense)]
        if len(dense) < 2:
            raise MoonletError("transform needs a hidden layer, and this network has none")
        return network.output_of(dense[-2], self._inputs(X))

    @property
    def _n_features_out(self) -> int:
        return len(self.coefs_[-1])

    def save(self, path: PathLike, *, training_state: bool = True) -> None:
        """Write a file that `moonlet.load` opens. It holds no code, so it leaves out `callbacks`.

        Without `training_state` it also leaves out the optimiser's moments, the shuffle and the
        curves. It then predicts the same, and its size depends on the network alone.
        """
        modelfile.write(path, self._kind, *storage.describe(self, training_state))

    @classmethod
    def rebuild(cls, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The estimator that `save` described. `moonlet.load` calls this."""
        return storage.rebuild(cls, description, arrays)

    def __getstate__(self) -> dict[str, Any]:
        return storage.describe_for_pickle(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        storage.restore_from_pickle(self, state)

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """A copy of a fitted estimator from `sklearn.neural_network`, with fresh moments.

        Examples
        --------
        >>> import sklearn.neural_network
        >>> from moonlet import MLPClassifier
        >>> theirs = sklearn.neural_network.MLPClassifier(solver="lbfgs", random_state=0)
        >>> ours = MLPClassifier.from_sklearn(theirs.fit([[0], [1]], ["no", "yes"]))
        >>> ours.predict([[1]]).tolist(), ours.to_sklearn().predict([[1]]).tolist()
        (['yes'], ['yes'])
        """
        return conversion.from_sklearn(cls, model)

    def to_sklearn(self) -> Any:
        """A copy as scikit-learn's own class. It predicts the same, and drops our new options."""
        return conversion.to_sklearn(self)
