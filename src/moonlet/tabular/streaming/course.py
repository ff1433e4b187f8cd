"""A member's way through the pieces: a list of lessons, with a check after some of them."""

import math
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from moonlet.tabular.crew import Allowance
from moonlet.tabular.recipe import Recipe
from moonlet.tabular.trainee import CHECKS, Trainee

PIECE_ROWS, PIECE_BYTES = 65_536, 10 << 20


class Pupil(NamedTuple):
    """A member, and the rows that it must not learn from."""

    trainee: Trainee
    fold: int
    held_out: np.ndarray
    """Where the rows of its checks are, in the sample or among the validation rows."""
    held_share: float
    """Of the whole table."""


class Lesson(NamedTuple):
    """Passes over some pieces, as the stretch `span` of a member's schedule."""

    pieces: list[int]
    """One for each replica: a copy of the member, whose result is averaged with the others'."""
    epochs: int
    span: tuple[float, float]


class Pieces(Protocol):
    """Shuffled records, and the means to train on them."""

    def teach(
        self, trainee: Trainee, fold: int, lessons: Sequence[Lesson], allowance: Allowance
    ) -> Generator[float]:
        """Give the lessons in turn, without the rows of `fold`. Yields each one's loss."""


@dataclass(frozen=True)
class Cut:
    """How the dealt rows are divided. Each replica has an equal run of the pieces to itself."""

    rows: int
    pieces: int
    replicas: int
    full_piece: int
    """The rows that a piece may have: fewer with replicas, so that they drift apart no further."""

    @classmethod
    def of(cls, rows: int, record_bytes: int, replicas: int, scale: int) -> Self:
        full_piece = max(256, scale * min(PIECE_ROWS, PIECE_BYTES // record_bytes) // replicas)
        return cls(rows, replicas * -(-rows // (replicas * full_piece)), replicas, full_piece)

    def lessons(self, recipe: Recipe, held_share: float, turn: float, seed: int) -> list[Lesson]:
        """Members with other `turn`s, from 0 to 1, begin elsewhere: between them they see all."""
        batches = math.ceil(self.rows / self.pieces * (1 - held_share) / recipe.batch)
        passes = max(1, round(recipe.steps / max(batches, 1)))
        epochs = max(1, min(self.full_piece * self.pieces // self.rows, -(-passes // CHECKS)))
        count, own = max(1, round(passes / epochs)), self.pieces // self.replicas
        random = np.random.default_rng(seed)
        laps = [np.roll(random.permutation(own), int(turn * own)) for _ in range(0, count, own)]
        return [
            Lesson(list(range(piece, self.pieces, own)), epochs, (at / count, (at + 1) / count))
            for at, piece in enumerate(np.concatenate(laps)[:count].tolist())
        ]


def for_replicas(recipe: Recipe, replicas: int) -> Recipe:
    """Averaging cuts the noise, which allows fewer and larger steps, but not in proportion."""
    gain = replicas ** (1 / 3)
    return replace(recipe, steps=round(recipe.steps / gain), rate=recipe.rate * gain)


def follow(pupil: Pupil, lessons: Sequence[Lesson], pieces: Pieces, allowance: Allowance) -> None:
    """Train a member from where it is, which after a checkpoint is not the beginning."""
    trainee, fold = pupil.trainee, pupil.fold
    deadline = time.perf_counter() + (allowance.time_limit or math.inf)
    lessons = [lesson for lesson in lessons if lesson.span[1] > trainee.progress]
    with closing(pieces.teach(trainee, fold, lessons, allowance)) as losses:
        for lesson, loss in zip(lessons, losses, strict=False):
            is_late = time.perf_counter() >= deadline
            trainee.progress = max(trainee.progress, lesson.span[1])
            if is_late or trainee.is_check_due or trainee.progress >= 1:
                trainee.check(loss)
            if is_late or trainee.progress >= 1:
                break
    trainee.network.reset_optimizer()  # Frees its buffers while the others train.
