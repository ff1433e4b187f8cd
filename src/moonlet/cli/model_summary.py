"""`moonlet inspect MODEL`: what a saved model predicts, from what, and how it was made."""

import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moonlet.cli.output import say, show_json, show_table, worded
from moonlet.cli.scores import score_json, show_score
from moonlet.notes import counted, listing, percent, quoted

if TYPE_CHECKING:
    from moonlet.adapter import AnyModel
    from moonlet.tabular.fitted.model import Model


def is_model_file(path: str) -> bool:
    """A pipe is never looked into, since that would take its first bytes."""
    from moonlet.modelfile import is_model

    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113  It never raises.
        return False
    with Path(path).open("rb") as file:
        return is_model(file.read(64)) or path.endswith(".moonlet")


def show_model(path: str, as_json: bool) -> None:
    from moonlet.cli.applying import open_model
    from moonlet.tabular.fitted.model import Model

    model = open_model(path)
    facts = _any_model(model) | (_table_model(model) if isinstance(model, Model) else {})
    if as_json:
        show_json(facts)
        return
    classes = facts["classes"]
    among = f", with the classes {listing(classes)}" if classes else ""
    if not isinstance(model, Model):
        sizes = counted(len(model.types), "input"), counted(model.target.outputs, "output")
        say(f"{path}: a saved {model.kind} of {' and '.join(sizes)}{among}.")
        if model.named:
            say(f"Its inputs are {listing(model.types, most=len(model.types))}.")
        return
    say(f"{path}: a {model.kind} that predicts {listing(model.target.names)}{among}.")
    say(_origin(facts["version"], facts["data"]))
    if facts["data"]:
        say(f"Hash of its rows: {facts['data']['digest']}")
    say("Settings: " + ", ".join(f"{name}={value!r}" for name, value in facts["settings"].items()))
    say()
    _show_columns(facts["columns"])
    say()
    show_score(model.score, model.target)
    for line in ["", *(f"Note: {note}" for note in worded(model.notes))] if model.notes else ():
        say(line)


def _any_model(model: "AnyModel") -> dict[str, Any]:
    from moonlet.data.spelling import as_text

    labels = getattr(model.target, "labels", None)
    return {
        "kind": model.kind,
        "classes": None if labels is None else [as_text(label) for label in labels],
        "columns": [{"name": name, "type": kind} for name, kind in model.types.items()],
    }


def _table_model(model: "Model") -> dict[str, Any]:
    types: dict[str, str] = {n: "unused" if t == "empty" else t for n, t in model.types.items()}
    types |= {text.name: "text" for text in model.encoder.texts}
    data, shares = None, {}
    if model.profile:
        data = asdict(model.profile.provenance) | {"columns": len(types) + len(model.target.names)}
        shares = model.importances
    defaults = {field.name: field.default for field in fields(model.settings)} | {"preset": None}
    return {
        "target": model.target.names,
        "threshold": getattr(model.target, "threshold", None),
        "columns": [{"name": n, "type": t, "importance": shares.get(n)} for n, t in types.items()],
        "settings": {n: v for n, v in model.settings.describe().items() if v != defaults[n]},
        "score": score_json(model.score),
        "version": data.pop("version") if data else "0.1.0",  # The only release of format 1.
        "data": data,
        "notes": model.notes,
    }


def _origin(version: str, data: dict[str, Any] | None) -> str:
    if data is None:
        return f"Trained by Moonlet {version}, which kept no record of the training data."
    source = quoted(data["name"]) if data["name"] else "a table in Python"
    size = f"{counted(data['rows'], 'row')}, {counted(data['columns'], 'column')}"
    return f"Trained by Moonlet {version} on {source}: {size}."


def _show_columns(columns: list[dict[str, Any]]) -> None:
    rows = [
        [c["name"], c["type"], "" if c["importance"] is None else percent(c["importance"])]
        for c in columns
    ]
    show_table(["column", "type", "importance" * any(row[2] for row in rows)], rows, align="<<>")
