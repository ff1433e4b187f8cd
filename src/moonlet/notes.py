"""What Moonlet tells its user, as data: a code and its fields.

A kind of note is a function under `@note` that words it. Calling that function makes a `Note`,
which is put into words only when it is shown, for Python or for the command line. Logic looks at a
note's code and fields, never at its sentence. A `MoonletError` may carry a note too.
"""

import inspect
import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self

Fields = ParamSpec("Fields")
Column = str | int
"""A column's name or, if the table has no names, its position from 0."""


class MoonletWarning(UserWarning):
    """Something that was skipped, assumed or noticed, and that bears on the result."""


@dataclass(frozen=True)
class Interface:
    """How one kind of user names options and counts positions."""

    is_command_line: bool

    def option(self, name: str, value: Any = None) -> str:
        """Such as `date_order='day'` in Python, and `--date-order day` on the command line."""
        if self.is_command_line:
            return f"--{name.replace('_', '-')}" + ("" if value is None else f" {value}")
        return f"{name}=" + ("" if value is None else repr(value))

    def position(self, index: int) -> int:
        """Of a row or column. Python counts from 0, and the command line from 1."""
        return index + self.is_command_line

    def column(self, column: Column) -> str:
        """Such as "'price'", or "column 3" where columns have no names."""
        return quoted(column) if isinstance(column, str) else f"column {self.position(column)}"

    def columns(self, columns: Collection[Column]) -> str:
        return listing(columns, spell=self.column)


PYTHON, COMMAND_LINE = Interface(False), Interface(True)
_WORDINGS: dict[str, Callable[..., str]] = {}
_ONLY_INFORMATIVE: set[str] = set()


@dataclass(frozen=True)
class Note:
    """The fields are plain JSON values, since a model's notes are saved with it."""

    code: str
    fields: dict[str, Any] = field(hash=False)

    def text(self, interface: Interface = PYTHON) -> str:
        return _WORDINGS[self.code](interface, **self.fields)

    def __str__(self) -> str:
        return self.text()

    @classmethod
    def rebuild(cls, code: str, fields: dict[str, Any]) -> Self:
        """From a model file. What cannot be worded fails now, and not when it is shown."""
        self = cls(code, fields)
        self.text()
        return self


def note(wording: Callable[Concatenate[Interface, Fields], str]) -> Callable[Fields, Note]:
    """Define a kind of note. Its code is the function's name, and its fields the parameters.

    Model files hold both, so renaming either needs a migration.
    """
    code, names = wording.__name__, list(inspect.signature(wording).parameters)[1:]
    if _WORDINGS.setdefault(code, wording).__module__ != wording.__module__:
        raise TypeError(f"two kinds of note have the code {code!r}")

    @wraps(wording)
    def make(*values: Fields.args, **named: Fields.kwargs) -> Note:
        return Note(code, dict(zip(names, values, strict=False)) | named)

    return make


def informative(kind: Callable[Fields, Note]) -> Callable[Fields, Note]:
    """Mark a kind of note that does not bear on the result, and so is never a warning."""
    _ONLY_INFORMATIVE.add(kind.__name__)
    return kind


def warn(notes: Iterable[Note], category: type[Warning] = MoonletWarning) -> None:
    """Issue the notes that bear on the result, from the line where the user called Moonlet."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("moonlet."):
        level, frame = level + 1, frame.f_back
    for each in notes:
        if each.code not in _ONLY_INFORMATIVE:
            warnings.warn(each.text(), category, stacklevel=level)


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(text: str) -> str:
    """A user's text for a message: short, on one line, with control characters spelled out."""
    return repr(shortened(text))


def listing(names: Collection[Any], most: int = 8, spell: Callable[[Any], str] = quoted) -> str:
    """Names for a message: 'a', 'b' and 3 more."""
    shown = ", ".join(map(spell, list(names)[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """One decimal, but never rounded to all or nothing."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
