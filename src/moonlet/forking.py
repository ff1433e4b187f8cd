"""Polars' threads do not survive a fork, and a child that needs them would wait for ever."""

import os
import re
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from moonlet.errors import MoonletError

_WORKER_NAME = re.compile("polars-[0-9]|async-executor")
_has_polars_threads = _lost_polars_threads = False


def polars_works() -> bool:
    return not _lost_polars_threads


def check_polars_works(what: str) -> None:
    """Refuse to read `what`, such as "A file", where that would hang."""
    if _lost_polars_threads:
        raise MoonletError(
            f"{what} cannot be read in a process that was forked after Polars had run, as Polars "
            "would hang. Start workers with multiprocessing.get_context('spawn'), or read the "
            "table before the fork: frames, dicts and arrays work here."
        )


def _before_fork() -> None:
    global _has_polars_threads
    if "polars" in sys.modules and not _has_polars_threads:
        threads = list(Path("/proc/self/task").glob("*/comm"))
        _has_polars_threads = not threads  # Only Linux can show that Polars has not yet run.
        for thread in threads:
            with suppress(OSError):  # The thread has just ended.
                _has_polars_threads |= bool(_WORKER_NAME.match(thread.read_text(errors="replace")))


def _in_child() -> None:
    global _lost_polars_threads
    _lost_polars_threads = _has_polars_threads
    # Dask's threads are lost too, but it starts new ones if it has no pool.
    if scheduler := sys.modules.get("dask.threaded"):
        vars(scheduler).update(default_pool=None, pools=defaultdict(dict))


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
