"""Which of the encoder's outputs a member sees.

Derived inputs help some tables greatly and harm others, so only some members get them.
"""

from typing import Literal, NamedTuple

import numpy as np

from moonlet.features.encoder import Encoder
from moonlet.features.search.target_means import MANY_LEVELS

ViewName = Literal["plain", "arithmetic", "means"]
"""The table's own columns; those and the formulas; or target means as well."""


class View(NamedTuple):
    positions: list[int]
    embedded: int
    """How many of the first are numbers that gain from an embedding."""
    levels: list[int]
    """Of each of the last, which are codes."""


def views_of(encoder: Encoder) -> list[ViewName]:
    derived = encoder.derived
    names: list[ViewName] = ["plain"]
    if derived and len(derived.numbers):
        names.append("arithmetic")
    if derived and derived.lookups:
        names.append("means")
    return names


def view(name: ViewName, encoder: Encoder) -> View:
    derived, plain, extra = encoder.derived, encoder.plain, []
    sizes = dict(enumerate((column.size for column in plain.coded), plain.width - len(plain.coded)))
    own = list(range(plain.width))
    if derived and name != "plain":
        extra = (derived.means_width + np.flatnonzero(~derived.numbers.is_plain)).tolist()
    if derived and name == "means":
        extra = [*range(derived.means_width), *extra]
        # A vector for each of very many levels is mostly a way to memorise rows.
        large = {at for at, c in plain.category_outputs.items() if c.size > MANY_LEVELS}
        own = [at for at in own if at not in large]
    positions = [*extra, *(encoder.derived_width + at for at in own)]
    return View(positions, len(extra) + plain.embedded, [sizes[at] for at in own if at in sizes])
