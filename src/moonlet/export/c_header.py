"""`to_c`: what the user of a header sees. Its function's body comes from c_loops.py."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from moonlet.data.spelling import as_text
from moonlet.errors import MoonletError
from moonlet.export import c_text
from moonlet.export.c_loops import Body
from moonlet.export.c_memory import ALIGNMENT, Constants
from moonlet.export.graph import Input, Vector
from moonlet.export.models import describe
from moonlet.export.program import Column, Program
from moonlet.files import PathLike, atomic_open
from moonlet.notes import listing
from moonlet.tabular.fitted.model import Model

# Allowances for what depends on the compiler. The tests hold them against gcc's own figures.
_CODE_BYTES, _STATEMENT_BYTES = 256, 128
_FRAME_BYTES = 256

_INPUTS = {
    "X": "one row, with no NaN or infinity",
    "numbers": "raw values; NAN is missing",
    "categories": 'UTF-8; a category is spelled as in training; NULL or "" is missing',
}
_FAST_MATH = """\
#if (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "Missing numbers are NaN, which fast math overlooks: add -fno-finite-math-only."
#endif"""


class CHeader(NamedTuple):
    """A written header's function, and the most memory that it needs."""

    function: str
    flash_bytes: int
    stack_bytes: int


def to_c(
    model: Any,
    path: PathLike,
    *,
    name: str | None = None,
    dtype: Any = None,
    interval: float | None = None,
) -> CHeader:
    """Write a fitted model as one C99 header that takes raw rows. See docs/export.md.

    It needs only math.h, uses no heap and keeps no state. Its opening comment says how to call it.

    Parameters
    ----------
    model
        A `Network`, any of the four estimators, or an `MLPClassifier` or `MLPRegressor` in a
        `Pipeline` or `TransformedTargetRegressor` with scikit-learn's linear scalers.
    path : str or Path
    name : str, optional
        The start of every name in the header. By default it is made from the file's name.
    dtype : "float32" or "float64", optional
        The type of the inputs, the weights and the arithmetic. By default it is the network's own.
    interval : float, optional
        For a `TabularRegressor`, a coverage such as 0.9. It adds the outputs `lower` and `upper`,
        as `predict_interval` gives them.

    Examples
    --------
    >>> from moonlet import Dense, Network, to_c
    >>> to_c(Network(2, [Dense(8, "tanh"), Dense(1)]), "net.h").function
    'void net_predict(const float X[2], float prediction[1])'
    """
    prefix = _prefix(path, name)
    program, constants = describe(model, dtype, interval), Constants(prefix)
    body = Body(list(program.outputs.values()), constants)
    prototypes, functions = _functions(program, body)
    flash = _flash(body)
    stack = sum(array.bytes + ALIGNMENT for array in body.stack_arrays) + _FRAME_BYTES
    stack += body.helper_stack_bytes
    header = CHeader(prototypes[0], flash, stack)

    sizes = {_size_name(vector): vector.width for vector in program.inputs}
    sizes["OUTPUTS"] = list(program.outputs.values())[-1].width
    sizes |= {"FLASH_BYTES": flash, "STACK_BYTES": stack}
    sections = [
        "#include <math.h>",
        _FAST_MATH if any(vector.name == "numbers" for vector in program.inputs) else "",
        "\n".join(f"#define {prefix.upper()}_{key} {size}" for key, size in sizes.items()),
        *_places(program, prefix),
        "\n".join(f"static inline {prototype};" for prototype in prototypes),
        "/* Everything below is private. */",
        *constants.definitions,
        *body.helpers,
        *functions,
    ]
    source = "\n\n".join(filter(None, sections)).encode()
    # With the name alone as its guard, a second model of that name would be skipped in silence.
    guard = f"MOONLET_{hashlib.sha256(source).hexdigest()[:16].upper()}_H"
    manual = _manual(program, prefix, header)
    opening = f"{manual}\n#ifndef {guard}\n#define {guard}\n\n".encode()
    with atomic_open(path) as file:
        file.writelines([opening, source, b"\n\n#endif\n"])
    return header


def flash_bytes(model: Model) -> int:
    """What `to_c` would state for a table model, with an interval if it has those."""
    program = describe(model, coverage=0.9 if model.intervals else None)
    body = Body(list(program.outputs.values()), Constants("model"))
    _functions(program, body)
    return _flash(body)


def _flash(body: Body) -> int:
    return body.constants.bytes + _CODE_BYTES + _STATEMENT_BYTES * body.loops


def _prefix(path: PathLike, name: str | None) -> str:
    if name is None:
        name = c_text.word(Path(path).stem)
        return name if name[:1].isalpha() else f"model_{name}".rstrip("_")
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise MoonletError(
            f"The name must be a letter and then letters, digits or _, as in C, not {name!r}."
        )
    return name


