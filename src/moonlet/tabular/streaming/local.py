"""Streaming on one machine. The shuffled pieces wait in a temporary file."""

import math
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, ClassVar

import numpy as np

from moonlet.errors import MoonletError
from moonlet.tabular.crew import Allowance
from moonlet.tabular.examples import Examples
from moonlet.tabular.streaming.batches import Source
from moonlet.tabular.streaming.course import Cut, Lesson
from moonlet.tabular.streaming.dealing import Dealer, examples_in
from moonlet.tabular.streaming.summary import Summariser, Summary
from moonlet.tabular.trainee import Trainee

_RUN_BYTES = 16 << 20


@dataclass(frozen=True)
class LocalStream:
    source: Source
    piece_scale: ClassVar[int] = 1

    def summarise(self, summariser: Summariser) -> Summary:
        return summariser(self.source, 0)

    def replicas(self, members: int) -> int:
        return 1

    def n_jobs(self, members: int, allowed: int | None) -> int | None:
        return allowed

    @contextmanager
    def shuffled(self, dealer: Dealer, cut: Cut, rows: int) -> Iterator["Spill"]:
        # The file has no name, so the system frees it even after `kill -9`.
        with tempfile.TemporaryFile(buffering=0, prefix="moonlet-") as file:
            spill, waiting = Spill(file, dealer.record, cut.pieces), []
            for records, count in dealer(self.source, 0):
                waiting.append(records)
                rows -= count
                if sum(records.nbytes for records in waiting) >= _RUN_BYTES:
                    spill.add_run(waiting)
                    waiting = []
            if rows:
                raise MoonletError("The table changed while it was being read.")
            spill.add_run(waiting)
            yield spill


class Spill:
    """Runs of records, each sorted by piece. A piece is its stretch of every run."""

    def __init__(self, file: IO[bytes], record: np.dtype, pieces: int) -> None:
        self._file, self._record, self._pieces = file, record, pieces
        self._bounds: list[np.ndarray] = []  # For each run, the offset of each piece and the end.
        self._lock = threading.Lock()

    def add_run(self, batches: list[np.ndarray]) -> None:
        if not batches:
            return
        piece = np.concatenate([records["key"] for records in batches]) % self._pieces
        order, size = np.argsort(piece, kind="stable"), self._record.itemsize
        run = np.concatenate([records.view(f"V{size}") for records in batches])[order]
        starts = np.searchsorted(piece[order], np.arange(self._pieces + 1))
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

    def load(self, piece: int, fold: int) -> Examples:
        stretches = [bounds[piece : piece + 2].tolist() for bounds in self._bounds]
        content, at = np.empty(sum(end - start for start, end in stretches), np.uint8), 0
        with self._lock:
            for start, end in stretches:
                self._file.seek(start)
                at += self._file.readinto(content.data[at : at + end - start])  # type: ignore[attr-defined]
        return examples_in(content[:at].view(self._record), fold)

    def teach(
        self, trainee: Trainee, fold: int, lessons: Sequence[Lesson], allowance: Allowance
    ) -> Generator[float]:
        pace, seconds, n_jobs = allowance
        deadline = time.perf_counter() + (seconds or math.inf)
        with ThreadPoolExecutor(1, "moonlet-loader") as loader:
            loads = (loader.submit(self.load, lesson.pieces[0], fold) for lesson in lessons)
            coming = next(loads, None)
            for _, epochs, span in lessons:
                assert coming
                rows, coming = coming.result(), next(loads, None)
                left = seconds and max(deadline - time.perf_counter(), 0)
                yield (
                    trainee.learn(rows, epochs, span, pace=pace, time_limit=left, n_jobs=n_jobs)
                    if len(rows.X)
                    else math.nan
                )
