"""How notes and errors name a reading option on the page: by its field under Reading options."""

from typing import Any

from moonlet.notes import Interface


class _Page(Interface):
    def option(self, name: str, value: Any = None) -> str:
        label = name.replace("_", " ").capitalize()
        return f"“{label}”" if value is None else f"“{label}: {value}”"


PAGE = _Page(is_command_line=True)  # Positions count from 1, as they do there.
