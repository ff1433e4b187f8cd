"""Plain words for a run that has gone wrong, and settings that are worth trying."""

from typing import Any

import numpy as np

from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.playground.run import Run, new_network
from moonlet.playground.settings import MAX_UNITS, Training

Advice = dict[str, Any]

_WORSE = 1.5  # A loss this many times its starting value is no mere wobble.
_CALM_EPOCHS = 20
_SEEDS_TRIED = 20
_ROWS_CHECKED = 500
_OVERSHOOT = (
    "Each update moves the weights downhill by a step that grows with the learning rate. A step "
    "that is too long jumps over the valley and lands higher up on the other side"
)


class Adviser:
    """Watches a run, frame by frame.

    The signs of trouble come and go from one epoch to the next. So advice stays until they have
    been absent for a while, or until the training settings change.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        # Not the whole plot: a unit that responds only in an empty corner learns nothing.
        self._rows = run.problem.training[0][:_ROWS_CHECKED]
        layer = self._flat_layer(run.network)
        self._from_the_start = self._dead_from_the_start(layer) if layer else None
        self._latest_loss = run.first_loss
        self._begin(run.problem.settings.training)

    def _begin(self, training: Training) -> None:
        """New settings are not to blame for a loss that was high before them."""
        self._training = training
        self._usual_loss = max(self.run.first_loss, self._latest_loss)
        self._overshoot: Advice | None = None
        self._flat: Advice | None = None
        self._overshoot_until = self._flat_until = 0

    def advise(self, training: Training) -> Advice | None:
        """A title, an explanation and remedies, each a label and the settings that it changes."""
        run = self.run
        if run.diverged:
            return _diverged(run.epoch + 1, training)
        if training != self._training:
            self._begin(training)
        self._latest_loss = run.losses.max()  # Only the test loss is taken after the last update.
        if run.peak_loss > self._usual_loss * (1 if self._overshoot else _WORSE):
            self._overshoot = _overshooting(training)
            self._overshoot_until = self._calm_epoch()
        elif run.epoch >= self._overshoot_until:
            self._overshoot = None
        if layer := self._flat_layer(run.network):
            self._flat = self._flat or self._from_the_start or self._gone_flat(layer, training)
            self._flat_until = self._calm_epoch()
        elif run.epoch >= self._flat_until:
            self._flat = self._from_the_start = None
        if run.problem.settings.activation == "relu":  # Its dead units are the lasting harm.
            return self._flat or self._overshoot
        return self._overshoot or self._flat

    def _calm_epoch(self) -> int:
        """The wait grows with the run, as a fast run passes thousands of epochs in a frame."""
        return self.run.epoch + max(_CALM_EPOCHS, self.run.epoch // 4)

    def _live_units(self, network: Network) -> list[int]:
        """For each hidden layer, the number of units whose output is not the same for all rows."""
        places = [place for place, layer in enumerate(network.layers) if isinstance(layer, Dense)]
        outputs = (network.output_of(place, self._rows) for place in places[:-1])
        return [int((np.ptp(values, axis=0) > 1e-9).sum()) for values in outputs]

    def _flat_layer(self, network: Network) -> int | None:
        """The number, from 1, of the first hidden layer with no live unit."""
        live = self._live_units(network)
        return live.index(0) + 1 if 0 in live else None

    def _dead_from_the_start(self, layer: int) -> Advice:
        problem, settings = self.run.problem, self.run.problem.settings
        fewest_live = {
            seed: min(self._live_units(new_network(problem, seed))) for seed in range(_SEEDS_TRIED)
        }
        seed = max(fewest_live, key=fewest_live.__getitem__)
        wider = ",".join(str(min(max(2 * units, 8), MAX_UNITS)) for units in settings.hidden)
        remedies = [_remedy(f"Start again with seed {seed}", seed=str(seed))]
        return _advice(
            f"Hidden layer {layer} is dead from the start",
            "With these starting weights, every unit in it gives the same output for every point, "
            "so no gradient passes through it at any learning rate. Other starting weights can "
            "help, and with more units some are likely to be alive.",
            *(remedies if fewest_live[seed] else []),
            _remedy("Start again with more units", hidden=wider),
        )

    def _gone_flat(self, layer: int, training: Training) -> Advice:
        effect = (
            "Every unit in it gives the same output for every point, so the layers after it learn "
            "nothing about the data."
        )
        remedies = [_slower(training)]
        if self.run.problem.settings.activation == "relu":
            title = f"The units of hidden layer {layer} have died"
            cause = (
                "A ReLU whose sum is below zero for every point has no slope to bring it back. "
                "Long steps can push it there. A leaky ReLU always keeps a little slope."
            )
            remedies.append(_remedy("Start again with leaky ReLU", activation="leaky_relu"))
        else:
            title = f"Hidden layer {layer} has gone flat"
            cause = "Steps that are too long can push units to where their activation is flat."
        if training.l2:
            cause += " A heavy penalty can shrink the weights to zero."
            remedies.insert(0, _remedy("Start again with no penalty", l2="0"))
        return _advice(title, f"{effect} {cause}", *remedies)


def _overshooting(training: Training) -> Advice:
    text = f"{_OVERSHOOT}. The loss has climbed well above where it began."
    return _advice("Training is diverging", text, _slower(training))


def _diverged(epoch: int, training: Training) -> Advice:
    text = (
        f"{_OVERSHOOT}, where the slope is steeper, so the next step is longer still. At rate "
        f"{training.rate:g} the numbers outgrew what a computer can hold."
    )
    if training.optimizer == "sgd" and training.rate * training.l2 > 2:
        text = (
            "The penalty pulls each weight towards zero by rate times penalty times its size. "
            f"Here that is {training.rate * training.l2:g} times its size, so each pull throws "
            "the weight further out on the other side, until it overflows."
        )
    text += " Nothing is broken. The page shows the network as it was before that epoch."
    return _advice(f"Training diverged in epoch {epoch:,}", text, _slower(training))


def _advice(title: str, text: str, *remedies: dict[str, Any]) -> Advice:
    return {"title": title, "text": text, "remedies": remedies}


def _remedy(label: str, **settings: str) -> dict[str, Any]:
    return {"label": label, "settings": settings}


def _slower(training: Training) -> dict[str, Any]:
    rate = f"{training.rate / 10:g}"
    return _remedy(f"Start again at rate {rate}", rate=rate)
