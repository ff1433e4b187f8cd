"""Some of a network's inputs, so that networks that share a matrix can see unlike parts of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moonlet.checks import check_count
from moonlet.errors import MoonletError
from moonlet.layers.base import Layer, Parameter, Signal, Wiring, Workspace
from moonlet.layers.passing import pass_backward, pass_forward


class Select(Layer):
    """Pass on the inputs at these positions, in this order."""

    kind = "Select"

    def __init__(self, positions: Sequence[int]) -> None:
        self.positions = [check_count("a position", at, least=0) for at in positions]

    def settings(self) -> dict[str, Any]:
        return {"positions": self.positions}

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        if not 0 < len(self.positions) == len(set(self.positions) & set(range(inputs))):
            raise MoonletError(f"a Select needs some of its {inputs} inputs, each once")
        return len(self.positions), {}

    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        outputs, positions = Signal(space.buffer(self.outputs)), np.array(self.positions)
        # One step copies each run of consecutive inputs.
        starts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
        runs = [slice(run[0], run[-1] + 1) for run in np.split(positions, starts[1:])]
        pairs = list(zip(runs, starts, strict=True))
        forward = [pass_forward(inputs.values[run], outputs.values[at:]) for run, at in pairs]
        if inputs.deltas is None:
            return Wiring(outputs, forward)
        deltas, (chain, kept, into) = space.buffer(self.outputs), inputs.back
        backward = [  # The deltas of the inputs that are left out stay zero.
            pass_backward(deltas[at : at + run.stop - run.start], (chain, kept[run], into[run]))
            for run, at in pairs
        ]
        return Wiring(Signal(outputs.values, deltas), forward, backward)
