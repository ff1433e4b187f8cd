"""Whether a table is too large to train on in memory."""

import os
from contextlib import suppress
from pathlib import Path

from moonlet.io.reading import TableFile

BYTES_PER_CELL = 32
"""The peak of training in memory: benchmarks/scale.py measures from 25 to 40."""
_COPIES_OF_TEXT = 5  # At the peak of reading.
_ASSUMED_MEMORY = 8 << 30  # Where the system does not say, as on Windows.
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def is_too_large(file: TableFile) -> bool:
    """By total memory, not free memory, so that the same command always trains the same way."""
    row_bytes = max(BYTES_PER_CELL * len(file.types), _COPIES_OF_TEXT * file.text_bytes)
    return row_bytes * file.estimate_rows() > 0.8 * total_memory()


def total_memory() -> int:
    """The least of the machine's memory, its container's limit and that of `ulimit`."""
    if not hasattr(os, "sysconf"):
        return _ASSUMED_MEMORY
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # No container, or "max".
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)
