"""A score, for people and as JSON."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from moonlet.cli.output import say, show_table

if TYPE_CHECKING:
    from moonlet.evaluation.score import Score


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:.4g}"


def score_json(score: "Score") -> dict[str, Any]:
    return {"rows": score.rows, "method": score.method, **score.figures, "baseline": score.baseline}


def show_score(score: "Score") -> None:
    from moonlet.notes import counted, percent  # It loads NumPy, which --help can spare.

    spellings: dict[str, tuple[str, Callable[[float], str]]] = {
        "accuracy": ("accuracy", percent),
        "balanced_accuracy": ("balanced accuracy", percent),
        "log_loss": ("log loss", "{:.3f}".format),
        "rmse": ("root mean squared error", _amount),
        "mae": ("mean absolute error", _amount),
        "r2": ("R squared", "{:z.3f}".format),
    }
    is_classes = "log_loss" in score.figures
    say(f"Score on {score.method} ({counted(score.rows, 'row')}):")
    rows = [
        [f"  {label}", spell(score.figures[name]), spell(score.baseline[name])]
        for name, (label, spell) in spellings.items()
        if name in score.figures
    ]
    guess = "the commonest" if is_classes else "the mean"
    show_table(["", "model", f"baseline: guess {guess}"], rows, align="<>>")
    if not score.beats_guessing:
        say("On these rows the model does no better than guessing.")
