"""From a trained ensemble to one student, with held-out outputs that are honest for it.

The ensemble has learned from every row, and so, through it, has its student. The members of one
fold have not learned from that fold. So they teach a student of their own, on the other rows, and
its outputs for the fold give the score, the intervals and the threshold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from moonlet.dataset.examples import Examples, Labelled
from moonlet.losses import Poisson
from moonlet.network import Network
from moonlet.notes import Note
from moonlet.tabular import notes
from moonlet.tabular.compact.flash import Flash, FlashOf
from moonlet.tabular.compact.sizing import NARROW, choose_size, excess_error
from moonlet.tabular.compact.slimming import without_components, without_lookups
from moonlet.tabular.compact.student import Size, StudentTrainer, TransferSet
from moonlet.tabular.fitted.ensemble import Ensemble
from moonlet.tabular.members.bagging import Bagging
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.executor import OnProgress, Result, ThreadedRun
from moonlet.tabular.members.selection import OutOfFold, Selected
from moonlet.tabular.preparation import Prepared
from moonlet.tabular.repeats import LEAST_SHARE
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.folds import Method, has_rare_class

_ENSEMBLE_SHARE = 0.6  # Of a time limit, and of the progress.
_TRIAL_SHARE, _TRIALS_SHARE = 0.2, 0.45  # Of the students' time: for one size, and for them all.
_ENOUGH_HELD_OUT = 1500
_FINAL_EFFORT = 2


def compact_if_asked(
    train: Callable[[float, OnProgress | None], Selected],
    prepared: Prepared,
    settings: Settings,
    flash_of: FlashOf | None,
    budget: Budget,
    on_progress: OnProgress | None,
) -> tuple[Prepared, Selected]:
    """`train` makes the ensemble in so many seconds. A budget of flash is checked before that.

    What is prepared comes back with the encoder whose outputs the selected networks read.
    """
    if settings.compact is False:
        return prepared, train(budget.seconds, on_progress)
    bagging, rows, validation = prepared.bagging, prepared.rows, prepared.validation
    tell, flash = on_progress or (lambda done: None), None
    students = StudentTrainer(bagging.encoder, bagging.target)
    if settings.flash_bytes is not None:
        assert flash_of, "a budget of flash needs flash_of"
        time = prepared.dataset.roles.time
        flash = Flash(settings, flash_of, _like(students, bagging, "exp"), rows, time)
        flash.check()
    selected = train(_ENSEMBLE_SHARE * budget.seconds, lambda done: tell(_ENSEMBLE_SHARE * done))

    teacher = selected.ensemble.pruned()
    encoder = without_lookups(bagging.encoder, teacher)
    if flash and (slim := flash.slimmed(encoder)) is not encoder:
        assert rows.parts is not None
        learned = slim.learn(rows.table, bagging.sample.y, bagging.sample.weights, rows.parts)
        encoder = replace(slim, texts=list(map(without_components, learned.texts)))
    link = teacher.networks[np.argmax(teacher.weights)].stack.last.activation
    students = _like(replace(students, encoder=encoder), bagging, str(link))
    left = Budget(max(budget.seconds_left, 1e-9), budget.threads)
    run = _Distillation(bagging, rows, validation, selected.out_of_fold, students, left, tell)
    size = choose_size(run.trial, flash and replace(flash, students=students), teacher)
    student, out_of_fold = run.finish(teacher, size)
    note = _note(bagging, selected, students, size, out_of_fold)
    given = validation.encode(encoder, bagging.target) if validation else None
    sample = rows.encode(encoder, bagging.target)
    bagging = replace(bagging, encoder=encoder, sample=sample, validation=given)
    prepared = replace(prepared, bagging=bagging, notes=[*prepared.notes, note])
    return prepared, Selected(student, out_of_fold, selected.curves)


def _like(students: StudentTrainer, bagging: Bagging, link: str) -> StudentTrainer:
    """With an exp link if members had it, and a deviance, so that small values count too."""
    recipes = [recipe for recipe, _ in bagging.lineup.members if recipe.link == link == "exp"]
    if not recipes:
        return students
    loss = recipes[0].loss
    return replace(students, link=link, loss=loss if loss and not loss.aims_at else Poisson())


class _Fold(NamedTuple):
    teacher: Ensemble
    learned: np.ndarray
    """The rows of the sample that it has learned from."""
    positions: np.ndarray
    """Those that it held out, as places in `OutOfFold.rows`."""


@dataclass
class _Distillation:
    """The students of one fit. They train here, on the sample, wherever the members did."""

    bagging: Bagging
    rows: Labelled
    validation: Labelled | None
    out_of_fold: OutOfFold
    students: StudentTrainer
    budget: Budget
    tell: OnProgress
    progress: float = _ENSEMBLE_SHARE

    def __post_init__(self) -> None:
        self._trials: dict[Size, Network] = {}

    def trial(self, size: Size) -> float:
        """Train the first fold's student, and give its excess error."""
        seconds, fold = self.budget.seconds, self._folds[0]
        if self._trials and self.budget.seconds_left < (1 - _TRIALS_SHARE) * seconds:
            return math.inf

        def task(at: int, budget: Budget) -> Network:
            return self.students.train(size, self._first_set, self.bagging.seeds[0], budget)

        (self._trials[size],) = self._run(task, 1, _TRIAL_SHARE * seconds, 0.15)
        own, teachers, held = self._outputs(fold, self._trials[size])
        return excess_error(own, teachers, held)

    def finish(self, teacher: Ensemble, size: Size) -> tuple[Ensemble, OutOfFold]:
        """Train the student of the whole ensemble, and those of the other folds."""
        lessons = [(teacher, np.arange(len(self.rows))), *(f[:2] for f in self._folds[1:])]
        # A narrow network's error depends much on its start, so it goes on from the one that was
        # tried. But a forecaster's has no ramps for the latest times.
        is_by_time = self.bagging.split.method is Method.TIME
        start = None if is_by_time or size.hidden[0] >= NARROW else self._trials[size]

        def task(at: int, budget: Budget) -> tuple[int, Network]:
            transfer, seed = self._transfer_set(*lessons[at]), self.bagging.seeds[0]
            final = () if at else (_FINAL_EFFORT, start)
            return at, self.students.train(size, transfer, seed, budget, *final)

        networks = dict(self._run(task, len(lessons), self.budget.seconds_left, 1))
        student, networks[0] = networks[0], self._trials[size]
        folds = [self._folds[at] for at in networks]
        scored = np.sort(np.concatenate([fold.positions for fold in folds]))
        positions = [np.searchsorted(scored, fold.positions) for fold in folds]
        outputs = self.out_of_fold.outputs[scored]
        # Those had nothing chosen by their own rows, unlike a teacher, which stopped where all the
        # held-out rows said. So they stay, and only take on how a student differs from its teacher.
        for fold, network, at in zip(folds, networks.values(), positions, strict=True):
            own, teachers, _ = self._outputs(fold, network)
            if self.bagging.target.is_classifier:
                chances = outputs[at] * own / teachers
                outputs[at] = chances / chances.sum(axis=1, keepdims=True)
            else:
                outputs[at] += own - teachers
        scorers = self._ensemble(list(networks.values()), self.out_of_fold.ensemble)
        out_of_fold = OutOfFold(scorers, self.out_of_fold.rows[scored], positions, outputs)
        return self._ensemble([student], teacher), out_of_fold

    @cached_property
    def _folds(self) -> list[_Fold]:
        """As many as a sound score needs."""
        split, members, found = self.bagging.split, self.out_of_fold.ensemble, list[_Fold]()
        held, truth = self.out_of_fold.positions, self.rows.truth
        numbers = np.array([split.folds.fold[self.out_of_fold.rows[at[0]]] for at in held])
        needs_all = self.bagging.target.is_classifier and has_rare_class(truth, len(truth))
        for number in np.unique(numbers).tolist():
            is_own = numbers == number
            weights = np.array(members.weights)[is_own]
            networks, shares = list(compress(members.networks, is_own)), weights / weights.sum()
            teacher = replace(members, networks=networks, weights=shares.tolist())
            found.append(_Fold(teacher, split.learned_by(number), held[is_own.argmax()]))
            if not needs_all and sum(len(fold.positions) for fold in found) >= _ENOUGH_HELD_OUT:
                break
        return found

    @cached_property
    def _first_set(self) -> TransferSet:
        return self._transfer_set(*self._folds[0][:2])

    def _transfer_set(self, teacher: Ensemble, learned: np.ndarray) -> TransferSet:
        encoders = self.bagging.encoder, self.students.encoder
        return TransferSet(teacher, self.rows.take(learned), encoders, self.bagging.seeds[0])

    def _outputs(self, fold: _Fold, network: Network) -> tuple[np.ndarray, np.ndarray, Examples]:
        """A student's and its teacher's, for the fold's rows, and those rows."""
        rows = (self.validation or self.rows).take(self.out_of_fold.rows[fold.positions])
        outputs = []
        for encoder, ensemble in (
            (self.students.encoder, self._ensemble([network], fold.teacher)),
            (self.bagging.encoder, fold.teacher),
        ):
            held = rows.encode(encoder, self.bagging.target)
            X = held.X if self.validation else encoder.as_if_new(held.X)
            outputs.append(ensemble.predict(X, self.budget.threads))
        return outputs[0], outputs[1], held

    def _ensemble(self, networks: list[Network], teacher: Ensemble) -> Ensemble:
        """With the teacher's floor and trend, which the students have not had to learn."""
        trend = teacher.trend
        if trend:  # Only the outputs that are fitted from the target differ in front of a date's.
            shift = self.students.encoder.cross_fitted - self.bagging.encoder.cross_fitted
            trend = replace(trend, column=trend.column + shift)
        return Ensemble(networks, [1 / len(networks)] * len(networks), teacher.floor, trend)

    def _run(
        self, task: Callable[[int, Budget], Result], count: int, seconds: float, share: float
    ) -> list[Result]:
        """`share` is that of the progress which is left."""
        start, self.progress = self.progress, 1 - (1 - self.progress) * (1 - share)

        def report(done: float) -> None:
            self.tell(start + (self.progress - start) * done)

        return ThreadedRun(count, self.budget.threads, seconds).run(task, report)


