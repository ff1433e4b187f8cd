"""Named arrays plus JSON, to and from disk. Each kind of model checks its own contents.

A model file is a safetensors file with one metadata key, whose value is a JSON object: the format
version, the kind of model, its description, and a SHA-256 checksum of all these and the arrays.
Opening one runs no code from it.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from moonlet.errors import ModelFileError
from moonlet.files import PathLike, write_atomically

FORMAT_VERSION = 2
_KEY = "moonlet"  # a single key, because safetensors writes several in random order


Arrays = dict[str, np.ndarray]


class ModelFile(NamedTuple):
    """What a model file holds. The arrays are C-contiguous and writable."""

    kind: str
    description: dict[str, Any]
    arrays: Arrays
    version: int


def write(
    path: PathLike, kind: str, description: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Save a model atomically."""
    write_atomically(path, to_bytes(kind, description, arrays))


def to_bytes(kind: str, description: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """A model file's content. The same model always gives the same bytes."""
    # safetensors silently scrambles arrays that are not in C order.
    plain = {
        name: np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")
        for name, array in arrays.items()
    }
    header = {"version": FORMAT_VERSION, "kind": kind, "description": description}
    # The checksum is of the header as it will be read back: keys as text, tuples as lists.
    header = json.loads(json.dumps(header, default=lambda numpy_value: numpy_value.tolist()))
    header["checksum"] = _checksum(header, plain)
    return safetensors.numpy.save(plain, {_KEY: json.dumps(header)})


def is_model(start: bytes) -> bool:
    """Whether a file's first 64 bytes are those of a model file."""
    return f'{{"__metadata__":{{"{_KEY}":'.encode() in start


def read(path: PathLike) -> ModelFile:
    """Open a model file, or raise `ModelFileError` if it is foreign, damaged or too new."""
    try:
        with Path(path).open("rb") as file:
            start = file.read(64)
            content = start + file.read() if is_model(start) else start
    except OSError as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror or error}.") from error
    return from_bytes(content, path)


def from_bytes(content: bytes, name: object) -> ModelFile:
    """The inverse of `to_bytes`. Errors call the content by `name`."""
    if not is_model(content[:64]):
        raise ModelFileError(f"{name} is not a Moonlet model file.")
    damaged = ModelFileError(f"{name} is damaged: it is not as it was when the model was saved.")
    try:
        # A safetensors file starts with the length of its JSON header, in 8 bytes.
        table_of_contents = content[8 : 8 + int.from_bytes(content[:8], "little")]
        header = json.loads(json.loads(table_of_contents)["__metadata__"][_KEY])
        if header["version"] > FORMAT_VERSION:
            raise ModelFileError(
                f"{name} is in model format {header['version']:g}, and this release reads "
                f"format {FORMAT_VERSION}. Upgrade Moonlet to open it."
            )
        arrays = {
            key: a if a.flags.writeable and a.flags.aligned else a.copy()
            for key, a in sorted(safetensors.numpy.load(content).items())
        }
        if header.pop("checksum") != _checksum(header, arrays):
            raise damaged
        return ModelFile(header["kind"], header["description"], arrays, header["version"])
    except ModelFileError:
        raise
    except Exception as error:  # altered bytes can fail in safetensors, json or NumPy, in any way
        raise damaged from error


def prefixed(parts: Mapping[Any, Mapping[str, np.ndarray]]) -> Arrays:
    """The arrays of several parts in one dict, each named after its part."""
    return {f"{part}.{name}": a for part, arrays in parts.items() for name, a in arrays.items()}


def arrays_under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays of one of the parts that `prefixed` joined. The prefix ends in a dot."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _checksum(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    names = sorted(arrays)
    layout = [(name, arrays[name].dtype.str, arrays[name].shape) for name in names]
    digest = hashlib.sha256(json.dumps([header, layout]).encode())
    for name in names:
        digest.update(arrays[name].data)
    return digest.hexdigest()


def hashes_of(texts: Iterable[str]) -> np.ndarray:
    """An int32 for each text, by which a model file can know it without holding it."""
    checksums = (zlib.crc32(text.encode(errors="replace")) for text in texts)
    return np.fromiter(checksums, np.uint32).view(np.int32)
