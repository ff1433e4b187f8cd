"""Where the classes of scored rows differ from those of the training rows."""

from collections import Counter
from typing import Self

import numpy as np

from moonlet.data.spelling import as_text
from moonlet.features.target import Classes, Target
from moonlet.notes import Interface, Note, counted, listing, note


@note
def new_classes(say: Interface, count: int, labels: list[str]) -> str:
    return (
        f"{counted(count, 'row')} had a class not seen in training: {listing(labels)}. "
        "They count as wrong."
    )


@note
def absent_classes(say: Interface, labels: list[str], has_guess: bool) -> str:
    easy = " Always guessing the commonest class of training is then never right." * has_guess
    return f"The scores say nothing of {listing(labels)}, which no scored row has.{easy}"


class ClassCoverage:
    """Takes rows a batch at a time. For a regression it has nothing to say."""

    def __init__(self, target: Target) -> None:
        self._target, self._new = target, Counter[str]()
        self._is_met = np.zeros(target.outputs, bool)

    def add(self, truth: np.ndarray, new_labels: np.ndarray | None) -> Self:
        """The arguments are those fields of `Labelled`."""
        if self._target.is_classifier:
            self._is_met[truth[truth >= 0]] = True
        if new_labels is not None:
            self._new.update(new_labels[truth < 0].tolist())
        return self

    def notes(self) -> list[Note]:
        target, found = self._target, []
        if self._new:
            found.append(new_classes(self._new.total(), [n for n, _ in self._new.most_common()]))
        if isinstance(target, Classes) and not self._is_met.all():
            labels = [str(as_text(label)) for label in target.labels[~self._is_met]]
            found.append(
                absent_classes(labels, not self._is_met[target.shares == target.shares.max()].any())
            )
        return found
