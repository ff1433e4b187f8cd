"""A member's schedule, as pure functions: its rounds over the shards, and its rates.

Progress is the share of a member's training that is done, from 0 to 1.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moonlet.dataset.sharding import ShardLayout
from moonlet.tabular.members.recipe import Recipe

CHECKS = 16
"""How often in its training a member is checked on its held-out rows."""


class Round(NamedTuple):
    """Epochs over one shard, which take a member's progress from `start` to `end`."""

    shards: list[int]
    """One for each replica: a copy of the member, whose result is averaged with the others'."""
    epochs: int
    start: float = 0.0
    end: float = 1.0


def plan_rounds(
    recipe: Recipe, layout: ShardLayout, training_share: float, offset: float, seed: int
) -> list[Round]:
    """`training_share` is that of the rows that the member learns from.

    Members take the shards in one order, each from its own `offset` between 0 and 1. So between
    them they meet every row, even if each meets only some.
    """
    batches = max(1, math.ceil(layout.rows / layout.shards * training_share / recipe.batch - 1e-9))
    passes = max(1, round(recipe.steps / batches))
    if layout.shards == 1:
        return [Round([0], passes)]
    epochs = max(1, min(layout.shard_rows * layout.shards // layout.rows, -(-passes // CHECKS)))
    count, own = max(1, round(passes / epochs)), layout.shards // layout.replicas
    random = np.random.default_rng(seed)
    laps = [np.roll(random.permutation(own), int(offset * own)) for _ in range(0, count, own)]
    return [
        Round(list(range(shard, layout.shards, own)), epochs, at / count, (at + 1) / count)
        for at, shard in enumerate(np.concatenate(laps)[:count].tolist())
    ]


def adapted(recipe: Recipe, layout: ShardLayout, members: int) -> Recipe:
    """With steps enough for two members to meet each row, and with its replicas allowed for.

    Averaging replicas cuts the noise, which allows fewer and larger steps, but not in proportion.
    """
    steps = max(recipe.steps, 2 * layout.rows // members // recipe.batch)
    gain = layout.replicas ** (1 / 3)
    return replace(recipe, steps=round(steps / gain), rate=recipe.rate * gain)


def rate_at(progress: np.ndarray) -> np.ndarray:
    """A short rise, and then down to zero along half a cosine."""
    return np.minimum(0.02 + 20 * progress, 1) * (0.5 + 0.5 * np.cos(np.pi * progress))


def regularization_at(progress: np.ndarray) -> np.ndarray:
    """Full dropout and decay for the first half, fading to none."""
    return 0.5 + 0.5 * np.cos(np.pi * np.maximum(2 * progress - 1, 0))


def check_at(number: int) -> float:
    """When a check is due. They are denser at first, since a noisy table is soon learned."""
    return ((number + 1) / CHECKS) ** 1.5


def even_batch(rows: int, batch: int) -> int:
    """About `batch`, such that an epoch does not end on a few rows, whose gradient is noise."""
    batches = -(-rows // batch)
    size = -(-rows // batches)
    whole_vectors = -(-size // 16) * 16
    return whole_vectors if rows - (batches - 1) * whole_vectors > size // 2 else size
