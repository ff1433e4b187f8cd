"""The record of a fit."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np


class History(Mapping[str, np.ndarray]):
    """Figures for each completed epoch, by name: `history["loss"]`, or `history.loss`.

    "loss" and each metric are means over the epoch's batches, taken *before* each update.
    "val_loss" and the other "val_" figures are taken *after* the epoch. "penalty" is the L2
    penalty, which "loss" leaves out. With `LBFGS` and `LevenbergMarquardt` an epoch is an
    iteration, and every figure is taken after it.

    Attributes
    ----------
    epochs : int
        The number of epochs completed.
    stopped_by : str
        Why training ended: "epochs", "callback" or "time_limit". Those two solvers may also have
        "converged", and `LBFGS` may have "stalled" in a line search or reached "max_evaluations".
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._rows = {name: row for row, name in enumerate(names)}
        self._figures = np.empty((len(names), 0))
        self.epochs = 0
        self.stopped_by = "epochs"

    def extend(self, figures: np.ndarray) -> None:
        """Add epochs: a row for each name, and a column for each epoch."""
        end = self.epochs + figures.shape[1]
        if end > self._figures.shape[1]:
            self._figures = np.hstack(
                [self._figures[:, : self.epochs], np.empty((len(figures), end))]
            )
        self._figures[:, self.epochs : end] = figures
        self.epochs = end

    def __getitem__(self, name: str) -> np.ndarray:
        return self._figures[self._rows[name], : self.epochs]

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in vars(self).get("_rows", ()):
            raise AttributeError(f"this history holds no {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def summary(self) -> str:
        """The latest epoch's figures, on one line."""
        shown = [name for name in self if self.epochs and (name != "penalty" or self[name][-1])]
        return "  ".join(f"{name} {self[name][-1]:.6g}" for name in shown)

    def __repr__(self) -> str:
        return f"<History of {self.epochs} epochs: {self.summary()}>"
