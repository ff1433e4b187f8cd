"""`Explanation`: each column's share in some predictions."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np


class Explanation:
    """Shapley values, shaped as in shap: `base_values + values.sum(axis=1)` is the prediction.

    `explanation[3]` is that of one row, and a slice or a mask gives several. shap's plots take it
    as it is, and once shap is imported it has the attributes and indexing of shap's own.

    Attributes
    ----------
    values : array of shape (rows, columns), with a third axis for many classes or targets
        In the target's units, or in probability. Of two classes, that is the second's.
    base_values : array of shape (rows,) or (rows, outputs)
        The mean prediction for typical training rows.
    data : array of shape (rows, columns)
        The cells. Those of a column that the model does not use are NaN.
    feature_names : list of str
    output_names : list of str
        What each output is: a target, or the class whose probability it is.
    is_probability : bool
    """

    def __init__(
        self,
        values: np.ndarray,
        base_values: Any,
        data: np.ndarray,
        feature_names: list[str],
        output_names: list[str],
        is_probability: bool,
    ) -> None:
        self.values, self.base_values, self.data = values, base_values, data
        self.feature_names, self.output_names = feature_names, output_names
        self.is_probability = is_probability

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> "Explanation":
        return parts[0]._with(*map(np.concatenate, zip(*(p._arrays for p in parts), strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        if self.data.ndim == 2 and isinstance(key, int | np.integer | slice | list | np.ndarray):
            return self._with(*(array[key] for array in self._arrays))
        if "shap" not in sys.modules:
            raise TypeError("An Explanation is indexed by rows. For more, index its values.")
        if self.data.ndim == 1:
            return self._as_rows()._for_shap[(0, *np.index_exp[key])]
        return self._for_shap[key]

    def __repr__(self) -> str:
        return f"Explanation of shape {self.shape}, with the values\n{self.values!r}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation, (
            *self._arrays,
            self.feature_names,
            self.output_names,
            self.is_probability,
        )

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.values, self.base_values, self.data

    def _with(self, values: np.ndarray, base_values: Any, data: np.ndarray) -> "Explanation":
        names = self.feature_names, self.output_names
        return Explanation(values, base_values, data, *names, self.is_probability)

    def _as_rows(self) -> "Explanation":
        return self._with(*(np.asarray(array)[None] for array in self._arrays))

    # shap's plots check `isinstance`, which asks `__class__` too. So Moonlet need not import shap.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("shap"), "Explanation", Explanation)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "shap" not in sys.modules:
            raise AttributeError(f"An Explanation has no attribute {name!r}.")
        return getattr(self._for_shap, name)

    @cached_property
    def _for_shap(self) -> Any:
        if self.data.ndim == 1:  # shap tells the axes apart only in an explanation of many rows.
            return self._as_rows()._for_shap[0]
        return sys.modules["shap"].Explanation(
            self.values,
            self.base_values,
            np.column_stack([*map(_as_numbers, self.data.T)]),
            display_data=self.data if self.data.dtype == object else None,
            feature_names=self.feature_names,
            output_names=self.output_names if len(self.output_names) > 1 else None,
        )


def _as_numbers(cells: np.ndarray) -> np.ndarray:
    """shap colours its dots by numbers, so each text gets its place in sorted order."""
    if any(isinstance(cell, str) for cell in cells):
        cells = np.unique(cells.astype(str), return_inverse=True)[1]
    return cells.astype(float)
