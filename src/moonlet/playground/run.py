"""A network that is trained a moment at a time, with a record of how, so that it can be redone."""

import time
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.errors import DivergenceError
from moonlet.layers import Dense, Dropout, Layer
from moonlet.network import History, Network
from moonlet.optimizers import SGD, Adam, Optimizer
from moonlet.playground.curves import Curves
from moonlet.playground.problem import Problem
from moonlet.playground.settings import Training

OPTIMIZERS: dict[str, tuple[type[Optimizer], dict[str, Any]]] = {
    "sgd": (SGD, {}),
    "momentum": (SGD, {"momentum": 0.9}),
    "adam": (Adam, {}),
}


@dataclass
class Stage:
    """Consecutive epochs with the same settings."""

    training: Training
    epochs: int = 0


def new_network(problem: Problem, seed: int) -> Network:
    settings = problem.settings
    common: dict[str, Any] = {"bias": settings.bias, "init": settings.init}
    layers: list[Layer] = []
    for units in settings.hidden:
        layers.append(Dense(units, settings.activation, **common))
        if settings.dropout:
            layers.append(Dropout(settings.dropout))
    layers.append(Dense(problem.outputs, problem.activation, **common))
    # float64, as in the two recipes. One thread, as the browser needs a core too.
    return Network(len(settings.inputs), layers, "float64", seed, n_jobs=1)


class Run:
    """Many short fits equal one long one, so where the frames fall does not change the weights.

    Attributes
    ----------
    losses : the latest epoch's training and test loss; at epoch 0, those of the starting weights
    peak_loss : the highest training loss in the latest call of `advance`
    printed : for a recipe, the latest epoch's figures as `moonlet demo` names them
    diverged : whether the next epoch overflows. The weights are those from before it.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, settings = problem, problem.settings
        self.network = new_network(problem, settings.seed)
        self._printed_names = settings.recipe.PRINTED if settings.recipe else {}
        self.stages: list[Stage] = []
        self.epoch, self.diverged, self.peak_loss = 0, False, 0.0
        self.curves = Curves()
        standing_still = settings.training._replace(rate=0.0)
        self._record(self._fit(deepcopy(self.network), standing_still, 1))
        self.first_loss = self.losses[0]

    @property
    def dense(self) -> dict[int, Dense]:
        """The layers that have weights, by their place in the network."""
        layers = enumerate(self.network.layers)
        return {place: layer for place, layer in layers if isinstance(layer, Dense)}

    def advance(self, training: Training, epochs: int, seconds: float) -> None:
        """Train for `epochs` epochs, or as many as fit into `seconds`, but at least one."""
        deadline, chunk, self.peak_loss = time.perf_counter() + seconds, 1, 0.0
        while (chunk := min(chunk, epochs)) > 0 and not self.diverged:
            began = time.perf_counter()
            self._train(training, chunk)
            epochs, now = epochs - chunk, time.perf_counter()
            chunk = int(chunk * (deadline - now) / (now - began))

    def _train(self, training: Training, epochs: int) -> None:
        before = self.network.describe()
        try:
            history = self._fit(self.network, training, epochs)
        except DivergenceError:
            # Go back and take the same epochs in halves, to end on the last one that is finite.
            self.network = Network.rebuild(*before)
            self.network.n_jobs, self.diverged = 1, epochs == 1
            for part in epochs // 2, epochs - epochs // 2:
                if not self.diverged:
                    self._train(training, part)
            return
        if not self.stages or self.stages[-1].training != training:
            self.stages.append(Stage(training))
        self.stages[-1].epochs += epochs
        self.epoch += epochs
        self._record(history)

    def _fit(self, network: Network, training: Training, epochs: int) -> History:
        kind, options = OPTIMIZERS[training.optimizer]
        return network.fit(
            *self.problem.training,
            validation=self.problem.test,
            loss=self.problem.loss,
            optimizer=kind(training.rate, **options),
            epochs=epochs,
            batch_size=training.batch or None,
            l2=training.l2,
            metrics=sorted({name.removeprefix("val_") for name in self._printed_names}),
            warn=False,
        )

    def _record(self, history: History) -> None:
        losses = np.column_stack([history.loss, history.val_loss])
        self.curves.extend(losses)
        self.losses = losses[-1]
        self.peak_loss = max(self.peak_loss, history.loss.max())
        self.printed = {label: history[name][-1] for name, label in self._printed_names.items()}
