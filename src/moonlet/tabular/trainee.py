"""A member in training. It is handed rows piece by piece, and does not care where they are from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from moonlet.network import Every, Network
from moonlet.optimizers import Adam
from moonlet.optimizers.schedules import Clock
from moonlet.tabular.calibration import Checks
from moonlet.tabular.ensemble import arrays_under, prefixed
from moonlet.tabular.examples import Examples
from moonlet.tabular.member import set_rates
from moonlet.tabular.recipe import Recipe

CHECKS = 16
"""How often in its training a member should be checked on its held-out rows."""

Pace = Callable[[np.ndarray], np.ndarray]
"""Sees the progress of the next updates, from 0 to 1, and may hurry it on."""


def rate_at(progress: np.ndarray) -> np.ndarray:
    """Four waves, each twice as long as the last."""
    return 0.5 - 0.5 * np.cos(2 * np.pi * np.log2(1 + 15 * progress))


def regularization_at(progress: np.ndarray) -> np.ndarray:
    """Full dropout and decay for the first half, fading to none."""
    return 0.5 + 0.5 * np.cos(np.pi * np.maximum(2 * progress - 1, 0))


@dataclass
class Trainee:
    """Call `learn` until the spans have covered 0 to 1, with a `check` now and then."""

    recipe: Recipe
    network: Network
    checks: Checks
    progress: float = 0.0
    on_check: Callable[[], object] | None = None

    @property
    def passes(self) -> int:
        """Over the rows of any call of `learn`, so far."""
        return self.network.stack.memory.epochs

    def learn(
        self,
        rows: Examples,
        epochs: int = 1,
        span: tuple[float, float] = (0.0, 1.0),
        *,
        done: int = 0,
        check_every: int | None = None,
        pace: Pace | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        """Pass over the rows `epochs` times, as the stretch `span` of the whole schedule.

        The first `done` of these passes were made before a checkpoint.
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

        recipe, every = self.recipe, check_every or epochs
        optimizer = Adam(
            recipe.rate,
            beta2=0.95,
            weight_decay=recipe.decay,
            schedule=lambda clock: rate_at(progress_at(clock)),
        )
        check = Every(every, lambda at: self.check(at.history["loss"][-1]))
        history = self.network.fit(
            rows.X,
            rows.y,
            sample_weight=rows.weights,
            optimizer=optimizer,
            epochs=epochs - done,
            batch_size=batch,
            regularization_schedule=lambda clock: regularization_at(progress_at(clock)),
            callbacks=[check] if check_every else [],
            time_limit=time_limit,
            n_jobs=n_jobs,
        )
        if check_every and history.stopped_by == "time_limit":
            self.check()

    def check(self, training_loss: float = np.nan) -> None:
        """Score the present weights on the held-out rows, and keep them if they are the best."""
        self.checks.add(self.network, self.progress, training_loss)
        if self.on_check:
            self.on_check()

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """All that training has changed, for a checkpoint."""
        (network, weights), (checks, record) = self.network.describe(), self.checks.describe()
        description = {"network": network, "checks": checks, "progress": self.progress}
        return description, prefixed({"network": weights, "checks": record})

    def restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.network = Network.rebuild(description["network"], arrays_under("network.", arrays))
        self.network.n_jobs, self.progress = 1, description["progress"]
        set_rates(self.network)
        self.checks.restore(description["checks"], arrays_under("checks.", arrays))


def even_batch(rows: int, batch: int) -> int:
    """About `batch`, such that an epoch does not end on a few rows, whose gradient is noise."""
    batches = -(-rows // batch)
    size = -(-rows // batches)
    whole_vectors = -(-size // 16) * 16
    return whole_vectors if rows - (batches - 1) * whole_vectors > size // 2 else size
