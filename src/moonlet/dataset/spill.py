"""Streaming on one machine. The shards wait in a temporary file."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, ClassVar

import numpy as np

from moonlet.dataset.batches import Partition
from moonlet.dataset.examples import Examples
from moonlet.dataset.roles import Roles
from moonlet.dataset.sharding import RecordMaker, ShardLayout, examples_in
from moonlet.dataset.summary import Summary, summarise
from moonlet.errors import MoonletError

_RUN_BYTES = 16 << 20


@dataclass(frozen=True)
class LocalStream:
    partition: Partition
    place: ClassVar[str] = "on disk"

    def summarise(self, roles: Roles) -> Summary:
        return summarise(self.partition, 0, roles)

    @contextmanager
    def shards(self, records: RecordMaker, replicas: int) -> Iterator["DiskShards"]:
        layout = ShardLayout.of(records.kept_rows, records.shard_rows, replicas)
        # The file has no name, so the system frees it even after `kill -9`.
        with tempfile.TemporaryFile(buffering=0, prefix="moonlet-") as file:
            shards, waiting, rows = DiskShards(file, records.record, layout), [], 0
            for batch, count in records(self.partition, 0):
                waiting.append(batch)
                rows += count
                if sum(batch.nbytes for batch in waiting) >= _RUN_BYTES:
                    shards.add_run(waiting)
                    waiting = []
            if rows != records.rows:
                raise MoonletError("The table changed while it was being read.")
            shards.add_run(waiting)
            yield shards


class DiskShards:
    """Runs of records, each sorted by shard. A shard is its slice of every run."""

    def __init__(self, file: IO[bytes], record: np.dtype, layout: ShardLayout) -> None:
        self._file, self._record, self.layout = file, record, layout
        self._bounds: list[np.ndarray] = []  # For each run, the offset of each shard and the end.
        self._lock = threading.Lock()

    def add_run(self, batches: list[np.ndarray]) -> None:
        if not batches:
            return
        shard = np.concatenate([records["key"] for records in batches]) % self.layout.shards
        order, size = np.argsort(shard, kind="stable"), self._record.itemsize
        run = np.concatenate([records.view(f"V{size}") for records in batches])[order]
        starts = np.searchsorted(shard[order], np.arange(self.layout.shards + 1))
        self._bounds.append(self._file.tell() + size * starts)
        try:
            unwritten = run.view(np.uint8).data
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            raise MoonletError(
                f"Cannot keep the shuffled rows in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder on a disk with more room."
            ) from error

    def load(self, shard: int, fold: int) -> Examples:
        slices = [bounds[shard : shard + 2].tolist() for bounds in self._bounds]
        content, at = np.empty(sum(end - start for start, end in slices), np.uint8), 0
        with self._lock:
            for start, end in slices:
                self._file.seek(start)
                at += self._file.readinto(content.data[at : at + end - start])  # type: ignore[attr-defined]
        return examples_in(content[:at].view(self._record), fold)
