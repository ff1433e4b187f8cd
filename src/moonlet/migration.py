"""The contents of a file in an earlier model format, rewritten as the present format has them."""

import numpy as np

from moonlet.modelfile import FORMAT_VERSION, ModelFile, hashes_of


def migrated(file: ModelFile) -> ModelFile:
    if file.version == 1 and file.kind in ("TabularClassifier", "TabularRegressor"):
        file = _encoder_from_1(_table_model_from_1(file))
    if file.version == 1 and file.kind == "TabularRegressor":
        file = _regressor_from_1(file)
    return file._replace(version=FORMAT_VERSION)


def _table_model_from_1(file: ModelFile) -> ModelFile:
    """Format 1 has notes as sentences, and only some settings. The rest show in the model."""
    description = dict(file.description)
    description["notes"] = [
        {"code": "sentence", "fields": {"text": str(text)}} for text in description["notes"]
    ]
    settings = {name: v for name, v in description["settings"].items() if v is not None}
    settings |= {"loss": "auto", "quantile": 0.5, "compact": False}
    if unused := [name for name, kind in description["encoder"]["types"] if kind == "empty"]:
        settings["ignore"] = unused
    bounds = description["target"].get("bounds", [])
    if any(end is not None for ends in bounds for end in ends):
        settings["bounds"] = [ends[0] if len(ends) == 1 else ends for ends in bounds]
    if file.kind == "TabularClassifier":
        description["target"] = description["target"] | {"threshold": None}
    description["profile"] = None
    description["score"] = description["score"] | {"positive": None}
    return file._replace(description=description | {"settings": settings})


def _encoder_from_1(file: ModelFile) -> ModelFile:
    """Format 1 has the text of pooled levels, and no words among numbers or other spellings."""
    encoder, arrays, categories = file.description["encoder"], dict(file.arrays), []
    for at, category in enumerate(encoder["categories"]):
        slots = dict(zip(category["levels"], category["slots"], strict=True))
        learned = {level: slot for level, slot in slots.items() if slot != category["unseen"]}
        if pooled := slots.keys() - learned:
            arrays[f"encoder.pooled.{at}"] = np.unique(hashes_of(pooled))
        categories.append(category | {"levels": list(learned), "slots": list(learned.values())})
    encoder = encoder | {"categories": categories, "words": {}, "spellings": {}, "texts": []}
    return file._replace(description=file.description | {"encoder": encoder}, arrays=arrays)


def _regressor_from_1(file: ModelFile) -> ModelFile:
    """Format 1 centres every target on its mean, and its intervals reach equally far each way."""
    target, arrays = file.description["target"], dict(file.arrays)
    arrays["intervals.below"] = arrays["intervals.above"] = arrays.pop("intervals.errors")
    target = target | {"mean": target["center"], "quantile": None}
    return file._replace(description=file.description | {"target": target}, arrays=arrays)
