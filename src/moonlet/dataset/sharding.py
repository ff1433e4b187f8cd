"""Shards: random parts of the encoded rows, each small enough to train on in memory.

Every row carries a bit for each fold that holds it out, so one set of shards serves all members.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from moonlet.dataset.batches import KEYS, Partition, UsableRows
from moonlet.dataset.examples import Examples, Labelled
from moonlet.dataset.roles import Roles
from moonlet.dataset.summary import Summary
from moonlet.features.encoder import Encoder
from moonlet.features.parts import NO_PART
from moonlet.features.target import Target

SHARD_ROWS, SHARD_BYTES = 65_536, 10 << 20
MOST_SHARDED_BYTES = 32 << 30
"""The index of the shards on disk grows with the square of this, and has about 50 MB here."""
_SHARD_BYTES_IN_MEMORY = 128 << 20


@dataclass(frozen=True)
class ShardLayout:
    """How the rows are divided. Each replica of a member has an equal run of the shards."""

    rows: int
    shards: int
    replicas: int
    shard_rows: int
    """The most that a shard should have: fewer with replicas, to keep them from drifting apart."""

    @classmethod
    def of(cls, rows: int, shard_rows: int, replicas: int = 1) -> Self:
        shard_rows = max(256, shard_rows // replicas)
        return cls(rows, replicas * -(-rows // (replicas * shard_rows)), replicas, shard_rows)


class Shards(Protocol):
    """Those on this machine also have `load`, and those on a cluster their `futures`."""

    @property
    def layout(self) -> ShardLayout: ...


def is_withheld(bits: np.ndarray, fold: int) -> np.ndarray:
    """Which rows the members of a fold must not learn from."""
    return (bits >> fold) & 1 == 1


class MemoryShards:
    """Rows that are in memory already. Most tables make just one shard."""

    def __init__(self, rows: Examples, withheld: np.ndarray) -> None:
        most = min(SHARD_ROWS, _SHARD_BYTES_IN_MEMORY // rows.X[0].nbytes)
        self.layout = ShardLayout.of(len(withheld), most)
        self._rows, self._withheld = rows, withheld
        shuffled = np.random.default_rng(0).permutation(len(withheld))
        self._indices = [np.sort(part) for part in np.array_split(shuffled, self.layout.shards)]

    def load(self, shard: int, fold: int) -> Examples:
        """The rows of a shard, without those that `fold` holds out."""
        indices = self._indices[shard]
        return self._rows.take(indices[~is_withheld(self._withheld[indices], fold)])


@dataclass(frozen=True)
class RecordMaker:
    """The second pass over a stream, here or on a worker: each row becomes one record."""

    roles: Roles
    encoder: Encoder
    target: Target
    class_weights: np.ndarray | None
    folds_of: Callable[[Labelled, np.ndarray], np.ndarray]
    """Gives each row's bits for `is_withheld`, from the rows and their encoded inputs."""
    parts_of: Callable[[Labelled, np.ndarray, np.ndarray], np.ndarray]
    """Gives their parts, from the same and those bits. Neither sees the cross-fitted inputs."""
    rows: int
    """As the first pass counted them."""

    @property
    def record(self) -> np.dtype:
        target = self.target
        y = (np.int32, ()) if target.is_classifier else (np.float32, (target.outputs,))
        is_weighted = self.roles.weight or self.class_weights is not None
        fields = [("key", np.int64), ("X", np.float32, (self.encoder.width,)), ("y", *y)]
        return np.dtype([*fields, ("fold", np.int32), *[("weight", float)] * bool(is_weighted)])

    @property
    def kept_rows(self) -> int:
        """All of them, unless their records would be too many to shuffle."""
        return min(self.rows, MOST_SHARDED_BYTES // self.record.itemsize)

    @property
    def shard_rows(self) -> int:
        return min(SHARD_ROWS, SHARD_BYTES // self.record.itemsize)

    def __call__(self, partition: Partition, number: int) -> Iterator[tuple[np.ndarray, int]]:
        """For each batch, its records and the number of its rows, kept or not."""
        share = self.kept_rows / self.rows
        for batch in UsableRows(partition, self.roles, number):
            kept = batch if share == 1 else batch.take(batch.keys < share * KEYS)
            rows = kept.labelled(self.roles, self.target).tame(self.target)
            rows = rows.weighted(self.class_weights)
            X, y, weights = rows.encode(self.encoder, self.target)
            plain = X[:, self.encoder.cross_fitted :]
            folds = self.folds_of(rows, plain)
            if self.encoder.cross_fitted:
                parts = self.parts_of(rows, plain, folds)
                own = np.flatnonzero(parts != NO_PART)
                X[own] = self.encoder.transform(rows.table.take(own), parts[own])
            records = np.empty(len(rows), self.record)
            records["key"], records["X"], records["y"] = rows.keys, X, y
            records["fold"] = folds
            if weights is not None:
                records["weight"] = weights
            yield records, len(batch.keys)


def examples_in(records: np.ndarray, fold: int) -> Examples:
    """The rows of a shard's records, without those that `fold` holds out."""
    own = ~is_withheld(records["fold"], fold)
    weights = records["weight"][own] if "weight" in (records.dtype.names or ()) else None
    return Examples(records["X"][own], records["y"][own], weights)


class Stream(Protocol):
    """A table that is never in memory at once, and can be read twice."""

    place: ClassVar[str]
    """Where its shards are kept. A checkpoint resumes only in the same place."""

    def summarise(self, roles: Roles) -> Summary:
        """The first pass."""

    def shards(self, records: RecordMaker, replicas: int) -> AbstractContextManager[Shards]:
        """The second pass."""
