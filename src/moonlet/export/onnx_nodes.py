"""Vectors as ONNX nodes. Each becomes a tensor of shape (rows, width)."""

from collections.abc import Callable, Collection, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from moonlet.export import graph
from moonlet.export.graph import INT, TEXT, Constant, Vector
from moonlet.export.onnx_terms import term_sums
from moonlet.export.program import encoded

ML = "ai.onnx.ml"
OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "greater": "Greater",
    "equal": "Equal",
    "isnan": "IsNaN",
    "where": "Where",
    "exp": "Exp",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "log": "Log",
    "sin": "Sin",
    "cos": "Cos",
    "sqrt": "Sqrt",
    "rint": "Round",
}


def element_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


class Nodes:
    """A graph under construction. Its own tensors get names that are not `reserved`."""

    def __init__(self, reserved: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.tensors: dict[Vector, str] = {}
        self.texts: Sequence[str] = ()
        """The tensors of the one input that is text: they are never joined."""
        self._names = (name for n in count() if (name := f"t{n}") not in reserved)

    def add(self, operator: str, *inputs: Any, to_name: str = "", **attributes: Any) -> str:
        """Add a node and name its output. An input that is no name becomes a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = to_name or next(self._names)
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: Any) -> str:
        array = np.array(values, INT) if isinstance(values, list) else values
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def joined(self, tensors: Sequence[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.add("Concat", *tensors, axis=1)

    def reshaped(self, tensor: str, *shape: int) -> str:
        """With this shape for each row."""
        return self.add("Reshape", tensor, [0, *shape])

    def translate(self, results: Collection[Vector]) -> None:
        """Fill `tensors`, which must hold the inputs."""
        for vector in graph.in_order(results):
            if not isinstance(vector, graph.Input | Constant):
                operands = [
                    x.values if isinstance(x, Constant) else self.tensors[x]
                    for x in vector.operands
                    if x.dtype != TEXT
                ]
                self.tensors[vector] = _TRANSLATIONS[type(vector)](self, vector, *operands)


def _each(nodes: Nodes, vector: graph.Each, *operands: Any) -> str:
    if vector.function == "cast":
        return nodes.add("Cast", *operands, to=element_type(vector.dtype))
    last = operands[-1]
    if vector.function == "maximum" and isinstance(last, np.ndarray) and not last.any():
        return nodes.add("Relu", operands[0])  # Runtimes fuse it with the product before it.
    return nodes.add(OPERATORS[vector.function], *operands)


def _pick(nodes: Nodes, vector: graph.Pick, *parts: str) -> str:
    whole, places = nodes.joined(parts), vector.places
    if graph.is_whole(places, vector.operands):
        return whole
    if (np.diff(places) == 1).all():
        return nodes.add("Slice", whole, places[:1], places[-1:] + 1, [1])
    return nodes.add("Gather", whole, places, axis=1)


def _repeat(nodes: Nodes, vector: graph.Repeat, x: str) -> str:
    width = vector.operands[0].width
    copies = nodes.add("Expand", nodes.reshaped(x, width, 1), [1, 1, vector.width // width])
    return nodes.reshaped(copies, vector.width)


def _rows(nodes: Nodes, vector: graph.Rows, index: str) -> str:
    return nodes.reshaped(nodes.add("Gather", vector.table, index), vector.width)


def _product(nodes: Nodes, vector: graph.Product, *parts: str) -> str:
    x, (blocks, height, _) = nodes.joined(parts), vector.weights.shape
    if blocks == 1:
        return nodes.add("Gemm", x, vector.weights[0], *[vector.bias] * (vector.bias is not None))
    # With the blocks in front, it is one product for each block, and not one for each row too.
    x = nodes.add("Transpose", nodes.reshaped(x, blocks, height), perm=[1, 0, 2])
    z = nodes.add("Transpose", nodes.add("MatMul", x, vector.weights), perm=[1, 0, 2])
    return nodes.reshaped(z, vector.width)


def _codes(nodes: Nodes, vector: graph.Codes) -> str:
    columns = []
    texts = [nodes.texts[place] for place in vector.places]
    for text, codes, default in zip(texts, vector.mappings, vector.defaults, strict=True):
        codes = {"None": codes.get("", default), **codes}  # ONNX Runtime spells None this way.
        keys, values = [*map(encoded, codes)], [*map(float, codes.values())]
        mapping: dict[str, Any] = {"keys_strings": keys, "values_floats": values}
        columns.append(
            nodes.add("LabelEncoder", text, domain=ML, default_float=float(default), **mapping)
        )
    return nodes.joined(columns)


def _find(nodes: Nodes, vector: graph.Find, key: str) -> str:
    keys, count = vector.keys.astype(INT).tolist(), len(vector.keys)
    mapping: dict[str, Any] = {"keys_int64s": keys, "values_int64s": list(range(count))}
    key = nodes.add("Cast", key, to=TensorProto.INT64)
    return nodes.add("LabelEncoder", key, domain=ML, default_int64=count, **mapping)


_TRANSLATIONS: dict[type[Vector], Callable[..., str]] = {
    graph.Each: _each,
    graph.Pick: _pick,
    graph.Repeat: _repeat,
    graph.Rows: _rows,
    graph.Product: _product,
    graph.Softmax: lambda nodes, vector, z: nodes.add("Softmax", z, axis=1),
    graph.Argmax: lambda nodes, vector, x: nodes.add("ArgMax", x, axis=1),
    graph.Codes: _codes,
    graph.Find: _find,
    graph.Terms: lambda nodes, vector: term_sums(nodes.add, nodes.texts[vector.place], vector),
}
