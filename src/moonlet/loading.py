"""Rebuild a model of any level from its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from moonlet import modelfile
from moonlet.errors import ModelFileError, MoonletError
from moonlet.files import PathLike
from moonlet.migration import migrated

# Each kind is the name of a public class with `rebuild(description, arrays)`. A class is imported
# only when a file asks for it, and a file can ask for no other.
_KINDS = ("Network", "MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor")


def load(path: PathLike) -> Any:
    """Open a file written by a model's `save` or by `moonlet train`. No code in it is run.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a Moonlet model, or comes from a later release.

    Examples
    --------
    >>> import moonlet
    >>> moonlet.Network(2, [moonlet.Dense(1)]).save("net.moonlet")
    >>> moonlet.load("net.moonlet").inputs
    2
    """
    return _rebuild(modelfile.read(path), path, with_estimator=True)


def load_bare(path: PathLike) -> Any:
    """As `load`, but a table model comes without its estimator, and so without scikit-learn."""
    return _rebuild(modelfile.read(path), path, with_estimator=False)


def _rebuild(file: modelfile.ModelFile, path: PathLike, with_estimator: bool) -> Any:
    with checking_contents(path):
        kind, description, arrays, _ = migrated(file)
        if kind not in _KINDS:
            raise MoonletError(f"this release knows no {kind!r}")
        if with_estimator or not kind.startswith("Tabular"):
            return getattr(import_module("moonlet"), kind).rebuild(description, arrays)
        from moonlet.tabular.fitted.model import Model

        model = Model.rebuild(description, arrays)
        if model.kind != kind:
            raise MoonletError(f"its contents are not those of a {kind!r}")
        return model


@contextmanager
def checking_contents(path: PathLike) -> Iterator[None]:
    """Whatever goes wrong while a file's contents are interpreted is the file's fault."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        reason = (
            error
            if isinstance(error, MoonletError)
            else f"its description is malformed ({error!r})"
        )
        raise ModelFileError(f"{path} is not a valid model: {reason}.") from error
