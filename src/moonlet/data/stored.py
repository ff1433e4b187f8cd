"""What columns that have a dtype of their own add to the schema that was inferred from text."""

from collections.abc import Mapping

from moonlet.data import notes
from moonlet.data.cells import Cells
from moonlet.data.convert import zone_of
from moonlet.data.schema.dates import FIRST_SHORT_YEAR, first_short_year
from moonlet.data.schema.inference import SchemaInference, takes_na_as_code
from moonlet.data.table import ColumnType, Conventions
from moonlet.notes import Column


def add_stored_columns(
    inference: SchemaInference, columns: Mapping[str, Cells]
) -> tuple[dict[str, ColumnType], Conventions]:
    """The types and conventions of the inference's columns and these. Notes go to the inference."""
    types = dict(inference.types)
    stored = {name: cells for name, cells in columns.items() if name not in types}
    for name, cells in stored.items():
        types[name] = inference.fixed.get(name) or (
            "empty" if cells.is_blank else cells.type or "empty"
        )
        if cells.kind == "long integer" and name not in inference.fixed:
            inference.reasons[name] = "codes"
    conventions = inference.conventions()
    zones = inference.time_zones()
    zones |= {name: c.zone for name, c in columns.items() if c.zone and types[name] == "date"}
    if inference.has_model:
        lost: list[Column] = [name for name in zones if not zone_of(name, conventions)]
        inference.notes += [notes.zone_not_in_training(lost)] if lost else []
        return types, conventions

    conventions["time_zones"] = zones
    for name, cells in stored.items():
        # Later text with two-digit years, or with NA, must read as these values do.
        if cells.kind == "date" and (year := first_short_year(cells.values)) != FIRST_SHORT_YEAR:
            conventions["centuries"][name] = str(year)
        levels = cells.texts or ()
        if cells.kind == "category" and ("NA" in levels or takes_na_as_code(levels)):
            conventions["na_is_code"].append(name)
    return types, conventions
