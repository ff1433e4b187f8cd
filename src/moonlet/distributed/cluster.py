"""A stream whose parts are read, shuffled and kept by a cluster's workers."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client, Future, KilledWorker

from moonlet.dataset.batches import Partition
from moonlet.dataset.files import FilePartition
from moonlet.dataset.roles import Roles
from moonlet.dataset.sharding import RecordMaker, ShardLayout
from moonlet.dataset.summary import Summary, merge, summarise
from moonlet.errors import MoonletError
from moonlet.io.reading import TableFile

RETRIES = 2
"""For a task that fails because a peer died before the scheduler knew of it."""
SHARD_SCALE = 4
"""Shards are this much larger than on one machine, since each costs a trip to a worker."""
WHOLE_MODELS_IN_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "2GB"}
"""Dask's advice is to scatter large arguments, but what is scattered dies with its worker."""
_CONNECT_SECONDS = 10
_FAN_IN = 4  # Summaries that one task merges.


@dataclass(frozen=True)
class ClusterShards:
    """Each shard's records, on the worker that holds them."""

    layout: ShardLayout
    futures: Sequence[Future]


@dataclass(frozen=True)
class ClusterStream:
    client: Client
    partitions: Sequence[Any]
    """Each a `Partition`, as Dask's delayed value."""
    place: ClassVar[str] = "on Dask"

    @classmethod
    def of_file(cls, client: Client, file: TableFile) -> Self:
        """Each worker reads its parts of the file, which it must find at the same path."""
        found = client.run(
            os.path.exists, str(Path(file.name).expanduser().absolute()), on_error="ignore"
        )
        if not all(found.values()):
            raise MoonletError(
                f"Not every worker can find {file.name}. It must be a file or folder that they "
                "all see at the same path as this machine does, as on a shared disk."
            )
        return cls(client, [_constant(FilePartition(part), "part") for part in file.parts()])

    def summarise(self, roles: Roles) -> Summary:
        shared = _constant(roles, "roles")
        tree = [dask.delayed(summarise)(p, at, shared) for at, p in enumerate(self.partitions)]
        while len(tree) > 1:
            groups = (tree[at : at + _FAN_IN] for at in range(0, len(tree), _FAN_IN))
            tree = [dask.delayed(merge)(group) for group in groups]
        with _on_cluster():
            return self.client.compute(tree[0], retries=RETRIES).result()

    @contextmanager
    def shards(self, records: RecordMaker, replicas: int) -> Iterator[ClusterShards]:
        layout = ShardLayout.of(records.kept_rows, SHARD_SCALE * records.shard_rows, replicas)
        shared, record = _constant(records, "records"), records.record
        encoded = [dask.delayed(_encode)(shared, p, at) for at, p in enumerate(self.partitions)]
        with _on_cluster():
            frame = dd.from_delayed(encoded, _as_frame(np.empty(0, record)), verify_meta=False)
            # By plain tasks: the peer-to-peer method has known races when a worker dies.
            frame = frame.shuffle("key", npartitions=layout.shards, shuffle_method="tasks")
            unpack, dtype = dask.delayed(_as_records), _constant(record, "record")
            shards = [unpack(partition, dtype) for partition in frame.to_delayed()]
            futures = self.client.compute(shards, retries=RETRIES)
            try:
                yield ClusterShards(layout, futures)
            finally:
                self.client.cancel(futures)


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise MoonletError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None


@contextmanager
def _on_cluster() -> Iterator[None]:
    try:
        with dask.config.set(WHOLE_MODELS_IN_GRAPHS):
            yield
    except KilledWorker as error:
        raise MoonletError(
            "Dask gave up on a task after several workers died while they had it. They may be "
            "short of memory: give them more, or use smaller partitions."
        ) from error


def _constant(value: Any, name: str) -> Any:
    """A value that is in the graph once, and that Dask neither hashes nor looks into."""
    return dask.delayed(value, name=f"{name}-{uuid.uuid4().hex}", traverse=False)


def _encode(records: RecordMaker, partition: Partition, number: int) -> pd.DataFrame:
    batches = [batch for batch, _ in records(partition, number)]
    return _as_frame(np.concatenate([np.empty(0, records.record), *batches]))


def _as_frame(records: np.ndarray) -> pd.DataFrame:
    """Each record as one cell of bytes, which is far quicker to shuffle than a cell per input."""
    ends = np.arange(len(records) + 1) * records.itemsize
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(records.view(np.uint8))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
    return pd.DataFrame({"key": records["key"], "record": pd.arrays.ArrowExtensionArray(cells)})


def _as_records(frame: pd.DataFrame, record: np.dtype) -> np.ndarray:
    """In the order of their keys, since a shuffle leaves rows in the order of their arrival."""
    if not len(frame):
        return np.empty(0, record)
    cells = pa.chunked_array(frame["record"].array.__arrow_array__()).combine_chunks()
    cells = cells.take(np.argsort(frame["key"].to_numpy()))
    return np.frombuffer(cells.buffers()[2], record, len(frame))
