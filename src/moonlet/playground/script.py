""" "Copy as Python": a script on the public API that ends with the run's very weights.

A user's file and column names enter it only through `repr`, so they stay text.
"""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from moonlet.layers import Dense
from moonlet.playground.inputs import INPUTS
from moonlet.playground.problem import Problem
from moonlet.playground.run import OPTIMIZERS, Run, Stage
from moonlet.playground.settings import MAX_ROWS, Training
from moonlet.playground.shapes import SHAPES
from moonlet.playground.table import complete_rows


def script(run: Run, training: Training) -> str:
    """Each change of `training` in mid-run becomes one more call of `fit`."""
    problem, stages = run.problem, run.stages or [Stage(training)]
    maker = inspect.getsource(
        complete_rows if problem.table else SHAPES[problem.settings.data].make
    )
    names = {type(layer).__name__ for layer in run.network.layers} | {"Network"}
    names |= {OPTIMIZERS[stage.training.optimizer][0].__name__ for stage in stages}
    lines = [
        f'"""A run from Moonlet\'s playground, as it stood after {run.epoch:,} epochs."""',
        "",
        *(["from typing import Any", ""] if problem.table else []),
        "import numpy as np",
        *(
            f"from sklearn.datasets import {n}"
            for n in ("make_circles", "make_moons")
            if n in maker
        ),
        "from sklearn.model_selection import train_test_split",
        "",
        f"from moonlet import {', '.join(sorted(names))}" + ", read_table" * bool(problem.table),
        "\n",
        maker + "\n",
        *_data(problem),
        "\n",
        *_inputs(problem),
        "\n",
        *_network(run),
        *(line for stage in stages for line in _fit(problem, stage)),
        "",
        *_score(problem),
    ]
    return "\n".join(lines) + "\n"


def _keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value!a}" for name, value in options.items()]


def _call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"


def _data(problem: Problem) -> Iterator[str]:
    s, table = problem.settings, problem.table
    if table:
        yield "table = " + _call("read_table", ascii(table.path), *_keywords(table.options))
        yield f"points, y = complete_rows(table, {s.x1!a}, {s.x2!a}, {s.target!a})"
        if problem.classes:
            yield "classes, y = np.unique(y, return_inverse=True)"
        if problem.sampled_from:
            yield f"sample = np.random.RandomState({s.data_seed}).permutation(len(y))[:{MAX_ROWS}]"
            yield "points, y = points[sample], y[sample]"
    else:
        arguments = SHAPES[s.data].arguments(s.rows, s.noise, s.data_seed, s.classes)
        yield "points, y = " + _call(SHAPES[s.data].make.__name__, *_keywords(arguments))
    yield "train, test, y_train, y_test = train_test_split("
    yield f"    points, y, test_size={s.test}, random_state={s.data_seed}"
    yield ")"
    if table:
        centre, spread = (part.tolist() for part in problem.point_scale)
        yield "# The mean and standard deviation of the training rows."
        yield f"centre = np.array({centre})"
        yield f"spread = np.array({spread})"
    if table and not problem.classes:
        yield f"y_centre, y_spread = {problem.y_scale.centre}, {problem.y_scale.spread}"


def _inputs(problem: Problem) -> Iterator[str]:
    columns = ", ".join(INPUTS[name].source for name in problem.settings.inputs)
    yield "def inputs(points):"
    yield f"    x1, x2 = {'((points - centre) / spread)' if problem.table else 'points'}.T"
    yield f"    return np.column_stack([{columns}])"


def _network(run: Run) -> Iterator[str]:
    problem, settings = run.problem, run.problem.settings
    yield "layers = ["
    for layer in run.network.layers:
        if isinstance(layer, Dense):
            options = f'bias={settings.bias}, init="{settings.init}"'
            yield f'    Dense({layer.units}, "{layer.activation}", {options}),'
        else:
            yield f"    Dropout({layer.rate}),"
    yield "]"
    yield f'net = Network({run.network.inputs}, layers, "float64", random_state={settings.seed})'
    if problem.outputs > 1:
        yield f"targets = np.eye({problem.outputs})[y_train]  # a column for each class"
    elif problem.table and not problem.classes:
        yield "targets = (y_train - y_centre) / y_spread"
    else:
        yield "targets = y_train"


def _fit(problem: Problem, stage: Stage) -> Iterator[str]:
    optimizer, rate, batch, l2 = stage.training
    kind, options = OPTIMIZERS[optimizer]
    yield "net.fit("
    yield f'    inputs(train), targets, loss="{problem.loss}", epochs={stage.epochs},'
    yield (
        f"    optimizer={_call(kind.__name__, repr(rate), *_keywords(options))}, "
        f"batch_size={batch or None}, l2={l2},"
    )
    yield ")"


def _score(problem: Problem) -> Iterator[str]:
    yield "outputs = net.predict(inputs(test))"
    if problem.classes:
        chosen = "outputs.argmax(axis=1)" if problem.outputs > 1 else "(outputs[:, 0] > 0.5)"
        yield f'print("test accuracy", np.mean({chosen} == y_test))'
    else:
        predicted = "outputs[:, 0]" + " * y_spread + y_centre" * bool(problem.table)
        yield f'print("test RMSE", np.sqrt(np.mean(({predicted} - y_test) ** 2)))'
