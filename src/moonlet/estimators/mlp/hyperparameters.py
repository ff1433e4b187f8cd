"""The constructor's parameters: their defaults, their checks, and what they mean to a network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count, check_number
from moonlet.errors import MoonletError
from moonlet.expressions import Expression
from moonlet.layers import Dense, Dropout, Layer
from moonlet.layers.activations import ACTIVATIONS, traced_activation
from moonlet.optimizers import SGD, Adam, Optimizer, Schedule
from moonlet.optimizers.solver import Solver

_HIDDEN_ACTIVATIONS = ["logistic", *(name for name in ACTIVATIONS if name != "exp")]
# A gradient at which L-BFGS has done its best leaves Levenberg-Marquardt digits still to gain.
_LM_TOLERANCE_FACTOR = 1e-5


@dataclass(kw_only=True, repr=False, eq=False)
class Keywords:
    """The keyword parameters that both estimators take. `MLPClassifier` describes them."""

    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    # Those that scikit-learn lacks:
    dropout: float | Sequence[float] = 0.0
    weight_decay: float = 0.0
    scoring: str | Callable[..., float] | None = None
    callbacks: Sequence[Callable[..., Any]] | None = None
    time_limit: float | None = None
    dtype: Any = None
    n_jobs: int | None = None


class Hyperparameters(Keywords):
    """The parameters, read as a network's layers and optimiser."""

    # Each estimator declares these itself, as it takes them by position in an order of its own.
    hidden_layer_sizes: Any
    activation: Any
    loss: Any

    @property
    def _is_stochastic(self) -> bool:
        return self.solver in ("adam", "sgd")

    def _check_settings(self) -> None:
        """Those that `Network` does not check, or would call by another name."""
        check_choice("solver", self.solver, ("adam", "sgd", "lbfgs", "lm"))
        check_choice("learning_rate", self.learning_rate, ("constant", "invscaling", "adaptive"))
        for name in "alpha", "power_t", "tol":
            check_number(name, getattr(self, name))
        for name in "learning_rate_init", "epsilon":
            check_number(name, getattr(self, name), least=1e-300)
        for name in "validation_fraction", "beta_1", "beta_2":
            check_number(name, getattr(self, name), below=1)
        for name in "max_iter", "max_fun":
            check_count(name, getattr(self, name))
        for name in "shuffle", "warm_start", "nesterovs_momentum", "early_stopping":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise MoonletError(f"{name} must be True or False, not {value!r}")
        if self.momentum != 1:
            check_number("momentum", self.momentum, below=1)
        if self.batch_size != "auto":
            check_count('batch_size, unless "auto",', self.batch_size)
        if self.n_iter_no_change != math.inf:
            check_count("n_iter_no_change", self.n_iter_no_change)
        if self.dtype not in (None, "float32", "float64", np.float32, np.float64):
            raise MoonletError(f'dtype must be None, "float32" or "float64", not {self.dtype!r}')
        if not isinstance(self.callbacks, list | tuple | None):
            raise MoonletError(f"callbacks must be a list of functions, not {self.callbacks!r}")

    def _hidden_sizes(self) -> list[int]:
        sizes = self.hidden_layer_sizes
        sizes = sizes if np.iterable(sizes) else [sizes]
        return [check_count("each of hidden_layer_sizes", size) for size in sizes]

    def _activations(self, depth: int) -> list[str | Expression]:
        """One for each hidden layer, as `Dense` spells it."""
        return [
            traced_activation(given)
            if callable(given)
            else dense_spelling(check_choice("activation", given, _HIDDEN_ACTIVATIONS))
            for given in _per_layer("activation", self.activation, depth)
        ]

    def _layers(self, widths: Sequence[int], out_activation: str) -> list[Layer]:
        """`widths` are those of the hidden layers, and then the output's."""
        depth, layers = len(widths) - 1, list[Layer]()
        rates = _per_layer("dropout", self.dropout, depth)
        for units, activation, rate in zip(widths, self._activations(depth), rates, strict=False):
            layers += [Dense(units, activation), *([] if rate == 0 else [Dropout(rate)])]
        return [*layers, Dense(widths[-1], dense_spelling(out_activation))]

    def _make_optimizer(self, rate: float, schedule: Schedule | None) -> Optimizer | Solver:
        decay = self.weight_decay
        if self.solver == "adam":
            return Adam(rate, self.beta_1, self.beta_2, self.epsilon, weight_decay=decay)
        if self.solver == "sgd":
            nesterov = bool(self.nesterovs_momentum)
            return SGD(rate, self.momentum, nesterov, weight_decay=decay, schedule=schedule)
        # These two load parts of SciPy that the others can do without.
        if self.solver == "lbfgs":
            from moonlet.optimizers.lbfgs import LBFGS

            return LBFGS(tolerance=self.tol, max_evaluations=self.max_fun, weight_decay=decay)
        from moonlet.optimizers.levenberg_marquardt import LevenbergMarquardt

        return LevenbergMarquardt(tolerance=self.tol * _LM_TOLERANCE_FACTOR, weight_decay=decay)


def dense_spelling(activation: str) -> str:
    return "sigmoid" if activation == "logistic" else activation


def sklearn_spelling(activation: str | Expression) -> str:
    return "logistic" if activation == "sigmoid" else str(activation)


def _per_layer(name: str, setting: Any, depth: int) -> list[Any]:
    if not isinstance(setting, list | tuple | np.ndarray):
        return [setting] * depth
    if len(setting) != depth:
        raise MoonletError(
            f"{name} must be one value, or one for each of the {depth} hidden layers, "
            f"not {setting!r}"
        )
    return list(setting)
