"""From a stream of rows to a model, with the encoder, members and checks of a fit in memory."""

import hashlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, ClassVar, Protocol

import numpy as np

from moonlet.data.table import Table
from moonlet.errors import MoonletError
from moonlet.features.categorical import Category
from moonlet.features.encoder import Encoder
from moonlet.features.target import Classes, Quantities, Target, Task, choose_task, target_of
from moonlet.notes import quoted
from moonlet.tabular.bagging import Bagging, assemble, validation_units
from moonlet.tabular.calibration import Checks
from moonlet.tabular.checkpoint import Checkpoint, digest
from moonlet.tabular.crew import Allowance, Crew, OnProgress
from moonlet.tabular.fitting import (
    Fit,
    Labelled,
    Settings,
    conclude,
    fit_encoder,
    scored_rows,
    suspicions,
)
from moonlet.tabular.folds import TIME_BLOCKS, make_folds, units_of
from moonlet.tabular.member import build
from moonlet.tabular.recipe import Recipe, Shape, lineup
from moonlet.tabular.streaming.batches import Batch, Roles
from moonlet.tabular.streaming.course import Cut, Pieces, Pupil, follow, for_replicas
from moonlet.tabular.streaming.dealing import Dealer
from moonlet.tabular.streaming.summary import MOST_COUNTED, Summariser, Summary
from moonlet.tabular.trainee import Trainee
from moonlet.tabular.training import unlabelled_note

MOST_DEALT_BYTES = 32 << 30
"""The index of the pieces grows with the square of this, and has about 50 MB here."""
LEAST_REPLICA_ROWS = 25_000
"""On fewer rows of its own, a replica would do more harm than good."""


class Stream(Protocol):
    """A table that is never in memory at once, and the place where members learn from it."""

    piece_scale: ClassVar[int]
    """Larger pieces take more memory, and fewer hand-overs."""

    def summarise(self, summariser: Summariser) -> Summary: ...

    def replicas(self, members: int) -> int:
        """How many copies of a member should learn at once."""

    def n_jobs(self, members: int, allowed: int | None) -> int | None:
        """The threads for the members' crew."""

    def shuffled(self, dealer: Dealer, cut: Cut, rows: int) -> AbstractContextManager[Pieces]:
        """Deal the records to pieces. The first pass counted `rows`."""


