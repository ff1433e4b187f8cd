"""Plain words for a run that has gone wrong."""

from typing import Any

import numpy as np

from moonlet.playground.run import Run
from moonlet.playground.settings import Training

_WORSE = 1.5  # A loss this many times its starting value is no mere wobble.
_RECENT = 8  # Spans of the curve. With just the latest epoch, the message would flicker.
_OVERSHOOT = (
    "Each update moves the weights downhill by a step that grows with the learning rate. A step "
    "that is too long jumps over the valley and lands higher up on the other side"
)


def advise(run: Run, training: Training, hidden: list[np.ndarray]) -> dict[str, Any] | None:
    """A title, an explanation and settings worth trying. `hidden` has each hidden layer's maps."""
    slower = {"rate": f"{training.rate / 10:g}"}
    remedy = {"label": f"Start again at rate {slower['rate']}", "settings": slower}
    if run.diverged:
        text = (
            f"{_OVERSHOOT}, where the slope is steeper, so the next step is longer still. At rate "
            f"{training.rate:g} the numbers outgrew what a computer can hold. Nothing is broken."
        )
        if training.optimizer == "sgd" and training.rate * training.l2 > 2:
            text = (
                "The penalty pulls each weight towards zero by rate times penalty times its size. "
                f"Here that is {training.rate * training.l2:g} times its size, so each pull throws "
                "the weight further out on the other side, until it overflows. Nothing is broken."
            )
        text += " The page shows the network as it was before that epoch."
        return {"title": f"Training diverged in epoch {run.epoch + 1:,}", "text": text} | remedy
    if not run.epoch:
        return None
    if run.curves.high[-_RECENT:, 0].max() > _WORSE * run.first_loss:
        text = f"{_OVERSHOOT}. The loss has climbed well above where it began."
        return {"title": "Training is diverging", "text": text} | remedy
    for number, outputs in enumerate(hidden, 1):
        if np.ptp(outputs, axis=0).max() < 1e-9:
            text = (
                "Every unit in it gives the same output for every point, so the layers after it "
                "learn nothing about the data. Steps that are too long can push units to where "
                "their activation is flat, and a heavy penalty can shrink their weights to zero."
            )
            if training.l2:
                remedy = {"label": "Start again with no penalty", "settings": {"l2": "0"}}
            return {"title": f"Hidden layer {number} has gone flat", "text": text} | remedy
    return None
