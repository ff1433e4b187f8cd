"""Keeps SciPy's BLAS to one thread while a solver runs.

Its threads spin between calls. On a solver's small matrices they gain nothing, they take cores
from the tape's threads, and on a busy machine they make a fit tens of times slower. Their
number also changes the last bits of a sum.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _libraries() -> Any:
    """Those loaded by now, which a solver's own import has made sure include SciPy's."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _from_any_thread() -> Iterator[None]:
    """Newer releases of threadpoolctl ignore every thread but the last to have set a limit."""
    from threadpoolctl import OpenBLASController

    release = getattr(OpenBLASController, "clear_controlling_thread", lambda force: None)
    release(force=True)
    yield
    release(force=True)


class _OneThread:
    """The limit is the whole process's, so the first fit to start sets it and the last lifts it."""

    def __init__(self) -> None:
        self._fits = 0
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._fits:
                with _from_any_thread():
                    self._limit = _libraries().limit(limits=1)
            self._fits += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._fits -= 1
            if not self._fits:
                with _from_any_thread():
                    self._limit.restore_original_limits()


one_blas_thread = _OneThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.renew_lock)  # Its holder may be gone.
