"""The fit loop: epochs, callbacks, the time limit and the history."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from moonlet.errors import DivergenceError, MoonletError
from moonlet.network.callbacks import CallbackList, Progress
from moonlet.network.history import History
from moonlet.network.job import Job
from moonlet.network.solvers.scaling import objective_for
from moonlet.network.stack import OptimizerState, Stack
from moonlet.network.train.descent import Descent, spec_of
from moonlet.network.train.trainer import Trainer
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
        def callbacks_for(figures: Sequence[str]) -> CallbackList:
            return CallbackList(
                Progress(network, History(figures), optimizer, job.epochs), callbacks
            )

        if isinstance(optimizer, Optimizer):
            with (
                self._descent(job, optimizer) as descent,
                callbacks_for(descent.figures) as callback_list,
            ):
                try:
                    reason = _run_epochs(descent, callback_list, job.deadline)
                except DivergenceError:
                    self.forget_optimizer()  # Its moments and buffers hold NaN.
                    raise
                callback_list.progress.history.stopped_by = reason
        elif isinstance(optimizer, Solver):
            objective = objective_for(self.stack, job, optimizer)
            self._prepare_state_for(optimizer)
            with callbacks_for(objective.figures) as callback_list:
                callback_list.progress.history.stopped_by = objective.solve(callback_list.record)
        else:
            raise MoonletError(
                f"optimizer must be an object such as Adam() or SGD(0.1), not {optimizer!r}"
            )
        return callback_list.progress.history

    def forget_optimizer(self) -> None:
        self.stack.optimizer_state = OptimizerState(
            "", self.stack.mirror(0), epochs=self.stack.optimizer_state.epochs
        )
        self._trainer = None

    def _prepare_state_for(self, optimizer: Optimizer | Solver) -> None:
        """Start fresh moments, unless the present ones belong to this kind of optimiser."""
        stack, name, moments = self.stack, optimizer.kind, optimizer.moments
        if (stack.optimizer_state.optimizer, len(stack.optimizer_state.moments)) != (name, moments):
            stack.optimizer_state = OptimizerState(
                name, stack.mirror(moments), epochs=stack.optimizer_state.epochs
            )

    def _descent(self, job: Job, optimizer: Optimizer) -> Descent:
        self._prepare_state_for(optimizer)
        stack, trainer, spec = self.stack, self._trainer, spec_of(job, optimizer)
        if (
            trainer is None
            or trainer.spec != spec
            or trainer.moments is not stack.optimizer_state.moments
        ):
            trainer = self._trainer = Trainer(stack, spec, stack.optimizer_state.moments)
        return Descent(trainer, job, stack.optimizer_state)


def _run_epochs(descent: Descent, callback_list: CallbackList, deadline: float) -> str:
    """Returns why training stopped."""
    progress = callback_list.progress
    while progress.epoch < progress.epochs:
        epochs_before = descent.state.epochs
        try:
            figures = descent.advance(progress.optimizer, callback_list.due_in())
        except KeyboardInterrupt:  # Epochs completed before Ctrl-C belong in the history too.
            if completed := descent.state.epochs - epochs_before:
                callback_list.record(descent.trainer.means(completed))
            raise
        if figures.size and callback_list.record(figures):
            return "callback"
        if time.perf_counter() > deadline and progress.epoch < progress.epochs:
            return "time_limit"
    return "epochs"
