"""A run as the page draws it: a scene that is sent once, and a frame for each moment."""

import base64
from typing import Any

import numpy as np

from moonlet.playground.advice import Adviser
from moonlet.playground.inputs import INPUTS, derive
from moonlet.playground.problem import Problem
from moonlet.playground.run import Run
from moonlet.playground.settings import Training

PLOT_SIDE = 80
_LARGEST = 1e30  # A diverging run's numbers must still fit into float32.


class View:
    """Every map is a square of values, row by row from the top left of the plot."""

    def __init__(self, run: Run) -> None:
        self.run, self.problem = run, run.problem
        self._adviser = Adviser(run)
        self._bounds = _bounds(run.problem)
        # Crowded layers are drawn small, so coarser maps will do.
        self._map_side = 32 if sum(self.problem.settings.hidden) <= 64 else 12
        self._map_inputs = self.problem.inputs_at(self._grid(self._map_side))
        self._plot_inputs = self.problem.inputs_at(self._grid(PLOT_SIDE))

    def scene(self) -> dict[str, Any]:
        problem, settings = self.problem, self.problem.settings
        inputs = derive(INPUTS, problem.point_scale.apply(self._grid(self._map_side)))
        return {
            "points": problem.points.tolist(),
            "y": problem.y.tolist(),
            "range": [float(problem.y.min()), float(problem.y.max())],
            "split": problem.split,
            "classes": problem.classes,
            "bounds": self._bounds.T.tolist(),
            "notes": problem.notes,
            "columns": _columns(problem) if problem.table else None,
            "heldOut": settings.recipe.HELD_OUT if settings.recipe else "test",
            "inputs": settings.inputs,
            "widths": [self.run.network.inputs, *(d.units for d in self.run.dense.values())],
            "activations": [layer.activation for layer in self.run.dense.values()],
            "loss": problem.loss,
            "mapSide": self._map_side,
            "plotSide": PLOT_SIDE,
            "inputMaps": _shades(_by_own_range(inputs)),
        }

    def frame(self, training: Training) -> dict[str, Any]:
        run = self.run
        with np.errstate(all="ignore"):
            outputs = [run.network.output_of(place, self._map_inputs) for place in run.dense]
            return {
                "epoch": run.epoch,
                "diverged": run.diverged,
                "advice": self._adviser.advise(training),
                "losses": finite(run.losses).tolist(),
                "scores": finite(self._scores()).tolist(),
                "printed": {name: f"{value:.4f}" for name, value in run.printed.items()},
                "curves": {
                    "span": run.curves.span,
                    "low": _floats(run.curves.low),
                    "high": _floats(run.curves.high),
                },
                "layers": [
                    {
                        "weights": _floats(layer.weights),
                        "bias": None if layer.bias is None else _floats(layer.bias),
                        "maps": _shades(
                            self._signed(values, str(layer.activation), values is outputs[-1])
                        ),
                    }
                    for layer, values in zip(run.dense.values(), outputs, strict=True)
                ],
                "plot": self._plot(),
            }

    def _plot(self) -> dict[str, str]:
        """The predicted value, or else the winning class and its lead in logits over the next."""
        logits = self.run.network.logits(self._plot_inputs)
        if not self.problem.classes:
            return {"values": _shades(self._in_target_range(logits))}
        winners, leads = _winners(logits)
        return {"winners": _text(winners.astype(np.uint8)), "leads": _floats(leads)}

    def _scores(self) -> np.ndarray:
        """Training and test accuracy, or root mean squared error in the target's own units."""
        problem = self.problem
        logits = self.run.network.logits(problem.X)
        if problem.classes:
            each_row = _winners(logits)[0] == problem.y
        else:
            each_row = (problem.y_scale.undo(logits[:, 0]) - problem.y) ** 2
        means = np.array([part.mean() for part in np.split(each_row, [problem.split])])
        return means if problem.classes else np.sqrt(means)

    def _signed(self, values: np.ndarray, activation: str, is_last: bool) -> np.ndarray:
        """A layer's outputs, brought to between -1 and 1."""
        if activation in ("sigmoid", "softmax"):
            return 2 * values - 1
        if is_last:
            return self._in_target_range(values)
        return values if activation == "tanh" else _by_own_range(values)

    def _in_target_range(self, outputs: np.ndarray) -> np.ndarray:
        y = self.problem.y
        return np.interp(self.problem.y_scale.undo(outputs), [y.min(), y.max()], [-1, 1])

    def _grid(self, side: int) -> np.ndarray:
        low, high = self._bounds
        steps = (np.arange(side) + 0.5) / side
        across, up = np.meshgrid(steps, steps[::-1])
        return low + np.column_stack([across.ravel(), up.ravel()]) * (high - low)


def finite(values: Any) -> np.ndarray:
    """Values that JSON and float32 can hold."""
    return np.clip(np.nan_to_num(values, nan=_LARGEST), -_LARGEST, _LARGEST)


def _columns(problem: Problem) -> list[dict[str, Any]]:
    """The name of the table's column for x1, x2 and the target, and how each is scaled."""
    names = problem.settings.x1, problem.settings.x2, problem.settings.target
    centres, spreads = map(np.append, problem.point_scale, problem.y_scale)
    return [
        {"name": name, "centre": centre, "spread": spread}
        for name, centre, spread in zip(names, centres, spreads, strict=True)
    ]


def _bounds(problem: Problem) -> np.ndarray:
    """The plot's lowest and highest corner. Generated shapes keep their proportions."""
    low, high = problem.points.min(axis=0), problem.points.max(axis=0)
    reach = 0.55 * (high - low if problem.table else np.full(2, (high - low).max()))
    return (low + high) / 2 + np.outer([-1, 1], np.where(reach > 0, reach, 1))


def _winners(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if logits.shape[1] == 1:
        return logits[:, 0] > 0, abs(logits[:, 0])
    ranked = np.sort(logits, axis=1)
    return logits.argmax(axis=1), ranked[:, -1] - ranked[:, -2]


def _by_own_range(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(abs(values).max(axis=0), 1e-6)


def _shades(signed: np.ndarray) -> str:
    """Columns of values from -1 to 1, as one map after another of bytes from 0 to 254."""
    return _text((np.clip(np.nan_to_num(signed.T), -1, 1) * 127 + 127.5).astype(np.uint8))


def _floats(values: np.ndarray) -> str:
    return _text(finite(values).astype("<f4"))


def _text(array: np.ndarray) -> str:
    """Base64, which is many times quicker to write and to read than a JSON list."""
    return base64.b64encode(array.tobytes()).decode()
