"""Optional packages, and the command that installs one that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

# The extra in pyproject.toml that brings each optional module.
EXTRAS = {
    "onnx": "onnx",
    "dask": "dask",
    "distributed": "dask",
    "pandas": "dask",
    "pyarrow": "dask",
    "starlette": "playground",
    "uvicorn": "playground",
}


class MissingExtraError(ModuleNotFoundError):
    """An optional package is not installed. The message has the command that installs it."""


@contextmanager
def needing_extra() -> Iterator[None]:
    """Explain the absence of an optional package that is imported in this block."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (module := (error.name or "").partition(".")[0]) not in EXTRAS:
            raise
        # Naming the packages works whether Moonlet came from a clone, a wheel or a URL.
        packages = " ".join(f'"{package}"' for package in _requirements_of(EXTRAS[module]))
        advice = f"This needs Moonlet's {EXTRAS[module]} extra. Run: pip install {packages}"
        raise MissingExtraError(advice, name=module) from None


def _requirements_of(extra: str) -> list[str]:
    from importlib.metadata import requires  # Slow to import.

    lines = (line.partition("; extra == ") for line in requires("moonlet") or ())
    return [package for package, _, name in lines if name.strip("'\"") == extra]
