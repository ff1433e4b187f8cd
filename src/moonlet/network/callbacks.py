"""Code that runs between epochs, to watch training or to stop it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count, check_number
from moonlet.errors import MoonletError
from moonlet.network.history import History
from moonlet.pickling import PickledByName


@dataclass
class Progress:
    """What a callback is given. It may change the network's weights, or replace `optimizer` by
    one that differs in its rate, decay or schedule."""

    network: Any
    history: History
    optimizer: Any
    epochs: int
    """The number of epochs asked for."""

    @property
    def epoch(self) -> int:
        """The number of epochs completed in this fit."""
        return self.history.epochs


class Callback(PickledByName):
    """A callback that can say when it is next due, so that training need not pause every epoch.

    A plain function of `Progress` works too, and is due after every epoch.
    """

    def begin(self, progress: Progress) -> None:
        """Called before the first epoch."""

    def due_in(self, progress: Progress) -> int:
        """The most epochs that may pass before the next call. It may come sooner."""
        return 1

    def __call__(self, progress: Progress) -> bool | None:
        """Return True to stop training."""

    def end(self, progress: Progress) -> None:
        """Called when training stops, even for Ctrl-C."""


class Every(Callback):
    """Call `function(progress)` after every `epochs` epochs and after the last. True stops it.

    Examples
    --------
    >>> from moonlet import Dense, Every, Network
    >>> report = Every(40, lambda progress: print(progress.epoch))
    >>> history = Network(1, [Dense(1)]).fit([[0], [1]], [0, 1], epochs=100, callbacks=[report])
    40
    80
    100
    """

    def __init__(self, epochs: int, function: Callable[[Progress], bool | None]) -> None:
        self.epochs, self.function = check_count("epochs", epochs), function

    def due_in(self, progress: Progress) -> int:
        return self.epochs - progress.epoch % self.epochs

    def __call__(self, progress: Progress) -> bool | None:
        is_due = progress.epoch % self.epochs == 0 or progress.epoch == progress.epochs
        return self.function(progress) if is_due else None


class CallbackList:
    """A fit's callbacks, which begin and end with a `with` block."""

    def __init__(self, progress: Progress, callbacks: Sequence[Callable[[Progress], Any]]) -> None:
        if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
            raise MoonletError(f"callbacks must be a list of functions, not {callbacks!r}")
        self.progress = progress
        self._callbacks = [c if isinstance(c, Callback) else Every(1, c) for c in callbacks]

    def __enter__(self) -> "CallbackList":
        for callback in self._callbacks:
            callback.begin(self.progress)
        return self

    def __exit__(self, *_: object) -> None:
        for callback in self._callbacks:
            callback.end(self.progress)

    def due_in(self) -> int:
        progress = self.progress
        waits = [callback.due_in(progress) for callback in self._callbacks]
        return min([progress.epochs - progress.epoch, *waits])

    def record(self, figures: np.ndarray) -> bool:
        """Add epochs to the history and call every callback. True if any asks to stop."""
        self.progress.history.extend(figures)
        wants_to_stop = [callback(self.progress) for callback in self._callbacks]
        return any(wants_to_stop)


class EarlyStopping(Callback):
    """Stop when a figure has not improved for `patience` epochs, and restore the best weights.

    Parameters
    ----------
    patience : int
    monitor : str
        A name in the `History`. An accuracy should rise; every other figure should fall.
    tolerance : float
        A smaller gain does not renew the patience.

    Attributes
    ----------
    best_epoch : int
        The number of epochs completed when the restored weights were reached.

    Examples
    --------
    >>> from moonlet import Dense, EarlyStopping, Network
    >>> net, data = Network(1, [Dense(1)]), ([[0], [1]], [0, 1])
    >>> history = net.fit(*data, validation=data, callbacks=[EarlyStopping(patience=5)])
    """

    def __init__(
        self, patience: int = 10, monitor: str = "val_loss", tolerance: float = 0.0
    ) -> None:
        self.patience, self.monitor = check_count("patience", patience), monitor
        self.tolerance = check_number("tolerance", tolerance)

    def begin(self, progress: Progress) -> None:
        check_choice("figure to monitor", self.monitor, progress.history)
        self.best_epoch = self._last_gain = 0
        self._best = math.inf
        self._weights: np.ndarray = progress.network.stack.flat.copy()

    def __call__(self, progress: Progress) -> bool:
        figure = progress.history[self.monitor][-1] * (
            -1 if self.monitor.endswith("accuracy") else 1
        )
        if figure < self._best - self.tolerance:
            self._last_gain = progress.epoch
        if figure < self._best:
            self._best, self.best_epoch = figure, progress.epoch
            self._weights[:] = progress.network.stack.flat
        return progress.epoch - self._last_gain >= self.patience

    def end(self, progress: Progress) -> None:
        if self.best_epoch:
            progress.network.stack.flat[:] = self._weights
