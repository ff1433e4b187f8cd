"""Pickles that outlive a move of the code: they name public classes, and hold the model format.

They leave out a model file's checksum, which would take longer than all the rest.
"""

from dataclasses import fields
from importlib import import_module
from typing import Any

from moonlet.errors import ModelFileError
from moonlet.modelfile import FORMAT_VERSION


class PickledByName:
    """Pickles name the class as `moonlet.Name`, and not by the file that defines it."""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self)
        is_public = getattr(import_module("moonlet"), kind.__name__, None) is kind
        return blank, (kind.__name__ if is_public else kind,), self.__getstate__()


def blank(kind: str | type) -> Any:
    """An object that awaits its state. Pickles name this function, so it must never move."""
    found: Any = getattr(import_module("moonlet"), kind) if isinstance(kind, str) else kind
    return found.__new__(found)


def check_version(version: Any) -> None:
    """Refuse a pickle whose state is not in a model format that this release reads."""
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise ModelFileError(
            "This pickle comes from another release of Moonlet. Upgrade, if that is newer. If it "
            "is older, open the pickle with it and call the model's `save`."
        )


class PickledByFields:
    """For a dataclass: what it has cached, such as tapes, is left out of pickles and copies."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
