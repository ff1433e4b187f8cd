"""`as_table`: frames, arrays and lists to a `Table`, with the same result from every library."""

from collections.abc import Collection
from typing import Any

import numpy as np

from moonlet.data.table import Conventions, Table, Types, from_numbers, needs_no_conversion


def as_table(
    data: Any,
    types: Types | None = None,
    conventions: Conventions | None = None,
    categorical: Collection[Any] = (),
) -> Table:
    """Type the columns of a pandas, Polars or Arrow frame, an array, a dict or a list of rows.

    Text is typed as it is in a file. Booleans and categorical dtypes are categories.

    Parameters
    ----------
    data
        The rows. A `Table` is accepted too. A float array is shared, not copied.
    types, conventions : optional
        Those of the training table. The result then has exactly these columns, in this order:
        matched by name, or by position if either side has no names.
    categorical : collection of str, optional
        Columns that are categories whatever they look like.

    Examples
    --------
    >>> dict(as_table({"size": [1.5, None], "city": ["Oslo", "Rome"]}).types)
    {'size': 'number', 'city': 'category'}
    """
    if isinstance(data, Table) and not categorical:
        if types is None or list(types.items()) == list(data.types.items()):
            return data
        if types.items() <= data.types.items():
            return data.select(list(types))
    is_matrix = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiu"
    if is_matrix and not categorical and needs_no_conversion(types or {}, conventions):
        return from_numbers(data, types)

    from moonlet.data.containers import from_columns  # Polars takes 0.2 s to import

    return from_columns(data, types, conventions, categorical)
