"""A member in training. It is handed rows piece by piece, and does not care where they are from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moonlet.network import Every, Network
from moonlet.optimizers import Adam
from moonlet.optimizers.schedules import Clock
from moonlet.tabular.calibration import Checks
from moonlet.tabular.examples import Examples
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

    def learn(
        self,
        rows: Examples,
        epochs: int = 1,
        span: tuple[float, float] = (0.0, 1.0),
        *,
        check_every: int | None = None,
        pace: Pace | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        """Pass over the rows `epochs` times, as the stretch `span` of the whole schedule."""

        def progress_at(clock: Clock) -> np.ndarray:
            progress = span[0] + (span[1] - span[0]) * clock.progress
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
            epochs=epochs,
            batch_size=even_batch(len(rows.X), recipe.batch),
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


def even_batch(rows: int, batch: int) -> int:
    """About `batch`, such that an epoch does not end on a few rows, whose gradient is noise."""
    batches = -(-rows // batch)
    size = -(-rows // batches)
    whole_vectors = -(-size // 16) * 16
    return whole_vectors if rows - (batches - 1) * whole_vectors > size // 2 else size