def _functions(program: Program, body: Body) -> tuple[list[str], list[str]]:
    """The prototypes and the definitions of the public functions. The first predicts."""
    prefix, arrays = body.constants.prefix, _output_arrays(program)
    parameters = [f"const {_parameter(vector.name, vector)}" for vector in program.inputs]
    parameters += [_parameter(name, vector) for name, vector in arrays.items()]
    body.lines.append("")
    for name, vector in arrays.items():
        start = len(body.lines)
        body.assign(name, vector)
        if name == "probabilities":
            inside = [f"    {line}" for line in body.lines[start:]]
            body.lines[start:] = ["if (probabilities) {", *inside, "}"]
    returned = "void" if program.classes is None else "int"
    lines = [*body.declarations, *body.lines]
    bodies = {f"{returned} {prefix}_predict({', '.join(parameters)})": lines}
    if program.classes is not None:
        lines.append(f"return {body.read(program.prediction, '0')};")
        labels = _labels(program.classes)
        label = f"index >= 0 && index < {len(labels)} ? {body.constants.strings(labels)}[index]"
        bodies[f"const char *{prefix}_label(int index)"] = [f'return {label} : "";']
    return list(bodies), [
        "\n".join([f"static inline {prototype}", "{", *(f"    {x}".rstrip() for x in lines), "}"])
        for prototype, lines in bodies.items()
    ]


def _labels(classes: Iterable[Any]) -> list[str]:
    return [label if isinstance(label, str) else str(as_text(label)) for label in classes]


def _output_arrays(program: Program) -> dict[str, Vector]:
    """The outputs that go into the caller's arrays. A class is returned instead."""
    skipped = None if program.classes is None else "prediction"
    return {name: vector for name, vector in program.outputs.items() if name != skipped}


def _parameter(name: str, vector: Vector) -> str:
    return f"{c_text.TYPES[vector.dtype]} {name}[{vector.width}]"


def _size_name(vector: Input) -> str:
    return "INPUTS" if vector.name == "X" else vector.name.upper()


def _places(program: Program, prefix: str) -> list[str]:
    """For each input whose columns have names, an enum of their places."""
    enums, taken = [], set()
    for vector, columns in program.inputs.items():
        lines = []
        for place, column in enumerate(columns):
            name = c_text.word(column.name)[:48].rstrip("_").upper() or _size_name(vector)
            while name in taken:
                name += f"_{place}"
            taken.add(name)
            entry = f"{prefix.upper()}_AT_{name} = {place}" + "," * (place + 1 < len(columns))
            lines.append(f"    {entry} /* {_about(column)} */")
        if lines:
            enums.append("\n".join([f"/* Places in {vector.name}[] */", "enum {", *lines, "};"]))
    return enums


def _about(column: Column) -> str:
    if column.type == "text":
        return f"{c_text.string(column.name)}: any text"
    unit = c_text.string(column.unit) if column.type == "number" else column.unit
    details = f", in {unit}" if column.unit else f": {_some(column.levels)}" * bool(column.levels)
    return c_text.string(column.name) + details


def _some(texts: Sequence[str]) -> str:
    return listing(texts, 16, c_text.string)


def _manual(program: Program, prefix: str, header: CHeader) -> str:
    meanings = {vector.name: _INPUTS[vector.name] for vector in program.inputs}
    targets = _some(program.targets) or "the outputs"
    if program.probabilities is None:
        meanings["prediction"] = f"receives {targets}"
        if program.coverage:
            share = f"{100 * program.coverage:g}% of true values"
            meanings["lower, upper"] = f"receive the ends of a range that should hold {share}"
    elif program.classes is None:
        meanings["prediction"] = "receives 0 or 1 for each label"
        meanings["probabilities"] = "receives one for each label; may be NULL"
    else:
        meanings["probabilities"] = "receives one for each class; may be NULL"
        meanings["returns"] = f"the index of the likeliest class; {prefix}_label(index) is its text"
        meanings["classes"] = f"from 0: {_some(_labels(program.classes))}"
    return c_text.comment(
        [
            f"A fitted {program.kind}, written by Moonlet. C99 or C++; link with -lm.",
            f"    {header.function};",
            "\n".join(f"    {name:<15}{meaning}" for name, meaning in meanings.items()),
            f"Flash: at most {header.flash_bytes:,} bytes. Stack: at most {header.stack_bytes:,} "
            "bytes. Both leave out the math library, and hold for gcc up to -O2, and with -Os.",
            "It uses no heap and keeps no state, so any thread may call it. Each source file that "
            "calls it gets its own copy of the weights.",
        ]
    )
