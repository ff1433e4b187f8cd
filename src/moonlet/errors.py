"""The errors that a user can cause and cure. The command line prints them with no traceback."""


class MoonletError(ValueError):
    """Input or a setting that Moonlet cannot use. The message names the cause."""


class DivergenceError(MoonletError):
    """Training produced an infinite or NaN loss or weight."""


class ModelFileError(MoonletError):
    """A file that is damaged, or is not a Moonlet model that this release can open."""
