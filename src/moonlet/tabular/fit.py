"""`fit`: from a `Dataset` to a `Model` with an honest score, wherever the rows are."""

import math
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Examples, Labelled
from moonlet.dataset.sharding import MemoryShards, RecordMaker, Shards
from moonlet.dataset.summary import sample_size
from moonlet.errors import MoonletError
from moonlet.evaluation.sampling import sample_rows
from moonlet.evaluation.score import Scorer, best_guess, without_class_weights
from moonlet.features.encoder import Encoder
from moonlet.features.search.find import find_derived
from moonlet.features.target import Classes, Quantities, Target
from moonlet.network.arrays import weights_of_classes
from moonlet.notes import Note
from moonlet.tabular import notes, skew
from moonlet.tabular.bagging import Bagging
from moonlet.tabular.budget import Budget
from moonlet.tabular.checkpoint import Checkpoint
from moonlet.tabular.compact.distillation import compact_if_asked
from moonlet.tabular.compact.flash import FlashOf
from moonlet.tabular.copies import copies_among
from moonlet.tabular.diagnostics import leak_notes
from moonlet.tabular.executor import Executor, OnProgress
from moonlet.tabular.folds import Method, Split, StreamFolds, has_rare_class
from moonlet.tabular.forecasting import drift, with_trend
from moonlet.tabular.held_out import HeldOut, predict_test_rows
from moonlet.tabular.intervals import Intervals
from moonlet.tabular.model import Model
from moonlet.tabular.parts import StreamParts, assign_parts
from moonlet.tabular.precise import with_precise_members
from moonlet.tabular.profile import Profile
from moonlet.tabular.race import train_members
from moonlet.tabular.recipe import FOLDS, MOST_MEMBERS, Shape, lineup
from moonlet.tabular.repeats import with_repeats
from moonlet.tabular.selection import Selected, select
from moonlet.tabular.settings import Settings
from moonlet.tabular.threshold import check_threshold, with_threshold
from moonlet.tabular.validation import Curve
from moonlet.tabular.views import views_of
from moonlet.tabular.wild import tame_validation, without_wild_rows

_WARM_START_SECONDS = 0.3  # What warming up takes beyond this is compiling, which is not counted.
_FINISHING_SHARE = 0.04  # Of a time limit, kept for the last checks and the selection.


@dataclass(frozen=True)
class Fit:
    """A model, and what there is to show about its training."""

    model: Model
    dataset: Dataset
    held_out: HeldOut
    curves: list[Curve]

    def scored_on(self, test: Labelled, n_jobs: int | None = None) -> "Fit":
        """The same model, with its score from other rows, and a note if it has met any of them."""
        model, sample = self.model, self.dataset.sample
        encoded = (rows.encode(model.encoder, model.target) for rows in (test, sample))
        copies, found = copies_among(*encoded), list(model.notes)
        if len(copies):
            is_exact = len(sample) >= self.dataset.size
            found.append(notes.rows_in_training(len(copies), len(test), is_exact))
        held_out = replace(predict_test_rows(model, test, n_jobs), in_training=copies)
        model = replace(model, score=held_out.score, notes=found)
        return replace(self, model=model, held_out=held_out)

    @property
    def class_weights(self) -> np.ndarray | None:
        return _class_weights(self.model.target, self.model.settings)

    @property
    def sample_weights(self) -> np.ndarray | None:
        """Those of the dataset's sample, multiplied by any class weights."""
        sample = self.dataset.sample
        if (of_classes := self.class_weights) is None:
            return sample.weights
        return of_classes[sample.truth] * (1 if sample.weights is None else sample.weights)

    def thinned(self) -> "Fit":
        """Small enough to keep: no stream, and only the held-out rows and a sample of the rest."""
        sample, held = self.dataset.sample, self.held_out.in_sample
        kept = np.union1d(held, sample_rows(len(sample), sample_size(sample.table)))
        dataset = replace(self.dataset, sample=sample.take(kept), drawn=len(kept), stream=None)
        held_out = replace(self.held_out, in_sample=np.searchsorted(kept, held))
        return replace(self, dataset=dataset, held_out=held_out)


