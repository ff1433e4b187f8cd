"""One call of `fit` or `partial_fit`, from checked rows to the record of how it ended."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from moonlet.errors import DivergenceError
from moonlet.estimators.mlp.convergence import ConvergenceMonitor
from moonlet.network.arrays import Samples
from moonlet.network.job import check_job
from moonlet.network.train.gradient import Gradient

_AUTO_BATCH = 200
# Callers, and scikit-learn's own tests, tell this failure by these words.
_NON_FINITE = (
    "Solver produced non-finite parameter weights. "
    "The input data may contain large values and need to be preprocessed."
)
_UNFINISHED = {
    "max_iter": "max_iter={model.max_iter} was reached",
    "max_fun": "max_fun={model.max_fun} was reached",
    "stalled": "its line search found no lower loss",
}
_ENDINGS = {"epochs": "max_iter", "max_evaluations": "max_fun"}  # From `History.stopped_by`.


def train(model: Any, rows: Samples, validation: Samples | None, epochs: int) -> None:
    """Train the model's network from its present weights, and set `stopped_by_`."""
    if model.early_stopping and validation is None:
        parts = model._training_state.split(
            len(rows.y), model.validation_fraction, model._strata(rows.y)
        )
        rows, validation = map(rows.take, parts)
    score = _scorer(model, validation) if model.early_stopping and validation else None
    monitor = ConvergenceMonitor(model, len(rows.y), score)
    is_shuffled = model.shuffle and model._is_stochastic
    try:
        history = model._network.fit(
            rows.X,
            rows.y,
            sample_weight=rows.weights,
            validation=validation,
            loss=model._network_loss(),
            optimizer=monitor.optimizer(),
            epochs=epochs,
            batch_size=_batch_size(model, len(rows.y)),
            shuffle=model._training_state.next_order if is_shuffled else False,
            l2=model.alpha,
            per_batch=True,
            callbacks=[monitor, *(model.callbacks or ())],
            time_limit=model.time_limit,
            warn=False,  # `fit` reviews the result itself, and `partial_fit` is only one step.
        )
    except KeyboardInterrupt:
        model.stopped_by_ = "interrupt"
        raise
    except DivergenceError as error:
        model.stopped_by_ = "divergence"
        raise DivergenceError(f"{_NON_FINITE} In this fit, {error}") from None
    reason = "converged" if monitor.has_converged else history.stopped_by
    model.stopped_by_ = _ENDINGS.get(reason, reason)


def warn_if_unfinished(model: Any) -> None:
    if model.stopped_by_ in _UNFINISHED:
        why = _UNFINISHED[model.stopped_by_].format(model=model)
        advice = "Scale the data"
        if model.stopped_by_ != "stalled":
            advice = "Raise the limit" if model.solver == "lm" else f"{advice} or raise the limit"
        message = f"The {model.solver} solver stopped before it converged: {why}. {advice}."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _batch_size(model: Any, rows: int) -> int | None:
    if not model._is_stochastic:
        return None
    if model.batch_size == "auto":
        return _AUTO_BATCH
    if model.batch_size > rows:
        message = "batch_size exceeds the number of training rows, so it is clipped to that."
        warnings.warn(message, UserWarning, stacklevel=5)
    return model.batch_size


def _scorer(model: Any, validation: Samples) -> Callable[[], float]:
    """Rates the present weights on the validation rows. Higher is better."""
    (X, y, weights), network = validation, model._network
    if model.scoring is None:
        return lambda: model._score_outputs(network.predict(X), y, weights)
    if model.scoring == "loss":

        def minus_loss() -> float:
            if model.n_iter_:  # The epoch just ended has measured it.
                return -model.validation_loss_curve_[-1]
            job = check_job(network.stack, X, y, loss=model._network_loss(), sample_weight=weights)
            (_, loss), _ = Gradient(network.stack, job)()
            return -float(loss) / model._loss_divisor

        return minus_loss

    from sklearn.metrics import get_scorer  # Slow to import.

    scorer, targets = get_scorer(model.scoring), model._decode(y)
    extras = {} if weights is None else {"sample_weight": weights}

    def score() -> float:
        names = vars(model).pop("feature_names_in_", None)  # These rows have lost their names.
        try:
            return float(scorer(model, X, targets, **extras))
        finally:
            if names is not None:
                model.feature_names_in_ = names

    return score
