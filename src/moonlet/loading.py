"""Rebuild a model of any level from its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from moonlet import modelfile
from moonlet.errors import ModelFileError, MoonletError
from moonlet.files import PathLike

if TYPE_CHECKING:
    from moonlet.tabular.model import TableModel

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
    return _rebuild(modelfile.read(path), path)


def loads(content: bytes) -> Any:
    """The model in a file's content. Pickles name this function, so it must never move."""
    return _rebuild(modelfile.from_bytes(content, "The pickle"), "The pickle")


def _rebuild(file: modelfile.ModelFile, name: PathLike) -> Any:
    kind, description, arrays, _ = file
    with checking_contents(name):
        if kind not in _KINDS:
            raise MoonletError(f"this release knows no {kind!r}")
        return getattr(import_module("moonlet"), kind).rebuild(description, arrays)


def load_table_model(path: PathLike) -> "TableModel":
    """Open a table model as it is, without the estimator around it, and so without scikit-learn."""
    from moonlet.tabular.model import TableModel

    kind, description, arrays, _ = modelfile.read(path)
    if kind in _KINDS and not kind.startswith("Tabular"):
        raise ModelFileError(
            f"{path} holds a {kind}, not a table model: open it with moonlet.load."
        )
    with checking_contents(path):
        model = TableModel.rebuild(description, arrays)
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