class StreamedFit:
    """Making one runs the first pass. Choose a `target`, and then `train`.

    Attributes
    ----------
    summary : Summary
    sample : Batch
        With all the columns. `HeldOut.rows` of the result counts these rows.
    """

    def __init__(self, stream: Stream, roles: Roles, settings: Settings) -> None:
        self.stream, self.roles, self.settings = stream, roles, settings
        self.checkpoint = checkpoint = Checkpoint(settings, type(stream).__name__, roles)
        self.summary = stream.summarise(Summariser(roles, checkpoint.seed, bool(checkpoint.path)))
        if self.summary.sample is None:
            weight = " and a weight above zero" * bool(roles.weight)
            raise MoonletError(f"No row has a value for {quoted(roles.targets[0])}{weight}.")
        self.sample: Batch = self.summary.sample
        self.inputs = [
            n for n in self.sample.table.types if n not in (*roles.targets, *roles.apart)
        ]
        self._counts = self.summary.counts[roles.targets[0]].sort("value")

    def choose_task(self, task: str | None) -> tuple[Task, str]:
        """As `targets.choose_task` would for the whole table."""
        task, reason = choose_task(self._target_values(), self.roles.targets[0], task)
        return task, reason.replace(f"has {MOST_COUNTED:,}", f"has at least {MOST_COUNTED:,}")

    def target(self, task: Task, bounds: Any = None, is_flat: bool = True) -> Target:
        names, table, summary = self.roles.targets, self.sample.table, self.summary
        if task == "classification":
            classes = target_of(self._target_values(), names[0], task)
            assert isinstance(classes, Classes)
            return Classes.fit(names[0], classes.labels, self._counts["weight"].to_numpy())
        stands_for = np.where(
            np.arange(len(table)) < summary.drawn, summary.rows / summary.drawn, 1
        )
        weights = self.sample.weights(self.roles)
        truth = np.column_stack([table.column(name) for name in names]).astype(np.float64)
        return Quantities.fit(
            names, truth, stands_for * (1 if weights is None else weights), bounds, is_flat
        )

    def _target_values(self) -> Table:
        """A table with one row for each value of the target."""
        name, values = self.roles.targets[0], self._counts["value"]
        table = self.sample.table.select([name]).take(np.zeros(len(values), int))
        if name in table.levels:
            codes = np.arange(len(values), dtype=np.int32)[:, None]
            return replace(table, codes=codes, levels={name: values.to_list()})
        return replace(table, numbers=values.to_numpy()[:, None])

    def train(
        self,
        target: Target,
        *,
        class_weights: np.ndarray | None = None,
        validation: Labelled | None = None,
        on_progress: OnProgress | None = None,
    ) -> Fit:
        """The second pass and the training. `validation` rows take the place of folds."""
        settings, checkpoint, summary = self.settings, self.checkpoint, self.summary
        encoder, notes = fit_encoder(self.sample.table.select(self.inputs), settings)
        encoder = _with_exact_counts(encoder, summary.counts)
        members = lineup(settings.preset, Shape(summary.rows, encoder.width, target.is_classifier))
        checkpoint.match(lambda: _digest(summary, class_weights, validation), target, members)
        dealer = Dealer(self.roles, checkpoint.seed, encoder, target, class_weights, self._edges())

        places = np.arange(summary.drawn)
        if class_weights is not None:
            places = places[class_weights[target.read(self.sample.table)[places]] > 0]
        sample = self.sample.take(places)
        rows = dealer.labelled(sample)._replace(table=sample.table.select(self.inputs))
        examples, groups = rows.encode(encoder, target), dealer.groups(sample)
        units = units_of(examples, None if groups is None else np.unique(groups, False, True)[1])
        notes = unlabelled_note(summary.unlabelled, target.names[0]) + notes
        notes += suspicions(examples, units, encoder, target, target.read(self.sample.table))

        random = np.random.RandomState(checkpoint.seed)
        pool = validation.encode(encoder, target) if validation else examples
        if validation:
            folds = make_folds(pool, validation_units(pool), 1, random)
        else:
            folds = make_folds(pool, units, members.folds, random)
            dealer = replace(dealer, marks=dealer.marks_for(sample, examples, units, folds.fold))
        seeds = random.randint(2**31, size=len(members.members))

        def enrol(at: int) -> Pupil:
            recipe, fold = members.members[at]
            is_held = folds.fold == (fold := fold % folds.filled)
            own = examples if validation else examples.take(~is_held)
            network = build(recipe, encoder, target, own, int(seeds[at]))
            trainee = Trainee(recipe, network, Checks(pool.take(is_held), folds.half[is_held]))
            checkpoint.attach(at, trainee)
            # Held-out groups have as great a share of the table as of the sample.
            among = summary.rows if groups is None else len(examples.X)
            held_share = (len(examples.X) - len(own.X)) / among
            return Pupil(trainee, fold, np.flatnonzero(is_held), held_share)

        if settings.time_limit is not None:
            Bagging(members, encoder, target).warm_up(examples)
        pupils = self._run(enrol, [recipe for recipe, _ in members.members], dealer, on_progress)
        bag = assemble([pupil.trainee for pupil in pupils], [pupil.held_out for pupil in pupils])
        method = scored_rows(groups, validation)
        fit = conclude(bag, validation or rows, encoder, target, settings, notes, method)
        return (
            fit
            if validation
            else replace(fit, held_out=replace(fit.held_out, rows=places[bag.rows]))
        )

    def _run(
        self,
        enrol: Callable[[int], Pupil],
        recipes: Sequence[Recipe],
        dealer: Dealer,
        on_progress: OnProgress | None,
    ) -> list[Pupil]:
        """Shuffle the rows, and take each member through them."""
        stream, checkpoint, rows, count = (
            self.stream,
            self.checkpoint,
            self.summary.rows,
            len(recipes),
        )
        replicas = min(stream.replicas(count), max(1, rows // LEAST_REPLICA_ROWS))
        replicas = checkpoint.recall("replicas", replicas)
        reach = min(rows, MOST_DEALT_BYTES // dealer.record.itemsize)
        visits = 2 * reach // count  # As in memory, each row is met by two members at least.
        recipes = [replace(r, steps=max(r.steps, visits // r.batch)) for r in recipes]
        shared = [for_replicas(recipe, replicas) for recipe in recipes]
        cut = Cut.of(reach, dealer.record.itemsize, replicas, stream.piece_scale)

        def train(at: int, allowance: Allowance) -> Pupil:
            pupil = enrol(at)
            pupil.trainee.recipe = shared[at]
            lessons = cut.lessons(shared[at], pupil.held_share, at / count, checkpoint.seed)
            follow(pupil, lessons, pieces, allowance)
            return pupil

        dealer = replace(dealer, share=reach / rows)
        with stream.shuffled(dealer, cut, rows) as pieces, checkpoint.saving():
            seconds = self.settings.time_limit
            deadline = math.inf if seconds is None else time.perf_counter() + seconds
            crew = Crew(count, stream.n_jobs(count, self.settings.n_jobs), deadline)
            return crew.run(train, on_progress)

    def _edges(self) -> np.ndarray | None:
        if not self.roles.time:
            return None
        times = self.sample.table.column(self.roles.time)[: self.summary.drawn]
        return np.quantile(times, np.arange(1, TIME_BLOCKS) / TIME_BLOCKS, method="lower")


def _with_exact_counts(encoder: Encoder, counts: Mapping[str, Any]) -> Encoder:
    """A level that is rare in the sample, or absent, may have rows enough in the table."""
    categories = []
    for category in encoder.categories:
        own = counts[category.name]
        present = own.drop_nulls().sort("value")
        rows = np.append(present["rows"].to_numpy(), own["rows"].sum() - present["rows"].sum())
        categories.append(Category.from_counts(category.name, rows, present["value"].to_list()))
    return replace(encoder, categories=categories)


def _digest(summary: Summary, class_weights: np.ndarray | None, validation: Labelled | None) -> str:
    weights = None if class_weights is None else class_weights.tolist()
    parts = [*summary.digests, weights, validation and digest(*validation)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
