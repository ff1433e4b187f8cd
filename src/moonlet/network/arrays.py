"""Checks on users' arrays. Kernels check nothing, so all that reaches them passes here first."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from moonlet.engine.transfer import flag_non_finite
from moonlet.errors import MoonletError
from moonlet.layers import Dense
from moonlet.losses import Loss
from moonlet.network.stack import Stack

MAX_ROWS = 2**31 - 1  # Orders of rows are held as int32.
ClassWeight = str | Mapping[Any, float] | None


class Samples(NamedTuple):
    """Inputs, targets and any weights, with a row for each sample."""

    X: Any
    """An array, or a CSR matrix."""
    y: np.ndarray
    """A column for each output or, for a softmax, one column of class numbers."""
    weights: np.ndarray | None

    @property
    def rows(self) -> int:
        return len(self.y)

    def take(self, rows: Any) -> "Samples":
        weights = None if self.weights is None else self.weights[rows]
        return Samples(self.X[rows], self.y[rows], weights)

    def reweighted(self, factors: np.ndarray) -> "Samples":
        return self._replace(weights=factors if self.weights is None else factors * self.weights)


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")  # Asking SciPy would mean importing it.


def as_numbers(name: str, values: Any) -> np.ndarray:
    """An array of real numbers, copied only if it is not one already."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise MoonletError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        raise MoonletError(
            f"{name} must hold real numbers, not {array.dtype}. A Network encodes nothing; "
            "TabularClassifier and TabularRegressor take text and dates"
        )
    return array


def check_inputs(stack: Stack, X: Any) -> Any:
    """`X` as an array of numbers or a sound CSR matrix, with the network's number of columns."""
    X = X if is_sparse(X) else as_numbers("X", X)
    if X.ndim != 2 or X.shape[1] != stack.inputs:
        hint = "; for one row, pass [x]" if X.shape == (stack.inputs,) else ""
        raise MoonletError(f"X must have shape (rows, {stack.inputs}), not {X.shape}{hint}")
    return _checked_csr(stack, X) if is_sparse(X) else X


def _checked_csr(stack: Stack, X: Any) -> Any:
    if not isinstance(stack.layers[0], Dense):
        raise MoonletError("sparse input needs a Dense first layer")
    try:
        if X.format == "csc":  # SciPy's own conversion trusts the indices too.
            X.check_format()
        X = X.tocsr()
        X.check_format()
    except ValueError as error:
        raise MoonletError(f"X is a damaged sparse matrix: {error}") from None
    cells = _finite("X", as_numbers("X", X.data)[None], stack.dtype, "C", locate=False)[0]
    return type(X)((cells, X.indices, X.indptr), X.shape)


def convert(array: np.ndarray, dtype: np.dtype, order: Any = "C") -> np.ndarray:
    with np.errstate(over="ignore"):  # What overflows is then refused as infinite.
        return np.asarray(array, dtype, order)


def non_finite_error(
    name: str, array: np.ndarray, dtype: np.dtype, first_row: int = 0
) -> MoonletError:
    row, column = np.argwhere(~np.isfinite(convert(array, dtype)))[0]
    value = array[row, column]
    what = (
        "NaN"
        if np.isnan(value)
        else "infinity"
        if np.isinf(value)
        else f"{value:g}, too large for {dtype},"
    )
    return MoonletError(f"{name} contains {what} at row {first_row + row}, column {column}")


def _finite(
    name: str, array: np.ndarray, dtype: np.dtype, order: str, locate: bool = True
) -> np.ndarray:
    converted, flag = convert(array, dtype, order), np.zeros((1, 1), np.int64)
    flag_non_finite(converted.ravel("K")[None], flag).run(converted.size)
    if flag[0, 0]:
        raise (
            non_finite_error(name, array, dtype)
            if locate
            else MoonletError(f"{name} contains NaN or infinity")
        )
    return converted


