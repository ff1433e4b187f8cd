"""The estimator inside scikit-learn's wrappers. This imports none of them."""

from typing import Any


def winner(model: Any) -> Any:
    """What a fitted parameter search predicts with. Any other model is its own winner."""
    return getattr(model, "best_estimator_", model)


def innermost(model: Any) -> Any:
    """The estimator at the end of any searches, `Pipeline`s and `TransformedTargetRegressor`s."""
    inner = model[-1] if hasattr(model, "named_steps") else getattr(model, "regressor_", model)
    inner = winner(inner)
    return model if inner is model else innermost(inner)
