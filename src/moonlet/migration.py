"""The contents of a file in an earlier model format, rewritten as the present format has them."""

from moonlet.modelfile import FORMAT_VERSION, ModelFile


def migrated(file: ModelFile) -> ModelFile:
    if file.version == 1 and file.kind in ("TabularClassifier", "TabularRegressor"):
        file = _table_model_from_1(file)
    return file._replace(version=FORMAT_VERSION)


def _table_model_from_1(file: ModelFile) -> ModelFile:
    """Format 1 has notes as sentences, and only some settings. The rest show in the model."""
    description = dict(file.description)
    description["notes"] = [
        {"code": "sentence", "fields": {"text": str(text)}} for text in description["notes"]
    ]
    settings = {name: v for name, v in description["settings"].items() if v is not None}
    if unused := [name for name, kind in description["encoder"]["types"] if kind == "empty"]:
        settings["ignore"] = unused
    bounds = description["target"].get("bounds", [])
    if any(end is not None for ends in bounds for end in ends):
        settings["bounds"] = [ends[0] if len(ends) == 1 else ends for ends in bounds]
    return file._replace(description=description | {"settings": settings})
