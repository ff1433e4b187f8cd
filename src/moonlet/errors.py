"""The errors that a user can cause and cure. The command line prints them with no traceback."""

from moonlet.notes import Interface, Note


class MoonletError(ValueError):
    """Input or a setting that Moonlet cannot use. The message names the cause.

    A message that names an option or a position is a `Note`, so that each interface can word it.
    """

    def text(self, interface: Interface) -> str:
        message = self.args[0] if self.args else None
        return message.text(interface) if isinstance(message, Note) else str(self)


class DivergenceError(MoonletError):
    """Training produced an infinite or NaN loss or weight."""


class ModelFileError(MoonletError):
    """A file that is damaged, or is not a Moonlet model that this release can open."""
