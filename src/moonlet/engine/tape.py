"""The tape: steps arranged in tasks and phases, and the compiled loop that replays them.

A phase begins when every task of the phase before has ended. What a task computes never depends
on the thread that runs it, so results are the same at any thread count. Each thread has its usual
tasks, which keeps their data in its cache, but takes over any that nobody has claimed. So no
thread ever waits for one that is asleep, late or pushed off its core between tasks.
"""

import ctypes
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from moonlet.engine.compiling import WORK, Port, Step, inline, kernel
from moonlet.engine.threads import crowding, helpers
from moonlet.engine.vocabulary import (
    Matrix,
    call,
    item,
    pause,
    raise_flag,
    read_flag,
    set_item,
    swap_float_mode,
    write_flag,
)
from moonlet.engine.work import Work, divide

if sys.platform == "win32":
    _yield_core = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_core = ctypes.CDLL(None).sched_yield
_YIELD = ctypes.cast(_yield_core, ctypes.c_void_p).value
_SPINS_BEFORE_TAKING_OVER = 100  # A spin takes some 20 ns.
_SPINS_BEFORE_YIELDING = 1000
_FLUSH_SUBNORMALS = 0x8040  # x86: flush results to zero, and read subnormal inputs as zero.
_FLAG_WORDS = 16  # Each flag has two cache lines to itself, as CPUs fetch lines in pairs.


class Phase(NamedTuple):
    """Tasks that may run at the same time, each a list of steps.

    With a `capacity`, the tasks divide the batch's rows among them, in whole blocks of `lanes`
    rows, and each repeats its steps for `capacity` rows at a time. With none, every task sees all
    the rows and does one part of each step.
    """

    tasks: Sequence[Sequence[Step]]
    capacity: int = 0
    lanes: int = 1


class Tape:
    """Phases, ready to replay for many batches in one compiled call."""

    def __init__(self, phases: Sequence[Phase]) -> None:
        tasks = [task for phase in phases for task in phase.tasks]
        self._steps = list(chain(*tasks))
        self._words = np.frombuffer(b"".join(step.words for step in self._steps), np.int64)
        word_starts = accumulate(
            (len(step.words) for step in self._steps), initial=self._words.ctypes.data
        )
        first_tasks = accumulate((len(phase.tasks) for phase in phases), initial=0)
        self._tables = (
            np.array(
                [
                    (first, len(p.tasks), p.capacity, p.lanes)
                    for first, p in zip(first_tasks, phases, strict=False)
                ]
            ),
            np.array([list(accumulate(map(len, tasks), initial=0))]),
            np.array(
                [
                    (step.address, words)
                    for step, words in zip(self._steps, word_starts, strict=False)
                ]
            ),
        )
        self.width = max(len(phase.tasks) for phase in phases)
        """The most threads that can be kept busy."""
        self.batches = Port(np.int64)
        self.replay_alone = self._replayer(self.batches, self._new_flags(), 0, 1)
        """Replay, on this thread alone, the batches last given to `run`."""

    def run(self, batches: np.ndarray, threads: int) -> None:
        """Run each `WORK` record's phases in turn. Even Ctrl-C waits for the last to end."""
        self.batches.connect(batches.view(np.int64).reshape(len(batches), -1))
        began = time.perf_counter()
        threads = crowding.room_for(min(threads, self.width), began)
        if threads == 1:
            return self.replay_alone()
        # A helper may turn up after this call is over, so it gets this call's own port and flags.
        port, flags = Port(np.int64), self._new_flags()
        port.connect(self.batches.array.copy())
        mine, *others = (self._replayer(port, flags, thread, threads) for thread in range(threads))
        cpu_began = time.thread_time()
        try:
            helpers.offer(others)
        finally:
            mine()
        crowding.observe(threads, began, time.perf_counter(), time.thread_time() - cpu_began)

    def _new_flags(self) -> tuple[np.ndarray, np.ndarray]:
        claimed, done = np.zeros((2, self.width + 1, _FLAG_WORDS), np.int64)[:, 1:]
        return claimed, done

    def _replayer(
        self, batches: Port, flags: tuple[np.ndarray, np.ndarray], thread: int, threads: int
    ) -> Callable[[], None]:
        work = np.zeros((3, WORK.itemsize // 8), np.int64)[1:2]  # Spaced away from other threads'.
        step = _replay(work, batches, self._tables, flags, thread, threads, _YIELD)
        replay = partial(step.entry, ctypes.c_void_p(work.ctypes.data), step.words)
        replay.step = step  # type: ignore[attr-defined]  # Keeps the arguments alive.
        return replay


@inline
def _run_task(work: Work, tables: tuple[Matrix, ...], phase: int, task: int) -> None:
    phases, first_steps, steps = tables
    index, tasks, capacity = (
        item(phases, phase, 0) + task,
        item(phases, phase, 1),
        item(phases, phase, 2),
    )
    start, rows, earlier, accumulating = work.start, work.rows, work.offset, work.accumulate
    work.task = task
    if capacity:
        offset, last = divide(rows, item(phases, phase, 3), task, tasks)
        work.part, work.parts = 0, 1
    else:
        offset, last, capacity = 0, rows, rows
        work.part, work.parts = task, tasks
    while True:  # Even a task with no rows runs once, to clear its gradient.
        work.start, work.offset = start + offset, earlier + offset
        work.rows = capacity if offset + capacity < last else last - offset
        for step in range(item(first_steps, 0, index), item(first_steps, 0, index + 1)):
            call(item(steps, step, 0), work, item(steps, step, 1))
        offset += capacity
        if offset >= last:
            break
        work.accumulate = 1
    work.start, work.rows, work.offset, work.accumulate = start, rows, earlier, accumulating


@kernel
def _replay(
    work: Work,
    work_words: Matrix,
    batches: Matrix,
    tables: tuple[Matrix, ...],
    flags: tuple[Matrix, Matrix],
    thread: int,
    threads: int,
    yield_core: int,
) -> None:
    claimed, done = flags
    mode = swap_float_mode(-1, _FLUSH_SUBNORMALS)
    turn = 0  # Counts phases. A flag holds the last turn on which its task was claimed, or done.
    patience = _SPINS_BEFORE_TAKING_OVER
    for batch in range(batches.height):
        for word in range(batches.width):
            set_item(work_words, 0, word, item(batches, batch, word))
        for phase in range(work.first_phase, work.last_phase):
            turn += 1
            tasks = item(tables[0], phase, 1)
            first, last = divide(tasks, 1, threads - 1 - thread, threads)
            for task in range(first, last):
                if threads == 1 or raise_flag(claimed, task, turn):
                    _run_task(work, tables, phase, task)
                    write_flag(done, task, turn)
            if threads == 1:
                continue
            took_over = False
            for task in range(tasks - 1, -1, -1):
                spins = 0
                while read_flag(done, task) < turn:
                    if spins == patience and raise_flag(claimed, task, turn):
                        _run_task(work, tables, phase, task)
                        write_flag(done, task, turn)
                        took_over = True
                    elif spins > _SPINS_BEFORE_YIELDING:
                        call(yield_core)
                    else:
                        pause()
                    spins += 1
            # A thread that was absent for this phase will probably miss the next one too.
            patience = 0 if took_over else _SPINS_BEFORE_TAKING_OVER
    swap_float_mode(0, mode)
