"""`MLPRegressor`: its losses and its score."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from moonlet.checks import check_choice, check_number
from moonlet.errors import MoonletError
from moonlet.estimators.mlp.base import BaseMLP
from moonlet.losses import CustomLoss, Huber, Loss, Quantile, traced_loss
from moonlet.network.arrays import Samples, as_numbers
from moonlet.network.job import LossChoice
from moonlet.network.review import warn_if_useless

_LOSSES = "squared_error", "poisson", "gamma", "tweedie", "absolute_error", "huber", "quantile"


@dataclass(repr=False, eq=False)
class MLPRegressor(RegressorMixin, BaseMLP):
    """scikit-learn's `MLPRegressor` on Moonlet's engine. The same seed gives the same model.

    Unless the solver is "lm", `X` and `y` should be of about unit size; `TabularRegressor` sees to
    that itself. `MLPClassifier` describes the attributes, and the parameters not listed here.

    Parameters
    ----------
    loss : str, Loss or function
        "squared_error"; "poisson" for counts, "gamma" for positive amounts, and "tweedie" for
        amounts that may be zero; "absolute_error" or "huber", which outliers sway less; or
        "quantile". `Huber(0.5)`, `Quantile(0.9)` and `Tweedie(1.2)` work too, and so does your
        own in NumPy, such as `lambda output, target: np.abs(output - target) ** 1.5`.
    solver : "adam", "sgd", "lbfgs" or "lm"
        "lm" is `LevenbergMarquardt`, the most precise for a small network on a smooth function.
        It stops when no gradient exceeds `tol / 100_000`.
    quantile : float
        The quantile that the "quantile" loss aims at.
    huber_delta : float
        The error beyond which the "huber" loss is linear.

    Examples
    --------
    >>> import numpy as np
    >>> from moonlet import MLPRegressor
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> model = MLPRegressor(hidden_layer_sizes=10, activation="tanh", solver="lm", random_state=0)
    >>> model.set_params(max_iter=1000).fit(X, X[:, 0] ** 2).predict([[0.5]]).round(2).tolist()
    [0.25]
    >>> model.input_gradient([[0.5]]).round(1).tolist()
    [[1.0]]
    """

    loss: LossChoice = "squared_error"
    hidden_layer_sizes: Any = (100,)
    activation: Any = "relu"
    _: KW_ONLY
    quantile: float = 0.5
    huber_delta: float = 1.0

    _kind = "MLPRegressor"

    @available_if(BaseMLP._has_partial_fit)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows."""
        self._train([(X, y, sample_weight)], is_partial=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions of shape (rows,), or (rows, outputs) if there are several."""
        return self._decode(self.network_.predict(self._inputs(X)))

    def input_gradient(self, X: Any) -> np.ndarray:
        """`predict`'s gradient with respect to `X`: its shape, and then an axis of features."""
        gradients = self.network_.input_gradient(self._inputs(X))
        return gradients[:, 0] if self.n_outputs_ == 1 else gradients

    def _network_loss(self) -> Loss:
        if isinstance(self.loss, Loss):
            check_choice("loss", self.loss.name, _LOSSES)
            return self.loss
        if callable(self.loss):
            return CustomLoss(traced_loss(self.loss))
        if check_choice("loss", self.loss, _LOSSES) == "quantile":
            return Quantile(self.quantile)
        if self.loss == "huber":
            return Huber(check_number("huber_delta", self.huber_delta, least=1e-30))
        return Loss.by_name[str(self.loss)]()

    @property
    def _loss_divisor(self) -> int:
        """scikit-learn descends the sum over the outputs, but for Poisson alone reports it."""
        return 1 if self.out_activation_ == "exp" else self.n_outputs_

    def _learn_targets(self, y: np.ndarray, classes: Any) -> int:
        self.out_activation_ = self._network_loss().activation or "identity"
        return y[0].size if y.ndim == 2 else 1

    def _check_continuation(self, y: np.ndarray, classes: Any, is_partial: bool) -> None:
        if (self._network_loss().activation or "identity") != self.out_activation_:
            raise MoonletError(
                "training cannot continue across a change to or from the Poisson, gamma or "
                "Tweedie loss, as their output is an exponential"
            )

    def _encode(self, y: np.ndarray) -> np.ndarray:
        targets = as_numbers("y", y).reshape(len(y), -1)
        if targets.shape[1] != self.n_outputs_:
            raise MoonletError(f"y has {targets.shape[1]} column(s), not {self.n_outputs_}")
        return targets

    def _decode(self, targets: np.ndarray) -> np.ndarray:
        return targets.ravel() if self.n_outputs_ == 1 else targets

    def _score_outputs(self, outputs: np.ndarray, targets: np.ndarray, weights: Any) -> float:
        """R², averaged over the outputs. For a constant target it is 1 if exact, and else 0."""
        error, spread = _squared_errors(outputs, targets, weights)
        unexplained = np.divide(error, spread, out=(error > 0).astype(float), where=spread > 0)
        return float(1 - unexplained.mean())

    def _review(self, rows: Samples) -> None:
        warn_if_useless(self._network.predict, self._network_loss(), rows)


def _squared_errors(outputs: np.ndarray, y: np.ndarray, weights: Any) -> tuple[Any, Any]:
    """For each output, the mean squared error of the predictions and that of the mean."""
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore"):
        offsets = np.subtract(y, y[0], dtype=float)  # So that a constant has no spread at all.
        spread = offsets - np.einsum("r,ro->o", shares, offsets)
        errors = np.subtract(outputs, y, dtype=float)
        return tuple(np.einsum("r,ro->o", shares, part * part) for part in (errors, spread))
