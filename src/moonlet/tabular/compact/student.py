"""One student: its size, the rows that it learns from, and its training."""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.features.encoder import Encoder
from moonlet.features.target import Target
from moonlet.losses import Loss
from moonlet.network import Network
from moonlet.tabular.compact.made_up import RowMaker
from moonlet.tabular.compact.quantization import quantize
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.building import build, set_rates
from moonlet.tabular.members.precise import solve, unsolved
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.schedule import Round
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.members.validation import ValidationHistory
from moonlet.tabular.members.views import views_of
from moonlet.tabular.splitting.folds import NO_FOLD

_ROWS_PER_UNIT = 2000  # Made-up rows, for each unit of the first layer.
_MOST_PER_ROW = 100  # Made-up rows for each training row. More would be much alike.
_MOST_ROWS, _MOST_CELLS, _SLAB_ROWS = 400_000, 24_000_000, 8192
_LABELLING_SHARE = 0.4  # Of a student's time, if that is limited.
_EPOCHS, _LEAST_STEPS, _BATCH = 10, 1500, 256
_MANY_INPUTS = 100  # With more, those that say little start muted.
_SOLVED_ROWS, _ITERATIONS = 2000, 400


class Size(NamedTuple):
    hidden: tuple[int, ...]
    ramps: int
    """For each number column. With none, the numbers are not embedded."""
    bits: int = 32
    is_solved: bool = False
    """By Levenberg-Marquardt, as in `precise.py`. It then has `hidden` units for each target."""


class TransferSet:
    """Training rows and then made-up ones, in the student's encoding, with the teacher's outputs.

    It grows as larger students ask for more.
    """

    def __init__(
        self, teacher: Ensemble, rows: Labelled, encoders: tuple[Encoder, Encoder], seed: int
    ) -> None:
        """`encoders` are the teacher's and the student's."""
        self._teacher, self._encoders = replace(teacher, trend=None), encoders
        self.real = self._labelled(rows, 1)
        self._make = RowMaker(rows, self.real.X, encoders[1], np.random.default_rng(seed))
        self._slabs: list[Examples] = []

    def take(self, count: int, budget: Budget) -> Examples:
        """With about `count` made-up rows, or as many as there is time for."""
        most_cells = _MOST_CELLS // (self.real.X.shape[1] + self.real.y.shape[1])
        count = min(count, _MOST_PER_ROW * len(self.real.X), _MOST_ROWS, most_cells)
        wanted = -(-count // _SLAB_ROWS) if self._make.can_vary else 0
        while len(self._slabs) < wanted:
            if budget.seconds_left < (1 - _LABELLING_SHARE) * budget.seconds:
                break
            self._slabs.append(self._labelled(self._make(min(_SLAB_ROWS, count)), budget.threads))
            budget.on_progress(0.0)
        parts = [self.real, *self._slabs[:wanted]]
        return Examples(np.vstack([p.X for p in parts]), np.vstack([p.y for p in parts]))

    def _labelled(self, rows: Labelled, threads: int) -> Examples:
        teachers, students = self._encoders
        X = teachers.transform(rows.table, rows.parts)
        outputs = self._teacher.predict(X, threads).astype(np.float32)
        X = X if students is teachers else students.transform(rows.table, rows.parts)
        return Examples(X, outputs)


@dataclass(frozen=True)
class StudentTrainer:
    """What all the students of one fit have in common. `link` and `loss` are as in `Recipe`."""

    encoder: Encoder
    target: Target
    link: str = "identity"
    loss: Loss | None = None

    def untrained(self, size: Size, rows: Examples, seed: int) -> Network:
        if size.is_solved:
            return unsolved(self._recipe(size, 0), self.encoder, self.target.outputs)
        if self.target.is_classifier:  # Screening takes classes.
            rows = rows._replace(y=rows.y.argmax(axis=1))
        own = np.arange(len(rows.X))
        return build(self._recipe(size, 0), self.encoder, self.target, rows, own, seed)

    def train(
        self,
        size: Size,
        transfer: TransferSet,
        seed: int,
        budget: Budget,
        effort: int = 1,
        start: Network | None = None,
    ) -> Network:
        """`effort` multiplies the made-up rows, and with them the steps. `start` is copied."""
        if size.is_solved:
            return self._solved(size, transfer, seed, budget)
        rows = transfer.take(effort * _ROWS_PER_UNIT * max(size.hidden[0], 32), budget)
        batches = -(-len(rows.X) // _BATCH)
        epochs = max(_EPOCHS, _LEAST_STEPS // batches)
        recipe = self._recipe(size, epochs * batches)
        network = _copy(start) if start else self.untrained(size, transfer.real, seed)
        set_rates(network, recipe)
        # The teacher's outputs have no noise to overfit, so no rows are held out to stop on.
        nothing = np.empty(0, int)
        none = Examples(rows.X[:0], nothing if self.target.is_classifier else rows.y[:0])
        history = ValidationHistory(none, nothing, network, recipe.loss)
        left = Budget(max(budget.seconds_left, 1e-9), budget.threads, budget.on_progress)
        member = MemberTrainer(recipe, network, history, NO_FOLD, nothing)
        member.run_round(rows, Round([], epochs), left)
        network = _copy(network)
        quantize(network, size.bits)
        return network

    def _solved(self, size: Size, transfer: TransferSet, seed: int, budget: Budget) -> Network:
        random, rows = np.random.RandomState(seed), transfer.take(_SOLVED_ROWS // 2, budget)
        rows = rows.take(random.permutation(len(rows.X))[:_SOLVED_ROWS])
        link = self.link if rows.y.min() > 0 else "identity"
        recipe = replace(self._recipe(size, _ITERATIONS), link=link)
        network = unsolved(recipe, self.encoder, self.target.outputs)
        deque(solve(network, recipe, rows, random, budget), maxlen=0)
        return network

    def _recipe(self, size: Size, steps: int) -> Recipe:
        return Recipe(
            size.hidden,
            rate=0.15,
            dropout=0.0,
            batch=_BATCH,
            steps=steps,
            decay=0.01,
            basis="ramp" if size.ramps else None,
            basis_size=size.ramps,
            scale_rate=1.0,
            screening=0.5 * (self.encoder.width > _MANY_INPUTS),
            mixture_rate=0.3,
            link=self.link,
            loss=self.loss,
            view=views_of(self.encoder)[-1],
        )


def _copy(network: Network) -> Network:
    """Without the optimiser's state, or any other setting of its training."""
    copy = Network.rebuild(*network.describe(training_state=False))
    copy.n_jobs = 1
    return copy
