"""The tape for training: gather, forward, loss, backward and update, and then validation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from moonlet.engine import Port, Step, lanes_of
from moonlet.engine.marks import marks_for
from moonlet.engine.tape import Phase, Tape
from moonlet.layers.activations import unchanged
from moonlet.layers.base import Signal, Workspace
from moonlet.losses import Loss
from moonlet.losses.metrics import metric_step
from moonlet.network.arrays import Samples
from moonlet.network.stack import Stack
from moonlet.network.train.batch_schedule import BatchSchedule, Routines
from moonlet.network.wiring.feed import ArrayLayout, Feed, layout_of, one_hot, wire_feeds
from moonlet.network.wiring.layer_graph import wire_layers
from moonlet.network.wiring.plan import Plan, plan_forward, plan_training
from moonlet.optimizers.base import update

MAX_EPOCHS = 4096
"""The most epochs in one run of the tape."""


class TrainerSpec(NamedTuple):
    """Everything that a trainer is built for. Fits with the same spec can share one."""

    loss: Loss
    metrics: tuple[str, ...]
    rule: tuple[Any, tuple[float, ...]]
    batch: int
    is_threaded: bool
    training: tuple[ArrayLayout, ...]
    """The layouts of X, y and the weights, if any."""
    validation: tuple[ArrayLayout, ...]


def layouts_of(data: Samples | None, in_order: bool) -> tuple[ArrayLayout, ...]:
    return tuple(layout_of(array, in_order) for array in data or () if array is not None)


class Trainer:
    """Buffers and a tape with three routines: add to the gradient; add and update; validate."""

    def __init__(self, stack: Stack, spec: TrainerSpec, moments: np.ndarray) -> None:
        self.stack, self.spec, self.moments = stack, spec, moments
        self.plan = plan_training(stack, spec.batch, spec.training[0].form == "sparse")
        figures = ["loss", *spec.metrics]
        self.figures = [
            "penalty",
            *figures,
            *(f"val_{name}" for name in figures if spec.validation),
        ]
        # Each task adds into its own row, and rows are summed in order.
        self.totals = np.zeros((len(self.figures), self.plan.tasks, MAX_EPOCHS))
        self.order = Port(np.int32)
        self._training = [Feed(layout, self.order) for layout in spec.training]
        self._validation = [Feed(layout, Port(np.int32)) for layout in spec.validation]

        gradients = stack.mirror(self.plan.chunks)
        self._marks = {
            p.start: marks_for(self.plan.chunks, p.height * p.stride, stack.dtype)
            for _, _, p in stack.parameters()
            if p.is_lazy
        }
        learn = self._phases(self.plan, self._training, list(gradients), self.totals[1:])
        validate: list[Phase] = []
        # About as costly as a training record, so that a count of records measures time.
        validation_piece = max(128, 3 * min(spec.batch, self.plan.piece))
        if spec.validation:
            plan = plan_forward(stack, validation_piece, self.plan.tasks)
            validate = self._phases(
                plan, self._validation, [None] * plan.chunks, self.totals[-len(figures) :]
            )
        self.tape = Tape([*learn, Phase([self._updates(gradients)] * self.plan.tasks), *validate])
        updated = len(learn) + 1
        phases = (0, len(learn)), (0, updated), (updated, updated + len(validate))
        self._routines = Routines(*phases, self.plan.piece, validation_piece)
        self.batch_schedule = BatchSchedule(self._routines, spec.batch, 0, 0)
        self.last_finite = np.empty_like(stack.flat)
        """The weights to go back to, should training diverge."""

    def connect(self, training: Samples, validation: Samples | None) -> None:
        rows = training.rows, validation.rows if validation else 0
        if rows != (self.batch_schedule.rows, self.batch_schedule.validation_rows):
            self.batch_schedule = BatchSchedule(self._routines, self.spec.batch, *rows)
            self._divisors = np.array([[rows[name.startswith("val_")]] for name in self.figures])
        for feeds, data in (self._training, training), (self._validation, validation or ()):
            for feed, array in zip(feeds, data, strict=False):
                feed.connect(array)

    def means(self, epochs: int) -> np.ndarray:
        """The figures of this run's first epochs: a row for each name, a column for each epoch."""
        return self.totals[:, :, :epochs].sum(axis=1) / self._divisors

    def disconnect(self) -> None:
        """Let go of the user's data."""
        self.order.clear()
        for feed in self._training + self._validation:
            feed.clear()

    def _phases(
        self,
        plan: Plan,
        feeds: list[Feed],
        gradients: Sequence[np.ndarray | None],
        totals: np.ndarray,
    ) -> list[Phase]:
        spaces = [Workspace(self.stack.dtype, plan.capacity, g is not None, g) for g in gradients]
        for chunk, space in enumerate(spaces):
            space.marks = {start: marks[chunk : chunk + 1] for start, marks in self._marks.items()}
        if not self.spec.is_threaded:
            spaces = [replace(space, buffers=spaces[0].buffers) for space in spaces]
        return plan.phases(
            [self._chunk(space, feeds, totals) for space in spaces], lanes_of(self.stack.dtype)
        )

    def _chunk(self, space: Workspace, feeds: list[Feed], totals: np.ndarray) -> list[Step]:
        stack, loss = self.stack, self.spec.loss
        (inputs, targets, *given_weights), steps = wire_feeds(feeds, stack.layers[0], space)
        weights = given_weights[0] if given_weights else space.ones()
        if len(targets) < stack.outputs:
            classes, targets = targets, space.buffer(stack.outputs)
            steps.append(one_hot(classes, targets))
        graph = wire_layers(stack.layers, Signal(inputs), space)
        outputs = graph.signals[-1]
        if loss.activation or not space.backward:
            outputs = outputs._replace(chain=unchanged)
        steps += [
            *graph.forward,
            loss.step(outputs.values, targets, weights, totals[0], outputs.back),
        ]
        for name, metric_totals in zip(self.spec.metrics, totals[1:], strict=False):
            steps.append(
                metric_step(
                    name, stack.last.activation, outputs.values, targets, weights, metric_totals
                )
            )
        return steps + graph.backward

    def _updates(self, gradients: np.ndarray) -> list[Step]:
        """One step for each run of adjacent parameters that are updated alike."""
        parameters = (parameter for _, _, parameter in self.stack.parameters())
        alike = groupby(parameters, lambda p: (p.rate, p.decay, p.start if p.is_lazy else None))
        runs = [next(group) for _, group in alike]
        ends = [first.start for first in runs[1:]] + [len(self.stack.flat)]
        arrays = self.stack.flat[None], gradients, self.moments
        return [
            update(
                *self.spec.rule,
                (float(first.rate), float(first.decay)),
                *(array[:, first.start : end] for array in arrays),
                self._marks.get(first.start),
                self.totals[0],
            )
            for first, end in zip(runs, ends, strict=True)
            if not first.is_frozen
        ]
