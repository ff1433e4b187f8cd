"""One call of `fit`, with every argument checked."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.checks import check_choice, check_count, check_number
from moonlet.engine.threads import allowed_threads
from moonlet.errors import MoonletError
from moonlet.losses import CustomLoss, Loss, traced_loss
from moonlet.losses.metrics import METRICS
from moonlet.network.arrays import ClassWeight, Samples, check_samples, weigh_classes
from moonlet.network.stack import Stack
from moonlet.optimizers import Schedule

Shuffle = bool | Callable[[int], np.ndarray]
LossChoice = str | Loss | Callable[[Any, Any], Any] | None
_DEFAULT_LOSSES: dict[Any, str] = {
    "sigmoid": "binary_cross_entropy",
    "softmax": "softmax_cross_entropy",
    "exp": "poisson",
}


@dataclass
class Job:
    """What to minimise and how to feed it. `Network.fit` describes the fields."""

    loss: Loss
    training: Samples
    validation: Samples | None
    metrics: tuple[str, ...]
    epochs: int
    batch: int
    shuffle: Shuffle
    l2: float
    per_batch: bool
    regularization_schedule: Schedule | None
    deadline: float
    threads: int


def check_job(
    stack: Stack,
    X: Any,
    y: Any,
    *,
    loss: LossChoice = None,
    epochs: int = 1,
    batch_size: int | None = None,
    validation: Sequence[Any] | None = None,
    metrics: Sequence[str] = (),
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    shuffle: Shuffle = True,
    l2: float = 0.0,
    per_batch: bool = False,
    regularization_schedule: Schedule | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Job:
    deadline = (
        math.inf
        if time_limit is None
        else time.perf_counter() + check_number("time_limit", time_limit)
    )
    loss, epochs = _checked_loss(stack, loss), check_count("epochs", epochs, least=0)
    batch = math.inf if batch_size is None else check_count("batch_size", batch_size)
    if not callable(shuffle):  # The order of rows within one batch changes nothing.
        shuffle = bool(shuffle) and batch < (np.shape(y) or [0])[0]
    sets = [check_samples(stack, loss, X, y, sample_weight, in_order=not shuffle)]
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
            raise MoonletError("validation must be (X, y) or (X, y, sample_weight)")
        try:
            sets.append(check_samples(stack, loss, *validation, in_order=True))
        except MoonletError as error:
            raise MoonletError(f"in the validation data, {error}") from None
    if class_weight is not None:
        sets = weigh_classes(stack, class_weight, *sets)
    names = [metrics] if isinstance(metrics, str) else metrics
    return Job(
        loss,
        sets[0] if per_batch else with_mean_weight_of_one(sets[0]),
        None if validation is None else with_mean_weight_of_one(sets[1]),
        tuple(dict.fromkeys(check_choice("metric", name, METRICS) for name in names)),
        epochs,
        int(min(batch, sets[0].rows)),
        shuffle,
        check_number("l2", l2),
        per_batch,
        regularization_schedule,
        deadline,
        allowed_threads(n_jobs),
    )


def _checked_loss(stack: Stack, loss: LossChoice) -> Loss:
    activation = stack.last.activation
    if loss is None:
        loss = _DEFAULT_LOSSES.get(activation, "squared_error")
    if not isinstance(loss, Loss):
        loss = (
            CustomLoss(traced_loss(loss))
            if callable(loss)
            else Loss.by_name[check_choice("loss", loss, Loss.by_name)]()
        )
    if loss.activation not in (None, activation):
        raise MoonletError(
            f'{loss.name} needs the "{loss.activation}" activation last, not "{activation}"'
        )
    if activation == "softmax" and loss.activation is None:
        raise MoonletError(
            f"a softmax output is trained with softmax_cross_entropy, not {loss.name}"
        )
    return loss


def with_mean_weight_of_one(data: Samples) -> Samples:
    if data.weights is None:
        return data
    if not data.weights.any():
        raise MoonletError("every row has weight zero")
    return data._replace(
        weights=(data.weights / data.weights.mean(dtype=np.float64)).astype(data.y.dtype)
    )
