"""A member in training. It is handed rows a round at a time, and does not care where from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.dataset.examples import Examples
from moonlet.modelfile import arrays_under, prefixed
from moonlet.network import Every, History, Network
from moonlet.network.callbacks import Progress
from moonlet.optimizers import Adam
from moonlet.optimizers.schedules import Clock
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.building import set_rates
from moonlet.tabular.members.recipe import Recipe
from moonlet.tabular.members.schedule import Round, check_at, even_batch, rate_at, regularization_at
from moonlet.tabular.members.validation import ValidationHistory, within_domain

LEAST_STEPS = 100
"""A time limit leaves a member this many updates. A little late is better than useless."""
_AVERAGINGS = 32  # How often the average of the weights is brought up to date, epochs permitting.
_AVERAGED_SHARE = 1 / 6  # That average reaches back over about this share of the training so far.


def run_epochs(
    network: Network,
    recipe: Recipe,
    rows: Examples,
    round_: Round,
    budget: Budget,
    done: int = 0,
    after_epochs: Callable[[float, float], object] = lambda progress, loss: None,
) -> History:
    """Train a network through a round, of which `done` epochs were run before a checkpoint."""
    _, epochs, start, end = round_
    batch = even_batch(len(rows.X), recipe.batch)
    batches = -(-len(rows.X) // batch)

    def progress_after(updates: Any) -> Any:
        planned = start + (end - start) * (done * batches + updates) / (epochs * batches)
        return np.maximum(planned, budget.least_progress)

    def progress_at(clock: Clock) -> np.ndarray:
        # From whole updates, so that a resumed fit gets the same rates to the last bit.
        return progress_after(np.rint(clock.progress * (epochs - done) * batches))

    def report(at: Progress) -> None:
        is_last = at.epoch == at.epochs
        progress = max(end if is_last else 0, float(progress_after(at.epoch * batches)))
        after_epochs(progress, float(at.history["loss"][-1]))

    def rates(clock: Clock) -> np.ndarray:
        return rate_at(progress_at(clock))

    return network.fit(
        rows.X,
        within_domain(rows.y, recipe.loss),
        loss=recipe.loss,
        sample_weight=None if rows.weights is None else rows.weights / rows.weights.max(),
        optimizer=Adam(recipe.rate, beta2=0.95, weight_decay=recipe.decay, schedule=rates),
        epochs=epochs - done,
        batch_size=batch,
        regularization_schedule=lambda clock: regularization_at(progress_at(clock)),
        callbacks=[Every(-(-epochs // _AVERAGINGS), report)],
        time_limit=budget.seconds_left if budget.seconds < math.inf else None,
        n_jobs=budget.threads,
        warn=False,  # The ensemble is judged as a whole, on held-out rows.
    )


@dataclass(eq=False)
class MemberTrainer:
    """What is checked and kept is a running average of the weights, which has less of their noise.

    Attributes
    ----------
    fold : the one whose rows it must not learn from
    held_out : where the rows of its `history` are, in the sample or among the validation rows
    on_check : called after each check, when the member's state can be saved
    """

    recipe: Recipe
    network: Network
    history: ValidationHistory
    fold: int
    held_out: np.ndarray
    progress: float = 0.0
    on_check: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        self._average = Network.rebuild(*self.network.describe(training_state=False))

    def train(
        self,
        rounds: Sequence[Round],
        run_round: Callable[["MemberTrainer", Round, Budget], None],
        budget: Budget,
    ) -> None:
        """The member loop. It goes on from `progress`, which after a checkpoint is not 0."""
        for round_ in rounds:
            if round_.end > self.progress:
                run_round(self, round_, budget)
                self.advance(max(round_.end, budget.least_progress), math.nan, budget)

    def run_round(self, rows: Examples, round_: Round, budget: Budget) -> None:
        """Train here and now on a shard's rows."""
        if not len(rows.X):
            return
        share_done = max(0.0, self.progress - round_.start) / (round_.end - round_.start)
        done = min(round(share_done * round_.epochs), round_.epochs - 1)

        def after_epochs(progress: float, loss: float) -> None:
            self.advance(progress, loss, budget)

        run_epochs(self.network, self.recipe, rows, round_, budget, done, after_epochs)
        steps = min(self.recipe.steps, LEAST_STEPS)
        if not budget.seconds_left and self.network.stack.optimizer_state.steps < steps:
            few = rows.take(slice(None, None, -(-len(rows.X) // (steps * self.recipe.batch))))
            epochs = max(1, steps // -(-len(few.X) // self.recipe.batch))
            run_epochs(self.network, self.recipe, few, Round([], epochs), Budget())
            self.progress = 0.0  # The average starts afresh, at the next call of `advance`.

    def advance(self, progress: float, training_loss: float, budget: Budget) -> None:
        """Take note that the network has come this far, and check it if that is due."""
        if progress <= self.progress:
            return
        share = min(1.0, (progress - self.progress) / (_AVERAGED_SHARE * progress))
        self._average.stack.flat += share * (self.network.stack.flat - self._average.stack.flat)
        self.progress = progress
        if progress >= min(1.0, check_at(len(self.history.losses))):
            self.check(training_loss)
        budget.on_progress(progress)

    def check(self, training_loss: float) -> None:
        """Score the weights on the held-out rows, and keep a snapshot of them."""
        self._average.n_jobs = 1
        self.history.add(self._average, self.progress, training_loss)
        if self.on_check:
            self.on_check()

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that training had changed by the latest check, for a checkpoint."""
        (network, weights), (history, record) = self.network.describe(), self.history.describe()
        description = {"network": network, "history": history, "progress": self.progress}
        return description, prefixed({"network": weights, "history": record})

    def restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.network = Network.rebuild(description["network"], arrays_under("network.", arrays))
        self.network.n_jobs, self.progress = 1, description["progress"]
        set_rates(self.network, self.recipe)
        self.history.restore(description["history"], arrays_under("history.", arrays))
        self._average = self.history.network(self.network, max(self.history.snapshots), 1.0)
