"""A member in training. It is handed rows piece by piece, and does not care where they are from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.network import Every, Network
from moonlet.network.callbacks import Progress
from moonlet.optimizers import Adam
from moonlet.optimizers.schedules import Clock
from moonlet.tabular.calibration import Checks
from moonlet.tabular.ensemble import arrays_under, prefixed
from moonlet.tabular.examples import Examples
from moonlet.tabular.member import set_rates
from moonlet.tabular.recipe import Recipe

CHECKS = 16
"""How often in its training a member should be checked on its held-out rows."""
_TICKS = 32  # How often the average of the weights is brought up to date, epochs permitting.
_MEMORY = 1 / 6  # That average reaches back over about this share of the training so far.

Pace = Callable[[np.ndarray], np.ndarray]
"""Sees the progress of the next updates, from 0 to 1, and may hurry it on."""


def rate_at(progress: np.ndarray) -> np.ndarray:
    """A short rise, and then down to zero along half a cosine."""
    return np.minimum(0.02 + 20 * progress, 1) * (0.5 + 0.5 * np.cos(np.pi * progress))


def regularization_at(progress: np.ndarray) -> np.ndarray:
    """Full dropout and decay for the first half, fading to none."""
    return 0.5 + 0.5 * np.cos(np.pi * np.maximum(2 * progress - 1, 0))


@dataclass
class Trainee:
    """Call `learn` until the spans have covered 0 to 1, with a `check` now and then.

    What is checked and kept is a running average of the weights, which has less of their noise.
    """

    recipe: Recipe
    network: Network
    checks: Checks
    progress: float = 0.0
    effort: float = 0.0
    """The updates so far, each counted by its share of the full rate."""
    on_check: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        self._average = Network.rebuild(*self.network.describe(training_state=False))
        self._averaged_at = 0.0

    @property
    def passes(self) -> int:
        """Over the rows of any call of `learn`, so far."""
        return self.network.stack.optimizer_state.epochs

    @property
    def is_check_due(self) -> bool:
        """More often at first, since a noisy table is soon learned."""
        return self.progress >= ((len(self.checks.losses) + 1) / CHECKS) ** 1.5

    def learn(
        self,
        rows: Examples,
        epochs: int = 1,
        span: tuple[float, float] = (0.0, 1.0),
        *,
        done: int = 0,
        checking: bool = False,
        pace: Pace | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = 1,
    ) -> float:
        """Pass over the rows `epochs` times, as the stretch `span` of the whole schedule.

        The first `done` of these passes were made before a checkpoint. With `checking`, it
        calls `check` itself. Returns the last pass's loss.
        """
        batch = even_batch(len(rows.X), self.recipe.batch)
        batches = -(-len(rows.X) // batch)

        def progress_at(clock: Clock) -> np.ndarray:
            # From whole updates, so that a resumed fit gets the same rates to the last bit.
            updates = done * batches + np.rint(clock.progress * (epochs - done) * batches)
            progress = span[0] + (span[1] - span[0]) * (updates / (epochs * batches))
            progress = pace(progress) if pace else progress
            self.progress = float(progress.max())
            return progress

        def rates(clock: Clock) -> np.ndarray:
            factors = rate_at(progress_at(clock))
            self.effort += float(factors.sum())
            return factors

        def tick(at: Progress) -> None:
            self.update_average()
            if checking and (self.is_check_due or at.epoch == at.epochs):
                self.check(float(at.history["loss"][-1]))

        recipe = self.recipe
        optimizer = Adam(
            recipe.rate,
            beta2=0.95,
            weight_decay=recipe.decay,
            schedule=rates,
        )
        history = self.network.fit(
            rows.X,
            rows.y,
            sample_weight=rows.weights,
            optimizer=optimizer,
            epochs=epochs - done,
            batch_size=batch,
            regularization_schedule=lambda clock: regularization_at(progress_at(clock)),
            callbacks=[Every(-(-epochs // _TICKS), tick)],
            time_limit=time_limit,
            n_jobs=n_jobs,
        )
        if checking and history.stopped_by == "time_limit":
            self.check()
        return float(history["loss"][-1]) if history.epochs else np.nan

    def check(self, training_loss: float = np.nan) -> None:
        """Score the weights on the held-out rows, and keep a snapshot of them."""
        self.update_average()
        self._average.n_jobs = 1
        self.checks.add(self._average, self.progress, training_loss)
        if self.on_check:
            self.on_check()

    def update_average(self) -> None:
        """Mix in the present weights, by the progress made since the last time."""
        gone, self._averaged_at = self.progress - self._averaged_at, self.progress
        share = min(1.0, gone / (_MEMORY * self.progress)) if self.progress else 1.0
        self._average.stack.flat += share * (self.network.stack.flat - self._average.stack.flat)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that training had changed by the latest check, for a checkpoint."""
        (network, weights), (checks, record) = self.network.describe(), self.checks.describe()
        description = {"network": network, "checks": checks, "progress": self.progress}
        return description, prefixed({"network": weights, "checks": record})

    def restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.network = Network.rebuild(description["network"], arrays_under("network.", arrays))
        self.network.n_jobs, self.progress = 1, description["progress"]
        set_rates(self.network, self.recipe)
        self.checks.restore(description["checks"], arrays_under("checks.", arrays))
        self._average = self.checks.network(self.network, max(self.checks.snapshots), 1.0)
        self._averaged_at = self.progress


def even_batch(rows: int, batch: int) -> int:
    """About `batch`, such that an epoch does not end on a few rows, whose gradient is noise."""
    batches = -(-rows // batch)
    size = -(-rows // batches)
    whole_vectors = -(-size // 16) * 16
    return whole_vectors if rows - (batches - 1) * whole_vectors > size // 2 else size
