"""Gradient descent: runs a trainer's tape in short runs, so that Python stays in charge."""

import time

import numpy as np

from moonlet.engine.transfer import shuffle
from moonlet.errors import DivergenceError, MoonletError
from moonlet.losses import CustomLoss
from moonlet.network.arrays import Samples, is_sparse
from moonlet.network.job import Job
from moonlet.network.stack import OptimizerState
from moonlet.network.train.batch_schedule import RecordRange, ScheduledRecords
from moonlet.network.train.trainer import MAX_EPOCHS, Trainer, TrainerSpec, layouts_of
from moonlet.network.wiring.plan import forward_cycles
from moonlet.optimizers import Clock, Optimizer, Schedule

_RUN_SECONDS, _LONGEST_RUN = 0.1, 0.5
_SECONDS_PER_BYTE = 5e-9  # Each run copies and checks the weights, and must repay that.
_FIRST_RUN_CYCLES = 200_000_000
_THREADED_CYCLES = 400_000  # A shorter run would not repay waking the helpers.
_MAX_RECORDS = 4096
_MAX_ORDER = 1 << 20  # Rows shuffled in advance.


def spec_of(job: Job, optimizer: Optimizer) -> TrainerSpec:
    layouts = layouts_of(job.training, not job.shuffle), layouts_of(job.validation, True)
    rule = optimizer.rule()
    return TrainerSpec(job.loss, job.metrics, rule, job.batch, job.threads > 1, *layouts)


class Descent:
    """One job on a trainer, which lets go of the data at the end of a `with` block."""

    def __init__(self, trainer: Trainer, job: Job, state: OptimizerState) -> None:
        self.trainer, self.job, self.state = trainer, job, state
        self.figures = trainer.figures
        trainer.connect(job.training, job.validation)
        self._batch_schedule = trainer.batch_schedule
        self._cycles = 3 * forward_cycles(trainer.stack, min(job.batch, trainer.plan.piece))
        self._budget = _FIRST_RUN_CYCLES / self._cycles  # Records per run, until measured.
        self._epoch = self._record = 0
        self._batch_weights: np.ndarray | None = None

    def __enter__(self) -> "Descent":
        return self

    def __exit__(self, *_: object) -> None:
        self.trainer.disconnect()

    def advance(self, optimizer: Optimizer, most_epochs: int) -> np.ndarray:
        """Train for a moment. Returns a column of figures for each epoch completed, maybe none."""
        trainer, span = self.trainer, self._next_span(most_epochs)
        if span.first == 0:
            self._begin_epochs(span.epochs)
        scheduled = self._batch_schedule.records_for(span)
        records = self._fill_in(scheduled, optimizer)
        trainer.last_finite[:] = weights = trainer.stack.flat
        began = time.perf_counter()
        try:
            is_brief = len(records) * self._cycles < _THREADED_CYCLES
            trainer.tape.run(records, 1 if is_brief else self.job.threads)
        finally:  # Ctrl-C arrives when the tape has ended, and the counts must match the weights.
            self._record = span.last % self._batch_schedule.length
            completed = 0 if self._record else span.epochs
            self._epoch += completed
            self.state.steps += scheduled.updates
            self.state.epochs += completed
        now = time.perf_counter()
        seconds = max(_RUN_SECONDS, _SECONDS_PER_BYTE * weights.nbytes)
        seconds = min(seconds, _LONGEST_RUN, self.job.deadline - now)
        self._budget = len(records) * seconds / (now - began + 1e-9)
        figures = trainer.means(span.epochs)
        if not (np.isfinite(figures[:2]).all() and np.isfinite(weights).all()):
            epoch = self._epoch - completed + 1 + int(np.isfinite(figures[1, :-1]).sum())
            weights[:] = trainer.last_finite
            reason = _likely_reason(self.job.training, optimizer, weights)
            if isinstance(self.job.loss, CustomLoss):
                reason += ". Or your loss is not defined for some outputs, as a log of 0 is not"
            raise DivergenceError(f"training diverged in epoch {epoch}: {reason}")
        return figures[:, :completed]

    def _next_span(self, most_epochs: int) -> RecordRange:
        length, budget = self._batch_schedule.length, int(min(max(self._budget, 1), _MAX_RECORDS))
        if self._record or budget < length:
            return RecordRange(self._record, min(length, self._record + budget), 1)
        if self.job.shuffle:
            most_epochs = min(most_epochs, max(1, _MAX_ORDER // self._batch_schedule.rows))
        return RecordRange(0, length, min(most_epochs, budget // length, MAX_EPOCHS))

    def _begin_epochs(self, epochs: int) -> None:
        job, trainer = self.job, self.trainer
        trainer.totals[:, :, :epochs] = 0
        orders = self._orders(epochs) if job.shuffle else None
        if orders is not None:
            trainer.order.connect(orders)
        if job.per_batch and job.training.weights is not None:
            weights = job.training.weights[:, 0]
            weights = np.tile(weights, (epochs, 1)) if orders is None else weights[orders]
            starts = np.arange(0, job.training.rows, job.batch)
            self._batch_weights = np.add.reduceat(weights, starts, axis=1, dtype=np.float64).ravel()

    def _orders(self, epochs: int) -> np.ndarray:
        rows = self._batch_schedule.rows
        orders = np.empty((epochs, rows), np.int32)
        if not callable(self.job.shuffle):
            shuffle(orders, self.trainer.stack.seed, self.state.epochs).run()
            return orders
        for order in orders:
            order[:] = self.job.shuffle(rows)
        if orders.view(np.uint32).max() >= rows:
            raise MoonletError(f"shuffle must return row numbers from 0 to {rows - 1}")
        return orders

    def _fill_in(self, scheduled: ScheduledRecords, optimizer: Optimizer) -> np.ndarray:
        """Complete the records with each update's rate and strength of regularisation."""
        job, state, per_epoch = self.job, self.state, self._batch_schedule.batches
        records, batches, _ = scheduled
        records["step"] = steps = batches + (state.steps - batches[0])

        def factors(schedule: Schedule | None) -> np.ndarray | float:
            if schedule is None:
                return 1.0
            progress = (self._epoch * per_epoch + batches) / (job.epochs * per_epoch)
            return schedule(Clock(state.epochs + records["epoch"], progress))

        rate = optimizer.learning_rate * factors(optimizer.schedule)
        strength = factors(job.regularization_schedule)
        records["rate"] = rate * optimizer.correction(steps)
        records["decay"], records["dropout"] = rate * optimizer.weight_decay * strength, strength
        if self._batch_weights is not None:
            records, sums = records.copy(), self._batch_weights[batches]  # Later fits reuse them.
            records["scale"] = (sums > 0) / np.where(sums > 0, sums, 1)
            rows = np.minimum(job.batch, job.training.rows - batches % per_epoch * job.batch)
            records["epoch_scale"] = np.where(
                records["first_phase"] == 0, records["scale"] * rows, 1
            )
        records["penalty"] = job.l2 * records["scale"] if job.per_batch else job.l2
        return records


def _likely_reason(data: Samples, optimizer: Optimizer, weights: np.ndarray) -> str:
    if not np.isfinite(weights).all():
        return "the weights held NaN or infinity to begin with"
    rate = f"a learning rate below {optimizer.learning_rate:g}"
    for name, values in ("X", data.X.data if is_sparse(data.X) else data.X), ("y", data.y):
        if (largest := max(values.max(initial=0), -values.min(initial=0))) > 100:
            return (
                f"{name} holds values as large as {largest:.3g}. Scale it to about 1, or try {rate}"
            )
    return f"the steps are probably too large. Try {rate}"
