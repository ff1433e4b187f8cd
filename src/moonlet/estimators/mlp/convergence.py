"""scikit-learn's record of a fit and its stopping rule, as a `Network` callback."""

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from moonlet.network.callbacks import Callback, Progress
from moonlet.network.storage import positions_of
from moonlet.optimizers import Clock, Optimizer
from moonlet.optimizers.solver import Solver

_RATE_CUT, _LEAST_RATE = 5, 1e-6


class ConvergenceMonitor(Callback):
    """Keeps an estimator's curves and counts through one call, and says when it has converged.

    `score` rates the present weights on the validation rows, if the fit stops early.
    """

    def __init__(self, model: Any, rows: int, score: Callable[[], float] | None) -> None:
        self.model, self.state, self.rows, self.score = model, model._training_state, rows, score
        self.has_converged = False
        self._is_adaptive = (model.solver, model.learning_rate) == ("sgd", "adaptive")
        self._rows_before, self._epochs_before = (
            model.t_,
            model._network.stack.optimizer_state.epochs,
        )
        self._seen = 0
        self._best_weights: np.ndarray | None = None

    def optimizer(self) -> Optimizer | Solver:
        """The optimiser, with its rate where the schedule has brought it."""
        schedule = self._inverse_scaling if self.model.learning_rate == "invscaling" else None
        return self.model._make_optimizer(self._rate(), schedule)

    def _rate(self) -> float:
        cuts = self.state.rate_cuts if self._is_adaptive else 0
        return self.model.learning_rate_init / _RATE_CUT**cuts

    def _inverse_scaling(self, clock: Clock) -> np.ndarray:
        rows_seen = self._rows_before + (clock.epoch - self._epochs_before) * self.rows
        return (rows_seen + 1.0) ** -self.model.power_t

    def begin(self, progress: Progress) -> None:
        model, state = self.model, self.state
        model.n_iter_ = 0
        if "val_loss" in progress.history and model.validation_loss_curve_ is None:
            model.validation_loss_curve_ = []
        unfinished, state.unfinished = state.unfinished, None
        if self.score is None:
            if model.best_loss_ is None:
                model.best_loss_, state.bad_epochs = math.inf, 0
            model.validation_scores_ = model.best_validation_score_ = None
            return
        if model.validation_scores_ is None:
            model.best_loss_, model.validation_scores_ = None, []
            model.best_validation_score_, state.bad_epochs = -math.inf, 0
        if model.loss_curve_:
            self._resume_early_stopping(progress.network.stack, self.score(), unfinished)

    def _resume_early_stopping(self, stack: Any, score: float, unfinished: Any) -> None:
        """The present weights are the ones to beat. With the same rows, go on as if unbroken."""
        self._best_weights, positions = stack.flat.copy(), positions_of(stack)
        is_unchanged = zlib.crc32(stack.flat[positions]) == self.state.restored_checksum
        if not (is_unchanged and math.isclose(score, self.model.best_validation_score_)):
            self.model.best_validation_score_, self.state.bad_epochs = score, 0
        elif unfinished is not None:
            stack.flat[positions] = unfinished

    def due_in(self, progress: Progress) -> int:
        if self.score or self.model.verbose or self.model.callbacks:
            return 1
        until_decision = self.model.n_iter_no_change + 1 - self.state.bad_epochs
        return max(1, min(until_decision, progress.epochs))

    def __call__(self, progress: Progress) -> bool:
        model, state, history = self.model, self.state, progress.history
        new, self._seen = slice(self._seen, None), progress.epoch
        losses = (history["loss"][new] / model._loss_divisor + history["penalty"][new]).tolist()
        model.loss_curve_ += losses
        model.loss_, model.n_iter_ = losses[-1], progress.epoch
        model.t_ += len(losses) * self.rows * model._is_stochastic
        if "val_loss" in history:
            model.validation_loss_curve_ += (
                history["val_loss"][new] / model._loss_divisor
            ).tolist()
        if model.verbose:
            print(f"Iteration {len(model.loss_curve_)}, loss = {model.loss_:.8f}")
        if self.score:
            self._record_score(self.score(), progress)
        else:
            for loss in losses:
                is_bad = loss > model.best_loss_ - model.tol
                state.bad_epochs = state.bad_epochs + 1 if is_bad else 0
                model.best_loss_ = min(model.best_loss_, loss)
            if not model._is_stochastic:  # These solvers have tests of their own.
                state.bad_epochs = 0
        return state.bad_epochs > model.n_iter_no_change and self._run_out_of_patience(progress)

    def _record_score(self, score: float, progress: Progress) -> None:
        model, state = self.model, self.state
        model.validation_scores_.append(score)
        if model.verbose:
            print(f"Validation score: {score:f}")
        is_good = score >= model.best_validation_score_ + model.tol
        state.bad_epochs = 0 if is_good else state.bad_epochs + 1
        if score > model.best_validation_score_:
            model.best_validation_score_ = score
            self._best_weights = progress.network.stack.flat.copy()

    def _run_out_of_patience(self, progress: Progress) -> bool:
        """Lower the rate if the schedule allows, and otherwise stop."""
        model, state = self.model, self.state
        stalled = f"No gain of tol={model.tol:g} in {state.bad_epochs} iterations"
        if self._is_adaptive and self._rate() > _LEAST_RATE:
            state.rate_cuts, state.bad_epochs = state.rate_cuts + 1, 0
            progress.optimizer = self.optimizer()
        else:
            self.has_converged = True
        if model.verbose:
            action = "stopping" if self.has_converged else f"the rate falls to {self._rate():g}"
            print(f"{stalled}: {action}.")
        return self.has_converged

    def end(self, progress: Progress) -> None:
        if self._best_weights is not None:
            stack, positions = progress.network.stack, positions_of(progress.network.stack)
            if progress.epoch == progress.epochs and not self.has_converged:
                self.state.unfinished = stack.flat[positions]
            stack.flat[:] = self._best_weights
            self.state.restored_checksum = zlib.crc32(stack.flat[positions])
