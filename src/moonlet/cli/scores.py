"""A score, for people and as JSON."""

from typing import TYPE_CHECKING, Any

from moonlet.cli.output import say
from moonlet.notes import quoted

if TYPE_CHECKING:
    from moonlet.evaluation.score import Score
    from moonlet.features.target import Target


def score_json(score: "Score") -> dict[str, Any]:
    about = {"rows": score.rows, "method": score.method}
    positive = {} if score.positive is None else {"positive": score.positive}
    return about | positive | score.figures | {"baseline": score.baseline}


def show_score(score: "Score", target: "Target") -> None:
    from moonlet.data.spelling import as_text
    from moonlet.features.target import Classes

    for line in score.lines():
        say(line)
    if isinstance(target, Classes) and target.threshold is not None:
        label = quoted(str(as_text(target.labels[1])))
        say(f"{label} is predicted from a probability of {target.threshold:.4g} up.")
    if not score.beats_guessing:
        say("On these rows the model does no better than guessing.")