def fit(
    dataset: Dataset,
    settings: Settings,
    executor: Executor | None = None,
    *,
    validation: Labelled | None = None,
    checkpoint: Checkpoint | None = None,
    on_progress: OnProgress | None = None,
    flash_of: FlashOf | None = None,
) -> Fit:
    """Train an ensemble. `validation` rows take the place of folds."""
    began = time.perf_counter()
    executor, checkpoint = executor or Executor(), checkpoint or Checkpoint(None, settings)
    dataset, wild = without_wild_rows(dataset, settings.loss)
    if validation:
        validation, others = tame_validation(validation, dataset, settings.loss)
        wild += others
    target = dataset.target
    if isinstance(target, Quantities):
        target = skew.for_settings(target, dataset.sample, settings)
    elif settings.loss != "auto" or settings.bounds is not None:
        raise MoonletError(notes.only_for_regression())
    check_threshold(target, settings.threshold)
    encoder, found = _fit_encoder(dataset)
    class_weights = _class_weights(target, settings)
    rows = dataset.sample.take(slice(dataset.drawn))
    drawn = (
        np.flatnonzero(class_weights[rows.truth])
        if class_weights is not None
        else np.arange(len(rows))
    )
    rows = rows.weighted(class_weights)
    validation = validation and validation.weighted(class_weights)
    sample = rows.encode(encoder, target)
    given = validation.encode(encoder, target) if validation else None
    random = np.random.RandomState(checkpoint.seed)
    is_rare = target.is_classifier and has_rare_class(rows.truth, dataset.size)
    split = Split.of(rows, sample, given, FOLDS, random, every_row=is_rare)
    rows = replace(rows, parts=(parts := assign_parts(split, sample, checkpoint.seed)))
    if encoder.texts:
        encoder = encoder.learn(rows.table, sample.y, sample.weights, parts)
        sample = rows.encode(encoder, target)
    found += _leaks(dataset, encoder, sample, split) + wild
    shape = Shape(dataset.size, encoder.width, target.is_classifier, has_rare_class=is_rare)
    if settings.preset != "fast":
        derived = find_derived(
            encoder, target, rows.table, sample, parts, split.units, dataset.roles.time
        )
        encoder = replace(encoder, derived=derived)
        sample = rows.encode(encoder, target) if derived else sample
        shape = shape._replace(views=views_of(encoder))
    given = validation.encode(encoder, target) if validation else None

    members = lineup(settings.preset, shape)
    checkpoint.match(dataset, validation, members)
    seeds = random.randint(2**31, size=MOST_MEMBERS).tolist()
    bagging = Bagging(members, seeds, encoder, target, sample, given, split)
    if split.method is Method.TIME and dataset.roles.finds_time and dataset.roles.time:
        found.append(notes.time_order([*map(rows.table.reference, dataset.roles.time_columns)]))
    piloted = time.perf_counter()
    bagging = skew.with_link_and_loss(bagging, settings)
    began += max(0, time.perf_counter() - piloted - _WARM_START_SECONDS)

    seconds = math.inf
    if settings.time_limit is not None:
        spent = time.perf_counter() - began
        spent += min(bagging.warm_up(), _WARM_START_SECONDS)
        seconds = (settings.time_limit - spent) * (1 - _FINISHING_SHARE)
    train = partial(_train_ensemble, dataset, rows, bagging, settings, executor, checkpoint)
    budget = Budget(seconds, executor.threads)
    bagging, (ensemble, out_of_fold, curves), given_up = compact_if_asked(
        train, bagging, rows, validation, settings, flash_of, budget, on_progress
    )
    encoder, sample = bagging.encoder, bagging.sample

    held = (validation or rows).take(out_of_fold.rows)
    if isinstance(target, Quantities) and split.method is not Method.TIME:
        target = skew.balanced(target, ensemble, sample)
    outputs, guess = target.decode(out_of_fold.outputs), target.guess
    if split.method is Method.TIME:  # The baseline too knows only the past.
        past = rows.take(split.learned_by(0))
        guess = best_guess(target, past.truth, past.weights)
    intervals = None
    if isinstance(target, Quantities):
        strayed = None if held.times is None else drift(outputs - held.truth, held.times)
        intervals = Intervals.fit(outputs, held.truth, target.low >= 0, strayed)
    decided = None
    if isinstance(target, Classes) and settings.threshold is not None:
        own = without_class_weights(held.weights, held.truth, class_weights)
        halves = split.folds.half[out_of_fold.rows]
        target, decided = with_threshold(
            target, settings.threshold, outputs, held.truth, own, halves
        )
    scorer = Scorer(target, guess, class_weights).add(outputs, held.truth, held.weights, decided)
    model = Model(
        encoder,
        ensemble.pruned(),
        target,
        intervals,
        rows.table.conventions,
        rows.table.named,
        scorer.score(split.method.value),
        found + given_up,
        settings,
    )
    if split.method is Method.ROWS and settings.compact is False:
        model = with_repeats(model, sample, split.units, out_of_fold, held)
    in_sample = np.empty(0, int) if validation else drawn[out_of_fold.rows]
    held_out = HeldOut(model, split.method, held, outputs, guess, out_of_fold, in_sample)
    model = replace(model, profile=Profile.fit(dataset, rows, encoder, held, held_out.predict))
    return Fit(model, dataset, replace(held_out, model=model, decided=decided), curves)


