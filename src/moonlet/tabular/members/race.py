"""The race among recipes, which spends the time where it pays.

1. Every recipe trains briefly, on the first folds.
2. The leaders that were still learning at the end train again for longer, as long as that pays.
3. The recipes that held-out rows give a fair share train on the remaining folds.

Each decision follows from held-out losses and never from the clock, so the seed fixes the result.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moonlet.dataset.sharding import Shards
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.checkpoint import Checkpoint
from moonlet.tabular.members.executor import Executor, OnProgress
from moonlet.tabular.members.recipe import Entry, Race, Recipe, in_order
from moonlet.tabular.members.schedule import adapted
from moonlet.tabular.members.selection import recipe_shares
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.splitting.folds import Method

_HALF_WAY = 0.45  # Progress, from which a recipe's further gain shows that it is still learning.
_LEAST_LEADING_SHARE = 0.1
_STAGE_SHARE = 0.4  # Of the time and of the progress that are left, for each stage but the last.
_LEAST_SECONDS = 0.1


def train_members(
    bagging: Bagging,
    shards: Shards,
    executor: Executor,
    checkpoint: Checkpoint,
    seconds: float,
    on_progress: OnProgress | None,
) -> list[MemberTrainer]:
    """The trained members that are worth keeping."""
    entries, race = bagging.lineup
    stages = _Stages(bagging, shards, executor, checkpoint, Budget(max(seconds, 1e-9)), on_progress)
    entries = [(adapted(recipe, shards.layout, len(entries)), fold) for recipe, fold in entries]
    members = stages.train(entries, is_last=race is None)
    if race is None:
        return members
    shares_of = partial(recipe_shares, is_by_time=bagging.split.method is Method.TIME)
    folds = sorted({fold for _, fold in entries})
    members += _train_longer(members, shares_of(members), race, folds, stages.train)
    shares = shares_of(members)
    kept = _best(shares, race.kept, race.least_share)
    members = [member for member in members if member.recipe in kept]
    return members + stages.train(in_order(kept, range(len(folds), race.folds)), is_last=True)


def _train_longer(
    members: Sequence[MemberTrainer],
    shares: dict[Recipe, float],
    race: Race,
    folds: Sequence[int],
    train: Callable[[list[Entry]], list[MemberTrainer]],
) -> list[MemberTrainer]:
    def is_learning(recipe: Recipe) -> bool:
        gain = _log_of_loss(members, recipe, _HALF_WAY) - _log_of_loss(members, recipe)
        return bool(recipe.hidden) and gain > race.least_gain

    leaders = [r for r in _best(shares, len(shares), _LEAST_LEADING_SHARE) if is_learning(r)]
    longer: list[MemberTrainer] = []
    for most, factor in race.extensions:
        pairs = {r: replace(r, steps=round(factor * r.steps)) for r in leaders[:most]}
        longer += train(in_order(list(pairs.values()), folds))
        both = [*members, *longer]
        gains = {
            new: _log_of_loss(both, old) - _log_of_loss(both, new) for old, new in pairs.items()
        }
        leaders = [r for r in gains if gains[r] > race.least_gain]
        leaders.sort(key=lambda recipe: -gains[recipe])
    return longer


def _log_of_loss(members: Sequence[MemberTrainer], recipe: Recipe, progress: float = 1.0) -> float:
    """Each member's least held-out loss up to `progress`, as a mean of logs over the recipe."""
    histories = [m.history for m in members if m.recipe == recipe and len(m.held_out)]
    curves = [(h.curve(0).val_loss, np.array(h.progress) <= progress) for h in histories]
    least = [loss.min(where=is_early, initial=loss[0]) for loss, is_early in curves]
    return float(np.mean(np.log(np.maximum(least, 1e-30)))) if least else math.inf


def _best(shares: dict[Recipe, float], most: int, least_share: float) -> list[Recipe]:
    ranked = sorted(shares, key=lambda recipe: -shares[recipe])
    return ranked[:1] + [recipe for recipe in ranked[1:most] if shares[recipe] >= least_share]


@dataclass
class _Stages:
    """Trains one list of members after another, under one time limit and one progress figure."""

    bagging: Bagging
    shards: Shards
    executor: Executor
    checkpoint: Checkpoint
    budget: Budget
    on_progress: OnProgress | None
    trained: int = 0
    progress: float = 0.0

    def train(self, entries: list[Entry], is_last: bool = False) -> list[MemberTrainer]:
        share, start, left = 1 if is_last else _STAGE_SHARE, self.progress, self.budget.seconds_left

        def report(done: float) -> None:
            self.progress = start + (1 - start) * share * done
            if self.on_progress:
                self.on_progress(self.progress if done < 1 or not is_last else 1.0)

        members = []
        if entries and (left > _LEAST_SECONDS or not self.trained):
            run_round = partial(self.executor.run_round, self.shards)
            attach = self.checkpoint.attach if self.checkpoint.path else None
            arguments = self.shards.layout, run_round, attach, entries, self.trained
            task = partial(self.bagging.train_member, *arguments)
            members = self.executor.map(task, len(entries), share * left, report)
        self.trained += len(entries)
        if is_last:
            report(1.0)
        return members
