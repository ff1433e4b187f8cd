"""Local training with averaging: each round, replicas of a member learn from their own pieces.

A member's weights and moments return to the client after every round. So a worker that dies takes
one round's work with it at most, besides its pieces, and Dask computes both again.
"""

import math
import threading
import uuid
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future

from moonlet.network import Network
from moonlet.tabular.crew import Allowance
from moonlet.tabular.member import set_rates
from moonlet.tabular.recipe import Recipe
from moonlet.tabular.streaming.course import Lesson
from moonlet.tabular.streaming.dealing import examples_in
from moonlet.tabular.trainee import Trainee

RETRIES = 2
"""For a task that fails because a peer died before the scheduler knew of it."""
_PATIENCE = 0.25  # Seconds between looks at whether the fit was interrupted.


class Learned(NamedTuple):
    """What a replica sends back."""

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]
    loss: float
    rows: int


class Task:
    """All that a replica needs besides its piece. As a plain object, Dask does not look into it."""

    def __init__(
        self, recipe: Recipe, network: Network, fold: int, epochs: int, span: tuple[float, float]
    ) -> None:
        self.recipe, self.state = recipe, network.describe()
        self.fold, self.epochs, self.span = fold, epochs, span


@dataclass(frozen=True)
class Rounds:
    client: Client
    pieces: Sequence[Future]

    def teach(
        self, trainee: Trainee, fold: int, lessons: Sequence[Lesson], allowance: Allowance
    ) -> Generator[float]:
        for pieces, epochs, span in lessons:
            first, last = allowance.pace(np.array(span)).tolist()
            task = Task(trainee.recipe, trainee.network, fold, epochs, (first, last))
            # Dask runs each where its piece is, as that is by far its largest input.
            futures = [
                self.client.submit(
                    learn, task, self.pieces[at], key=f"learn-{uuid.uuid4().hex}", retries=RETRIES
                )
                for at in pieces
            ]
            results = [_result(future, allowance, last) for future in futures]
            trainee.progress, loss = last, math.nan
            if results := [result for result in results if result]:
                trainee.network, loss = average(results)
            trainee.update_average()
            yield loss


def learn(task: Task, records: np.ndarray) -> Learned | None:
    """One replica's round, on a worker."""
    rows = examples_in(records, task.fold)
    if not len(rows.X):
        return None
    network = Network.rebuild(*task.state)
    set_rates(network, task.recipe)
    replica = Trainee(task.recipe, network, checks=None)  # type: ignore[arg-type]  # The client checks.
    loss = replica.learn(rows, task.epochs, task.span)
    return Learned(*network.describe(), loss, len(rows.X))


def average(results: Sequence[Learned]) -> tuple[Network, float]:
    """The mean of the weights, the optimiser's moments and the losses, by the replicas' rows."""
    total = sum(result.rows for result in results)
    arrays = {
        name: np.asarray(sum(result.rows / total * result.arrays[name] for result in results))
        for name in results[0].arrays
    }
    network = Network.rebuild(results[0].description, arrays)
    network.n_jobs = 1
    return network, sum(result.rows / total * result.loss for result in results)


def _result(future: Future, allowance: Allowance, progress: float) -> Learned | None:
    # Not `result(timeout)`, which fails in other ways when the result and the timeout coincide.
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(_PATIENCE):
        allowance.pace(np.array([progress]))  # Raises after Ctrl-C.
    return future.result()
