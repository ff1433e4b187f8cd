"""A model's figures beside those of always guessing the commonest class, mean or quantile."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any, Self

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.evaluation.metrics import (
    ClassMetrics,
    DetectionMetrics,
    QuantityMetrics,
    positive_class,
)
from moonlet.features.target import Classes, Target
from moonlet.notes import counted, percent, quoted


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"


_decimals = "{:z.3f}".format
# For each figure, its label and its spelling. The braces take the positive class.
_SHOWN: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("accuracy", percent),
    "balanced_accuracy": ("balanced accuracy", percent),
    "log_loss": ("log loss", _decimals),
    "auc": ("AUC", _decimals),
    "average_precision": ("average precision{}", _decimals),
    "precision": ("precision{}", percent),
    "recall": ("recall{}", percent),
    "f1": ("F1{}", _decimals),
    "rmse": ("root mean squared error", _amount),
    "mae": ("mean absolute error", _amount),
    "quantile_loss": ("quantile loss", _amount),
    "r2": ("R squared", _decimals),
}


@dataclass(frozen=True, repr=False)
class Score:
    """Figures by name, for the model and for the trivial baseline. It prints as a table.

    For classes: "accuracy", "balanced_accuracy" and "log_loss"; "auc" and "average_precision",
    unless the rows are all of one class; and with a threshold "precision", "recall" and "f1".
    For quantities: "rmse" and "mae", in the target's units, and "r2", each averaged over the
    targets. A model of a quantile or the median also has "quantile_loss".
    """

    figures: dict[str, float]
    baseline: dict[str, float]
    rows: int
    method: str
    """Which rows these are, in words that follow "on": "the test rows", say."""
    positive: str | None = None
    """Of two classes, the one that precision and recall are about. With more, "auc" and
    "average_precision" are means over the classes, each against the rest."""

    @property
    def beats_guessing(self) -> bool:
        loss = next(name for name in ("log_loss", "quantile_loss", "rmse") if name in self.figures)
        return self.figures[loss] <= 0.99 * self.baseline[loss]

    @property
    def title(self) -> str:
        return f"Score on {self.method} ({counted(self.rows, 'row')})"

    def cells(self) -> list[list[str]]:
        """The table as text: a header, and then a row for each figure."""
        guess = "the commonest" if "log_loss" in self.figures else "the mean"
        guess = "the quantile" if "quantile_loss" in self.figures else guess
        about = "" if self.positive is None else f" for {quoted(self.positive)}"
        return [["", "model", f"baseline: guess {guess}"]] + [
            [label.format(about), spell(self.figures[name]), spell(self.baseline[name])]
            for name, (label, spell) in _SHOWN.items()
            if name in self.figures
        ]

    def lines(self) -> list[str]:
        """The title and the table, in aligned columns."""
        from rich.cells import cell_len

        cells = self.cells()
        first, second, third = (max(map(cell_len, column)) for column in zip(*cells, strict=True))
        return [f"{self.title}:"] + [
            f"  {label}{' ' * (first - cell_len(label))}  {own:>{second}}  {trivial:>{third}}"
            for label, own, trivial in cells
        ]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in self.cells())
        head = "<tr><th>{}</th><th>{}</th><th>{}</th></tr>".format(*header)
        body = "".join("<tr><th>{}</th><td>{}</td><td>{}</td></tr>".format(*row) for row in rows)
        caption = f"<caption>{escape(self.title)}</caption>"
        return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"

    @classmethod
    def rebuild(cls, figures: Any, baseline: Any, rows: Any, method: Any, positive: Any) -> Self:
        """From the fields in a model file, which may hold anything."""
        own, trivial = ({n: float(some[n]) for n in figures} for some in (figures, baseline))
        return cls(own, trivial, int(rows), str(method), positive and str(positive))


class Scorer:
    """Takes rows a batch at a time. `guess` is the baseline's prediction for every row.

    If the rows' weights have been multiplied by `class_weights`, that is undone for precision and
    the ranking, which would otherwise be those of a table where no class is rare.
    """

    def __init__(
        self,
        target: Target,
        guess: np.ndarray | None = None,
        class_weights: np.ndarray | None = None,
    ) -> None:
        self.rows, self._guess = 0, target.guess if guess is None else guess
        self._target, self._class_weights = target, class_weights
        self._model, self._baseline = _metrics_for(target), _metrics_for(target)

    def add(
        self,
        outputs: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray | None = None,
        decided: np.ndarray | None = None,
    ) -> Self:
        """`outputs` holds probabilities, or values of shape (rows, targets).

        `decided` is the class given to each row, by default that of `Classes.decide`.
        """
        weights = np.ones(len(truth)) if weights is None else weights
        guesses = np.broadcast_to(self._guess, outputs.shape)
        if isinstance(self._target, Classes):
            decided = self._target.decide(outputs) if decided is None else decided
            commonest = np.full(len(truth), self._guess.argmax())
            own = without_class_weights(weights, truth, self._class_weights)
            sides = (self._model, outputs, decided), (self._baseline, guesses, commonest)
            for (overall, detection), predicted, given in sides:
                overall.add(predicted, truth, weights, given)
                detection.add(predicted, truth, own, given)
        else:
            self._model[0].add(outputs, truth, weights)
            self._baseline[0].add(guesses, truth, weights)
        self.rows += len(truth)
        return self

    def score(self, method: str) -> Score:
        own, trivial = (
            {name: value for metrics in side for name, value in metrics.figures().items()}
            for side in (self._model, self._baseline)
        )
        target, label = self._target, None
        if isinstance(target, Classes) and (at := positive_class(target.shares)) is not None:
            label = as_text(target.labels[at])
        return Score(own, trivial, self.rows, method, label)


def best_guess(target: Target, truth: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The classes' shares in these rows, or their mean, or the quantile that is predicted."""
    if not isinstance(target, Classes):
        if target.quantile is None:
            return np.average(truth, 0, weights)
        return np.quantile(truth, target.quantile, 0, method="inverted_cdf", weights=weights)
    known = np.ones(len(truth)) if weights is None else weights
    return np.bincount(truth.clip(0), known * (truth >= 0), target.outputs) / known.sum()


def without_class_weights(
    weights: np.ndarray | None, truth: np.ndarray, class_weights: np.ndarray | None
) -> np.ndarray:
    """The weights that the user gave the rows themselves."""
    weights = np.ones(len(truth)) if weights is None else weights
    return weights if class_weights is None else weights / class_weights[truth]


def _metrics_for(target: Target) -> list[Any]:
    if not isinstance(target, Classes):
        return [QuantityMetrics(target.scale, target.quantile)]
    positive, has_threshold = positive_class(target.shares), target.threshold is not None
    return [ClassMetrics(target.outputs), DetectionMetrics(target.outputs, positive, has_threshold)]
