"""`MLPClassifier`: from labels to a network's targets, and from its outputs back to labels."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from moonlet.errors import MoonletError
from moonlet.estimators.mlp.base import BaseMLP
from moonlet.network.arrays import ClassWeight, Samples, weights_of_classes

_TINY = 1e-30  # A smaller probability may have underflowed.


@dataclass(repr=False, eq=False)
class MLPClassifier(ClassifierMixin, BaseMLP):
    """scikit-learn's `MLPClassifier` on Moonlet's engine. The same seed gives the same model.

    `y` holds a label for each row or, for multi-label problems, a column of 0 and 1 for each
    label. The parameters up to `max_fun` are scikit-learn's, and the defaults of the rest change
    no result. docs/scikit-learn.md lists every difference.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
    activation : str or function, or one for each hidden layer
        "relu", "identity", "logistic", "tanh", "leaky_relu", "selu", "silu" or "gelu". Or your own
        in NumPy, such as `lambda z: z * np.tanh(z)`.
    solver : "adam", "sgd" or "lbfgs"
    alpha : float
        The L2 penalty. It is divided by the size of each batch; see `weight_decay`.
    batch_size : int or "auto"
        "auto" is 200 rows, or all if there are fewer.
    learning_rate : "constant", "invscaling" or "adaptive"
        The schedule of "sgd". "invscaling" divides the rate by `(t_ + 1) ** power_t`. "adaptive"
        divides it by 5 where training would otherwise stop, until it is below 1e-6.
    learning_rate_init, power_t : float
    max_iter : int
        The most epochs in one `fit`, or iterations of a full-batch solver.
    shuffle : bool
    random_state : int, RandomState, Generator or None
    tol, n_iter_no_change : float, int
        Stop after more than `n_iter_no_change` epochs in a row that miss the best loss, or
        validation score, plus a gain of `tol`. "lbfgs" stops when no gradient exceeds `tol`.
    verbose : bool
        Print the loss after each epoch.
    warm_start : bool
        `fit` goes on from where the last call ended.
    momentum, nesterovs_momentum : float, bool
        For "sgd".
    early_stopping, validation_fraction : bool, float
        Watch the score on this share of the rows, or on `X_val`, and keep the best weights.
    beta_1, beta_2, epsilon : float
        For "adam".
    max_fun : int
        The most evaluations of the loss by "lbfgs".
    dropout : float, or one for each hidden layer
        The share of hidden values silenced in training.
    weight_decay : float
        Each update shrinks the weights by `rate * weight_decay`, whatever the batch size.
        Full-batch solvers add `weight_decay / 2` times the sum of squared weights to the loss.
    scoring : None, "loss", or a scikit-learn scorer or its name
        What `early_stopping` watches. None is `score`. "loss" is steadier on few rows.
    callbacks : list of callables, optional
        As for `Network.fit`: each is given a `Progress` after every epoch, and may return True.
    time_limit : float, optional
        Seconds after which a call stops training.
    dtype : "float32", "float64" or None
        None keeps float32 input as it is, and takes anything else as float64.
    n_jobs : int, optional
        The most threads. None means as many allowed cores as pay off.
    class_weight : "balanced" or dict, optional
        Multiplies the sample weights of training and validation rows.

    Attributes
    ----------
    classes_ : ndarray
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. They may be edited or replaced.
    network_ : Network
        The network that holds them.
    loss_, best_loss_, loss_curve_ : float, float or None, list
        The training loss with its penalty: the latest, the least, and that of every epoch.
    validation_scores_, best_validation_score_ : list, float
        None without `early_stopping`.
    validation_loss_curve_ : list
        None without validation rows. It leaves out the penalty.
    n_iter_, t_ : int
        Epochs in the latest call, and rows seen by "adam" and "sgd" in all calls.
    stopped_by_ : str
        "converged", "max_iter", "max_fun", "stalled", "time_limit", "callback", "interrupt" or
        "divergence".
    n_features_in_, feature_names_in_, n_layers_, n_outputs_, out_activation_

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from moonlet import MLPClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = MLPClassifier(random_state=0).fit(X[:1500], y[:1500])
    >>> model.predict(X[1500:1505]).tolist()
    [1, 7, 4, 6, 3]
    """

    hidden_layer_sizes: Any = (100,)
    activation: Any = "relu"
    _: KW_ONLY
    class_weight: ClassWeight = None

    _kind = "MLPClassifier"
    loss = "log_loss"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(BaseMLP._has_partial_fit)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs all labels, as `classes`."""
        if classes is None and not self.__sklearn_is_fitted__():
            raise MoonletError("the first partial_fit needs classes=, with every label to come")
        self._train([(X, y, sample_weight)], is_partial=True, classes=classes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label of each row or, if multi-label, a 0 or 1 for each label."""
        return self._decode(self._decide(self.network_.predict(self._inputs(X))))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        outputs = self.network_.predict(self._inputs(X))
        return np.hstack([1 - outputs, outputs]) if self.n_outputs_ == 1 else outputs

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`. It stays finite where a probability rounds to 0."""
        probabilities = self.predict_proba(X)
        logs = np.log(np.maximum(probabilities, _TINY))
        if (is_tiny := probabilities < _TINY).any():
            logits = self._network.logits(self._inputs(X))
            if self.out_activation_ == "softmax":
                exact = special.log_softmax(logits, axis=1)
            else:
                is_binary = self.n_outputs_ == 1
                exact = special.log_expit(np.hstack([-logits, logits]) if is_binary else logits)
            logs[is_tiny] = exact[is_tiny]
        return logs

    def input_gradient(self, X: Any) -> np.ndarray:
        """`predict_proba`'s gradient with respect to `X`, of shape (rows, classes, features)."""
        gradients = self.network_.input_gradient(self._inputs(X))
        return np.hstack([-gradients, gradients]) if self.n_outputs_ == 1 else gradients

    @property
    def _is_multilabel(self) -> bool:
        return self.out_activation_ == "logistic" and self.n_outputs_ > 1

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.solver == "lm":
            raise MoonletError('solver "lm" is for regression. For a classifier, try "lbfgs"')

    def _learn_targets(self, y: np.ndarray, classes: Any) -> int:
        check_classification_targets(y)
        self.classes_ = _labels_in(y)
        if classes is not None and y.ndim == 1:
            self.classes_ = _labels_in(np.asarray(classes))
        is_softmax = y.ndim == 1 and len(self.classes_) > 2
        self.out_activation_ = "softmax" if is_softmax else "logistic"
        return len(self.classes_) if is_softmax or y.ndim == 2 else 1

    def _check_continuation(self, y: np.ndarray, classes: Any, is_partial: bool) -> None:
        if not is_partial and not np.array_equal(_labels_in(y), self.classes_):
            raise MoonletError(  # In scikit-learn's words, which its tests ask for.
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. Previously got {self.classes_}, `y` has {_labels_in(y)}"
            )
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise MoonletError(f"classes must stay {self.classes_}, not {np.unique(classes)}")

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Class numbers or, if multi-label, the columns of 0 and 1."""
        wanted = (self.n_outputs_,) if self._is_multilabel else ()
        if y.shape[1:] != wanted:
            raise MoonletError(
                f"y must have shape {(len(y), *wanted)} for this model, not {y.shape}"
            )
        if self._is_multilabel:
            if not ((y == 0) | (y == 1)).all():
                raise MoonletError(
                    "a y with several columns is multi-label: only 0 and 1 may occur"
                )
            return y
        try:
            order = self.classes_.argsort()  # The user may have renamed them.
            numbers = order.take(self.classes_.searchsorted(y, sorter=order), mode="clip")
            unknown = y[self.classes_[numbers] != y]
        except TypeError:  # Text against numbers.
            unknown = y
        if len(unknown):
            raise MoonletError(
                f"y holds {unknown.item(0)!r}, not among the classes {self.classes_}"
            )
        return numbers

    def _decode(self, targets: np.ndarray) -> np.ndarray:
        if targets.ndim == 2:
            return targets.astype(int)
        return self.classes_.take(targets, mode="clip")  # One class still has an output.

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        """The targets that these outputs favour."""
        if self.out_activation_ == "softmax":
            return outputs.argmax(1)
        return (outputs.ravel() if self.n_outputs_ == 1 else outputs) > 0.5

    def _score_outputs(self, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> float:
        is_right = self._decide(outputs) == targets
        is_right = is_right.all(axis=1) if self._is_multilabel else is_right
        return float(np.average(is_right, weights=weights))

    def _strata(self, targets: np.ndarray) -> np.ndarray | None:
        """As in scikit-learn, only a problem with two classes is stratified."""
        return np.where(targets, "True", "False") if self.n_outputs_ == 1 else None

    def _reweigh(self, sets: list[Samples], is_partial: bool) -> list[Samples]:
        class_weight = self.class_weight
        if class_weight is None:
            return sets
        if self._is_multilabel:
            raise MoonletError("class_weight needs one label for each row; use sample_weight")
        if is_partial and class_weight == "balanced":
            raise MoonletError(
                'partial_fit sees too few rows for class_weight="balanced"; pass a dict instead'
            )
        if isinstance(class_weight, Mapping):
            numbers = {label: number for number, label in enumerate(self.classes_.tolist())}
            unknown = [label for label in class_weight if label not in numbers]
            # A fold may lack a class. A wrong name also leaves some class without a weight.
            if unknown and not all(label in class_weight for label in numbers):
                raise MoonletError(
                    f"class_weight names {unknown[0]!r}, but the classes are {self.classes_}"
                )
            class_weight = {number: class_weight.get(label, 1) for label, number in numbers.items()}
        table = weights_of_classes(class_weight, sets[0].y, len(self.classes_), sets[0].weights)
        return [rows.reweighted(table[rows.y]) for rows in sets]


def _labels_in(y: np.ndarray) -> np.ndarray:
    return np.unique(y) if y.ndim == 1 else np.arange(y.shape[1])
