"""A `Program` as an ONNX model: its inputs, outputs and metadata."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper

from moonlet.errors import MoonletError
from moonlet.export.graph import BOOL, DOUBLE, INT, TEXT
from moonlet.export.onnx_nodes import ML, Nodes, element_type
from moonlet.export.program import Column, Program, encoded

# The library's defaults are the newest versions, which runtimes refuse for a year or so.
IR_VERSION, OPSETS = 8, {"": 17, ML: 2}
MAX_BYTES = 2_000_000_000  # Protocol buffers end at 2 GiB.
_BYTE = np.dtype(np.uint8)
_LABEL_TYPES = {"b": BOOL, "i": INT, "u": INT, "f": DOUBLE}


def onnx_model(program: Program) -> ModelProto:
    names = _input_names([column.name for column in program.table], program.outputs)
    nodes = Nodes(reserved=set(names.values()))
    inputs = _add_inputs(nodes, program, names)
    nodes.translate(program.outputs.values())
    outputs = _add_outputs(nodes, program)
    if sum(len(constant.raw_data) for constant in nodes.constants) > MAX_BYTES:
        raise MoonletError("The model's weights exceed 2 GB, the limit of an ONNX file.")

    domains = {node.domain for node in nodes.nodes}
    model = helper.make_model(
        helper.make_graph(nodes.nodes, program.kind, inputs, outputs, nodes.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(d, OPSETS[d]) for d in sorted(domains)],
        producer_name="moonlet",
    )
    helper.set_model_props(model, _metadata(program, names))
    return model


def _input_names(columns: list[str], outputs: Collection[str]) -> dict[str, str]:
    """Each column's own name, with a suffix if that is an output's."""
    taken, names = {*columns, *outputs}, {}
    for column in columns:
        name = encoded(column).decode() or "column"  # To ONNX, "" is an input left out.
        while name in taken and (name != column or name in outputs):
            name += "_input"
        taken.add(name)
        names[column] = name
    return names


def _add_inputs(nodes: Nodes, program: Program, names: dict[str, str]) -> list[ValueInfoProto]:
    if not program.table:
        (X,) = program.inputs
        nodes.tensors[X] = X.name
        return [_declared(X.name, X.dtype, X.width)]
    dtypes: dict[str, np.dtype] = {}
    for vector, columns in program.inputs.items():
        tensors = [names[column.name] for column in columns]
        dtypes |= dict.fromkeys(tensors, vector.dtype)
        if vector.dtype == TEXT:
            nodes.texts = tensors
        else:
            nodes.tensors[vector] = nodes.joined(tensors)
    texts = {names[column.name] for column in program.table if column.type == "text"}
    return [
        _declared(name, _BYTE, f"bytes_{at}") if name in texts else _declared(name, dtypes[name], 1)
        for at, name in enumerate(names.values())
    ]


def _add_outputs(nodes: Nodes, program: Program) -> list[ValueInfoProto]:
    outputs = []
    for name, vector in program.outputs.items():
        tensor, dtype, shape = nodes.tensors[vector], vector.dtype, [vector.width]
        if name == "prediction" and program.classes is not None:
            labels = _labels(program.classes)
            tensor, dtype = nodes.add("Gather", labels, tensor), labels.dtype
        if name != "probabilities" and program.is_flat:
            shape = []
        nodes.add("Reshape", tensor, [0, *shape], to_name=name)
        outputs.append(_declared(name, dtype, *shape))
    return outputs


def _declared(name: str, dtype: np.dtype, *shape: int | str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), ["rows", *shape])


def _labels(classes: np.ndarray) -> np.ndarray:
    """As booleans, int64, float64 or else text."""
    kind = classes.dtype.kind
    if kind in _LABEL_TYPES and (classes.astype(_LABEL_TYPES[kind]) == classes).all():
        return classes.astype(_LABEL_TYPES[kind])
    return np.array([encoded(str(label)).decode() for label in classes], TEXT)


def _metadata(program: Program, names: dict[str, str]) -> dict[str, str]:
    columns = program.table or next(iter(program.inputs.values()))
    entries = {
        "columns": [_about(column, names.get(column.name)) for column in columns],
        "coverage": program.coverage,
        "targets": list(program.targets),
        "classes": None if program.classes is None else _labels(program.classes).tolist(),
    }
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in entries.items() if value}
    return {"model": program.kind} | {key: encoded(text).decode() for key, text in texts.items()}


def _about(column: Column, input_name: str | None) -> dict[str, Any]:
    about = {"name": column.name, "input": input_name} | column._asdict()
    return {key: value for key, value in about.items() if value or key == "name"}
