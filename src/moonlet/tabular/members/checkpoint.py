"""The state of a fit on disk, from which it goes on as if it had never been interrupted.

Whatever precedes training follows from the data and the seed, and is done again. So the file holds
just the seed, each member's state at its latest check, and what is needed to recognise the fit.
"""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from moonlet import modelfile
from moonlet.dataset.dataset import Dataset
from moonlet.dataset.digest import digest
from moonlet.dataset.examples import Labelled
from moonlet.errors import ModelFileError, MoonletError
from moonlet.files import PathLike, check_writable
from moonlet.modelfile import arrays_under, prefixed
from moonlet.tabular.members.recipe import Lineup
from moonlet.tabular.members.trainer import MemberTrainer
from moonlet.tabular.settings import Settings

KIND = "Checkpoint"
_LEAST_PAUSE = 0.5  # Seconds between saves.
_PAUSE_PER_SAVE = 20  # On a slow disk the pause grows, so that saving costs 5% at most.


class Checkpoint:
    """Make it before reading the data, so that a bad path is refused at once.

    A fit uses its `seed`, calls `match`, and then `attach` for each member while `saving`. With no
    path, all this does nothing but choose the seed.
    """

    def __init__(self, path: PathLike | None, settings: Settings) -> None:
        self.path = None if path is None else Path(path).expanduser()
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
            given = settings.describe()
            # A size shapes no member, so one checkpoint serves for trying several. Only `best`
            # encodes a table otherwise if the model is to be compact.
            given["compact"] = settings.preset == "best" and bool(settings.compact)
            for name in vars(settings):
                self._require(f"the setting {name}", given.get(name))
        drawn = self.recall("drawn seed", secrets.randbelow(2**32))
        self.seed: int = drawn if settings.random_state is None else settings.random_state

    @property
    def is_resuming(self) -> bool:
        return bool(self._members)

    def recall(self, name: str, value: Any) -> Any:
        """`value` in a new fit; in a resumed one, what it was the first time."""
        return self._facts.setdefault(name, json.loads(json.dumps(value, default=str)))

    def match(self, dataset: Dataset, validation: Labelled | None, lineup: Lineup) -> None:
        """Refuse to resume any other fit than this."""
        if self.path:
            place = dataset.stream and dataset.stream.place
            held = validation and digest(validation.table, validation.truth)
            self._require("the way of training (in memory, streamed or on Dask)", place)
            self._require("the target", [dataset.target.names, dataset.target.is_classifier])
            self._require("the choice of columns", vars(dataset.roles))
            self._require("the data", [dataset.digest, held])
            self._require("Moonlet's recipe", repr(lineup))

    def attach(self, at: int, member: MemberTrainer) -> None:
        """Bring a new member to where it had come, and record it at each check from now on."""
        if not self.path:
            return
        if str(at) in self._members:
            member.restore(*self._members[str(at)])

        def record() -> None:
            state = member.describe()
            with self._lock:
                self._members[str(at)] = state
                if time.perf_counter() >= self._due:
                    self._save()

        member.on_check = record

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
            kind, description, arrays, version = modelfile.read(path)
        except ModelFileError as error:
            raise MoonletError(f"Cannot resume: {error} {advice}") from None
        if kind != KIND:
            raise MoonletError(f"Cannot resume: {path} is a model, not a checkpoint. {advice}")
        if version != modelfile.FORMAT_VERSION:
            raise MoonletError(
                f"Cannot resume: {path} is from an earlier release of Moonlet, which alone can "
                f"finish its fit. {advice}"
            )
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
