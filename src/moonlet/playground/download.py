"""The run's network as a model file, and what that model takes and gives."""

import tempfile
from pathlib import Path

import numpy as np

from moonlet.layers import Dense
from moonlet.network import Network
from moonlet.playground.inputs import INPUTS
from moonlet.playground.problem import Problem
from moonlet.playground.run import Run


def model_file(run: Run) -> bytes:
    with tempfile.TemporaryDirectory(prefix="moonlet-") as folder:
        path = Path(folder, "playground.moonlet")
        (_in_table_units(run) if run.problem.table else run.network).save(path)
        return path.read_bytes()


def usage(problem: Problem) -> str:
    """What to feed the model and how to read its output, in a sentence or two."""
    s = problem.settings
    takes = ", ".join(INPUTS[name].label for name in s.inputs)
    if _takes_table_columns(problem):
        takes = f"{s.x1} and {s.x2}, as they are in the table"
    elif problem.table:
        x1, x2 = (
            f"({name} - {centre}) / {spread}"
            for name, centre, spread in zip((s.x1, s.x2), *problem.point_scale, strict=True)
        )
        takes += f", where x₁ = {x1} and x₂ = {x2}"
    if problem.outputs > 1:
        gives = f"an output for each class: {', '.join(problem.classes)}"
    elif problem.classes:
        gives = f"the probability of class {problem.classes[1]}"
    else:
        gives = s.target if problem.table else "the value"
    return f"The model takes {takes}. It gives {gives}."


def _takes_table_columns(problem: Problem) -> bool:
    return problem.table is not None and problem.settings.inputs == ("x1", "x2")


def _in_table_units(run: Run) -> Network:
    """The network between linear layers that do the scaling, so that nobody can forget it."""
    problem = run.problem
    parts = [(d.activation, d.weights, d.bias) for d in run.dense.values()]
    if _takes_table_columns(problem):
        centre, spread = problem.point_scale
        parts.insert(0, ("identity", np.diag(1 / spread), -centre / spread))
    if not problem.classes:
        centre, spread = problem.y_scale
        parts.append(("identity", np.reshape(spread, (1, 1)), np.reshape(centre, 1)))
    layers = [Dense(weights.shape[1], name, bias is not None) for name, weights, bias in parts]
    network = Network(run.network.inputs, layers, "float64", random_state=0)
    for layer, (_, weights, bias) in zip(network.layers, parts, strict=True):
        layer.weights = weights
        if bias is not None:
            layer.bias = bias
    return network