def check_samples(
    stack: Stack, loss: Loss, X: Any, y: Any, sample_weight: Any = None, *, in_order: bool = False
) -> Samples:
    """Rows for training, as matrices in the network's dtype, with contiguous rows or columns.

    `in_order` says that they will be read many times, unshuffled.
    """
    X, y = check_inputs(stack, X), as_numbers("y", y)
    rows = X.shape[0]
    if not 0 < rows <= MAX_ROWS:
        raise MoonletError(f"X has {rows:,} rows; training takes from 1 to {MAX_ROWS:,}")
    are_classes = loss.activation == "softmax" and y.shape[1:] in ((), (1,))
    columns = 1 if are_classes else stack.outputs
    if y.shape != (rows, columns) and (y.shape != (rows,) or columns > 1):
        raise MoonletError(
            f"y must have shape ({rows}, {columns}), a row for each row of X and a column for "
            f"each output, not {y.shape}"
        )
    # Narrow rows are slow to transpose, so where that would be repeated it is done once, here.
    order = "F" if in_order and stack.inputs < 16 else "C"
    X = X if is_sparse(X) else _finite("X", X, stack.dtype, order)
    y = _finite("y", y.reshape(rows, columns), stack.dtype, order)
    loss.check_targets(y)
    if are_classes and (wrong := y[(y < 0) | (y >= stack.outputs) | (y != np.floor(y))]).size:
        raise MoonletError(
            f"y must hold class numbers from 0 to {stack.outputs - 1}, not {wrong[0]:g}"
        )
    return Samples(
        X, y, None if sample_weight is None else check_weights(sample_weight, rows, stack.dtype)
    )


def check_weights(sample_weight: Any, rows: int, dtype: np.dtype) -> np.ndarray:
    weights = as_numbers("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise MoonletError(f"sample_weight must have shape ({rows},), not {weights.shape}")
    weights = _finite("sample_weight", weights[:, None], dtype, "C")
    if weights.min() < 0:
        raise MoonletError(f"sample_weight must not be negative, but holds {weights.min():g}")
    return weights


def weights_of_classes(
    class_weight: ClassWeight, classes: np.ndarray, count: int, sample_weight: np.ndarray | None
) -> np.ndarray:
    """A weight for each of `count` classes, given each training row's class number.

    "balanced" gives every class that occurs the same total weight.
    """
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(classes, sample_weight, count)
        return np.divide(
            totals.sum() / np.count_nonzero(totals), totals, out=np.ones(count), where=totals > 0
        )
    if not isinstance(class_weight, Mapping):
        raise MoonletError(f'class_weight must be "balanced" or a dict, not {class_weight!r}')
    if unknown := [key for key in class_weight if key not in range(count)]:
        raise MoonletError(
            f"class_weight names {unknown[0]!r}, but the classes are 0 to {count - 1}"
        )
    weights = np.array([class_weight.get(index, 1.0) for index in range(count)], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise MoonletError("class weights must be finite and not negative")
    return weights


def weigh_classes(stack: Stack, class_weight: ClassWeight, *sets: Samples) -> list[Samples]:
    """Fold class weights into the row weights. The first set, for training, defines "balanced"."""
    count = max(2, stack.outputs)
    if stack.last.activation != "softmax" and not all(
        d.y.shape[1] == 1 and np.isin(d.y, (0, 1)).all() for d in sets
    ):
        raise MoonletError(
            "class_weight needs one class per row: a softmax output, or one target of 0 and 1"
        )
    classes = [d.y.argmax(axis=1) if d.y.shape[1] > 1 else d.y[:, 0].astype(np.intp) for d in sets]
    first = sets[0].weights
    table = weights_of_classes(
        class_weight, classes[0], count, None if first is None else first[:, 0]
    )
    column = table.astype(stack.dtype)[:, None]
    return [data.reweighted(column[labels]) for data, labels in zip(sets, classes, strict=True)]
