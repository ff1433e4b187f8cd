"""Column names: making them, and finding the column that a person or a model means."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence

from moonlet.data import notes
from moonlet.data.spelling import tidy
from moonlet.errors import MoonletError
from moonlet.notes import listing, quoted


def positional_names(width: int) -> list[str]:
    """The names of columns that have none, counted from 1."""
    return [f"column {position}" for position in range(1, width + 1)]


def literal(name: str) -> str:
    """A name in brackets if Polars would take it for a pattern, as it does * and ^a$."""
    return f"[{name}]" if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name


def fold(name: str) -> str:
    """A name without the differences that do not count: letter case, spacing, _ for a space."""
    return " ".join(tidy(name).casefold().replace("_", " ").split())


def find_column(wanted: str | int, names: Iterable[str]) -> str:
    """The column that a person means.

    Text is a name, in any letter case, or else a position from 1, as the command line gives it.
    An int is a position from 0.
    """
    names = list(names)
    if isinstance(wanted, str):
        if found := _find_all([wanted], names):
            return found[wanted]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        if names == positional_names(len(names)):
            raise MoonletError(notes.columns_have_no_names(wanted, len(names)))
        hint = _near_miss(wanted, names) or f" The columns are {listing(names, 20)}."
        raise MoonletError(f"There is no column {quoted(wanted)}.{hint}")
    if not 0 <= wanted < len(names):
        raise MoonletError(notes.no_such_position(int(wanted), len(names)))
    return names[wanted]


def find_columns(wanted: Iterable[str], names: Collection[str]) -> list[str]:
    """As `find_column` for each. One that is no column's name may be a list with commas."""
    parts = (
        part.strip()
        for text in wanted
        for part in ([text] if _find_all([text], list(names)) else text.split(","))
    )
    return list(dict.fromkeys(find_column(part, names) for part in parts))


def match_columns(
    names: Sequence[str], types: Mapping[str, str], named: bool, source: str = "The table"
) -> dict[str, str]:
    """Map a model's columns to a table's. Only those that were empty in training may be absent."""
    if not named:
        if len(names) != len(types):
            raise MoonletError(
                f"{source} has {len(names):,} columns and no column names, but the model needs "
                f"{len(types):,}: {listing(types)}."
            )
        return dict(zip(types, names, strict=True))
    found = _find_all(types, names)
    if not found and len(names) == len(types) and list(types) == positional_names(len(types)):
        return dict(zip(types, names, strict=True))
    if absent := [name for name in types if name not in found and types[name] != "empty"]:
        hint = _near_miss(absent[0], set(names) - set(found.values()))
        raise MoonletError(f"{source} has no column {listing(absent)}, which is needed.{hint}")
    return found


def _find_all(wanted: Collection[str], names: Sequence[str]) -> dict[str, str]:
    """Exact matches, and then matches by `fold` among the rest, where there is only one."""
    spare = set(names)
    found = {name: name for name in wanted if name in spare}
    if len(found) < len(wanted):
        alike: dict[str, list[str]] = {}
        for name in spare.difference(found):
            alike.setdefault(fold(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike.get(fold(name), ())) == 1:
                found[name] = alike.pop(fold(name))[0]
    return found


def _near_miss(wanted: str, names: Iterable[str]) -> str:
    folded = {fold(name)[:100]: name for name in names}
    close = difflib.get_close_matches(fold(wanted)[:100], folded, n=1)
    return f" Did you mean {quoted(folded[close[0]])}?" if close else ""
