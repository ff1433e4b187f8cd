"""The fit loop: epochs, callbacks, the time limit and the history."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from moonlet.errors import DivergenceError, MoonletError
from moonlet.network.callbacks import Callback, Every, Progress
from moonlet.network.descent import Descent, blueprint_of
from moonlet.network.history import History
from moonlet.network.job import Job
from moonlet.network.stack import Memory, Stack
from moonlet.network.trainer import Trainer
from moonlet.optimizers import Optimizer


class Fitter:
    """Fits one network. It keeps its latest trainer, which costs more to build than a small fit."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self._trainer: Trainer | None = None

    def fit(
        self,
        network: Any,
        job: Job,
        optimizer: Optimizer,
        callbacks: Sequence[Callable[[Progress], Any]],
    ) -> History:
        if not isinstance(optimizer, Optimizer):
            raise MoonletError(
                f"optimizer must be an object such as Adam() or SGD(0.1), not {optimizer!r}"
            )
        watchers = [c if isinstance(c, Callback) else Every(1, c) for c in callbacks]
        with self._descent(job, optimizer) as descent:
            progress = Progress(network, History(descent.figures), optimizer, job.epochs)
            for watcher in watchers:
                watcher.begin(progress)
            try:
                progress.history.stopped_by = _run_epochs(descent, progress, watchers, job.deadline)
            except DivergenceError:
                self.forget_optimizer()  # Its moments and buffers hold NaN.
                raise
            finally:
                for watcher in watchers:
                    watcher.end(progress)
        return progress.history

    def forget_optimizer(self) -> None:
        self.stack.memory = Memory("", self.stack.mirror(0), epochs=self.stack.memory.epochs)
        self._trainer = None

    def _descent(self, job: Job, optimizer: Optimizer) -> Descent:
        stack, name, blueprint = self.stack, type(optimizer).__name__, blueprint_of(job, optimizer)
        if (stack.memory.optimizer, len(stack.memory.moments)) != (name, optimizer.moments):
            stack.memory = Memory(name, stack.mirror(optimizer.moments), epochs=stack.memory.epochs)
        trainer = self._trainer
        if (
            trainer is None
            or trainer.blueprint != blueprint
            or trainer.moments is not stack.memory.moments
        ):
            trainer = self._trainer = Trainer(stack, blueprint, stack.memory.moments)
        return Descent(trainer, job, stack.memory)


def _run_epochs(
    descent: Descent, progress: Progress, watchers: list[Callback], deadline: float
) -> str:
    """Returns why training stopped."""
    while progress.epoch < progress.epochs:
        due = min([progress.epochs - progress.epoch, *(w.due_in(progress) for w in watchers)])
        figures = descent.advance(progress.optimizer, due)
        progress.history.extend(figures)
        if figures.size and any([watcher(progress) for watcher in watchers]):  # noqa: C419  # All must run.
            return "callback"
        if time.perf_counter() > deadline and progress.epoch < progress.epochs:
            return "time_limit"
    return "epochs"