def _note(
    bagging: Bagging, selected: Selected, students: StudentTrainer, size: Size, own: OutOfFold
) -> Note:
    _, y, weights = (bagging.validation or bagging.sample).take(own.rows)

    def error(outputs: np.ndarray) -> float:
        if bagging.target.is_classifier:
            return float(np.average(-np.log(outputs[np.arange(len(y)), y]), weights=weights))
        return float(np.sqrt(np.average(np.square(outputs - y), 0, weights)).mean()) + 1e-12

    theirs = selected.out_of_fold.outputs[np.searchsorted(selected.out_of_fold.rows, own.rows)]
    networks, full, slim = selected.ensemble.pruned().networks, bagging.encoder, students.encoder
    sizes = [
        {column.name: column.size for column in encoder.categories}
        | {text.name: (text.size, len(text.vocabulary)) for text in encoder.texts}
        for encoder in (full, slim)
    ]
    units = bagging.split.units
    repeated = float(np.mean(np.bincount(units)[units] > 1)) * (bagging.split.method is Method.ROWS)
    return notes.distilled(
        len(networks),
        [units * (bagging.target.outputs if size.is_solved else 1) for units in size.hidden],
        size.bits,
        error(own.outputs) / error(theirs) - 1,
        [name for name in sizes[0] if sizes[0][name] != sizes[1][name]],
        bool(full.derived and full.derived.lookups) or repeated >= LEAST_SHARE,
    )
