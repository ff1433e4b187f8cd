"""Members trained by a Dask cluster's workers."""

import threading
import uuid
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
from distributed import Client, Future, get_worker
from joblib.parallel import get_active_backend

from moonlet.dataset.sharding import examples_in
from moonlet.distributed.cluster import RETRIES, WHOLE_MODELS_IN_GRAPHS
from moonlet.network import Network
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.building import set_rates
from moonlet.tabular.members.executor import Executor, MemberTask, OnProgress, Result, ThreadedRun
from moonlet.tabular.members.schedule import Round
from moonlet.tabular.members.trainer import MemberTrainer, run_epochs

LEAST_REPLICA_ROWS = 25_000
"""On fewer rows of its own, a replica would do more harm than good."""
_MOST_REPLICAS = 4  # More would save little time, and cost accuracy.
_POLL_SECONDS = 0.25  # Between looks at whether the fit was interrupted.


class ClusterExecutor(Executor):
    """For shards on the workers. Each round goes to the worker that holds its shard.

    A member's weights and moments return to the client after every round. So a worker that dies
    takes one round's work with it at most, besides its shards, and Dask computes both again.
    """

    def __init__(self, client: Client) -> None:
        self.client = client

    def replicas(self, members: int, rows: int) -> int:
        """Averaging wastes some of the replicas' work, so the threads go to the members first."""
        threads = sum(self.client.nthreads().values())
        return max(1, min(_MOST_REPLICAS, threads // members, rows // LEAST_REPLICA_ROWS))

    def map(
        self,
        task: MemberTask[Result],
        count: int,
        seconds: float,
        on_progress: OnProgress | None = None,
    ) -> list[Result]:
        """Each member has a thread here, which mostly waits for the workers."""
        return ThreadedRun(count, count, seconds).run(task, on_progress)

    def run_round(  # type: ignore[override]  # The base class needs no state for this.
        self, shards: Any, member: MemberTrainer, round_: Round, budget: Budget
    ) -> None:
        work = ReplicaTask(member, round_)
        futures = [
            self.client.submit(
                train_replica, work, shards.futures[at], key=_key("round"), retries=RETRIES
            )
            for at in round_.shards
        ]
        results = [_result(future, budget, member.progress) for future in futures]
        if results := [result for result in results if result]:
            member.network, loss = average(results)
            member.advance(max(round_.end, budget.least_progress), loss, budget)


class ReplicaTask:
    """All that a replica needs besides its shard. As a plain object, Dask does not look into it."""

    def __init__(self, member: MemberTrainer, round_: Round) -> None:
        self.recipe, self.fold, self.state = member.recipe, member.fold, member.network.describe()
        self.round = round_._replace(start=max(round_.start, member.progress))


class Replica(NamedTuple):
    """What a worker sends back."""

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]
    loss: float
    rows: int


def train_replica(task: ReplicaTask, records: np.ndarray) -> Replica | None:
    rows = examples_in(records, task.fold)
    if not len(rows.X):
        return None
    network = Network.rebuild(*task.state)
    set_rates(network, task.recipe)
    history = run_epochs(network, task.recipe, rows, task.round, Budget())
    return Replica(*network.describe(), float(history["loss"][-1]), len(rows.X))


def average(replicas: Sequence[Replica]) -> tuple[Network, float]:
    """The mean of the weights, the optimiser's moments and the losses, by the replicas' rows."""
    total = sum(replica.rows for replica in replicas)
    arrays = {
        name: np.asarray(sum(replica.rows / total * replica.arrays[name] for replica in replicas))
        for name in replicas[0].arrays
    }
    network = Network.rebuild(replicas[0].description, arrays)
    network.n_jobs = 1
    return network, sum(replica.rows / total * replica.loss for replica in replicas)


class JoblibExecutor(Executor):
    """For rows in memory, inside `joblib.parallel_config("dask")`: a task for each member."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def map(
        self,
        task: MemberTask[Result],
        count: int,
        seconds: float,
        on_progress: OnProgress | None = None,
    ) -> list[Result]:
        seconds /= -(-count // max(1, sum(self.client.nthreads().values())))
        with dask.config.set(WHOLE_MODELS_IN_GRAPHS):  # The rows travel once, inside the task.
            shared = self.client.submit(lambda: task, key=_key("moonlet-rows"))
        # Not through joblib, which stays on the client if the cluster has just one thread.
        train = partial(self.client.submit, _train_member, shared, retries=RETRIES)
        results = self.client.gather(
            [train(at, seconds, key=_key("train_member")) for at in range(count)]
        )
        if on_progress:
            on_progress(1.0)
        return results


def joblib_executor() -> JoblibExecutor | None:
    """One if joblib's Dask backend is active, and this is not already one of its tasks."""
    if client := getattr(get_active_backend()[0], "client", None):
        try:
            get_worker()
        except ValueError:
            return JoblibExecutor(client)
    return None


def _train_member(task: MemberTask[Result], at: int, seconds: float) -> Result:
    return ThreadedRun(1, 1, seconds).run(lambda _, budget: task(at, budget))[0]


def _key(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex}"


def _result(future: Future, budget: Budget, progress: float) -> Replica | None:
    # Not `result(timeout)`, which fails in other ways when the result and the timeout coincide.
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(_POLL_SECONDS):
        budget.on_progress(progress)  # Raises after Ctrl-C.
    return future.result()
