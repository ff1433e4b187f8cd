"""What made a model. It has no time and no path, so that the same inputs give the same file."""

import os
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from moonlet.dataset.dataset import Dataset


@dataclass(frozen=True)
class Provenance:
    version: str
    """Moonlet's."""
    name: str | None
    """Of the training file or folder."""
    rows: int
    """Those that had a target and a weight."""
    digest: str
    """As `Dataset.digest`."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        name = dataset.file and Path(os.path.normpath(dataset.file.name)).name
        return cls(_version(), name or None, dataset.size, dataset.digest)

    @classmethod
    def rebuild(cls, version: Any, name: Any, rows: Any, digest: Any) -> Self:
        """From the fields in a model file, which may hold anything."""
        return cls(str(version), None if name is None else str(name), int(rows), str(digest))


@cache
def _version() -> str:
    return import_module("moonlet").__version__
