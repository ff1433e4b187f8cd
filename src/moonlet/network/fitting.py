"""The fit loop: epochs, callbacks, the time limit and the history."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from moonlet.errors import DivergenceError, MoonletError
from moonlet.network.callbacks import Audience, Progress
from moonlet.network.descent import Descent, blueprint_of
from moonlet.network.history import History
from moonlet.network.job import Job
from moonlet.network.objective import Objective
from moonlet.network.stack import Memory, Stack
from moonlet.network.trainer import Trainer
from moonlet.optimizers import Optimizer
from moonlet.optimizers.solver import Solver


class Fitter:
    """Fits one network. It keeps its latest trainer, which costs more to build than a small fit."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._trainer: Trainer | None = None

    def fit(
        self,
        network: Any,
        job: Job,
        optimizer: Optimizer | Solver,
        callbacks: Sequence[Callable[[Progress], Any]],
    ) -> History:
        def audience_for(figures: Sequence[str]) -> Audience:
            return Audience(Progress(network, History(figures), optimizer, job.epochs), callbacks)

        if isinstance(optimizer, Optimizer):
            with (
                self._descent(job, optimizer) as descent,
                audience_for(descent.figures) as audience,
            ):
                try:
                    reason = _run_epochs(descent, audience, job.deadline)
                except DivergenceError:
                    self.forget_optimizer()  # Its moments and buffers hold NaN.
                    raise
                audience.progress.history.stopped_by = reason
        elif isinstance(optimizer, Solver):
            objective = Objective(self.stack, job, optimizer)
            self._remember_for(optimizer)
            with audience_for(objective.figures) as audience:
                audience.progress.history.stopped_by = objective.solve(audience.record)
        else:
            raise MoonletError(
                f"optimizer must be an object such as Adam() or SGD(0.1), not {optimizer!r}"
            )
        return audience.progress.history

    def forget_optimizer(self) -> None:
        self.stack.memory = Memory("", self.stack.mirror(0), epochs=self.stack.memory.epochs)
        self._trainer = None

    def _remember_for(self, optimizer: Optimizer | Solver) -> None:
        """Start fresh moments, unless the present ones belong to this kind of optimiser."""
        stack, name, moments = self.stack, type(optimizer).__name__, optimizer.moments
        if (stack.memory.optimizer, len(stack.memory.moments)) != (name, moments):
            stack.memory = Memory(name, stack.mirror(moments), epochs=stack.memory.epochs)

    def _descent(self, job: Job, optimizer: Optimizer) -> Descent:
        self._remember_for(optimizer)
        stack, trainer, blueprint = self.stack, self._trainer, blueprint_of(job, optimizer)
        if (
            trainer is None
            or trainer.blueprint != blueprint
            or trainer.moments is not stack.memory.moments
        ):
            trainer = self._trainer = Trainer(stack, blueprint, stack.memory.moments)
        return Descent(trainer, job, stack.memory)


def _run_epochs(descent: Descent, audience: Audience, deadline: float) -> str:
    """Returns why training stopped."""
    progress = audience.progress
    while progress.epoch < progress.epochs:
        epochs_before = descent.memory.epochs
        try:
            figures = descent.advance(progress.optimizer, audience.due_in())
        except KeyboardInterrupt:  # The epochs that it waited for belong in the history too.
            if completed := descent.memory.epochs - epochs_before:
                audience.record(descent.trainer.means(completed))
            raise
        if figures.size and audience.record(figures):
            return "callback"
        if time.perf_counter() > deadline and progress.epoch < progress.epochs:
            return "time_limit"
    return "epochs"
