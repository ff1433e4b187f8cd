"""`Network`, the public face of the engine."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from moonlet import modelfile
from moonlet.engine.threads import allowed_threads
from moonlet.layers import Layer
from moonlet.network import storage
from moonlet.network.arrays import ClassWeight
from moonlet.network.callbacks import Every, Progress
from moonlet.network.fitter import Fitter
from moonlet.network.history import History
from moonlet.network.job import LossChoice, Shuffle, check_job
from moonlet.network.predictor import Predictors
from moonlet.network.review import warn_if_useless
from moonlet.network.seeds import as_random_state
from moonlet.network.stack import Stack
from moonlet.network.train.gradient import Gradient
from moonlet.optimizers import Adam, Optimizer, Schedule
from moonlet.optimizers.solver import Solver
from moonlet.pickling import PickledByName, check_version


class Network(PickledByName):
    """A multi-layer perceptron, spelled out. It scales and encodes nothing.

    Parameters
    ----------
    inputs : int
        The number of columns of `X`.
    layers : list of Layer
        From first to last. The network keeps its own copies, in `layers`.
    dtype : "float32" or "float64"
    random_state : int, RandomState, Generator or None
        Draws the starting weights, layer by layer, and then seeds shuffling and dropout.
    n_jobs : int or None
        The most threads to use; None means as many allowed cores as pay off. Results do not
        depend on it.

    Examples
    --------
    >>> from moonlet import Adam, Dense, Network
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> net = Network(2, [Dense(8, "tanh"), Dense(1, "sigmoid")], random_state=0)
    >>> history = net.fit(X, y, optimizer=Adam(0.05), epochs=200)
    >>> net.predict(X).round().ravel().tolist()
    [0.0, 1.0, 1.0, 0.0]
    """

    def __init__(
        self,
        inputs: int,
        layers: Sequence[Layer],
        dtype: Any = "float32",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        allowed_threads(n_jobs)
        stack = Stack(inputs, layers, dtype)
        random = np.random.RandomState() if random_state is None else as_random_state(random_state)
        for layer in stack.layers:
            layer.initialize(random)
        stack.mark_starting_weights()
        stack.reseed(int(random.randint(2**62, dtype=np.int64)))
        self._adopt(stack, n_jobs)

    @classmethod
    def blank(cls, inputs: int, layers: Sequence[Layer], dtype: Any, seed: int = 0) -> Self:
        """A network with every parameter at zero, for a caller that has weights of its own."""
        network = cls.__new__(cls)
        network._adopt(Stack(inputs, layers, dtype), None)
        network.stack.reseed(seed)
        return network

    def _adopt(self, stack: Stack, n_jobs: int | None) -> None:
        self.stack, self.n_jobs = stack, n_jobs
        self._fitter, self._predictors = Fitter(stack), Predictors(stack)

    @property
    def layers(self) -> tuple[Any, ...]:
        return self.stack.layers

    @property
    def inputs(self) -> int:
        return self.stack.inputs

    @property
    def outputs(self) -> int:
        return self.stack.outputs

    @property
    def dtype(self) -> np.dtype:
        return self.stack.dtype

    def __repr__(self) -> str:
        return f"Network({self.inputs}, {list(self.layers)}, dtype={self.dtype.name!r})"

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        loss: LossChoice = None,
        optimizer: Optimizer | Solver | None = None,
        epochs: int = 100,
        batch_size: int | None = None,
        validation: Sequence[Any] | None = None,
        metrics: Sequence[str] = (),
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
        shuffle: Shuffle = True,
        l2: float = 0.0,
        per_batch: bool = False,
        regularization_schedule: Schedule | None = None,
        callbacks: Sequence[Callable[[Progress], Any]] = (),
        time_limit: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        warn: bool = True,
    ) -> History:
        """Train from the current weights.

        With the same kind of optimiser as last time, its moments and the shuffle continue too,
        so two fits of five epochs equal one of ten. Ctrl-C leaves the weights after a whole update.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, inputs)
        y : array of shape (rows, outputs) or (rows,)
            For a softmax output, class numbers from 0 will do.
        loss : str, Loss or function, optional
            "squared_error", "absolute_error", "huber", "quantile", "gamma", "tweedie",
            "binary_cross_entropy", "softmax_cross_entropy" or "poisson". The last three are the
            defaults for a sigmoid, softmax and exp output; otherwise it is the first. Or write
            your own in NumPy, such as `lambda output, target: np.abs(output - target) ** 1.5`.
            Each is summed over the outputs and averaged over the rows.
        optimizer : optional
            `Adam()` by default, or `SGD`. `LBFGS` and `LevenbergMarquardt` take all rows at once,
            count each iteration as an epoch, and stop when they have converged.
        epochs : int
        batch_size : int, optional
            None takes all rows at once.
        validation : (X, y) or (X, y, sample_weight), optional
            Rows to score after each epoch.
        metrics : list of str
            Any of "accuracy", "mean_squared_error" and "mean_absolute_error".
        sample_weight : array of shape (rows,), optional
            Only their ratios matter.
        class_weight : "balanced" or dict, optional
            Multiplies the weights of training and validation rows.
        shuffle : bool or callable
            A callable is given the number of rows, and returns the next epoch's order.
        l2 : float
            Adds `l2 / 2` times the sum of the squared weights, biases apart, to what is minimised.
        per_batch : bool
            scikit-learn's convention: divide each batch's loss, and `l2` too, by the sum of
            that batch's sample weights.
        regularization_schedule : callable, optional
            A factor from 0 to 1 on dropout rates and weight decay, such as `CosineDecay()`.
        callbacks : list of callables
            Each is given a `Progress` after every epoch, and stops training by returning True.
            See also `EarlyStopping` and `Every`.
        time_limit : float, optional
            Seconds after which to stop, even in mid-epoch.
        n_jobs : int, optional
            Overrides the network's.
        verbose : bool
            Print about ten lines of progress.
        warn : bool
            Warn if a regression of several epochs ends no better than predicting the mean.

        Raises
        ------
        DivergenceError
            If the loss or a weight becomes infinite or NaN. Recent finite weights are kept.
        """
        job = check_job(
            self.stack,
            X,
            y,
            loss=loss,
            epochs=epochs,
            batch_size=batch_size,
            validation=validation,
            metrics=metrics,
            sample_weight=sample_weight,
            class_weight=class_weight,
            shuffle=shuffle,
            l2=l2,
            per_batch=per_batch,
            regularization_schedule=regularization_schedule,
            time_limit=time_limit,
            n_jobs=self.n_jobs if n_jobs is None else n_jobs,
        )
        if verbose:
            report = Every(
                max(1, epochs // 10), lambda p: print(f"epoch {p.epoch}  {p.history.summary()}")
            )
            callbacks = [report, *callbacks]
        history = self._fitter.fit(self, job, Adam() if optimizer is None else optimizer, callbacks)
        if warn and epochs > 1 and self.stack.last.activation not in ("sigmoid", "softmax"):
            warn_if_useless(self.predict, job.loss, job.training)
        return history

    def reset_optimizer(self) -> None:
        """Make the next `fit` start with fresh moments."""
        self._fitter.forget_optimizer()

    def predict(self, X: Any) -> np.ndarray:
        """The last layer's output, of shape (rows, outputs)."""
        return self._predictors.run(X, len(self.stack.layers), "values", self.n_jobs)

    def logits(self, X: Any) -> np.ndarray:
        """The last layer's output before its activation."""
        return self._predictors.run(X, len(self.stack.layers), "logits", self.n_jobs)

    def output_of(self, layer: int, X: Any) -> np.ndarray:
        """The output of `layers[layer]`, of shape (rows, units)."""
        return self._predictors.run(X, range(len(self.layers))[layer] + 1, "values", self.n_jobs)

    def activations(self, X: Any) -> list[np.ndarray]:
        """Every layer's output, from first to last. The last equals `predict(X)`."""
        return [self.output_of(layer, X) for layer in range(len(self.layers))]

    def input_gradient(self, X: Any) -> np.ndarray:
        """The gradient of each output with respect to each input, of shape (rows, outputs, inputs).

        Examples
        --------
        >>> from moonlet import Dense, Network
        >>> net = Network(2, [Dense(1)])
        >>> net.layers[0].weights = [[3], [-2]]
        >>> net.input_gradient([[5, 5]]).tolist()
        [[[3.0, -2.0]]]
        """
        gradients = self._predictors.run(X, len(self.stack.layers), "gradients", self.n_jobs)
        return gradients.reshape(-1, self.outputs, self.inputs)

    def gradients(
        self,
        X: Any,
        y: Any,
        *,
        loss: LossChoice = None,
        sample_weight: Any = None,
        l2: float = 0.0,
    ) -> list[dict[str, np.ndarray]]:
        """The loss's gradient over these rows, with respect to every parameter. Dropout is off.

        Returns a dict for each layer. A `Dense` layer's has "weights" and, if it has one, "bias",
        shaped like those attributes.
        """
        job = check_job(
            self.stack, X, y, loss=loss, sample_weight=sample_weight, l2=l2, n_jobs=self.n_jobs
        )
        _, flat = Gradient(self.stack, job)()
        return [
            {
                name: p.view(flat)[0 if name == "bias" else slice(None)].copy()
                for name, p in layer.parameters.items()
            }
            for layer in self.layers
        ]

    def save(self, path: str | os.PathLike[str], *, training_state: bool = True) -> None:
        """Write a file that `moonlet.load` opens.

        Without `training_state` it is up to three times smaller, and a later fit starts with
        fresh moments.
        """
        modelfile.write(path, "Network", *self.describe(training_state))

    def describe(self, training_state: bool = True) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The network as JSON values and named arrays."""
        return storage.describe(self.stack, training_state)

    @classmethod
    def rebuild(cls, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `describe`, which checks everything it is given."""
        network = cls.__new__(cls)
        network._adopt(storage.rebuild(description, arrays), None)
        return network

    def __getstate__(self) -> tuple[Any, ...]:
        return modelfile.FORMAT_VERSION, *self.describe(), self.n_jobs

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state[0])
        _, description, arrays, n_jobs = state
        self._adopt(storage.rebuild(description, arrays), n_jobs)
