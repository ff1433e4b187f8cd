"""Vectors as C loops. `i` runs over the places that a loop reads, and `j` over a product's sums."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from moonlet.export import c_terms, c_text, graph
from moonlet.export.c_memory import Array, Constants, plan
from moonlet.export.graph import FLOAT, INT, Each, Vector, constant

# {f} is the suffix of float functions. `maximum` and `minimum` pass on a NaN in first place.
EXPRESSIONS = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / {1})",
    "maximum": "({0} < {1} ? {1} : {0})",
    "minimum": "({0} > {1} ? {1} : {0})",
    "greater": "({0} > {1})",
    "equal": "({0} == {1})",
    "isnan": "({0} != {0})",
    "where": "({0} ? {1} : {2})",
    "exp": "exp{f}({0})",
    "sigmoid": "(1 / (1 + exp{f}(-{0})))",
    "tanh": "tanh{f}({0})",
    "log": "log{f}({0})",
    "sin": "sin{f}({0})",
    "cos": "cos{f}({0})",
    "sqrt": "sqrt{f}({0})",
    "rint": "rint{f}({0})",
    "cast": "({type}){0}",
}
_SEARCH = """\
/* The place of `text` among the sorted texts from `low` to before `high`, or -1. */
static inline int {prefix}_find(const char *text, const char *const *texts, int low, int high)
{{
    while (low < high) {{
        int middle = low + (high - low) / 2;
        const unsigned char *a = (const unsigned char *)text;
        const unsigned char *b = (const unsigned char *)texts[middle];
        while (*a && *a == *b) a++, b++;
        if (*a == *b) return middle;
        if (*a < *b) high = middle;
        else low = middle + 1;
    }}
    return -1;
}}"""

_SEARCH_NUMBER = """\
/* The place of `key` among the `count` sorted keys, or else `count`. */
static inline int {prefix}_find_key(double key, const double *keys, int count)
{{
    int low = 0, high = count;
    while (low < high) {{
        int middle = low + (high - low) / 2;
        if (keys[middle] == key) return middle;
        if (keys[middle] > key) high = middle;
        else low = middle + 1;
    }}
    return count;
}}"""


class Body:
    """The statements of a function that computes `results`, and what they need."""

    def __init__(self, results: Sequence[Vector], constants: Constants) -> None:
        self.constants, self.homes = constants, plan(results)
        self.lines: list[str] = []
        self.helpers: list[str] = []
        self.helper_stack_bytes = self.loops = 0
        # All are declared at the top, so that an unoptimised build has each on the stack once.
        self.scalars: dict[str, str] = {}
        self._prelude: list[str] = []
        self._known: dict[Vector, str] = {}
        self._uses: Counter[Vector] = Counter()
        for vector in graph.in_order(results):
            for number, operand in enumerate(vector.operands):
                template = EXPRESSIONS[vector.function] if isinstance(vector, Each) else ""
                self._uses[operand] += max(1, template.count(f"{{{number}}}"))
        for vector, array in self.homes.items():
            self.lines += ["", f"/* {vector.note} */"] if vector.note else []
            _TRANSLATIONS[type(vector)](self, vector, array.name)

    @property
    def stack_arrays(self) -> list[Array]:
        return list({array.name: array for array in self.homes.values()}.values())

    @property
    def declarations(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for array in self.stack_arrays:
            names.setdefault(c_text.TYPES[array.dtype], []).append(f"{array.name}[{array.width}]")
        for name, c_type in self.scalars.items():
            names.setdefault(c_type, []).append(name)
        return [f"{c_type} {', '.join(group)};" for c_type, group in names.items()]

    def scalar(self, stem: str, dtype: np.dtype = INT) -> str:
        c_type = c_text.TYPES[dtype]
        name = stem if stem in ("i", "j") else c_type[0] + stem
        self.scalars[name] = c_type
        return name

    def loop(self, count: int, *statements: str, start: int = 0) -> None:
        """Add a loop over `i`, after the statements that reading its operands called for."""
        head = f"for ({self.scalar('i')} = {start}; i < {count}; i++)"
        inside = [*self._prelude, *statements]
        self._prelude, self._known, self.loops = [], {}, self.loops + len(inside)
        if len(inside) == 1:
            self.lines.append(f"{head} {inside[0]}")
        else:
            self.lines += [head + " {", *(f"    {line}" for line in inside), "}"]

    def read(self, vector: Vector, at: str = "i") -> str:
        """An expression for a vector's value at a place, in the loop that is added next."""
        if vector in self.homes:
            return f"{self.homes[vector].name}[{at}]"
        match vector:
            case graph.Input():
                return f"{vector.name}[{at}]"
            case graph.Constant(values=values) if values.ndim:
                return f"{self.constants.array(values)}[{at}]"
            case graph.Constant(values=values):
                return c_text.number(values)
            case graph.Pick(operands=[source]):
                return self.read(source, self.place(vector.places, at))
            case graph.Repeat(operands=[source]):
                return self.read(source, f"{_grouped(at)} / {vector.width // source.width}")
            case graph.Rows(operands=[index], table=table):
                width, at = table.shape[1], _grouped(at)
                row = self.read(index, f"{at} / {width}")
                name, steps = self.constants.weights(table.reshape(1, -1))
                cell = f"{name}[{row} * {width} + {at} % {width}]"
                return cell if steps is None else f"({cell} * {self.read(constant(steps, vector))})"
        assert isinstance(vector, Each) and at == "i"  # `plan` has stored every other.
        if vector in self._known:
            return self._known[vector]
        expression = self.formula(vector)
        if self._uses[vector] <= 1:
            return expression
        name = self._known[vector] = self.scalar(str(len(self._known)), vector.dtype)
        self._prelude.append(f"{name} = {_bare(expression)};")
        return name

    def formula(self, vector: Each) -> str:
        suffix, c_type = "f" * (vector.dtype == FLOAT), c_text.TYPES[vector.dtype]
        operands = map(self.read, vector.operands)
        return EXPRESSIONS[vector.function].format(*operands, f=suffix, type=c_type)

    def place(self, places: np.ndarray, at: str = "i") -> str:
        """An expression for `places[at]`."""
        if (np.diff(places) == 1).all():
            return f"{at} + {places[0]}" if places[0] else at
        return f"{self.constants.array(places)}[{at}]"

    def assign(self, name: str, vector: Vector) -> None:
        """Copy a result into an array."""
        self.loop(vector.width, f"{name}[i] = {_bare(self.read(vector))};")