def _train_ensemble(
    dataset: Dataset,
    rows: Labelled,
    bagging: Bagging,
    settings: Settings,
    executor: Executor,
    checkpoint: Checkpoint,
    seconds: float,
    on_progress: OnProgress | None,
) -> Selected:
    members, class_weights = bagging.lineup, _class_weights(bagging.target, settings)
    deadline = time.perf_counter() + seconds
    replicas = checkpoint.recall("replicas", executor.replicas(len(members.members), dataset.size))
    with _shards(dataset, rows, bagging, class_weights, replicas) as shards, checkpoint.saving():
        trained = train_members(bagging, shards, executor, checkpoint, seconds, on_progress)
    seconds = deadline - time.perf_counter()
    trained = with_precise_members(trained, bagging, settings, executor, seconds)
    selected = select(trained, bagging.split.method is Method.TIME)
    return with_trend(selected, bagging, dataset.roles)


def _fit_encoder(dataset: Dataset) -> tuple[Encoder, list[Note]]:
    """An encoder for the columns worth using, and notes on all that is left out."""
    table = dataset.sample.table
    encoder = Encoder.fit(
        table, dataset.left_out, dataset.level_counts, dataset.texts, dataset.sample.truth
    )
    if not encoder.width:
        raise MoonletError(notes.nothing_to_learn_from(list(dataset.ids)))
    mentioned = {*dataset.left_out, *encoder.used}
    idle = [table.reference(name) for name in table.types if name not in mentioned]
    return encoder, dataset.notes + [notes.idle_columns(idle)] * bool(idle)


def _class_weights(target: Target, settings: Settings) -> np.ndarray | None:
    """As in scikit-learn, a dict may name other classes too if it names all of these."""
    wanted = settings.class_weight
    if wanted is None:
        return None
    if not isinstance(target, Classes):
        raise MoonletError(notes.only_for_classes())
    if isinstance(wanted, Mapping):
        numbers = {label: target.number_of(label) for label in wanted}
        unknown = [label for label, number in numbers.items() if number is None]
        if unknown and len(wanted) - len(unknown) < target.outputs:
            raise MoonletError(notes.unknown_weighted_class(repr(unknown[0])))
        wanted = {numbers[label]: wanted[label] for label in wanted if label not in unknown}
    weights = weights_of_classes(wanted, np.arange(target.outputs), target.outputs, target.shares)
    if not (weights * target.shares).any():
        raise MoonletError("class_weight gives every row a weight of zero")
    return weights


def _leaks(dataset: Dataset, encoder: Encoder, sample: Examples, split: Split) -> list[Note]:
    """Notes on columns that give the target away."""
    target, table = dataset.target, dataset.sample.table
    origins = [table.reference(name) for name in encoder.origins]
    # A text is meant to tell, and the time will be known.
    fair = {table.reference(n) for n in table.types if n in (*dataset.texts, dataset.roles.time)}
    found = leak_notes(sample, split.units, origins, target.is_classifier)
    return [note for note in found if note.fields["column"] not in fair]


def _shards(
    dataset: Dataset,
    rows: Labelled,
    bagging: Bagging,
    class_weights: np.ndarray | None,
    replicas: int,
) -> AbstractContextManager[Shards]:
    """The sample itself, or a second pass over the stream."""
    sample = bagging.sample
    if dataset.stream is None:
        return nullcontext(MemoryShards(sample, bagging.split.withheld))
    plain = sample.X[:, bagging.encoder.cross_fitted :]
    folds, parts = StreamFolds(bagging.split, rows, plain), StreamParts(bagging.split, rows, plain)
    records = RecordMaker(
        dataset.roles, bagging.encoder, bagging.target, class_weights, folds, parts, dataset.size
    )
    return dataset.stream.shards(records, replicas)
