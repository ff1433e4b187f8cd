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
from distributed import Client, KilledWorker

from moonlet.distributed.rounds import RETRIES, Rounds
from moonlet.errors import MoonletError
from moonlet.io.reading import TableFile
from moonlet.tabular.spreading import WHOLE_MODELS_IN_GRAPHS
from moonlet.tabular.streaming.batches import FileSource, Source
from moonlet.tabular.streaming.course import Cut
from moonlet.tabular.streaming.dealing import Dealer
from moonlet.tabular.streaming.summary import Summariser, Summary, merge

_CONNECT_SECONDS = 10
_FAN_IN = 4  # Summaries that one task merges.
_MOST_REPLICAS = 4  # More would save little time, and cost accuracy.


@dataclass(frozen=True)
class ClusterStream:
    client: Client
    parts: Sequence[Any]
    """A `Source` for each partition, as Dask's delayed values."""
    piece_scale: ClassVar[int] = 4

    @classmethod
    def of_file(cls, client: Client, file: TableFile) -> Self:
        """Each worker reads its stretches of the file, which it must find at the same path."""
        found = client.run(
            os.path.exists, str(Path(file.name).expanduser().absolute()), on_error="ignore"
        )
        if not all(found.values()):
            raise MoonletError(
                f"Not every worker can find {file.name}. It must be a file or folder that they "
                "all see at the same path as this machine does, as on a shared disk."
            )
        return cls(client, [_constant(FileSource(part), "part") for part in file.parts()])

    def summarise(self, summariser: Summariser) -> Summary:
        summarise = dask.delayed(_summarise)
        shared = _constant(summariser, "summariser")
        tree = [summarise(shared, part, number) for number, part in enumerate(self.parts)]
        while len(tree) > 1:
            groups = (tree[at : at + _FAN_IN] for at in range(0, len(tree), _FAN_IN))
            tree = [dask.delayed(merge)(group) for group in groups]
        with _on_cluster():
            return self.client.compute(tree[0], retries=RETRIES).result()

    def replicas(self, members: int) -> int:
        """Averaging wastes some of the replicas' work, so the threads go to the members first."""
        return min(_MOST_REPLICAS, max(1, sum(self.client.nthreads().values()) // members))

    def n_jobs(self, members: int, allowed: int | None) -> int:
        """They only wait for the workers, so while one is averaged, the others keep those busy."""
        return members

    @contextmanager
    def shuffled(self, dealer: Dealer, cut: Cut, rows: int) -> Iterator[Rounds]:
        shared, record = _constant(dealer, "dealer"), dealer.record
        dealt = [dask.delayed(_deal)(shared, part, at) for at, part in enumerate(self.parts)]
        with _on_cluster():
            frame = dd.from_delayed(dealt, _as_frame(np.empty(0, record)), verify_meta=False)
            # By plain tasks: the peer-to-peer method has known races when a worker dies.
            frame = frame.shuffle("key", npartitions=cut.pieces, shuffle_method="tasks")
            unpack, layout = dask.delayed(_as_records), _constant(record, "record")
            pieces = [unpack(partition, layout) for partition in frame.to_delayed()]
            futures = self.client.compute(pieces, retries=RETRIES)
            try:
                yield Rounds(self.client, futures)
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


def _summarise(summariser: Summariser, source: Source, part: int) -> Summary:
    return summariser(source, part)


def _deal(dealer: Dealer, source: Source, part: int) -> pd.DataFrame:
    batches = [records for records, _ in dealer(source, part)]
    return _as_frame(np.concatenate([np.empty(0, dealer.record), *batches]))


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