def _each(body: Body, vector: Each, out: str) -> None:
    body.loop(vector.width, f"{out}[i] = {_bare(body.formula(vector))};")


def _pick(body: Body, vector: graph.Pick, out: str) -> None:
    owners, within = graph.locate(vector.places, vector.operands)
    for number, part in enumerate(vector.operands):
        to = np.flatnonzero(owners == number)
        body.loop(len(to), f"{out}[{body.place(to)}] = {body.read(part, body.place(within[to]))};")


def _product(body: Body, vector: graph.Product, out: str) -> None:
    """Input by input: each is then computed once, and the inner loop vectorises with no need to
    reorder a sum."""
    blocks, height, width = vector.weights.shape
    groups = vector.weights.reshape(height if blocks == 1 else blocks, -1)
    (weights, steps), value = body.constants.weights(groups), body.scalar("x", vector.dtype)
    bias = "0" if vector.bias is None else f"{body.constants.array(vector.bias)}[i]"
    body.loop(vector.width, f"{out}[i] = {bias};")
    start, j = 0, body.scalar("j")
    for part in vector.operands:
        row = f"(i + {start})" if start else "i"
        unit = j if blocks == 1 else f"{row} / {height} * {width} + j"
        add = f"{out}[{unit}] += {value} * {weights}[{row} * {width} + j];"
        x, group = body.read(part), _bare(row) if blocks == 1 else f"{row} / {height}"
        x = _bare(x) if steps is None else f"{x} * {body.constants.array(steps)}[{group}]"
        read = f"{value} = {x};"
        body.loop(part.width, read, f"for (j = 0; j < {width}; j++) {add}")
        start += part.width


