"""Run a model's exports in ONNX Runtime and through gcc, and hold both to `predict`."""

import ctypes
import subprocess
from itertools import count

import numpy as np
import onnx
import onnxruntime

import moonlet

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
_serials = count()  # A process loads a library's path only once.


def gcc(*arguments, compiler="gcc", standard="c99"):
    command = [compiler, f"-std={standard}", *WARNINGS, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]


def open_onnx(path):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def _inputs(model, rows):
    return [*model.model_.encoder.used, *(name for name in rows if name.endswith("_word"))]


def _padded_bytes(texts):
    return np.array([(text or "").encode() for text in texts], "S")[:, None].view(np.uint8)


def run_onnx(model, rows, folder, **options):
    """The outputs by name. `rows` is a matrix or, for a table model, a dict of raw columns."""
    written = moonlet.to_onnx(model, folder / "m.onnx", **options)
    session = open_onnx(folder / "m.onnx")
    if isinstance(rows, dict):
        texts = [text.name for text in model.model_.encoder.texts]
        columns = (
            _padded_bytes(rows[name]) if name in texts else rows[name][:, None]
            for name in _inputs(model, rows)
        )
        feed = dict(zip(written.inputs, columns, strict=True))
        floats = (each.name for each in session.get_inputs() if each.type == "tensor(float)")
        feed |= {name: feed[name].astype(np.float32) for name in floats}
    else:
        is_double = session.get_inputs()[0].type == "tensor(double)"
        feed = {"X": np.asarray(rows, np.float64 if is_double else np.float32)}
    return dict(zip(written.outputs, session.run(written.outputs, feed), strict=True))


def parameters(function):
    """The name, C type and length of each array in a prototype."""
    for parameter in function[function.index("(") + 1 : -1].split(", "):
        *words, array = parameter.removeprefix("const ").split()
        name, length = array[:-1].split("[")
        yield name, " ".join(words), int(length)


def run_c(model, rows, folder, level="-O1", **options):
    """Likewise, with classes as their text."""
    function = moonlet.to_c(model, folder / "m.h", **options).function
    (folder / "m.c").write_text(
        '#include "m.h"\n'
        + function.replace("m_predict", "predict")
        + f" {{ {'return' * function.startswith('int')} m_predict("
        + ", ".join(name for name, _, _ in parameters(function))
        + "); }\n"
        + "const char *label(int k) { return m_label(k); }\n" * function.startswith("int")
    )
    path = folder / f"m{next(_serials)}.so"
    gcc(level, "-shared", "-fPIC", folder / "m.c", "-o", path, "-lm")
    library, arrays = ctypes.CDLL(str(path)), {}
    size = len(next(iter(rows.values())) if isinstance(rows, dict) else rows)
    for name, c_type, length in parameters(function):
        dtype = {"float": np.float32, "double": np.float64, "int": np.intc}.get(c_type, np.uintp)
        arrays[name] = np.zeros((size, length), dtype)
    if isinstance(rows, dict):
        columns = [rows[name] for name in _inputs(model, rows)]
        if numbers := [column for column in columns if column.dtype != object]:
            arrays["numbers"][:] = np.column_stack(numbers)
        texts = [_c_strings(column) for column in columns if column.dtype == object]
        for at, strings in enumerate(texts):
            arrays["categories"][:, at] = np.frombuffer(strings, np.uintp)
    else:
        arrays["X"][:] = rows
    returned = [
        library.predict(*(ctypes.c_void_p(array[row].ctypes.data) for array in arrays.values()))
        for row in range(size)
    ]
    if function.startswith("int"):
        library.label.restype = ctypes.c_char_p
        labels = [library.label(k).replace(b"\xc0\x80", b"\0").decode() for k in returned]
        arrays["prediction"] = np.array(labels, object)
    return arrays


def _c_strings(column):
    texts = [None if x is None else x.encode().replace(b"\0", b"\xc0\x80") for x in column]
    return (ctypes.c_char_p * len(texts))(*texts)


def check_exports(model, X, folder, rows=None, tolerance=1e-4, **options):
    """Both exports of `model`, given `rows`, answer as it does for `X`. Gives their errors."""
    rows, expected = X if rows is None else rows, model.predict(X)
    from_onnx, from_c = (run(model, rows, folder, **options) for run in (run_onnx, run_c))
    assert from_onnx["prediction"].shape == expected.shape
    if not hasattr(model, "predict_proba"):
        assert "probabilities" not in from_onnx
        # Relative to each value, except where it passes through zero.
        size = np.maximum(abs(expected), 0.1 * expected.std(axis=0) + 1e-30)
        found = [result["prediction"].reshape(expected.shape) for result in (from_onnx, from_c)]
        errors = [np.max(abs(values - expected) / size) for values in found]
    else:
        probabilities = model.predict_proba(X)
        assert from_onnx["probabilities"].shape == probabilities.shape
        errors = [abs(r["probabilities"] - probabilities).max() for r in (from_onnx, from_c)]
        top = np.sort(probabilities)
        margin = abs(top - 0.5).min(axis=1) if expected.ndim == 2 else top[:, -1] - top[:, -2]
        clear = margin > 2 * tolerance
        assert clear.mean() > 0.9
        assert from_onnx["prediction"][clear].tolist() == expected[clear].tolist()
        wanted = expected.tolist() if expected.ndim == 2 else [*map(_as_c_label, expected.tolist())]
        assert (from_c["prediction"] == np.array(wanted, object))[clear].all()
    assert all(error <= tolerance for error in errors), errors
    return errors


def _as_c_label(label):
    if isinstance(label, bool):
        return str(label).lower()
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def raw_columns(frame):
    """A pandas frame as exports take it: float64, dates in seconds, and "" for missing text."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind == "M":
            column = (column - np.datetime64(0, "s")).dt.total_seconds()
        if column.dtype.kind in "iuf":
            columns[name] = column.to_numpy(np.float64)
        else:
            columns[name] = np.array([str(x) for x in column.astype(object).fillna("")], object)
    return columns
