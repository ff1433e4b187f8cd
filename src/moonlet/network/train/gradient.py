"""The loss and its gradient over a whole data set, with the weights left as they are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from moonlet.engine import Lanes, Matrix, inline, zero
from moonlet.network.job import Job
from moonlet.network.stack import OptimizerState, Stack
from moonlet.network.train.descent import Descent, spec_of
from moonlet.network.train.trainer import Trainer
from moonlet.optimizers import Optimizer


@inline
def _keep(gradient: Lanes, rate: float, moments: Matrix, i: int) -> Lanes:
    moments[0, i] = gradient
    return zero(moments)


@dataclass(frozen=True)
class _KeepGradient(Optimizer):
    """Stands in for an optimiser, so that gradients come from the very steps that train."""

    kind = "KeepGradient"
    moments = 1

    def rule(self) -> tuple[Any, tuple[float, ...]]:
        return _keep, ()


class Gradient:
    """Evaluates a job at the stack's current weights, as often as asked. Dropout is off."""

    def __init__(self, stack: Stack, job: Job) -> None:
        self._optimizer = _KeepGradient(0.0)
        job = replace(
            job,
            batch=job.training.rows,
            shuffle=False,
            epochs=1,
            regularization_schedule=lambda _: 0.0,
        )
        state = OptimizerState("", stack.mirror(1))
        self._descent = Descent(
            Trainer(stack, spec_of(job, self._optimizer), state.moments), job, state
        )
        self.figures = self._descent.figures

    def __call__(self) -> tuple[np.ndarray, np.ndarray]:
        """An epoch's figures, and the flat gradient of loss plus penalty (a reused array)."""
        while not (figures := self._descent.advance(self._optimizer, 1)).size:
            pass
        return figures[:, 0], self._descent.state.moments[0]
