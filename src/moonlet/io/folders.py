"""The files that make up the table in a folder, or in a Delta Lake table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from moonlet.errors import MoonletError
from moonlet.io.options import TABLE_SUFFIXES, table_suffix

# Reader features that leave the data files as plain Parquet, or whose use is checked for below.
_KNOWN_DELTA_FEATURES = {"timestampNtz", "vacuumProtocolCheck", "deletionVectors", "columnMapping"}


class TableFolder(NamedTuple):
    files: dict[Path, dict[str, str]]  # each with the columns that its place stands for
    left_out: list[str]


def list_folder(folder: Path) -> TableFolder:
    found = dict(_walk(folder, {}))
    files = {path: found[path] for path in found if table_suffix(path) in TABLE_SUFFIXES}
    # Beside other tables, a .json file is more often a description of them than data.
    files = files or {path: found[path] for path in found if table_suffix(path) == ".json"}
    if not files:
        raise MoonletError(f"The folder {folder} holds no CSV, TSV, JSON, Parquet or Excel file.")
    left_out = [str(path.relative_to(folder)) for path in found if path not in files]
    return TableFolder(files, left_out)


def _walk(folder: Path, partitions: dict[str, str]) -> Iterator[tuple[Path, dict[str, str]]]:
    """Files at any depth, without hidden files and the likes of Spark's _temporary."""
    if (folder / "_delta_log").is_dir():
        yield from ((path, partitions | own) for path, own in _delta_files(folder).items())
        return
    if (folder / ".hoodie").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        raise _needs_export(folder, "an Iceberg or Hudi table, whose files include deleted rows")
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_", "~$")):
            continue
        if path.is_file():
            yield path, partitions
        elif path.is_dir() and not path.is_symlink():
            key, equals, value = unquote(path.name).partition("=")
            own = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "")} if equals else {}
            yield from _walk(path, partitions | own)


def _delta_files(folder: Path) -> dict[Path, dict[str, str]]:
    """The files of the latest version. Those of earlier versions lie beside them."""
    added: dict[str, Any] = {}
    features: set[str] = set()
    try:
        for action in _delta_actions(folder / "_delta_log"):
            if add := action.get("add"):
                added[unquote(add["path"])] = add
            # A commit may remove a file and add it again with some rows marked as deleted.
            elif (remove := action.get("remove")) and (path := unquote(remove["path"])) in added:
                if added[path].get("deletionVector") == remove.get("deletionVector"):
                    del added[path]
            elif protocol := action.get("protocol"):
                features |= {*(protocol.get("readerFeatures") or ())} - _KNOWN_DELTA_FEATURES
            elif metadata := action.get("metaData"):
                settings = _as_dict(metadata.get("configuration"))
                if settings.get("delta.columnMapping.mode", "none") != "none":
                    features.add("columnMapping")
        if any(add.get("deletionVector") for add in added.values()):
            features.add("deletionVectors")
        if any(":/" in path or path.startswith("/") or ".." in Path(path).parts for path in added):
            features.add("files outside its folder")
        files = {
            folder / path: {k: v or "" for k, v in _as_dict(add.get("partitionValues")).items()}
            for path, add in sorted(added.items())
        }
    except (ValueError, LookupError, TypeError, AttributeError, pl.exceptions.PolarsError) as error:
        raise MoonletError(f"The log of the Delta table {folder} is damaged: {error}.") from None
    if features:
        raise _needs_export(folder, f"a Delta table that uses {', '.join(sorted(features))}")
    return files


def _delta_actions(log: Path) -> Iterator[dict[str, Any]]:
    """The log's entries in order: the last checkpoint, if any, and the commits since."""
    version = -1
    if (pointer := log / "_last_checkpoint").exists():
        version = json.loads(pointer.read_bytes())["version"]
        if not (parts := sorted(log.glob(f"{version:020}.checkpoint*.parquet"))):
            raise ValueError(f"there is no Parquet checkpoint of version {version}")
        for part in parts:
            yield from pl.read_parquet(part, glob=False).iter_rows(named=True)
    commits = sorted(path for path in log.glob("[0-9]" * 20 + ".json") if int(path.stem) > version)
    for expected, commit in enumerate(commits, version + 1):
        if int(commit.stem) != expected:
            raise ValueError(f"version {expected} is missing")
        yield from map(json.loads, filter(bytes.strip, commit.read_bytes().splitlines()))


def _as_dict(entries: Any) -> dict[str, Any]:
    """A map in the log. From a checkpoint, Polars 1.35 gives it as a list of keys and values."""
    if isinstance(entries, list):
        return {entry["key"]: entry["value"] for entry in entries}
    return entries or {}


def _needs_export(folder: Path, what: str) -> MoonletError:
    return MoonletError(
        f"{folder} is {what}. Read it with its own library, and pass the frame or save it as "
        "one Parquet file."
    )
