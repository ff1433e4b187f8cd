"""`to_onnx`. Only calling it needs the onnx package."""

from typing import Any, NamedTuple

from moonlet.export.models import describe
from moonlet.extras import needing_extra
from moonlet.files import PathLike, write_atomically


class OnnxFile(NamedTuple):
    """The names of what a written file takes and gives, in order."""

    inputs: list[str]
    outputs: list[str]


def to_onnx(
    model: Any, path: PathLike, *, dtype: Any = None, interval: float | None = None
) -> OnnxFile:
    """Write a fitted model as an ONNX file that takes raw rows. See docs/export.md.

    A table model has an input of shape (rows, 1) for each column that it uses: double for numbers,
    dates and times, with NaN for missing, and string for categories, with "" for missing. A text
    column takes uint8 of shape (rows, any length): its UTF-8 bytes, padded with zeros. Any
    other model has the one input "X". The outputs are "prediction" and, for a classifier,
    "probabilities", shaped as `predict` and `predict_proba` give them.

    Parameters
    ----------
    model
        A `Network`, any of the four estimators, or an `MLPClassifier` or `MLPRegressor` in a
        `Pipeline` or `TransformedTargetRegressor` with scikit-learn's linear scalers.
    path : str or Path
    dtype : "float32" or "float64", optional
        The type of "X", the weights and the arithmetic. By default it is the network's own.
    interval : float, optional
        For a `TabularRegressor`, a coverage such as 0.9. It adds the outputs `lower` and `upper`,
        as `predict_interval` gives them.

    Examples
    --------
    >>> from moonlet import Dense, Network, to_onnx
    >>> to_onnx(Network(2, [Dense(8, "tanh"), Dense(1)]), "net.onnx")
    OnnxFile(inputs=['X'], outputs=['prediction'])
    """
    with needing_extra():
        from moonlet.export.onnx_graph import onnx_model

    proto = onnx_model(describe(model, dtype, interval))
    write_atomically(path, proto.SerializeToString())
    return OnnxFile([x.name for x in proto.graph.input], [y.name for y in proto.graph.output])