def _softmax(body: Body, vector: graph.Softmax, out: str) -> None:
    (z,), suffix = vector.operands, "f" * (vector.dtype == FLOAT)
    largest, total = body.scalar("x", vector.dtype), body.scalar("sum", vector.dtype)
    body.lines += [f"{largest} = {body.read(z, '0')};", f"{total} = 0;"]
    body.loop(z.width, f"if ({body.read(z)} > {largest}) {largest} = {body.read(z)};", start=1)
    body.loop(z.width, f"{total} += {out}[i] = exp{suffix}({body.read(z)} - {largest});")
    body.loop(z.width, f"{out}[i] /= {total};")


def _argmax(body: Body, vector: graph.Argmax, out: str) -> None:
    (x,), best = vector.operands, f"{out}[0]"
    body.lines += ["", "/* The likeliest class */", f"{best} = 0;"]
    body.loop(x.width, f"if ({body.read(x)} > {body.read(x, best)}) {best} = i;", start=1)


def _codes(body: Body, vector: graph.Codes, out: str) -> None:
    constants, text = body.constants, body.read(vector.operands[0], body.place(vector.places))
    entries: list[tuple[str, int]] = []
    bounds = [0]
    for mapping, default in zip(vector.mappings, vector.defaults, strict=True):
        needed = [spelling for spelling, code in mapping.items() if code != default]
        entries += [(key, mapping[key]) for key in sorted(needed, key=c_text.c_bytes)]
        bounds.append(len(entries))
    texts = constants.strings([spelling for spelling, _ in entries])
    codes = constants.array(np.array([code for _, code in entries], INT))
    starts = constants.array(np.array(bounds, INT))
    defaults = constants.array(np.array(vector.defaults, INT))
    body.helpers.append(_SEARCH.format(prefix=constants.prefix))
    search = f'{constants.prefix}_find({text} ? {text} : "", {texts}, {starts}[i], {starts}[i + 1])'
    code = f"({c_text.TYPES[vector.dtype]})(j < 0 ? {defaults}[i] : {codes}[j])"
    body.loop(vector.width, f"{body.scalar('j')} = {search};", f"{out}[i] = {code};")


def _find(body: Body, vector: graph.Find, out: str) -> None:
    prefix, keys = body.constants.prefix, body.constants.array(vector.keys)
    if (helper := _SEARCH_NUMBER.format(prefix=prefix)) not in body.helpers:
        body.helpers.append(helper)
    search = f"{prefix}_find_key({body.read(vector.operands[0])}, {keys}, {len(vector.keys)})"
    body.loop(1, f"{out}[i] = {search};")


def _terms(body: Body, vector: graph.Terms, out: str) -> None:
    name = f"{body.constants.prefix}_terms{vector.place}"
    body.helpers.append(c_terms.function(name, vector, body.constants))
    body.lines.append(f"{name}({body.read(vector.operands[0], str(vector.place))}, {out});")
    body.loops += c_terms.CODE_STATEMENTS
    body.helper_stack_bytes += c_terms.stack_bytes(vector)  # Inlined ones may not share it.


_TRANSLATIONS: dict[type[Vector], Callable[[Body, Any, str], None]] = {
    Each: _each,
    graph.Pick: _pick,
    graph.Product: _product,
    graph.Softmax: _softmax,
    graph.Argmax: _argmax,
    graph.Codes: _codes,
    graph.Find: _find,
    graph.Terms: _terms,
}


def _grouped(expression: str) -> str:
    return f"({expression})" if " " in expression else expression


def _bare(expression: str) -> str:
    """Without the parentheses around it all, if it has them. Only a cast starts with others."""
    is_cast = expression.startswith(tuple(f"({c_type})" for c_type in c_text.TYPES.values()))
    return expression[1:-1] if expression[0] == "(" and not is_cast else expression
