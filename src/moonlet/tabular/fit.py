"""`fit`: from a `Dataset` to a `Model` with an honest score, wherever the rows are.

It has three steps: `preparation`, the `race` of the members, and `finishing`.
"""

import math
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moonlet.dataset.dataset import Dataset
from moonlet.dataset.examples import Labelled
from moonlet.dataset.sharding import MemoryShards, RecordMaker, Shards
from moonlet.dataset.summary import sample_size
from moonlet.evaluation.sampling import sample_rows
from moonlet.tabular import notes
from moonlet.tabular.compact.distillation import compact_if_asked
from moonlet.tabular.compact.flash import FlashOf
from moonlet.tabular.finishing import finish
from moonlet.tabular.fitted.model import Model
from moonlet.tabular.held_out import HeldOut, predict_test_rows
from moonlet.tabular.members.budget import Budget
from moonlet.tabular.members.checkpoint import Checkpoint
from moonlet.tabular.members.executor import Executor, OnProgress
from moonlet.tabular.members.precise import with_precise_members
from moonlet.tabular.members.race import train_members
from moonlet.tabular.members.selection import Selected, select
from moonlet.tabular.members.validation import Curve
from moonlet.tabular.preparation import Prepared, class_weights_for, prepare
from moonlet.tabular.settings import Settings
from moonlet.tabular.splitting.copies import copies_among
from moonlet.tabular.splitting.folds import Method
from moonlet.tabular.splitting.streamed import StreamFolds, StreamParts
from moonlet.tabular.targets import skew
from moonlet.tabular.targets.forecasting import with_trend

# What the pilots and warming up take beyond this is compiling, which a time limit does not count.
_WARM_START_SECONDS = 0.5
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
        return class_weights_for(self.model.target, self.model.settings)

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
    prepared = prepare(dataset, settings, validation, checkpoint.seed)
    checkpoint.match(prepared.dataset, prepared.validation, prepared.bagging.lineup)
    ready = time.perf_counter()
    prepared = replace(prepared, bagging=skew.with_link_and_loss(prepared.bagging, settings))
    seconds = math.inf
    if settings.time_limit is not None:
        prepared.bagging.warm_up()
        spent = ready - began + min(time.perf_counter() - ready, _WARM_START_SECONDS)
        seconds = (settings.time_limit - spent) * (1 - _FINISHING_SHARE)

    train = partial(_train_ensemble, prepared, settings, executor, checkpoint)
    budget = Budget(seconds, executor.threads)
    prepared, selected = compact_if_asked(train, prepared, settings, flash_of, budget, on_progress)
    held_out = finish(prepared, selected, settings)
    return Fit(held_out.model, prepared.dataset, held_out, selected.curves)


def _train_ensemble(
    prepared: Prepared,
    settings: Settings,
    executor: Executor,
    checkpoint: Checkpoint,
    seconds: float,
    on_progress: OnProgress | None,
) -> Selected:
    dataset, bagging, deadline = prepared.dataset, prepared.bagging, time.perf_counter() + seconds
    replicas = executor.replicas(len(bagging.lineup.members), dataset.size)
    with _shards(prepared, checkpoint.recall("replicas", replicas)) as shards, checkpoint.saving():
        trained = train_members(bagging, shards, executor, checkpoint, seconds, on_progress)
    seconds = deadline - time.perf_counter()
    trained = with_precise_members(trained, bagging, settings, executor, seconds)
    selected = select(trained, bagging.split.method is Method.TIME)
    return with_trend(selected, bagging, dataset.roles)


def _shards(prepared: Prepared, replicas: int) -> AbstractContextManager[Shards]:
    """The sample itself, or a second pass over the stream."""
    dataset, rows, bagging = prepared.dataset, prepared.rows, prepared.bagging
    encoder, split = bagging.encoder, bagging.split
    if dataset.stream is None:
        return nullcontext(MemoryShards(bagging.sample, split.withheld))
    plain = bagging.sample.X[:, encoder.cross_fitted :]
    assigners = StreamFolds(split, rows, plain), StreamParts(split, rows, plain)
    records = RecordMaker(
        dataset.roles, encoder, bagging.target, prepared.class_weights, *assigners, dataset.size
    )
    return dataset.stream.shards(records, replicas)
