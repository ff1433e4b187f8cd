"""The members of one fit: how each is set up and trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.dataset.sharding import ShardLayout
from moonlet.features.encoder import Encoder
from moonlet.features.target import Target
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.building import build
from moonlet.tabular.members.recipe import Entry, Lineup, Recipe
from moonlet.tabular.members.schedule import Round, plan_rounds
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.members.validation import ValidationHistory
from moonlet.tabular.splitting.folds import NO_FOLD, Method, Split

_WARM_UP_ROWS = 512


@dataclass(frozen=True)
class Bagging:
    """A lineup for one table, ready to be trained."""

    lineup: Lineup
    seeds: Sequence[int]
    """One for each member that may come to be trained."""
    encoder: Encoder
    target: Target
    sample: Examples
    validation: Examples | None
    split: Split

    def train_member(
        self,
        layout: ShardLayout,
        run_round: Callable[[MemberTrainer, Round, Budget], None],
        attach: Callable[[int, MemberTrainer], None] | None,
        entries: Sequence[Entry],
        earlier: int,
        at: int,
        budget: Budget,
    ) -> MemberTrainer:
        """Train `entries[at]`, which follow `earlier` members. `attach` is a checkpoint's.

        Given all but its last two arguments, this is an executor's task.
        """
        (recipe, fold), number = entries[at], earlier + at
        fold = self.split.fold_for(fold)
        checked, own = self.split.checked_by(fold), self.split.learned_by(fold)
        held = (self.validation or self.sample).take(checked)
        if self.validation is None:
            held = held._replace(X=self.encoder.as_if_new(held.X))
        network = build(recipe, self.encoder, self.target, self.sample, own, self.seeds[number])
        history = ValidationHistory(held, self.split.folds.half[checked], network, recipe.loss)
        member = MemberTrainer(recipe, network, history, fold, checked)
        if attach:
            attach(number, member)
        # Single rows are held out from the sample alone, but groups and times from the whole table.
        among = layout.rows if self.split.method is Method.ROWS else len(self.sample.X)
        training_share = 1 - (len(self.sample.X) - len(own)) / among
        rounds = plan_rounds(recipe, layout, training_share, at / len(entries), self.seeds[0])
        member.train(rounds, run_round, budget)
        member.network.reset_optimizer()  # Frees its buffers while the others train.
        return member

    def warm_up(self) -> None:
        """Compile or load every kernel, so that a time limit is spent on training."""
        own = np.arange(min(len(self.sample.X), _WARM_UP_ROWS))
        for recipe in {(r.basis, r.activation, r.loss): r for r, _ in self.lineup.members}.values():
            self.train_pilot(recipe, own, self.sample.take(own), epochs=1)

    def train_pilot(
        self, recipe: Recipe, own: np.ndarray, held: Examples, epochs: int
    ) -> ValidationHistory:
        """Try a recipe on the rows `own` of the sample, with a network that is not kept."""
        network = build(recipe, self.encoder, self.target, self.sample, own, self.seeds[0])
        history = ValidationHistory(held, np.zeros(len(held.X), int), network, recipe.loss)
        pilot = MemberTrainer(recipe, network, history, NO_FOLD, np.empty(0, int))
        pilot.run_round(self.sample.take(own), Round([], epochs), Budget())
        return history
