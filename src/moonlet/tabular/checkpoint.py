"""The state of a fit on disk, from which it goes on as if it had never been interrupted.

Whatever precedes training follows from the data and the seed, and is done again. So the file holds
just the seed, each member's state at its latest check, and what is needed to recognise the fit.
"""

import hashlib
import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from moonlet import modelfile
from moonlet.data.table import Table
from moonlet.errors import ModelFileError, MoonletError
from moonlet.features.target import Target
from moonlet.files import check_writable
from moonlet.tabular.ensemble import arrays_under, prefixed
from moonlet.tabular.recipe import Lineup
from moonlet.tabular.trainee import Trainee

if TYPE_CHECKING:
    from moonlet.tabular.fitting import Settings

KIND = "Checkpoint"
_LEAST_PAUSE = 0.5  # Seconds between saves.
_PAUSE_PER_SAVE = 20  # On a slow disk the pause grows, so that saving costs 5% at most.
_SLAB_ROWS = 16_384


class Checkpoint:
    """Use `seed`, `match` the fit, and `attach` each member while `saving`.

    If the settings name no file, all this does nothing but choose the seed.
    """

    def __init__(self, settings: "Settings", way: str = "in memory", roles: Any = None) -> None:
        self.path = None if settings.checkpoint is None else Path(settings.checkpoint).expanduser()
        self._facts: dict[str, Any] = {}
        self._members: dict[str, tuple[dict[str, Any], dict[str, np.ndarray]]] = {}
        self._lock, self._due = threading.Lock(), 0.0
        if self.path:
            if settings.time_limit is not None:
                raise MoonletError(
                    "A checkpoint cannot go with a time limit: the clock would then shape the "
                    "model, and a resumed fit could not end as an unbroken one does."
                )
            check_writable(self.path)
            self._read(self.path)
        self._require("the way of training (in memory, streamed or on Dask)", way)
        self._require("the preset", settings.preset)
        self._require("the seed", settings.seed)
        columns = sorted(settings.ignore), sorted(settings.use), roles
        self._require("the choice of columns", columns)
        drawn = self.recall("drawn seed", secrets.randbelow(2**32))
        self.seed: int = drawn if settings.seed is None else settings.seed

    def recall(self, name: str, value: Any) -> Any:
        """`value` in a new fit; in a resumed one, what it was the first time."""
        return self._facts.setdefault(name, json.loads(json.dumps(value, default=str)))

    def match(self, data_digest: Callable[[], str], target: Target, lineup: Lineup) -> None:
        """Refuse to resume any other fit than this."""
        if self.path:
            self._require("the target", [target.names, target.is_classifier])
            self._require("the data", data_digest())
            self._require("the target's range", target.is_classifier or target.describe()["bounds"])
            self._require("Moonlet's recipe", repr(lineup))

    def attach(self, at: int, trainee: Trainee) -> None:
        """Bring a new member to where it had come, and record it at each check from now on."""
        if not self.path:
            return
        if str(at) in self._members:
            trainee.restore(*self._members[str(at)])

        def record() -> None:
            state = trainee.describe()
            with self._lock:
                self._members[str(at)] = state
                if time.perf_counter() >= self._due:
                    self._save()

        trainee.on_check = record

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Save once more when the block ends, even by Ctrl-C."""
        try:
            yield
        finally:
            with self._lock:
                self._save()

    def _require(self, what: str, value: Any) -> None:
        if json.dumps(self.recall(what, value)) != json.dumps(value, default=str):
            raise MoonletError(
                f"Cannot resume from {self.path}: {what} has changed since it was saved. "
                "To start afresh, delete it or name another checkpoint."
            )

    def _read(self, path: Path) -> None:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return
        advice = "To start afresh, name another checkpoint."
        try:
            kind, description, arrays, _ = modelfile.read(path)
        except ModelFileError as error:
            raise MoonletError(f"Cannot resume: {error} {advice}") from None
        if kind != KIND:
            raise MoonletError(f"Cannot resume: {path} is a model, not a checkpoint. {advice}")
        self._facts = description["facts"]
        for at, member in description["members"].items():
            self._members[at] = member, arrays_under(f"{at}.", arrays)

    def _save(self) -> None:
        if not (self.path and self._members):
            return
        began = time.perf_counter()
        members = {at: description for at, (description, _) in self._members.items()}
        arrays = prefixed({at: arrays for at, (_, arrays) in self._members.items()})
        modelfile.write(self.path, KIND, {"facts": self._facts, "members": members}, arrays)
        now = time.perf_counter()
        self._due = now + max(_LEAST_PAUSE, _PAUSE_PER_SAVE * (now - began))


def digest(table: Table, *more: np.ndarray | None) -> str:
    """A hash of a table's names, types and cells, and of any other arrays."""
    arrays = [table.numbers, table.codes, *more]
    shapes = [None if array is None else array.shape for array in arrays]
    heading = [list(table.types.items()), dict(table.levels), shapes]
    total = hashlib.sha256(json.dumps(heading).encode())
    for array in (array for array in arrays if array is not None):
        for start in range(0, len(array), _SLAB_ROWS):
            total.update(array[start : start + _SLAB_ROWS].tobytes())
    return total.hexdigest()
